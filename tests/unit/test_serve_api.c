/* What the server's endpoints say, on scripted models. */
#include "support/kb_tools.h"

#include <string.h>

#include "support/scripted.h"
#include "support/served.h"

#define CHAT "/v1/chat/completions"
#define USER(text) "{'role':'user','content':'" text "'}"
#define REPLY(text) "{'role':'assistant','content':'" text "'}"
#define TO(model, messages) "'model':'" model "','messages':[" messages "]"
#define VOTE ",'method':'vote','samples':3"
#define FOUR "2 + 2 = 4. The answer is 4."
#define FIVE "2 + 2 = 5. The answer is 5."
#define READ_QUILL "Answer: Quill\nBecause: It says so."

static served serve(ponder_model *model)
{
    return served_start((struct service){.model = model}, NULL);
}

/* The base is invented. */
static served serve_with_base(void **state, ponder_model *model)
{
    base_add_text(state, "books.jsonl",
                  "{\"id\":\"m\",\"title\":\"Moonfall\",\"text\":\"Its author is Ada Venn.\"}\n"
                  "{\"id\":\"a\",\"title\":\"Ada Venn\",\"text\":\"She was born in Quill.\"}\n");
    g_autofree char *path = scratch_path(state, "base");
    ponder_kb_options options = ponder_kb_options_default();
    return served_start(
        (struct service){.model = model, .source = ponder_kb_open(path, &options, NULL)}, NULL);
}

static void the_plain_model_gets_the_conversation_as_it_was_sent(void **state)
{
    (void)state;
    g_auto(served) it = serve(scripted_model("Hello there. END and more", "Cut" SCRIPTED_CUT_OFF));
    g_autoptr(json_t) reply = served_call(
        &it, CHAT,
        "{" TO("scripted",
               "{'role':'developer','content':'Be brief.'},{'role':'assistant','content':null},"
               "{'role':'user','content':[{'type':'text','text':'Hi'},{'type':'text','text':'北京'}"
               "]}") ",'stop':' "
                     "END','seed':7,'temperature':0.25,'tools':[],'unknown':1,'n':1,'max_tokens':"
                     "1e6}",
        200);
    assert_at(reply, "choices.0.message", "{\"role\":\"assistant\",\"content\":\"Hello there.\"}");
    assert_at(reply, "choices.0.finish_reason", "stop");
    assert_at(reply, "usage.completion_tokens", "3");
    const struct scripted_call *call = scripted_call(it.service.model, 0);
    assert_string_equal(call->prompt, "system: Be brief.\nassistant: \nuser: Hi\n北京\n");
    assert_true(call->seed == 7 && call->temperature == 0.25);

    g_autoptr(json_t) cut = served_call(&it, CHAT, "{" TO("scripted", USER("Hi")) "}", 200);
    assert_at(cut, "choices.0.finish_reason", "length");
}

static void a_stream_has_the_role_the_text_the_ending_and_the_usage(void **state)
{
    (void)state;
    g_auto(served) it = serve(scripted_model("é ENx 北 END more"));
    g_autoptr(json_t) events = served_call(
        &it, CHAT,
        "{" TO("scripted",
               USER("Hi")) ",'stop':['END'],'stream':true,'stream_options':{'include_usage':true}}",
        200);
    assert_at(events, "0.choices.0.delta.role", "assistant");
    assert_at(events, "0.usage", "null");
    assert_text(json_join(events, "choices.0.delta.content"), "é ENx 北 ");
    assert_at(events, "-3.choices.0.finish_reason", "stop");
    assert_at(events, "-2.choices", "[]");
    assert_non_null(json_at(events, "-2.usage.total_tokens"));
    assert_at(events, "-1", "[DONE]");
}

static void a_search_shows_its_progress_before_its_answer(void **state)
{
    (void)state;
    g_auto(served) it = serve(scripted_model(FIVE, FOUR, FOUR, FIVE, FOUR, FOUR));
    g_autoptr(json_t) whole =
        served_call(&it, CHAT, "{" TO("ponder-solve", USER("2+2?")) VOTE "}", 200);
    assert_at(whole, "choices.0.message.content", FOUR "\n\nAnswer: 4 (2 of 3 solutions)");
    assert_at(whole, "ponder.candidates", "[\"5\",\"4\",\"4\"]");
    const char *thoughts = json_string_value(json_at(whole, "choices.0.message.reasoning_content"));
    assert_contains(thoughts, "Searching (vote)\n#1 = 5");

    g_autoptr(json_t) events =
        served_call(&it, CHAT, "{" TO("ponder-solve", USER("2+2?")) VOTE ",'stream':true}", 200);
    assert_text(json_join(events, "choices.0.delta.reasoning_content"), thoughts);
    assert_at(events, "-3.choices.0.delta.content", FOUR "\n\nAnswer: 4 (2 of 3 solutions)");
    assert_at(events, "-2.ponder.answer", "4");
}

