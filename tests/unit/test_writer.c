/* The shape of a reply and the drawing of tokens, with logits that the tests make up. */
#include "support/test.h"

#include <math.h>

#include "model/local/draft.h"
#include "model/local/local.h"
#include "model/local/sampler.h"
#include "support/tiny_model.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SEGMENTS(...)                                                                              \
    .segments = (const struct segment[]){__VA_ARGS__},                                             \
    .n_segments = sizeof((struct segment[]){__VA_ARGS__}) / sizeof(struct segment)

typedef struct {
    struct reply reply;
    GString *read; /* the tokens at the end, each followed by a bar */
    size_t steps;
} outcome;

static void outcome_clear(outcome *result)
{
    reply_clear(&result->reply);
    g_string_free(result->read, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(outcome, outcome_clear)

/* At each step the model favours the next of `wishes`, each the text of one token; after the last
 * of them it wants to end its turn. */
static outcome write_reply(void **state, struct request request, const char *const *wishes)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    g_autoptr(ponder_model) model = tiny_model_open(folder, NULL);
    const struct vocabulary *v = &local_of(model)->vocabulary;
    outcome result = {.reply = {.parts = g_new0(struct part, request.n_segments),
                                .n_parts = request.n_segments,
                                .probabilities = g_new0(double, 3)},
                      .read = g_string_new(NULL)};
    struct writer *writer = writer_new(v, &request, &result.reply, tokens_new());
    for (; !writer_is_done(writer); result.steps++, wishes += *wishes != NULL) {
        g_autofree float *logits = g_new0(float, v->size);
        logits[tokens_data(v->banned)[0]] = 4;
        int32_t wished = tokens_data(v->ends)[0];
        for (int32_t token = 0; *wishes && (size_t)token < v->size; token++)
            if (g_strcmp0(tokenizer_text(v->tokenizer, token), *wishes) == 0)
                wished = token;
        assert_true(!*wishes || wished != tokens_data(v->ends)[0]);
        logits[wished] = *wishes && **wishes == ' ' ? 9 : 3;
        writer_step(writer, logits);
    }
    const GArray *tokens = writer_tokens(writer);
    for (size_t i = 0; i < tokens->len; i++)
        g_string_append_printf(result.read, "%s|",
                               tokenizer_text(v->tokenizer, tokens_data(tokens)[i]));
    writer_free(writer);
    return result;
}

static void forced_text_takes_no_step_and_keeps_its_words_whole(void **state)
{
    const struct request request = {SEGMENTS(
        {.literal = "Paris is "}, {SEGMENT_CHOICE, .choices = LIST("the question", "the main")},
        {.literal = " of "}, {SEGMENT_TEXT, .max_tokens = 9}, {.literal = "!"})};
    g_auto(outcome) result = write_reply(state, request, LIST(" main", " Paris"));
    assert_string_equal(result.reply.text, "Paris is the main of Paris!");
    assert_string_equal(result.read->str, "Paris| is| the| main| of| Paris|");
    assert_int_equal(result.reply.parts[1].choice, 1);
    assert_string_equal(result.reply.parts[3].text, "Paris");
    assert_int_equal(result.steps, 3);
    assert_int_equal(result.reply.usage.completion_tokens, 3);
    assert_int_equal(result.reply.usage.prompt_tokens, 4);
}

static void choice_that_starts_another_can_be_either(void **state)
{
    const struct request request = {SEGMENTS(
        {SEGMENT_CHOICE, .choices = LIST("Paris", "Paris is"), .ends_reply = (bool[]){false, true}},
        {.literal = "."})};
    g_auto(outcome) shorter = write_reply(state, request, LIST("."));
    assert_string_equal(shorter.reply.text, "Paris.");
    g_auto(outcome) longer = write_reply(state, request, LIST(" is"));
    assert_string_equal(longer.reply.text, "Paris is");
    assert_null(longer.reply.parts[1].text);
}

static void stop_inside_and_across_tokens_takes_them_back(void **state)
{
    const struct request request = {
        SEGMENTS({SEGMENT_TEXT, .stops = LIST("zz", "is is"), .max_tokens = 9}, {.literal = "is"},
                 {SEGMENT_TEXT, .max_tokens = 1})};
    g_auto(outcome) result = write_reply(state, request, LIST("Paris", " is", " the"));
    assert_string_equal(result.reply.parts[0].text, "Par");
    assert_false(result.reply.parts[0].cut_off);
    assert_string_equal(result.read->str, "Paris| the|");
    assert_true(result.reply.parts[2].cut_off);
}

static void text_cut_inside_a_character_is_still_valid(void **state)
{
    const struct request request = {
        SEGMENTS({SEGMENT_TEXT, .max_tokens = 2}, {SEGMENT_TEXT, .max_tokens = 1})};
    g_auto(outcome) result = write_reply(state, request, LIST("a", "\xE5", "b"));
    assert_string_equal(result.reply.text, "a\uFFFDb");
}

static char *insert_sum(void *data, const char *text)
{
    (void)data;
    return g_str_has_suffix(text, "2=") ? g_strdup("4") : NULL;
}

static void inserted_text_is_read_and_not_generated(void **state)
{
    const struct request request = {SEGMENTS({SEGMENT_TEXT, .max_tokens = 9}),
                                    .insert = insert_sum};
    g_auto(outcome) result = write_reply(state, request, LIST("2", "=", "."));
    assert_string_equal(result.read->str, "2|=|4|.|");
    assert_string_equal(result.reply.text, "2=4.");
    assert_int_equal(result.reply.usage.completion_tokens, 4);
}

static void join_piece(void *joined, const char *piece)
{
    g_string_append(joined, piece);
}

/* The model's tokens are mostly single bytes, so a wide character comes in several. */
static void pieces_of_a_plain_reply_join_to_its_text(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    g_autoptr(ponder_model) model =
        tiny_model_open(folder, &(ponder_model_options){.bits = 8, .threads = 1});
    size_t n_wide = 0;
    for (uint64_t seed = 0; seed < 8; seed++) {
        g_autoptr(GString) joined = g_string_new(NULL);
        const ponder_chat_options options = {.max_tokens = 100,
                                             .temperature = 50,
                                             .top_p = 1,
                                             .seed = seed,
                                             .piece = join_piece,
                                             .piece_data = joined};
        ponder_chat_result *reply =
            ponder_chat(model, &(ponder_message){PONDER_ROLE_USER, "Hi"}, 1, &options, NULL);
        assert_string_equal(joined->str, reply->text);
        for (const char *p = reply->text; *p; p = g_utf8_next_char(p))
            n_wide += g_utf8_get_char(p) > 0x7F && g_utf8_get_char(p) != 0xFFFD;
        ponder_chat_result_free(reply);
    }
    assert_true(n_wide > 0);
}

static void labels_share_one_step(void **state)
{
    const struct request request = {SEGMENTS({.literal = "is "}),
                                    .labels = LIST("yes", "no", "the")};
    g_auto(outcome) result = write_reply(state, request, LIST(" no"));
    assert_int_equal(result.steps, 1);
    assert_float_equal(result.reply.probabilities[1], exp(9) / (exp(9) + 2), 1e-6);
    assert_float_equal(result.reply.probabilities[2], 1 / (exp(9) + 2), 1e-6);
}

static void assert_frequencies(double temperature, double top_p, const double *expected)
{
    enum { DRAWS = 20000 };
    double counts[5] = {0};
    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        float logits[] = {logf(0.1F), logf(0.4F), -INFINITY, logf(0.2F), logf(0.3F)};
        counts[sampler_draw(kernel_supported(0), logits, 5,
                            (struct draw){temperature, top_p, seed})]++;
    }
    for (size_t i = 0; i < 5; i++)
        assert_float_equal(counts[i] / DRAWS, expected[i], expected[i] > 0 ? 0.012 : 0);
}

