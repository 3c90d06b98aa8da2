#include "support/test.h"

#include <math.h>
#include <sys/stat.h>

#include "base/environment.h"
#include "model/remote_form.h"
#include "model/remote_text.h"
#include "model/remote_wire.h"
#include "support/mock_chat.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define KEY "sk-test-0123456789"
#define SOLUTION "2 + 2 = 4.\nThe answer is 4."

static const struct segment TEXT = {.kind = SEGMENT_TEXT, .max_tokens = 64};
static const struct message HELLO = {ROLE_USER, "Hello"};

struct fixture {
    struct mock_chat chats[2];
    mock_http *mocks[2];
    char *urls[3];
    ponder_model_options options;
    ponder_model *model;
    struct request request;
    struct reply reply;
    ponder_error err;
};

static int setup(void **state)
{
    struct fixture *f = *state = g_new0(struct fixture, 1);
    for (size_t i = 0; i < 2; i++) {
        f->mocks[i] = mock_http_start(mock_chat_serve, &f->chats[i]);
        f->urls[i] = mock_http_url(f->mocks[i], i ? "/v1/chat/completions" : "");
    }
    f->options = ponder_model_options_default();
    f->options.urls = (const char *const *)f->urls + 1;
    f->request = (struct request){&HELLO, 1, .segments = &TEXT, .n_segments = 1};
    g_unsetenv("PONDER_URL");
    g_unsetenv("PONDER_MODEL");
    g_unsetenv("PONDER_API_KEY");
    return 0;
}

static int teardown(void **state)
{
    struct fixture *f = *state;
    reply_clear(&f->reply);
    ponder_model_close(f->model);
    for (size_t i = 0; i < 2; i++) {
        mock_http_free(f->mocks[i]);
        g_free(f->urls[i]);
    }
    g_free(f);
    return 0;
}

static ponder_model *model(struct fixture *f)
{
    if (!f->model)
        assert_ok(f->model = ponder_model_open(&f->options, &f->err), &f->err);
    return f->model;
}

static bool ask(struct fixture *f)
{
    reply_clear(&f->reply);
    return model_run(model(f), &f->request, &f->reply, 1, NULL, &f->err);
}

static void a_model_that_knows_the_form_needs_one_round_trip(void **state)
{
    struct fixture *f = *state;
    const struct segment form[] = {
        {.kind = SEGMENT_LITERAL, .literal = "Thought:"},
        {.kind = SEGMENT_TEXT, .stops = LIST("\n"), .max_tokens = 20},
        {.kind = SEGMENT_LITERAL, .literal = "\nTool: "},
        {.kind = SEGMENT_CHOICE, .choices = LIST("Search", "Search all")},
        {.kind = SEGMENT_LITERAL, .literal = "\nQuery:"},
        {.kind = SEGMENT_TEXT, .stops = LIST("\n"), .max_tokens = 20}};
    f->request.segments = form;
    f->request.n_segments = G_N_ELEMENTS(form);
    for (int slow = 0; slow < 2; slow++) {
        f->chats[1] = (struct mock_chat){
            .faults = slow ? MOCK_NO_PREFILL : 0,
            .says = slow ? "Sure!\n**Thought:** look\n**tool：** `search all`\nQuery: foxes"
                         : "Thought: look\nTool: Search all\nQuery: foxes\nAnd more"};
        g_clear_pointer(&f->model, ponder_model_close);
        assert_ok(ask(f), &f->err);
        assert_string_equal(f->reply.text, "Thought: look\nTool: Search all\nQuery: foxes");
        assert_int_equal(f->chats[1].completions, 2); /* the other one tried a prefill */
    }
}

static char *add_up(void *data, const char *text)
{
    (void)data;
    return g_str_has_suffix(text, "2 + 2 =") ? g_strdup(" 4") : NULL;
}

static void insertion_costs_a_round_trip_only_where_the_model_is_wrong(void **state)
{
    struct fixture *f = *state;
    f->request.insert = add_up;
    f->chats[1].says = SOLUTION;
    assert_ok(ask(f), &f->err);
    assert_string_equal(f->reply.text, SOLUTION);
    assert_int_equal(f->chats[1].completions, 1);
    f->chats[1].says = "2 + 2 = 5.";
    assert_ok(ask(f), &f->err);
    assert_string_equal(f->reply.text, "2 + 2 = 4 and so on.\nMore");
}