static void under_a_search_s_own_url_any_model_name_searches(void **state)
{
    (void)state;
    g_auto(served) it = serve(scripted_model(FOUR));
    g_autoptr(json_t) reply = served_call(
        &it, "/solve" CHAT, "{" TO("some-model", USER("2+2?")) ",'method':'single'}", 200);
    assert_at(reply, "model", "ponder-solve");
    assert_at(reply, "ponder.answer", "4");
    g_autoptr(json_t) models = served_call(&it, "/v1/models", NULL, 200);
    assert_text(json_join(json_at(models, "data"), "id"), "ponder-solvescripted");
    json_decref(served_call(&it, "/v1/models/ponder-solve", NULL, 200));
    json_decref(served_call(&it, "/v1/models/ponder-ask", NULL, 404));
}

static void a_chat_program_s_chores_get_one_plain_call(void **state)
{
    (void)state;
    g_auto(served) it = serve(scripted_model("A title", "Sums"));
    g_autoptr(json_t) title = served_call(
        &it, CHAT,
        "{" TO(
            "ponder-solve",
            USER(
                "### Task:\\nA title.\\n<chat_history>2+2</chat_history>")) ",'response_format':{'"
                                                                            "type':'json_object'}}",
        200);
    assert_at(title, "choices.0.message.content", "A title");
    g_autoptr(json_t) other = served_call(
        &it, CHAT,
        "{" TO("ponder-solve",
               USER("Provide a concise, 5-word-or-less title for the conversation")) "}",
        200);
    assert_at(other, "choices.0.message.content", "Sums");
    assert_int_equal(scripted_count(it.service.model), 2);
}

static void a_follow_up_problem_carries_the_earlier_one_word_for_word(void **state)
{
    (void)state;
    g_auto(served) it = serve(scripted_model("The answer is 8."));
    json_decref(served_call(
        &it, CHAT,
        "{" TO("ponder-solve", USER("What is 2+2?") "," REPLY(
                                   "Answer: 5\\nNo.\\n\\nAnswer: 4 (2 "
                                   "of 3 solutions)") "," USER("Double it.")) ",'method':'single'}",
        200));
    const char *prompt = scripted_call(it.service.model, 0)->prompt;
    assert_contains(prompt, "What is 2+2?\nThat came to 4.\n");
    assert_contains(prompt, "Double it.");
}

static void a_follow_up_is_not_shown_the_confidence_of_a_tree(void **state)
{
    (void)state;
    g_auto(served) it = serve(scripted_model("The answer is 8."));
    const char *body =
        "{'model':'ponder-solve','method':'single','messages':["
        "{'role':'user','content':'What is 2+2?'},"
        "{'role':'assistant','content':'Answer: 4 (2 of 3 solutions; confidence 90%)'},"
        "{'role':'user','content':'Double it.'}]}";
    json_decref(served_call(&it, CHAT, body, 200));
    assert_contains(scripted_call(it.service.model, 0)->prompt, "That came to 4.\n");
}

#define FOLLOW_UP(question)                                                                        \
    "{" TO("ponder-ask",                                                                           \
           USER("Who wrote Moonfall?") "," REPLY("Answer: Ada Venn\\nIt says so.") "," USER(       \
               question)) ",'method':'one-shot'}"

static void a_follow_up_question_is_restated_and_answered_with_sources(void **state)
{
    g_auto(served) it =
        serve_with_base(state, scripted_model("Where was Ada Venn born?", READ_QUILL));
    g_autoptr(json_t) reply = served_call(&it, CHAT, FOLLOW_UP("Where was she born?"), 200);
    assert_contains(scripted_call(it.service.model, 0)->prompt, "Answer: Ada Venn\nNext question:");
    assert_contains(scripted_call(it.service.model, 1)->prompt,
                    "Question: Where was Ada Venn born?");
    assert_contains(json_string_value(json_at(reply, "choices.0.message.content")),
                    "[1] Ada Venn: \"She was born in Quill.\"");
    assert_at(reply, "ponder.sources.0.id", "a");
    assert_true(json_integer_value(json_at(reply, "usage.prompt_tokens")) >
                json_integer_value(json_at(reply, "ponder.usage.prompt_tokens")));
}

