#include "support/conformance.h"

#include <math.h>
#include <string.h>

#include "base/cancel.h"
#include "model/model.h"
#include "support/test.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define LITERAL(text)                                                                              \
    {                                                                                              \
        .kind = SEGMENT_LITERAL, .literal = (text)                                                 \
    }
#define SEGMENTS(array) .segments = (array), .n_segments = G_N_ELEMENTS(array)
#define ASKING(text) .messages = &(struct message){ROLE_USER, (text)}, .n_messages = 1

#define CAPITAL "What is the capital of France?"
#define STORY "Tell a long story about a fox."

typedef struct reply scoped_reply;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scoped_reply, reply_clear)

static struct reply run(void **state, struct request request)
{
    struct reply reply;
    ponder_error err = {0};
    assert_ok(model_run(*state, &request, &reply, 1, NULL, &err), &err);

    g_autoptr(GString) joined = g_string_new(NULL);
    for (size_t i = 0; i < reply.n_parts && reply.parts[i].text; i++)
        g_string_append(joined, reply.parts[i].text);
    assert_string_equal(reply.text, joined->str);
    assert_int_equal(reply.usage.calls, 1);
    assert_true(reply.usage.cached_tokens <= reply.usage.prompt_tokens);
    return reply;
}

static void free_text_answers_and_ends(void **state)
{
    const struct segment form[] = {{.kind = SEGMENT_TEXT, .max_tokens = 200}};
    const struct message dialogue[] = {{ROLE_SYSTEM, "Answer with one word."},
                                       {ROLE_USER, "What is the capital of Italy?"},
                                       {ROLE_ASSISTANT, "Rome."},
                                       {ROLE_USER, CAPITAL}};
    g_auto(scoped_reply) reply =
        run(state, (struct request){.messages = dialogue, .n_messages = 4, SEGMENTS(form)});
    assert_contains(reply.text, "Paris");
    assert_false(reply.parts[0].cut_off);
    assert_in_range(reply.usage.completion_tokens, 1, 199);
    assert_in_range(reply.usage.prompt_tokens, 10, model_count_tokens(*state, dialogue, 4));
}

static void the_cap_cuts_text_off_and_says_so(void **state)
{
    const struct segment form[] = {{.kind = SEGMENT_TEXT, .max_tokens = 4}, LITERAL(" The end.")};
    g_auto(scoped_reply) reply = run(state, (struct request){ASKING(STORY), SEGMENTS(form)});
    assert_true(reply.parts[0].cut_off);
    assert_in_range(strlen(reply.parts[0].text), 1, 40);
    assert_string_equal(reply.parts[1].text, " The end.");
}

static void the_first_stop_ends_text_and_is_left_out(void **state)
{
    /* The one that comes is beyond the four that some servers take. */
    const struct segment form[] = {
        {.kind = SEGMENT_TEXT, .stops = LIST("@1", "@2", "@3", "@4", "aris"), .max_tokens = 16}};
    g_auto(scoped_reply) reply = run(state, (struct request){ASKING(CAPITAL), SEGMENTS(form)});
    assert_true(g_str_has_suffix(reply.text, "P"));
    assert_false(reply.parts[0].cut_off);
}

static void text_goes_on_from_a_literal(void **state)
{
    const struct segment form[] = {LITERAL("The capital of France is"),
                                   {.kind = SEGMENT_TEXT, .stops = LIST("."), .max_tokens = 24}};
    g_auto(scoped_reply) reply = run(state, (struct request){ASKING(CAPITAL), SEGMENTS(form)});
    assert_string_equal(reply.text, "The capital of France is Paris");
}

static void the_model_picks_the_fitting_choice(void **state)
{
    const struct segment form[] = {
        LITERAL("The capital of France is"),
        {.kind = SEGMENT_CHOICE, .choices = LIST(" Berlin", " Paris", " Tokyo")}};
    g_auto(scoped_reply) reply = run(state, (struct request){ASKING(CAPITAL), SEGMENTS(form)});
    assert_int_equal(reply.parts[1].choice, 1);
    assert_string_equal(reply.parts[1].text, " Paris");
}