static void logprobs_become_the_labels_probabilities(void **state)
{
    struct fixture *f = *state;
    f->request.n_segments = 0;
    f->request.labels = LIST("Berlin", "Paris");
    assert_ok(ask(f), &f->err);
    assert_true(fabs(f->reply.probabilities[0] - 1 / (1 + M_E)) < 1e-9);
}

static void passing_failures_are_retried_and_others_are_not(void **state)
{
    struct fixture *f = *state;
    static const struct {
        int status;
        const char *body;
        const char *error;
    } CASES[] = {
        {429, "slow down", NULL},
        {503, "{\"error\":{\"message\":\"Loading model\"}}", NULL},
        {200, "{\"error\":{\"code\":502,\"message\":\"upstream\"}}", NULL},
        {200, "{\"error\":{\"code\":402,\"message\":\"no credit\"}}", "no credit"},
        {429, "{\"error\":{\"code\":\"insufficient_quota\",\"message\":\"pay\"}}", "pay"},
        {404, "{\"object\":\"error\",\"message\":\"no such model\"}", "no such model"},
        {401, "{\"error\":\"bad key " KEY "\"}", "bad key [hidden]"},
        {200, "<html>", "a web page"},
    };
    f->options.api_key = KEY;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        f->chats[1] = (struct mock_chat){
            .n_failures = 2, .failure_status = CASES[i].status, .failure = CASES[i].body};
        assert_int_equal(ask(f), !CASES[i].error);
        assert_int_equal(f->chats[1].completions, CASES[i].error ? 1 : 3);
        if (CASES[i].error)
            assert_contains(f->err.message, CASES[i].error);
    }
}

static void null_content_at_the_cap_is_cut_off(void **state)
{
    struct fixture *f = *state;
    f->chats[1] = (struct mock_chat){
        .n_failures = 2,
        .failure_status = 200,
        .failure = "{\"choices\":[{\"finish_reason\":\"length\",\"message\":{\"content\":null,"
                   "\"reasoning\":\"The answer is 5\"}}]}"};
    assert_ok(ask(f), &f->err);
    assert_string_equal(f->reply.text, "");
    assert_true(f->reply.parts[0].cut_off);
}

static void only_real_truncation_is_reported(void **state)
{
    struct fixture *f = *state;
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append(text, " incomprehensibilities");
    struct message messages[] = {{ROLE_USER, text->str}, {ROLE_ASSISTANT, text->str}, HELLO};
    f->request.messages = messages;
    f->request.n_messages = 3;
    f->chats[1].faults = MOCK_TRUNCATES;
    assert_false(ask(f));
    assert_contains(f->err.message, "silently truncated a prompt to 2000 tokens");

    f->request.n_messages = 1;
    assert_ok(ask(f), &f->err);
    f->chats[1].faults = MOCK_FIXED_USAGE;
    assert_ok(ask(f), &f->err);
}

static void concurrency_is_bounded_and_connections_are_kept(void **state)
{
    struct fixture *f = *state;
    f->options.concurrency = 3;
    f->chats[1].delay_seconds = 0.05;
    struct request requests[9];
    struct reply replies[9];
    for (size_t i = 0; i < 9; i++)
        requests[i] = f->request;
    assert_ok(model_run(model(f), requests, replies, 9, NULL, &f->err), &f->err);
    for (size_t i = 0; i < 9; i++)
        reply_clear(&replies[i]);
    assert_in_range(mock_http_counts(f->mocks[1]).most_at_once, 2, 3);
    assert_in_range(mock_http_counts(f->mocks[1]).connections, 2, 3);
}

static void each_sample_keeps_its_seed_at_any_concurrency(void **state)
{
    struct fixture *f = *state;
    enum { N = 150 }; /* more than two lanes of the HTTP client hold */
    f->chats[1].delay_seconds = 0.01;
    f->request.messages = &(struct message){ROLE_USER, "Tell a story."};
    f->request.temperature = 1;
    struct request requests[N];
    for (size_t i = 0; i < N; i++) {
        requests[i] = f->request;
        requests[i].seed = i;
    }
    for (f->options.concurrency = 15; f->options.concurrency <= N; f->options.concurrency *= 10) {
        g_clear_pointer(&f->model, ponder_model_close);
        struct reply replies[N];
        assert_ok(model_run(model(f), requests, replies, N, NULL, &f->err), &f->err);
        for (size_t i = 0; i < N; i++) {
            g_autofree char *start = g_strdup_printf("Fox %zu ran", i);
            assert_contains(replies[i].text, start);
            reply_clear(&replies[i]);
        }
        f->chats[1].delay_seconds = 0.2;
    }
}