static void draws_follow_temperature_and_nucleus(void **state)
{
    (void)state;
    assert_frequencies(0, 1, (double[]){0, 1, 0, 0, 0});
    assert_frequencies(1, 1, (double[]){0.1, 0.4, 0, 0.2, 0.3});
    assert_frequencies(0.5, 0, (double[]){1 / 30.0, 16 / 30.0, 0, 4 / 30.0, 9 / 30.0});
    assert_frequencies(1, 0.6, (double[]){0, 4 / 7.0, 0, 0, 3 / 7.0});
    assert_frequencies(1, 0.01, (double[]){0, 1, 0, 0, 0});
}

static void draft_follows_the_longest_match(void **state)
{
    (void)state;
    const int32_t tokens[] = {1, 2, 3, 4, 5, 6, 7, 2, 3, 9, 1, 2, 3};
    int32_t draft[8];
    assert_int_equal(draft_guess(tokens, 13, draft, 8), 3);
    assert_memory_equal(draft, tokens + 3, 3 * sizeof *draft);
    assert_int_equal(draft_guess(tokens, 10, draft, 8), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(forced_text_takes_no_step_and_keeps_its_words_whole),
        scratch_test(choice_that_starts_another_can_be_either),
        scratch_test(stop_inside_and_across_tokens_takes_them_back),
        scratch_test(text_cut_inside_a_character_is_still_valid),
        scratch_test(inserted_text_is_read_and_not_generated),
        scratch_test(pieces_of_a_plain_reply_join_to_its_text),
        scratch_test(labels_share_one_step),
        cmocka_unit_test(draws_follow_temperature_and_nucleus),
        cmocka_unit_test(draft_follows_the_longest_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