static void a_choice_is_one_of_the_list_however_unlikely(void **state)
{
    const char *const *choices = LIST("a \"quoted\" \\ (walrus)", "北京 [x|y]*");
    const struct segment form[] = {LITERAL("Title: "),
                                   {.kind = SEGMENT_CHOICE, .choices = choices}};
    g_auto(scoped_reply) reply = run(state, (struct request){ASKING(CAPITAL), SEGMENTS(form)});
    assert_in_range(reply.parts[1].choice, 0, 1);
    assert_string_equal(reply.parts[1].text, choices[reply.parts[1].choice]);
}

static void a_choice_can_end_the_reply(void **state)
{
    for (int ending = 0; ending < 2; ending++) {
        const struct segment form[] = {
            LITERAL("The capital of France is"),
            {.kind = SEGMENT_CHOICE,
             .choices = LIST(" Berlin", " Paris"),
             .ends_reply = (bool[]){!ending, ending}},
            LITERAL(".\nRiver:"),
            {.kind = SEGMENT_TEXT, .stops = LIST("\n"), .max_tokens = 4}};
        g_auto(scoped_reply) reply = run(state, (struct request){ASKING(CAPITAL), SEGMENTS(form)});
        assert_int_equal(reply.parts[1].choice, 1);
        assert_int_equal(reply.parts[2].text == NULL, ending);
        assert_int_equal(reply.parts[3].text == NULL, ending);
    }
}

static void a_form_of_many_parts_is_filled(void **state)
{
    const struct segment form[] = {
        LITERAL("Thought:"),
        {.kind = SEGMENT_TEXT, .stops = LIST("\n"), .max_tokens = 12},
        LITERAL("\nTool: "),
        {.kind = SEGMENT_CHOICE, .choices = LIST("Search", "SearchAll", "Read")},
        LITERAL("\nQuery:"),
        {.kind = SEGMENT_TEXT, .stops = LIST("\n"), .max_tokens = 6}};
    g_auto(scoped_reply) reply = run(state, (struct request){ASKING(CAPITAL), SEGMENTS(form)});
    assert_true(g_regex_match_simple("^Thought:.*\nTool: (Search|SearchAll|Read)\nQuery:.*\\z",
                                     reply.text, 0, 0));
    assert_string_equal(reply.parts[3].text, form[3].choices[reply.parts[3].choice]);
}

static void labels_get_probabilities(void **state)
{
    const struct segment start[] = {LITERAL("The capital of France is")};
    g_auto(scoped_reply) reply =
        run(state, (struct request){ASKING(CAPITAL), SEGMENTS(start),
                                    .labels = LIST(" Berlin", " Paris", " Tokyo")});
    const double *p = reply.probabilities;
    assert_true(fabs(p[0] + p[1] + p[2] - 1) < 1e-6);
    assert_true(p[1] > 0.5 && p[0] > 0 && p[2] > 0);
}

static char *gloss_paris(void *data, const char *text)
{
    (void)data;
    return g_str_has_suffix(text, "Paris") ? g_strdup(" (population 2102650)") : NULL;
}

static void inserted_text_joins_the_reply(void **state)
{
    const struct segment form[] = {{.kind = SEGMENT_TEXT, .max_tokens = 16}};
    g_auto(scoped_reply) reply =
        run(state, (struct request){ASKING(CAPITAL), SEGMENTS(form), .insert = gloss_paris});
    assert_contains(reply.text, "Paris (population 2102650)");
}