static void a_low_count_is_checked_once_for_all_samples(void **state)
{
    struct fixture *f = *state;
    g_autofree char *word = g_strnfill(1000, 'a'); /* one token to the mock */
    f->request.messages = &(struct message){ROLE_USER, word};
    f->chats[1].delay_seconds = 0.05;
    const struct request requests[] = {f->request, f->request, f->request, f->request};
    struct reply replies[4];
    assert_ok(model_run(model(f), requests, replies, 4, NULL, &f->err), &f->err);
    for (size_t i = 0; i < 4; i++)
        reply_clear(&replies[i]);
    assert_int_equal(f->chats[1].completions, 4 + 1);

    /* A short prompt at a little under half our estimate is only a thrifty tokenizer. */
    g_autofree char *marks = g_strnfill(250, '+');
    g_autofree char *text = g_strconcat(marks, word, NULL);
    f->request.messages = &(struct message){ROLE_USER, text};
    g_clear_pointer(&f->model, ponder_model_close);
    assert_ok(ask(f), &f->err);
    assert_int_equal(f->chats[1].completions, 4 + 1 + 1);
}

static void the_user_hears_of_a_silent_truncation(void **state)
{
    struct fixture *f = *state;
    f->chats[1].faults = MOCK_TRUNCATES;
    g_autofree char *problem = g_strnfill(MOCK_CONTEXT_TOKENS, '+');
    g_auto(command_result) result =
        run_ponder("solve", problem, "--method", "single", "--url", f->urls[1], "-q");
    assert_int_equal(result.status, 3);
    assert_contains(result.err, "silently truncated");
}

static void a_server_with_only_chat_needs_only_a_name(void **state)
{
    struct fixture *f = *state;
    f->chats[1] = (struct mock_chat){.faults = MOCK_ONLY_CHAT | MOCK_STREAMS, .says = SOLUTION};
    assert_null(ponder_model_open(&f->options, &f->err));
    assert_contains(f->err.message, "name one with -m");
    f->options.name = "toy";
    assert_ok(ask(f), &f->err);
    assert_string_equal(f->reply.text, SOLUTION);
    assert_true(f->reply.usage.prompt_tokens > 0 && f->reply.usage.completion_tokens > 0);
}

static void a_feature_that_a_500_names_is_done_without(void **state)
{
    struct fixture *f = *state;
    f->chats[1] = (struct mock_chat){.healthy = 1, /* the trial of a prefill */
                                     .n_failures = 1,
                                     .failure_status = 500,
                                     .failure = "{\"error\":\"logprobs is not supported\"}",
                                     .says = "Paris"};
    f->request.n_segments = 0;
    f->request.labels = LIST("Berlin", "Paris");
    assert_ok(ask(f), &f->err);
    assert_true(f->reply.probabilities[1] == 0.9);
}

static void patience_is_for_a_server_that_is_busy_or_has_worked(void **state)
{
    struct fixture *f = *state;
    f->chats[1] = (struct mock_chat){.n_failures = 6, .failure_status = 500};
    assert_false(ask(f));
    assert_contains(f->err.message, "tried 4 times");
    f->chats[1] = (struct mock_chat){.n_failures = 6, .failure_status = 429};
    assert_ok(ask(f), &f->err);
    f->chats[1] = (struct mock_chat){.n_failures = 6, .failure_status = 500};
    assert_ok(ask(f), &f->err);
}