static void a_restatement_that_changes_a_name_is_not_used(void **state)
{
    g_auto(served) it = serve_with_base(
        state, scripted_model("Where was Mira Tolland born?", READ_QUILL, "Who wrote Moonfall?",
                              READ_QUILL, "Who wrote Moonfall?", READ_QUILL));
    json_decref(served_call(&it, CHAT, FOLLOW_UP("Where was she born?"), 200));
    assert_contains(scripted_call(it.service.model, 1)->prompt,
                    "Where was she born? (This follows: Who wrote Moonfall? Ada Venn)");
    json_decref(served_call(&it, CHAT, FOLLOW_UP("Where is Quill?"), 200));
    assert_contains(scripted_call(it.service.model, 3)->prompt, "Question: Where is Quill?");
    json_decref(served_call(&it, CHAT, FOLLOW_UP("where was the author born"), 200));
    assert_contains(scripted_call(it.service.model, 5)->prompt, "Question: where was the author");
}

static void responses_streams_the_items_that_it_ends_with(void **state)
{
    (void)state;
    g_auto(served) it = serve(scripted_model(FOUR, "Cut" SCRIPTED_CUT_OFF));
    g_autoptr(json_t) events =
        served_call(&it, "/v1/responses",
                    "{'model':'ponder-solve','input':'2+2?','method':'single','stream':true}", 200);
    assert_at(events, "0.type", "response.created");
    assert_at(events, "-1.type", "response.completed");
    assert_at(events, "-1.response.output.0.type", "reasoning");
    assert_at(events, "-2.output_index", "1");
    assert_true(json_equal(json_at(events, "-2.item"), json_at(events, "-1.response.output.1")));
    assert_at(events, "-2.item.content.0.text", FOUR "\n\nAnswer: 4");

    g_autoptr(json_t) cut =
        served_call(&it, "/v1/responses",
                    "{'model':'scripted','instructions':'Be brief.','input':[{'type':'reasoning'},"
                    "{'role':'user','content':[{'type':'input_text','text':'Hi'}]}]}",
                    200);
    assert_string_equal(scripted_call(it.service.model, 1)->prompt,
                        "system: Be brief.\nuser: Hi\n");
    assert_at(cut, "status", "incomplete");
    assert_at(cut, "output.0.content.0.text", "Cut");
}

static void the_native_stream_builds_the_trace_of_the_result(void **state)
{
    (void)state;
    g_auto(served) it = serve(scripted_model(FIVE, FOUR, FOUR));
    g_autoptr(json_t) events =
        served_call(&it, "/api/solve", "{'problem':'2+2?','stream':true" VOTE "}", 200);
    assert_at(events, "0.trace.steps.-1.text", "2+2?");
    assert_at(events, "1.step.state", "running");
    assert_at(events, "4.step.false_steps.0.value", "4");
    assert_at(events, "-1.result.answer", "4");
    assert_true(json_equal(json_at(events, "4.step"), json_at(events, "-1.result.trace.steps.1")));
}

static void assert_same_as_command(const json_t *reply, command_result printed)
{
    g_autoptr(json_t) expected = json_loads(printed.out, 0, NULL);
    command_result_clear(&printed);
    assert_true(json_equal(reply, expected));
}

static void search_and_check_give_the_json_of_the_command(void **state)
{
    g_auto(served) it = serve_with_base(state, scripted_model(READ_QUILL));
    g_autofree char *base = scratch_path(state, "base");
    g_autoptr(json_t) hits = served_call(&it, "/api/search", "{'query':'born','k':1}", 200);
    assert_at(hits, "hits.0.id", "a");
    assert_same_as_command(hits, run_ponder("kb", "search", base, "born", "-k", "1", "--json"));
    g_autoptr(json_t) checked =
        served_call(&it, "/api/check", "{'gold':'4','text':'" FIVE "'}", 200);
    assert_same_as_command(checked, run_ponder("check", "--steps", "--json", "4", FIVE));

    g_autoptr(json_t) asked = served_call(
        &it, "/api/ask", "{'question':'Where was Ada Venn born?','method':'one-shot'}", 200);
    assert_at(asked, "answer", "Quill");
    assert_at(asked, "trace.search", "ask");
}

