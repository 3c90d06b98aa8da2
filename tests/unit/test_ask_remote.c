/* D&Q on a server that can force nothing, with a model that spells its turns in its own way. */
#include "support/asking.h"

#include <string.h>

#include "base/trace.h"
#include "support/mock_http.h"

/* All invented. */
#define PASSAGES                                                                                   \
    PASSAGE("Moonfall", "Moonfall is a word.")                                                     \
    PASSAGE("Moonfall (novel)", "Moonfall is by Ada Venn.")                                        \
    PASSAGE("Moonfall, Part 2", "It is a sequel.")                                                 \
    PASSAGE("月落(小说)", "Moonfall in Chinese.")
#define PAIRS PAIR("Who wrote Moonfall?", "Ada Venn.") PAIR("Who sold Moonfall?", "Bo Orr.")

struct spelling {
    const char *entries;
    const char *turn;
    const char *opens;
};

/* The model searches, and from then on says `turn` however it is asked. */
static void serve(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    const struct spelling *spelling = data;
    if (!g_str_has_suffix(request->path, "/chat/completions")) {
        mock_reply_text(reply, 404, "{}");
        return;
    }
    const char *says = strstr(spelling->entries, "question")
                           ? "##analysis：Hm.\n##function：questionretriever\n##param：Moonfall"
                           : "##analysis：Hm.\n##function：articleretriever\n##param：Moonfall";
    const char *asked = strstr(request->body, "Whose is it?");
    if (asked && strstr(asked, "Function_Return"))
        says = spelling->turn;
    if (strstr(request->body, "from the passages alone"))
        says = "**Answer:** unknown\nBecause: no.";
    mock_reply_json(reply, 200,
                    json_pack("{s[{s{ss ss} ss}]}", "choices", "message", "role", "assistant",
                              "content", says, "finish_reason", "stop"));
}

static void check_spelling(void **state, const struct spelling *spelling)
{
    g_autoptr(mock_http) mock = mock_http_start(serve, (void *)spelling);
    g_autofree char *url = mock_http_url(mock, "/v1");
    ponder_model_options model_options = ponder_model_options_default();
    model_options.name = "any";
    model_options.urls = (const char *const[]){url, NULL};
    ponder_error err;
    g_autoptr(ponder_model) model = ponder_model_open(&model_options, &err);
    assert_ok(model, &err);

    ponder_ask_options options = ponder_ask_options_default();
    options.max_steps = 2;
    g_autoptr(ponder_ask_result) result =
        ask_in_turns(state, spelling->entries, model, "Whose is it?", &options);
    assert_string_equal(trace_step(result->trace, 1)->param, "Moonfall");
    const char *opened = trace_step(result->trace, 2)->param;
    if (strcmp(opened, spelling->opens) != 0)
        fail_msg("%s\nopened %s", spelling->turn, opened);
}

static void every_spelling_makes_the_call_that_was_meant(void **state)
{
    const struct spelling spellings[] = {
        {PASSAGES, OPEN("Moonfall"), "Moonfall"},
        {PASSAGES, "##Analysis：Hm.\n##Function：PageRetriever\n##Param：Moonfall（novel）",
         "Moonfall (novel)"},
        {PASSAGES, "##ANALYSIS: Hm.\n##function: pageretriever\n##PARAM: moonfall，part 2",
         "Moonfall, Part 2"},
        {PASSAGES, OPEN("《Moonfall》"), "Moonfall"},
        {PASSAGES, OPEN("《Moonfall》(novel)"), "Moonfall (novel)"},
        {PASSAGES, OPEN("《月落》（小说）"), "月落(小说)"},
        {PASSAGES, OPEN("[\"Moonfall (novel)\"]"), "Moonfall (novel)"},
        {PASSAGES, OPEN("【Moonfall (novel)】"), "Moonfall (novel)"},
        {PASSAGES, OPEN("Moonfal (novel)"), "Moonfall (novel)"},
        {PASSAGES, OPEN("Moonfall (novle)"), "Moonfall (novel)"},
        {PASSAGES, OPEN("Moonfall, which is listed"), "Moonfall"},
        {PASSAGES, OPEN("Moonfall Part 2"), "Moonfall, Part 2"},
        {PASSAGES,
         "##Analysis: The novel is listed, and it is far more likely to say who wrote the book "
         "than any of the other titles are.\n##Function: PageRetriever\n##Param: Monfall (novel)",
         "Moonfall (novel)"},
        {PAIRS, OPEN("Who sold Moonfall?"), "Who sold Moonfall?"},
        {PAIRS, OPEN("Who wrote Moonfall"), "Who wrote Moonfall?"},
        {PAIRS, FINISH("failed"), "Failed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        check_spelling(state, &spellings[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(every_spelling_makes_the_call_that_was_meant)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