static void odd_tokens_and_broken_streams_give_no_wrong_text(void **state)
{
    struct fixture *f = *state;
#define SAYS(text, more) "{\"choices\":[{\"message\":{\"content\":\"" text "\"}" more "}]}"
#define PIECE "data: {\"choices\":[{\"delta\":{\"content\":\"It is 3\"}}]}\n\n"
    static const char *const CASES[][2] = {
        {SAYS("a\\u0000b", ""), "a\uFFFDb"},
        {SAYS("\\ud83d \\ud83d\\ude00 \\\\ud83d", ""), "\uFFFD \U0001F600 \\ud83d"},
        {SAYS("a", ",\"logprobs\":{\"content\":[{\"logprob\": -Infinity}]}"), "a"},
        {PIECE "data: [DONE]\n\n", "It is 3"},
        {PIECE, "again"},
        {PIECE "data: {\"choi\n\ndata: [DONE]\n\n", "again"},
        {PIECE "data: {\"error\":{\"code\":502}}\n\ndata: [DONE]\n\n", "again"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        f->chats[1] = (struct mock_chat){
            .says = "again", .n_failures = 1, .failure_status = 200, .failure = CASES[i][0]};
        assert_ok(ask(f), &f->err);
        assert_string_equal(f->reply.text, CASES[i][1]);
    }
}

static void a_chat_model_may_spell_a_form_in_its_own_way(void **state)
{
    struct fixture *f = *state;
    const struct segment form[] = {
        {.kind = SEGMENT_LITERAL, .literal = "##Analysis:"},
        {.kind = SEGMENT_TEXT, .stops = LIST("\n##", "##"), .max_tokens = 20},
        {.kind = SEGMENT_LITERAL, .literal = "\n##Function:"},
        {.kind = SEGMENT_CHOICE,
         .choices = LIST(" Page\n##Param: C#", " Page\n##Param: C", " Finish\n##Param: Failed")}};
    f->request.segments = form;
    f->request.n_segments = G_N_ELEMENTS(form);
    for (const char *const *says =
             LIST("**Analysis:** a function: f\n\n**Function:** Page\n\n**Param:** C",
                  "## **Analysis**: a function: f\n## **Function**: **Page**\n## **Param**: **C**",
                  "Sure!\n\n### Analysis\na function: f\n### Function\n`Page`\n### Param\n\"C\"",
                  "##analysis：a function: f\n##function：page\n##param：《c》",
                  "Analysis: a function: f\nFunction: Page\nParam: C");
         *says; says++) {
        f->chats[1] = (struct mock_chat){.faults = MOCK_NO_PREFILL, .says = *says};
        g_clear_pointer(&f->model, ponder_model_close);
        assert_ok(ask(f), &f->err);
        assert_string_equal(f->reply.text,
                            "##Analysis: a function: f\n##Function: Page\n##Param: C");
        assert_int_equal(f->chats[1].completions, 2);
    }

    g_auto(instructed) prompt = instruct_form(&f->request, "", form + 2, 2);
    assert_contains(prompt.text, "C\n\nOr end it with:\n##Function: Finish\n##Param: Failed");
}

static void a_label_ends_the_text_before_it(void **state)
{
    (void)state;
    assert_int_equal(remote_length_to_label("Oslo. Because: x", "\nBecause:"), 6);
    assert_int_equal(remote_length_to_label("Oslo\n**Because:** x", "\nBecause:"), 4);
    assert_int_equal(remote_length_to_label("a because: b", "\nBecause:"), 12);
}

static void a_wrong_tool_is_taken_for_the_nearest_call(void **state)
{
    (void)state;
    size_t choice = 0;
    const char *const *calls =
        LIST("Finish\n##Param: Failed", "AnswerRetriever\n##Param: Who is X?");
    assert_true(
        remote_closest_choice("##Analysis: The list has just the question that I wanted, so "
                              "I will look up what it says.\n"
                              "##Function: PageRetriever\n##Param: Who is X?",
                              calls, &choice));
    assert_int_equal(choice, 1);
    assert_false(remote_closest_choice("I would rather not.", calls, &choice));
}

static void urls_are_taken_as_people_type_them(void **state)
{
    (void)state;
    ponder_error err = {0};
    for (const char *const *typed =
             LIST("localhost:8", " http://localhost:8/ ", "localhost:8/v1/",
                  "http://localhost:8/v1/chat/completions/", "http://localhost:8/v1/models");
         *typed; typed++) {
        g_autofree char *url = server_base_url(*typed, &err);
        assert_ok(url, &err);
        assert_string_equal(url, "http://localhost:8/v1");
    }
    assert_null(server_base_url("host.example/v1", &err));
    assert_contains(err.message, "http:// or https://");
}

static void ollama_is_known_by_its_own_api(void **state)
{
    struct fixture *f = *state;
    f->chats[0].faults = MOCK_OLLAMA;
    g_auto(command_result) result =
        run_ponder("doctor", "--url", f->urls[0], "-m", "toy", "--json");
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "Ollama");
    assert_contains(result.out, "\"prefill\": true, \"logprobs\": true");
    assert_contains(result.out, ": " G_STRINGIFY(MOCK_CONTEXT_TOKENS));
}