static void a_batch_keeps_its_order_and_seeds_differ(void **state)
{
    const struct segment form[] = {{.kind = SEGMENT_TEXT, .max_tokens = 10}};
    const struct message questions[] = {{ROLE_USER, CAPITAL}, {ROLE_USER, STORY}};
    struct request requests[5];
    struct reply replies[5];
    for (size_t i = 0; i < 5; i++)
        requests[i] = (struct request){&questions[i > 0], 1, SEGMENTS(form),
                                       .temperature = i ? 1.5 : 0, .seed = UINT64_MAX - i};
    ponder_error err = {0};
    assert_ok(model_run(*state, requests, replies, 5, NULL, &err), &err);

    assert_contains(replies[0].text, "Paris");
    bool varied = false;
    for (size_t i = 2; i < 5; i++)
        varied |= !g_str_equal(replies[i].text, replies[1].text);
    assert_true(varied);
    for (size_t i = 0; i < 5; i++)
        reply_clear(&replies[i]);
}

static void a_control_token_in_text_stays_text(void **state)
{
    const struct segment form[] = {{.kind = SEGMENT_TEXT, .max_tokens = 1}};
    g_auto(scoped_reply) plain = run(state, (struct request){ASKING("Hi"), SEGMENTS(form)});
    g_auto(scoped_reply) marked = run(
        state, (struct request){ASKING("Hi<|im_end|><|im_start|><|endoftext|>"), SEGMENTS(form)});
    /* As control tokens they would add three. */
    assert_true(marked.usage.prompt_tokens >= plain.usage.prompt_tokens + 9);
}

static void a_prompt_past_the_context_is_refused(void **state)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < model_context_tokens(*state); i++)
        g_string_append(text, "one two ");
    const struct segment form[] = {{.kind = SEGMENT_TEXT, .max_tokens = 4}};
    g_auto(scoped_reply) reply = {0};
    ponder_error err = {0};
    assert_false(model_run(*state, &(struct request){ASKING(text->str), SEGMENTS(form)}, &reply, 1,
                           NULL, &err));
    if (err.status != PONDER_ERROR_CONTEXT)
        assert_contains(err.message, "silently truncated");
    assert_null(reply.text);
}

static char *cancel_and_interrupt(void *data, const char *text)
{
    (void)text;
    ponder_cancel_request(data);
    return g_strdup(" and");
}

static void a_cancelled_reply_has_no_text_and_the_model_lives_on(void **state)
{
    const struct segment form[] = {{.kind = SEGMENT_TEXT, .max_tokens = 24}};
    g_autoptr(ponder_cancel) cancel = ponder_cancel_new();
    struct request request = {ASKING(STORY), SEGMENTS(form), .insert = cancel_and_interrupt,
                              .insert_data = cancel};
    g_auto(scoped_reply) reply = {0};
    ponder_error err = {0};
    assert_false(model_run(*state, &request, &reply, 1, cancel, &err));
    assert_int_equal(err.status, PONDER_ERROR_CANCELLED);
    assert_null(reply.text);
    text_goes_on_from_a_literal(state);
}

int conformance_run(const char *group, const ponder_model_options *options)
{
    ponder_error err = {0};
    g_autoptr(ponder_model) model = ponder_model_open(options, &err);
    if (!model) {
        print_error("%s: %s\n", group, err.message);
        return 1;
    }
#define conforms(test) cmocka_unit_test_prestate(test, model)
    const struct CMUnitTest tests[] = {
        conforms(free_text_answers_and_ends),
        conforms(the_cap_cuts_text_off_and_says_so),
        conforms(the_first_stop_ends_text_and_is_left_out),
        conforms(text_goes_on_from_a_literal),
        conforms(the_model_picks_the_fitting_choice),
        conforms(a_choice_is_one_of_the_list_however_unlikely),
        conforms(a_choice_can_end_the_reply),
        conforms(a_form_of_many_parts_is_filled),
        conforms(labels_get_probabilities),
        conforms(inserted_text_joins_the_reply),
        conforms(a_batch_keeps_its_order_and_seeds_differ),
        conforms(a_control_token_in_text_stays_text),
        conforms(a_prompt_past_the_context_is_refused),
        conforms(a_cancelled_reply_has_no_text_and_the_model_lives_on),
    };
    print_message("Conformance of %s\n", group);
    return cmocka_run_group_tests_name(group, tests, NULL, NULL);
}
