#include <string.h>

#include "base/error.h"
#include "base/results.h"
#include "knowledge/source.h"
#include "model/backend.h"
#include "model/local/local.h"
#include "support/test.h"
#include "teach/sft_read.h"

#define ROOT TESTS_DIR "/.."
#define CERTAIN_LOGIT 100

/* A model that has learned the trainer's tokens by heart, behind the engine's own writer. */
struct student {
    const struct local *local;
    const GArray *examples;
    size_t next;
};

static bool starts_example(const GArray *tokens, const struct example *example)
{
    return tokens->len < example->n &&
           memcmp(tokens->data, example->tokens, tokens->len * sizeof *example->tokens) == 0;
}

/* Fails unless all that the engine would read, at every token, is the start of the example. */
static bool recite(void *self, const struct request *request, struct reply *reply, size_t n,
                   const ponder_cancel *cancel, ponder_error *err)
{
    (void)cancel;
    struct student *student = self;
    if (n != 1 || student->next == student->examples->len)
        return error_set(err, PONDER_ERROR_MODEL, "no row is left for a request");
    const struct example *example =
        &g_array_index(student->examples, struct example, student->next++);
    const struct vocabulary *vocabulary = &student->local->vocabulary;
    GArray *prompt = tokens_new();
    chat_encode(student->local->chat, request->messages, request->n_messages, 0, prompt);
    bool agrees = prompt->len == example->n_prompt;
    struct writer *writer = writer_new(vocabulary, request, reply, prompt);
    while (agrees && !writer_is_done(writer)) {
        agrees = starts_example(writer_tokens(writer), example);
        g_autofree float *logits = g_new0(float, vocabulary->size);
        logits[example->tokens[agrees ? writer_tokens(writer)->len : 0]] = CERTAIN_LOGIT;
        writer_step(writer, logits);
    }
    agrees = agrees && writer_tokens(writer)->len + 1 == example->n &&
             starts_example(writer_tokens(writer), example);
    writer_free(writer);
    return agrees || error_set(err, PONDER_ERROR_MODEL, "row %zu has other tokens", student->next);
}

static size_t count_nothing(void *self, const struct message *messages, size_t n)
{
    (void)self, (void)messages, (void)n;
    return 0;
}

static void close_nothing(void *self)
{
    (void)self;
}

static void assert_succeeds(command_result result)
{
    if (result.status != 0)
        fail_msg("status %d: %s", result.status, result.err);
    command_result_clear(&result);
}

static void the_trainer_reads_the_very_tokens_that_ask_sends(void **state)
{
    static const char *const ASKED[][2] = {
        {"What is the code for the gate of the quay where Petrel is moored?", "4471"},
        {"Are dogs allowed in the Bunkhouse?", "no"},
        {"How old was Bram Oster when he married?", "30"},
        {"《盐港》的导演生在哪里？", "潭威市"},
    };
    g_autoptr(GString) table = g_string_new("question,answer\n");
    for (size_t i = 0; i < G_N_ELEMENTS(ASKED); i++)
        g_string_append_printf(table, "%s,%s\n", ASKED[i][0], ASKED[i][1]);
    g_autofree char *questions = scratch_write(state, "questions.csv", table->str);
    g_autofree char *more =
        scratch_write(state, "more.csv",
                      "title,text\n盐港,《盐港》是米若岚导演的电影。\n米若岚,米若岚生于潭威市。\n"
                      "Bram Oster,Bram Oster (born 2 June 1960) married on 5 July 1990.\n");
    g_autofree char *base = scratch_path(state, "base");
    g_autofree char *traces = scratch_path(state, "traces");
    g_autofree char *rows = scratch_path(state, "rows.jsonl");
    const char *handbook = ROOT "/examples/handbook";
    assert_succeeds(run_ponder("kb", "add", base, handbook, more));
    assert_succeeds(run_ponder("annotate", questions, "--kb", base, "--no-teacher", "--wrong-turns",
                               "0", "--unanswerable", "0", "--out", traces));
    assert_succeeds(run_ponder("export", "sft", traces, "--out", rows));

    ponder_error err;
    ponder_model_options options = ponder_model_options_default();
    options.name = SMALL_MODEL;
    const ponder_train_options training = ponder_train_options_default();
    g_autoptr(local_files) files = local_files_open(&options, &err);
    g_autoptr(sft_data) data = files ? sft_read(rows, files, &training, &options, &err) : NULL;
    g_autoptr(ponder_model) engine = data ? ponder_model_open(&options, &err) : NULL;
    g_autoptr(ponder_source) source = engine ? ponder_kb_open(base, NULL, &err) : NULL;
    assert_ok(source, &err);

    static const struct backend BACKEND = {
        .run = recite, .count_tokens = count_nothing, .close = close_nothing};
    struct student student = {local_of(engine), data->examples, 0};
    g_autoptr(ponder_model) model = model_wrap(&BACKEND, &student, engine);
    model->is_tuned = true;
    ponder_ask_options in_turns = ponder_ask_options_default();
    in_turns.no_plan = true;
    for (size_t i = 0; i < G_N_ELEMENTS(ASKED); i++) {
        g_autoptr(ponder_ask_result) result =
            ponder_ask(model, source, ASKED[i][0], &in_turns, &err);
        assert_ok(result, &err);
        assert_string_equal(result->answer, ASKED[i][1]);
    }
    assert_int_equal(student.next, data->examples->len);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_trainer_reads_the_very_tokens_that_ask_sends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