static void searches_spread_out_stay_put_and_fail_over(void **state)
{
    struct fixture *f = *state;
    f->options.urls = (const char *const *)f->urls;
    f->options.request_timeout_seconds = 1;
    for (int i = 0; i < 5; i++) {
        f->request.affinity = i == 1 ? 7 : 8;
        assert_ok(ask(f), &f->err);
    }
    assert_int_equal(f->chats[0].completions, 4);
    assert_int_equal(f->chats[1].completions, 1);

    f->chats[0].delay_seconds = 60;
    assert_ok(ask(f), &f->err);
    assert_ok(ask(f), &f->err);
    assert_int_equal(f->chats[0].completions, 5);
    assert_int_equal(f->chats[1].completions, 3);
}

static void *kill_in_mid_search(void *mock)
{
    for (int i = 0; i < 5000 && mock_http_counts(mock).requests < 5; i++)
        g_usleep(2000);
    mock_http_kill(mock);
    return NULL;
}

static command_result solve_and_kill(struct fixture *f, const char *urls)
{
    f->chats[0] = (struct mock_chat){.says = SOLUTION, .delay_seconds = 0.05};
    f->chats[1].says = SOLUTION;
    g_setenv("PONDER_URL", urls, TRUE);
    GThread *killer = g_thread_new(NULL, kill_in_mid_search, f->mocks[0]);
    command_result result = run_ponder("solve", "2 + 2?", "--method", "paper", "--json", "-q");
    g_thread_join(killer);
    assert_contains(result.out, "\"answer\": \"4\"");
    return result;
}

static void a_search_outlives_its_server_if_there_is_another(void **state)
{
    struct fixture *f = *state;
    g_autofree char *both = g_strjoinv(", ", f->urls);
    g_auto(command_result) result = solve_and_kill(f, both);
    assert_int_equal(result.status, 0);
    assert_true(f->chats[1].completions > 0);
}

static void otherwise_it_ends_with_an_error_and_its_best_answer(void **state)
{
    struct fixture *f = *state;
    g_auto(command_result) result = solve_and_kill(f, f->urls[0]);
    assert_int_equal(result.status, 3);
    assert_contains(result.err, "is the server running?");
}

static void doctor_reports_each_server(void **state)
{
    struct fixture *f = *state;
    f->chats[1].faults = MOCK_NO_PREFILL | MOCK_NO_LOGPROBS;
    g_auto(command_result) result =
        run_ponder("doctor", "--json", "--url", f->urls[0], "--url", f->urls[1]);
    assert_int_equal(result.status, 0);
    assert_contains(result.out, "\"prefill\": true, \"logprobs\": true");
    assert_contains(result.out, "\"prefill\": false, \"logprobs\": false");
}

static void openais_key_is_for_openai_alone(void **state)
{
    (void)state;
    g_unsetenv("PONDER_API_KEY");
    g_setenv("OPENAI_API_KEY", KEY "\r\n", TRUE);
    g_autofree char *key = environment_api_key(LIST("https://API.openai.com:443/v1"));
    assert_string_equal(key, KEY);
    for (const char *const *url = LIST("http://api.openai.com/v1", "https://api.openai.com.example",
                                       "https://api.openai.com@host.example/v1",
                                       "https://api.openai.com:8443", "api.openai.com");
         *url; url++)
        assert_null(environment_api_key(LIST("https://api.openai.com/v1", *url)));
}

static void control_tokens_are_broken_and_sums_are_not(void **state)
{
    (void)state;
    for (const char *const *token = LIST("<|im_end|>", "</s>", "<start_of_turn>", "<｜User｜>",
                                         "[INST]", "[/INST]", "[gMASK]", "<<|eot_id|>");
         *token; token++) {
        g_autofree char *safe = remote_defuse(*token);
        assert_null(strstr(safe, *token + g_str_has_prefix(*token, "<<")));
        remote_restore(safe);
        assert_string_equal(safe, *token);
    }
    g_autofree char *sum = remote_defuse("If a < b, x<3 and y>2 on [0, 1], find a[i] <");
    assert_string_equal(sum, "If a < b, x<3 and y>2 on [0, 1], find a[i] <");
}

static void vllm_is_asked_in_its_own_words(void **state)
{
    (void)state;
    struct server server = {.dialect = DIALECT_VLLM, .model = "m"};
    const struct segment form[] = {{.kind = SEGMENT_CHOICE,
                                    .choices = LIST("a.b", "(c)"),
                                    .ends_reply = (bool[]){true, false}},
                                   {.kind = SEGMENT_LITERAL, .literal = "\n"},
                                   TEXT};
    g_autofree char *pattern = remote_pattern(&server, " ", form, 3);
    assert_string_equal(pattern, " (a\\.b|(\\(c\\))\\x0A[\\s\\S]*)");
    struct query query = {&HELLO, 1, .prefill = "So", .pattern = pattern, .max_tokens = 9};
    g_autoptr(json_t) body = wire_request(&server, &query, 0);
    assert_true(json_is_true(json_object_get(body, "continue_final_message")));
    assert_string_equal(json_get_string(json_object_get(body, "structured_outputs"), "regex"),
                        pattern);
}

