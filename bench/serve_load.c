/* The load and the instant model of bench/serve.py. Both keep to 127.0.0.1.
 *
 *     serve_load mock                                   prints its URL, and serves until its input
 * ends serve_load PORT CLIENTS REQUESTS MODEL [mixed]    prints the seconds and the wrong replies
 */
#include <stdio.h>

#include "base/cancel.h"
#include "support/loopback.h"
#include "support/mock_http.h"

static void answer(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    (void)data;
    if (g_str_has_suffix(request->path, "/models"))
        mock_reply_text(reply, 200, "{\"object\":\"list\",\"data\":[{\"id\":\"mock\"}]}");
    else if (g_str_has_suffix(request->path, "/chat/completions"))
        mock_reply_text(
            reply, 200,
            "{\"id\":\"1\",\"object\":\"chat.completion\",\"created\":0,\"model\":\"mock\","
            "\"choices\":[{\"index\":0,\"finish_reason\":\"stop\",\"message\":{\"role\":"
            "\"assistant\",\"content\":\"2 + 2 = 4. The answer is 4.\"}}],"
            "\"usage\":{\"prompt_tokens\":20,\"completion_tokens\":12,\"total_tokens\":32}}");
    else
        mock_reply_text(reply, 404, "{}");
    mock_reply_header(reply, "Content-Type", "application/json");
}

static int number(const char *text)
{
    return (int)g_ascii_strtoll(text, NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc == 2 && g_str_equal(argv[1], "mock")) {
        g_autoptr(mock_http) mock = mock_http_start(answer, NULL);
        g_autofree char *url = mock_http_url(mock, "/v1");
        puts(url);
        fflush(stdout);
        getchar();
        return 0;
    }
    if (argc < 5) {
        fputs("usage: serve_load mock | serve_load PORT CLIENTS REQUESTS MODEL [mixed]\n", stderr);
        return 2;
    }
    double start = clock_seconds();
    int wrong = loopback_load(
        &(struct load){number(argv[1]), number(argv[2]), number(argv[3]), argv[4], argc > 5});
    printf("%f %d\n", clock_seconds() - start, wrong);
    return 0;
}