static void bad_requests_are_refused_by_name_before_the_model_runs(void **state)
{
    (void)state;
    static const struct {
        const char *path, *body;
        int status;
        const char *message;
    } CASES[] = {
        {CHAT, "{", 400, "not JSON"},
        {CHAT, "", 400, "not JSON"},
        {CHAT, "[]", 400, "must be a JSON object"},
        {CHAT, "{" TO("scripted", USER("a\\u0000")) "}", 400, "holds \\u0000"},
        {CHAT, "{" TO("scripted", USER("\xff")) "}", 400, "not JSON"},
        {CHAT, "{" TO("scripted", "") "}", 400, "no messages"},
        {CHAT, "{'messages':[" USER("a") "]}", 400, "\"model\" is missing"},
        {CHAT, "{" TO("./weights.gguf", USER("a")) "}", 404, "use ponder-solve or scripted"},
        {CHAT, "{" TO("ponder-ask", USER("a")) "}", 404, "--kb"},
        {CHAT, "{" TO("ponder-solve", USER(" ")) "}", 400, "problem is empty"},
        {CHAT, "{" TO("ponder-solve", REPLY("a")) "}", 400, "last message"},
        {CHAT, "{" TO("scripted", "{'role':'tool'}") "}", 400, "messages[0]: there is no role"},
        {CHAT, "{" TO("scripted", "{'role':'user','content':[{'type':'image_url'}]}") "}", 400,
         "only text"},
        {CHAT, "{" TO("scripted", USER("a")) ",'n':2}", 400, "\"n\" is not supported"},
        {CHAT, "{" TO("scripted", USER("a")) ",'tool_choice':'required'}", 400, "tool_choice"},
        {CHAT, "{" TO("scripted", USER("a")) ",'response_format':{'type':'json_schema'}}", 400,
         "json_schema"},
        {CHAT, "{" TO("scripted", USER("a")) ",'stop':[1]}", 400, "\"stop\""},
        {CHAT, "{" TO("scripted", USER("a")) ",'stream':'yes'}", 400, "true or false"},
        {CHAT, "{" TO("ponder-solve", USER("a")) ",'rollouts':65}", 400, "from 0 to 64"},
        {"/v1/responses", "{'model':'scripted','input':'a','previous_response_id':'r'}", 400,
         "previous_response_id"},
        {"/api/solve", "{'problem':'a','samples':2.5}", 400, "whole number"},
        {"/api/ask", "{'question':'a','samples':2.5}", 400, "whole number"},
        {"/api/solve", "{'problem':'a','budget':200001}", 400, "to 200000"},
        {"/api/solve", "{'problem':'a','timeout':0}", 400, "to 540"},
        {"/api/solve", "{'problem':'a','method':'guess'}", 400, "vote"},
        {"/api/solve", "{'problem':'a','trace':'out.json'}", 400, "no field \"trace\""},
        {"/api/ask", "{'question':'a','kb':'other.kb'}", 400, "no field \"kb\""},
        {"/api/search", "{'query':'a'}", 404, "no source"},
        {"/api/solve", NULL, 405, "takes POST"},
        {"/chat/completions", "{}", 404, "under /v1"},
        {"/%ff", NULL, 404, "nothing at"},
    };
    g_auto(served) it = serve(scripted_model("unused"));
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(json_t) reply = served_call(&it, CASES[i].path, CASES[i].body, CASES[i].status);
        assert_contains(json_string_value(json_at(reply, "error.message")), CASES[i].message);
    }
    assert_int_equal(scripted_count(it.service.model), 0);
}

static void a_failure_has_a_status_until_the_stream_begins(void **state)
{
    (void)state;
    g_auto(served) it = serve(scripted_model_new((const char *[]){NULL}));
    g_autofree char *json = requote("{" TO("scripted", USER("Hi")) ",'stream':true}");
    g_autofree char *request = loopback_request(CHAT, json);
    g_auto(loopback_reply) early = loopback_exchange(it.port, request);
    assert_int_equal(early.status, 502);
    assert_contains(early.head, "x-should-retry: false");

    g_autoptr(json_t) late =
        served_call(&it, CHAT, "{" TO("ponder-solve", USER("2+2?")) ",'stream':true}", 200);
    assert_at(late, "-1.error.code", "model_failed");

    g_autofree char *words = g_strnfill(SCRIPTED_CONTEXT_TOKENS * 5, 'a');
    g_autofree char *body = g_strdup_printf("{'problem':'%s','stream':true}", words);
    g_autoptr(json_t) too_long = served_call(&it, "/api/solve", body, 400);
    assert_at(too_long, "error.code", "context_length_exceeded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_follow_up_is_not_shown_the_confidence_of_a_tree),
        cmocka_unit_test(the_plain_model_gets_the_conversation_as_it_was_sent),
        cmocka_unit_test(a_stream_has_the_role_the_text_the_ending_and_the_usage),
        cmocka_unit_test(a_search_shows_its_progress_before_its_answer),
        cmocka_unit_test(under_a_search_s_own_url_any_model_name_searches),
        cmocka_unit_test(a_chat_program_s_chores_get_one_plain_call),
        cmocka_unit_test(a_follow_up_problem_carries_the_earlier_one_word_for_word),
        scratch_test(a_follow_up_question_is_restated_and_answered_with_sources),
        scratch_test(a_restatement_that_changes_a_name_is_not_used),
        cmocka_unit_test(responses_streams_the_items_that_it_ends_with),
        cmocka_unit_test(the_native_stream_builds_the_trace_of_the_result),
        scratch_test(search_and_check_give_the_json_of_the_command),
        cmocka_unit_test(bad_requests_are_refused_by_name_before_the_model_runs),
        cmocka_unit_test(a_failure_has_a_status_until_the_stream_begins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
