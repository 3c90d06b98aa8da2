#include "support/loopback.h"

#include <netinet/in.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int loopback_connect(int port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 20},
               sizeof(struct timeval));
    if (connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

bool loopback_send(int fd, const char *bytes, size_t n)
{
    return send(fd, bytes, n, MSG_NOSIGNAL) == (ssize_t)n;
}

char *loopback_request(const char *path, const char *body)
{
    if (!body)
        return g_strdup_printf("GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", path);
    return g_strdup_printf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
                           "\r\nContent-Length: %zu\r\n\r\n%s",
                           path, strlen(body), body);
}

static bool read_more(int fd, GString *text)
{
    char bytes[16384];
    ssize_t n = recv(fd, bytes, sizeof bytes, 0);
    g_string_append_len(text, bytes, MAX(n, 0));
    return n > 0;
}

static char *join_chunks(const char *p)
{
    GString *body = g_string_new(NULL);
    char *end;
    for (size_t n; (n = g_ascii_strtoull(p, &end, 16)) > 0; p = end + n + 4)
        g_string_append_len(body, end + 2, (gssize)n);
    return g_string_free(body, FALSE);
}

loopback_reply loopback_read(int fd)
{
    g_autoptr(GString) text = g_string_new(NULL);
    while (!strstr(text->str, "\r\n\r\n"))
        if (!read_more(fd, text))
            return (loopback_reply){0};
    size_t head_bytes = strstr(text->str, "\r\n\r\n") + 4 - text->str;
    g_autofree char *head = g_strndup(text->str, head_bytes);
    const char *length = strcasestr(head, "\nContent-Length:");
    size_t size = length ? head_bytes + g_ascii_strtoull(strchr(length, ':') + 1, NULL, 10) : 0;
    while (length ? text->len < size : !g_str_has_suffix(text->str, "\r\n0\r\n\r\n"))
        if (!read_more(fd, text))
            return (loopback_reply){0};

    const char *body = text->str + head_bytes;
    return (loopback_reply){(int)g_ascii_strtoll(head + strlen("HTTP/1.1"), NULL, 10),
                            g_strdup(head), length ? g_strdup(body) : join_chunks(body)};
}

loopback_reply loopback_exchange(int port, const char *request)
{
    int fd = loopback_connect(port);
    loopback_send(fd, request, strlen(request));
    loopback_reply reply = loopback_read(fd);
    close(fd);
    return reply;
}

void loopback_reply_clear(loopback_reply *reply)
{
    g_free(reply->head);
    g_free(reply->body);
}

/* ---- Load ---- */

struct crowd {
    const struct load *load;
    GPtrArray *requests;
    atomic_int next, wrong;
};

static GPtrArray *make_requests(const struct load *load)
{
    GPtrArray *requests = g_ptr_array_new_with_free_func(g_free);
    static const char *const PATHS[] = {"/v1/chat/completions", "/v1/responses"};
    for (int i = 0; i < (load->mixed ? 8 : 1); i++) {
        g_autofree char *body = g_strdup_printf(
            "{\"model\":\"%s\",\"%s\":[{\"role\":\"user\",\"content\":\"What is 2 + 2?\"}]%s}",
            i & 4 ? "ponder-solve" : load->model, i & 1 ? "input" : "messages",
            i & 2 ? ",\"stream\":true" : "");
        g_ptr_array_add(requests, loopback_request(PATHS[i & 1], body));
    }
    if (!load->mixed)
        return requests;
    g_ptr_array_add(requests,
                    loopback_request("/api/solve", "{\"problem\":\"2+2\",\"stream\":true}"));
    g_ptr_array_add(requests,
                    loopback_request("/api/check", "{\"text\":\"2+2=5\",\"gold\":\"4\"}"));
    g_ptr_array_add(requests, loopback_request("/metrics", NULL));
    return requests;
}

/* Returns whether the server did as it should. */
static bool misbehave(int port, const char *request, int way)
{
    static const char *const BODIES[] = {"{\"model\":", "[]", "{\"messages\":\"\xff\"}",
                                         "{\"model\":7,\"messages\":[{\"role\":[]}]}"};
    if (way % 2) {
        g_autofree char *bad = way % 10 == 1
                                   ? g_strdup("POST / HTTP/1.1\r\nNo colon\r\n\r\n")
                                   : loopback_request("/v1/chat/completions", BODIES[way / 2 % 4]);
        g_auto(loopback_reply) reply = loopback_exchange(port, bad);
        return reply.status == 400;
    }
    /* It leaves within the headers, within the body, before the reply or within the reply. */
    size_t n = strlen(request), cuts[] = {20, n - 3, n, n};
    int fd = loopback_connect(port);
    bool ok = loopback_send(fd, request, cuts[way / 2 % 4]) &&
              (way / 2 % 4 < 3 || recv(fd, (char[8]){0}, 8, 0) > 0);
    close(fd);
    return ok;
}

static void *run_client(void *data)
{
    struct crowd *crowd = data;
    const struct load *load = crowd->load;
    int fd = -1;
    for (int i; (i = crowd->next++) < load->requests;) {
        const char *request = crowd->requests->pdata[i % crowd->requests->len];
        if (load->mixed && i % 10 == 9) {
            crowd->wrong += !misbehave(load->port, request, i / 10);
            continue;
        }
        if (fd < 0)
            fd = loopback_connect(load->port);
        loopback_send(fd, request, strlen(request));
        g_auto(loopback_reply) reply = loopback_read(fd);
        crowd->wrong += reply.status != 200 || strstr(reply.body, "server_error");
        if (!reply.head || strcasestr(reply.head, "\nConnection: close")) {
            close(fd);
            fd = -1;
        }
    }
    if (fd >= 0)
        close(fd);
    return NULL;
}

int loopback_load(const struct load *load)
{
    g_autoptr(GPtrArray) requests = make_requests(load);
    struct crowd crowd = {.load = load, .requests = requests};
    g_autofree GThread **threads = g_new(GThread *, load->clients);
    for (int i = 0; i < load->clients; i++)
        threads[i] = g_thread_new("client", run_client, &crowd);
    for (int i = 0; i < load->clients; i++)
        g_thread_join(threads[i]);
    return crowd.wrong;
}
