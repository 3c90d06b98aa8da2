/* The server in front of the built-in engine. */
#include "support/test.h"

#include <string.h>

#include "support/served.h"

#define CLIENTS 8

static int start(void **state)
{
    ponder_model_options options = ponder_model_options_default();
    options.name = SMALL_MODEL;
    ponder_error err;
    ponder_model *model = ponder_model_open(&options, &err);
    assert_ok(model, &err);
    served it = served_start((struct service){.model = model}, NULL);
    *state = g_memdup2(&it, sizeof it);
    return 0;
}

static int stop(void **state)
{
    served_clear(*state);
    g_free(*state);
    return 0;
}

static int ask(const served *it, int seed, const char *more)
{
    g_autofree char *body = g_strdup_printf(
        "{'model':'" SMALL_MODEL
        "','seed':%d,'max_tokens':24,'messages':[{'role':'user','content':'Tell me a story.'}]%s}",
        seed, more);
    return served_send(it, "/v1/chat/completions", body);
}

static char *text_of(int fd)
{
    g_autoptr(json_t) reply = served_receive(fd, 200);
    return json_is_array(reply) ? json_join(reply, "choices.0.delta.content")
                                : json_join(json_at(reply, "choices"), "message.content");
}

static void clients_at_once_get_what_each_gets_alone(void **state)
{
    int fds[CLIENTS];
    char *together[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        fds[i] = ask(*state, i, i % 2 ? ",'stream':true" : "");
    for (int i = 0; i < CLIENTS; i++)
        together[i] = text_of(fds[i]);
    assert_string_not_equal(together[0], together[1]);
    for (int i = 0; i < CLIENTS; i++) {
        g_autofree char *alone = text_of(ask(*state, i, ""));
        assert_string_equal(alone, together[i]);
        g_free(together[i]);
    }
}

static void a_stream_grows_by_tokens_and_never_shows_part_of_a_stop(void **state)
{
    g_autoptr(json_t) events = served_receive(ask(*state, 1, ",'stream':true"), 200);
    assert_true(json_array_size(events) > 12);

    /* A stop that spans several tokens, from the middle of the same text. */
    g_autofree char *text = json_join(events, "choices.0.delta.content");
    g_autoptr(GRegex) words = g_regex_new("(?<=.{8})[a-z] [a-z]+ [a-z]", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    assert_true(g_regex_match(words, text, 0, &match));
    g_autofree char *stop_text = g_match_info_fetch(match, 0);
    g_autofree char *more = g_strdup_printf(",'stream':true,'stop':'%s'", stop_text);
    g_autofree char *stopped = text_of(ask(*state, 1, more));
    *strstr(text, stop_text) = '\0';
    assert_string_equal(stopped, text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_at_once_get_what_each_gets_alone),
        cmocka_unit_test(a_stream_grows_by_tokens_and_never_shows_part_of_a_stop),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
