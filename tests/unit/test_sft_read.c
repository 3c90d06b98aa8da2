/* From rows of training data to examples, dialogues and steps. */
#include "support/test.h"

#include "support/learning.h"
#include "support/tiny_model.h"
#include "teach/train_plan.h"

#define USER(text) "{\"role\": \"user\", \"content\": \"" text "\"}"
#define ASSISTANT(text) "{\"role\": \"assistant\", \"content\": \"" text "\"}"
#define MESSAGES(list) "{\"messages\": [" list "]}\n"
#define ROUND(prompt, reply, more)                                                                 \
    "{\"prompt\": [" prompt "], \"completion\": [" ASSISTANT(reply) "]" more "}\n"

static learning read_text(void **state, const char *name, const char *text)
{
    g_autofree char *folder = tiny_model_make(state, "qwen3");
    g_autofree char *path = scratch_write(state, name, text);
    return learning_read(&(ponder_model_options){.name = folder}, path);
}

/* The replies with a loss, each dialogue's between brackets; "$" is the end of a turn. */
static void check_dialogues(void **state, const char *rows, const char *expected)
{
    g_auto(learning) it = read_text(state, "rows.jsonl", rows);
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint d = 0; d < it.data->dialogues->len; d++) {
        struct dialogue dialogue = g_array_index(it.data->dialogues, struct dialogue, d);
        g_string_append_c(found, '[');
        for (const struct example *e = dialogue.examples; e < dialogue.examples + dialogue.n; e++)
            for (size_t i = e->n_prompt; i < e->n; i++)
                g_string_append(found, e->tokens[i] == chat_end_token(it.files->chat)
                                           ? "$"
                                           : tokenizer_text(it.files->tokenizer, e->tokens[i]));
        g_string_append_c(found, ']');
    }
    assert_string_equal(found->str, expected);
}

#define TWO_TURNS USER("a") "," ASSISTANT("b") "," USER("c")

static void the_loss_is_on_the_replies_and_their_ends(void **state)
{
    check_dialogues(state, ROUND(TWO_TURNS, "d", ""), "[d$]");
    check_dialogues(state, MESSAGES(TWO_TURNS "," ASSISTANT("d") "," USER("e")), "[b$d$]");
    check_dialogues(state, ROUND(USER("a"), "<|im_end|>", ""), "[<|im_end|>$]");
    check_dialogues(state,
                    MESSAGES(USER("a") ", {\"role\": \"assistant\", \"content\": \"b\", "
                                       "\"weight\": 0}," USER("c") "," ASSISTANT("d")),
                    "[d$]");
}

static void every_form_of_a_row_gives_the_same_tokens(void **state)
{
    const char *const forms[][2] = {
        {"rows.jsonl", MESSAGES(USER("a, b") "," ASSISTANT("12"))},
        {"rows.json", "[{\"prompt\": \"a, b\", \"completion\": 12, \"tools\": []}]"},
        {"rows.csv", "\xEF\xBB\xBFPrompt,Completion\r\n\"a, b\",12\r\n"},
        {"rows.jsonl", MESSAGES("{\"role\": \"user\", \"content\": [{\"type\": \"text\", \"text\": "
                                "\"a, \"}, {\"text\": \"b\"}]}," ASSISTANT("12"))},
    };
    g_auto(learning) plain = read_text(state, "rows.jsonl", ROUND(USER("a, b"), "12", ""));
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_auto(learning) other = read_text(state, forms[i][0], forms[i][1]);
        assert_string_equal(other.data->digest, plain.data->digest);
    }
}

static void rounds_find_their_dialogue(void **state)
{
    check_dialogues(state,
                    ROUND(TWO_TURNS, "d", "") ROUND(USER("aa"), "x", "") ROUND(USER("a"), "b", ""),
                    "[x$][d$b$]");
    check_dialogues(state,
                    ROUND(USER("a"), "b", ", \"group\": 7") ROUND(TWO_TURNS, "d", ", \"group\": 8")
                        ROUND(USER("x"), "y", ", \"group\": 7"),
                    "[b$y$][d$]");
    /* Whole dialogues stay apart, however alike they open. */
    check_dialogues(state,
                    MESSAGES(TWO_TURNS "," ASSISTANT("d")) MESSAGES(TWO_TURNS "," ASSISTANT("e")),
                    "[b$d$][b$e$]");
}

