/* Training on a real model and tokenizer. */
#include "support/test.h"

#include "ask/prompts.h"
#include "base/json.h"
#include "model/backend.h"
#include "model/local/local.h"
#include "support/learning.h"
#include "support/tiny_model.h"

/* The person and the place are invented. */
#define QUESTION QUESTION_LABEL "Where was Mira Olvane born?"
#define REPLY TURN("I need her birthplace (a town).", "ArticleRetriever", "Mira Olvane born 1951")

static const struct message PROMPT[] = {{ROLE_USER, QUESTION}};

/* A turn of `ask`: forced text, free text, forced text, a choice, and free text. */
static struct request turn_request(void)
{
    static const char *const analysis_stops[] = {"\n##", "##", NULL};
    static const char *const query_stops[] = {"\n", "##", NULL};
    static const char *const calls[] = {" Finish" PARAM_LABEL " Failed",
                                        " ArticleRetriever" PARAM_LABEL, NULL};
    static const struct segment segments[] = {
        {.kind = SEGMENT_LITERAL, .literal = ANALYSIS_LABEL},
        {.kind = SEGMENT_TEXT, .stops = analysis_stops, .max_tokens = 30},
        {.kind = SEGMENT_LITERAL, .literal = FUNCTION_LABEL},
        {.kind = SEGMENT_CHOICE, .choices = calls},
        {.kind = SEGMENT_TEXT, .stops = query_stops, .max_tokens = 30},
    };
    return (struct request){PROMPT, 1, 0, segments, .n_segments = G_N_ELEMENTS(segments)};
}

static char *write_row(void **state)
{
    g_autoptr(json_t) row = json_pack("{ss ss}", "prompt", QUESTION, "completion", REPLY);
    g_autofree char *text = json_dumps(row, 0);
    return scratch_write(state, "row.jsonl", text);
}

/* A model that always wants the example's next token is only ever shown the example's tokens. */
static void an_example_has_the_very_tokens_that_a_search_sends(void **state)
{
    g_autofree char *data = write_row(state);
    g_auto(learning) it = learning_read(&(ponder_model_options){.name = SMALL_MODEL}, data);
    struct example example = g_array_index(it.data->examples, struct example, 0);
    g_autoptr(ponder_model) model = tiny_model_open(SMALL_MODEL, NULL);
    const struct local *local = local_of(model);

    const struct request request = turn_request();
    struct reply reply = {.parts = g_new0(struct part, request.n_segments),
                          .n_parts = request.n_segments};
    GArray *prompt = tokens_new();
    chat_encode(local->chat, PROMPT, 1, 0, prompt);
    struct writer *writer = writer_new(&local->vocabulary, &request, &reply, prompt);
    while (!writer_is_done(writer)) {
        const GArray *sent = writer_tokens(writer);
        assert_true(sent->len < example.n);
        assert_memory_equal(sent->data, example.tokens, sent->len * sizeof(int32_t));
        g_autofree float *logits = g_new0(float, local->vocabulary.size);
        logits[example.tokens[sent->len]] = 20;
        writer_step(writer, logits);
    }
    assert_string_equal(reply.text, REPLY);
    writer_free(writer);
    reply_clear(&reply);
}

static void a_few_steps_teach_a_turn_word_for_word(void **state)
{
    g_autofree char *data = write_row(state), *out = scratch_path(state, "adapter");
    ponder_model_options model = ponder_model_options_default();
    model.name = SMALL_MODEL;
    ponder_train_options options = ponder_train_options_default();
    options.epochs = 16;
    options.learning_rate = 2e-3;
    ponder_train_result result;
    ponder_error err;
    assert_ok(ponder_train_adapter(&model, data, out, &options, &result, &err), &err);
    assert_true(result.loss < 0.1);

    /* The merged weights go to the scratch folder, and the hub's cache stays where it is. */
    g_autofree char *hub = g_build_filename(g_get_user_cache_dir(), "huggingface", NULL);
    g_setenv("HF_HOME", hub, FALSE);
    g_setenv("XDG_CACHE_HOME", *state, TRUE);
    model.adapter = out;
    g_autoptr(ponder_model) tuned = tiny_model_open(SMALL_MODEL, &model);
    const struct request request = turn_request();
    struct reply reply;
    assert_ok(model_run(tuned, &request, &reply, 1, NULL, &err), &err);
    assert_string_equal(reply.text, REPLY);
    reply_clear(&reply);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(an_example_has_the_very_tokens_that_a_search_sends),
        scratch_test(a_few_steps_teach_a_turn_word_for_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