static command_result doctor_with_path(const char *folder, const char *file)
{
    g_autofree char *path = g_strconcat("PATH=", folder, NULL);
    return run_command(LIST("/usr/bin/env", path, PONDER_COMMAND, "doctor", "-m", file));
}

static void gguf_failures_name_their_cause(void **state)
{
    g_autofree char *page = scratch_write(state, "page.gguf", "<html>");
    g_auto(command_result) not_gguf = doctor_with_path(*state, page);
    assert_refused(&not_gguf, 3, "not a GGUF file");

    g_autofree char *file = scratch_write(state, "a $model.gguf", "GGUF");
    g_auto(command_result) missing = doctor_with_path(*state, file);
    assert_refused(&missing, 3, "brew install llama.cpp");

    g_autofree char *program =
        scratch_write(state, "llama-server", "#!/bin/sh\necho \"error: cut off $2\"; echo bye\n");
    chmod(program, 0755);
    g_auto(command_result) damaged = doctor_with_path(*state, file);
    assert_refused(&damaged, 3, "error: cut off /");
}

/* The stand-in kills ponder outright, and holds a FIFO open for as long as it lives. */
static void the_child_dies_with_ponder(void **state)
{
    g_autofree char *file = scratch_write(state, "model.gguf", "GGUF");
    g_autofree char *fifo = scratch_path(state, "model.gguf.alive");
    g_autofree char *program =
        scratch_write(state, "llama-server",
                      "#!/bin/sh\nexec >\"$2.alive\"; kill -9 $PPID; /bin/sleep 20; echo on\n");
    chmod(program, 0755);
    assert_int_equal(mkfifo(fifo, 0600), 0);
    g_autofree char *path = g_strconcat("PATH=", *state, NULL);
    assert_true(g_spawn_async(
        NULL, (char **)LIST("/usr/bin/env", path, PONDER_COMMAND, "doctor", "-m", file), NULL, 0,
        NULL, NULL, NULL, NULL));
    g_autofree char *said = NULL;
    assert_true(g_file_get_contents(fifo, &said, NULL, NULL));
    assert_string_equal(said, "");
}

int main(void)
{
#define remote_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)
    const struct CMUnitTest tests[] = {
        remote_test(a_model_that_knows_the_form_needs_one_round_trip),
        remote_test(insertion_costs_a_round_trip_only_where_the_model_is_wrong),
        remote_test(logprobs_become_the_labels_probabilities),
        remote_test(passing_failures_are_retried_and_others_are_not),
        remote_test(null_content_at_the_cap_is_cut_off),
        remote_test(only_real_truncation_is_reported),
        remote_test(concurrency_is_bounded_and_connections_are_kept),
        remote_test(each_sample_keeps_its_seed_at_any_concurrency),
        remote_test(a_low_count_is_checked_once_for_all_samples),
        remote_test(the_user_hears_of_a_silent_truncation),
        remote_test(a_server_with_only_chat_needs_only_a_name),
        remote_test(a_feature_that_a_500_names_is_done_without),
        remote_test(patience_is_for_a_server_that_is_busy_or_has_worked),
        remote_test(odd_tokens_and_broken_streams_give_no_wrong_text),
        remote_test(a_chat_model_may_spell_a_form_in_its_own_way),
        cmocka_unit_test(a_label_ends_the_text_before_it),
        cmocka_unit_test(a_wrong_tool_is_taken_for_the_nearest_call),
        cmocka_unit_test(urls_are_taken_as_people_type_them),
        remote_test(ollama_is_known_by_its_own_api),
        remote_test(searches_spread_out_stay_put_and_fail_over),
        remote_test(a_search_outlives_its_server_if_there_is_another),
        remote_test(otherwise_it_ends_with_an_error_and_its_best_answer),
        remote_test(doctor_reports_each_server),
        cmocka_unit_test(openais_key_is_for_openai_alone),
        cmocka_unit_test(control_tokens_are_broken_and_sums_are_not),
        cmocka_unit_test(vllm_is_asked_in_its_own_words),
        scratch_test(gguf_failures_name_their_cause),
        scratch_test(the_child_dies_with_ponder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