static void a_bad_row_is_named_by_its_line(void **state)
{
    const char *const rows[][2] = {
        {"{\"text\": \"a\"}", "needs \"messages\", or \"prompt\" and \"completion\""},
        {MESSAGES(USER("a")), "no reply of the assistant"},
        {MESSAGES(""), "not a list of messages"},
        {MESSAGES("{\"from\": \"human\", \"value\": \"a\"}"), "no \"role\""},
        {MESSAGES("{\"role\": \"tool\", \"content\": \"a\"}"), "tool"},
        {MESSAGES("{\"role\": \"assistant\", \"tool_calls\": [{}]}"), "tool_calls"},
        {MESSAGES("{\"role\": \"user\", \"content\": [{\"type\": \"image\"}]}"), "is not text"},
        {ROUND(USER("a"), "b", ", \"tools\": [{}]"), "\"tools\""},
        {"{\"prompt\": \"a\", \"completion\": \"\"}", "\"completion\" is empty"},
    };
    g_autofree char *folder = tiny_model_make(state, "qwen3"), *out = scratch_path(state, "out");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text = g_strconcat(ROUND(USER("a"), "b", ""), rows[i][0], NULL);
        g_autofree char *path = scratch_write(state, "rows.jsonl", text);
        ponder_error err;
        assert_false(ponder_train_adapter(&(ponder_model_options){.name = folder, .bits = 8}, path,
                                          out, NULL, &(ponder_train_result){0}, &err));
        assert_int_equal(err.status, PONDER_ERROR_INPUT);
        assert_contains(err.message, "line 2");
        assert_contains(err.message, rows[i][1]);
    }
    assert_false(g_file_test(out, G_FILE_TEST_EXISTS));
}

enum { N_ROWS = 50 };

static void count_examples(GHashTable *seen, GArray *examples)
{
    for (guint i = 0; i < examples->len; i++)
        assert_true(g_hash_table_add(seen, g_array_index(examples, struct example, i).tokens));
    g_array_unref(examples);
}

static void an_epoch_sees_once_all_that_is_not_kept_back(void **state)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    for (int i = 0; i < N_ROWS; i++)
        g_string_append_printf(rows, ROUND(USER("%d"), "b", ""), i);
    g_auto(learning) it = read_text(state, "rows.jsonl", rows->str);
    const ponder_train_options options = {
        .epochs = 2, .batch = 4, .learning_rate = 1, .warmup = 0.125, .validation = 0.1};
    g_auto(train_plan) plan = train_plan_new(it.data, &options);
    assert_int_equal(plan.n_validation, 5);
    assert_int_equal(plan.steps, 24);
    for (size_t epoch = 0; epoch < 2; epoch++) {
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        count_examples(seen, train_plan_validation(&plan));
        for (size_t step = 12 * epoch; step < 12 * epoch + 12; step++)
            count_examples(seen, train_plan_batch(&plan, step));
        assert_int_equal(g_hash_table_size(seen), N_ROWS);
    }
    g_autoptr(GArray) first = train_plan_batch(&plan, 0), later = train_plan_batch(&plan, 12);
    assert_memory_not_equal(first->data, later->data, 4 * sizeof(struct example));

    const double rates[][2] = {{0, 0.25}, {2, 0.75}, {3, 1}, {4, 20.0 / 21}, {23, 1.0 / 21}};
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
        assert_float_equal(train_plan_rate(&plan, (size_t)rates[i][0]), rates[i][1], 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_loss_is_on_the_replies_and_their_ends),
        scratch_test(every_form_of_a_row_gives_the_same_tokens),
        scratch_test(rounds_find_their_dialogue),
        scratch_test(a_bad_row_is_named_by_its_line),
        scratch_test(an_epoch_sees_once_all_that_is_not_kept_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
