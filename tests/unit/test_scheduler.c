/* Batching, sharing and memory limits, on a tiny model. None of them may change a byte. */
#include "support/test.h"

#include "base/cancel.h"
#include "base/random.h"
#include "model/local/local.h"
#include "support/tiny_model.h"

#define N_REQUESTS 80 /* more than fit one batch */

static const char INSTRUCTIONS[] =
    "Paris is the capital of France. Answer yes or no, and say why in a few words. Here is an "
    "example: is the Seine a river? Yes, for it flows. And another: is 12345 even? No, it ends in "
    "5.";

static const struct segment SHAPE[] = {
    {SEGMENT_TEXT, .stops = (const char *const[]){"e ", "an", NULL}, .max_tokens = 40},
    {SEGMENT_LITERAL, .literal = "\nSo: "},
    {SEGMENT_CHOICE, .choices = (const char *const[]){"yes", "no", "no and yes", NULL}},
    {SEGMENT_TEXT, .max_tokens = 30},
};

/* Requests of every kind, over prompts that are equal, overlap or differ. */
typedef struct {
    struct message messages[N_REQUESTS][2];
    struct request requests[N_REQUESTS];
    struct reply replies[N_REQUESTS];
} workload;

static workload *workload_new(void)
{
    static const char *const LABELS[] = {"yes", "no", NULL};
    workload *load = g_new0(workload, 1);
    for (size_t i = 0; i < N_REQUESTS; i++) {
        load->messages[i][0] = (struct message){ROLE_SYSTEM, INSTRUCTIONS + (i % 7 ? 0 : i)};
        load->messages[i][1] =
            (struct message){ROLE_USER, INSTRUCTIONS + random_bits(1, i) % 9 * 19};
        bool scores = i % 10 == 9;
        load->requests[i] = (struct request){.messages = load->messages[i],
                                             .n_messages = 2,
                                             .n_fixed_messages = i % 7 != 0,
                                             .segments = SHAPE + scores,
                                             .n_segments = scores ? 1 : G_N_ELEMENTS(SHAPE),
                                             .labels = scores ? LABELS : NULL,
                                             .temperature = (double)(i % 3) / 2,
                                             .top_p = i % 2 ? 0.9 : 1,
                                             .seed = i};
    }
    return load;
}

static void workload_free(workload *load)
{
    for (size_t i = 0; i < N_REQUESTS; i++)
        reply_clear(&load->replies[i]);
    g_free(load);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(workload, workload_free)

struct share {
    ponder_model *model;
    workload *load;
    size_t first;
    size_t n;
};

static void *run_share(void *data)
{
    const struct share *s = data;
    return GINT_TO_POINTER(model_run(s->model, s->load->requests + s->first,
                                     s->load->replies + s->first, s->n, NULL, NULL));
}

/* Runs a workload in calls of `batch` requests, one after another or all at once. */
static workload *run(ponder_model *model, size_t batch, bool at_once)
{
    workload *load = workload_new();
    struct share shares[N_REQUESTS];
    GThread *threads[N_REQUESTS];
    for (size_t i = 0; i < N_REQUESTS / batch; i++) {
        shares[i] = (struct share){model, load, i * batch, batch};
        if (at_once)
            threads[i] = g_thread_new(NULL, run_share, &shares[i]);
        else
            assert_non_null(run_share(&shares[i]));
    }
    for (size_t i = 0; at_once && i < N_REQUESTS / batch; i++)
        assert_non_null(g_thread_join(threads[i]));
    return load;
}

static void assert_same_replies(const workload *expected, workload *taken)
{
    g_autoptr(workload) actual = taken;
    for (size_t i = 0; i < N_REQUESTS; i++) {
        const struct reply *a = &expected->replies[i], *b = &actual->replies[i];
        assert_string_equal(a->text, b->text);
        assert_int_equal(a->usage.prompt_tokens, b->usage.prompt_tokens);
        assert_int_equal(a->usage.completion_tokens, b->usage.completion_tokens);
        if (a->probabilities)
            assert_memory_equal(a->probabilities, b->probabilities, 2 * sizeof(double));
    }
}

static ponder_model *open_with(const char *folder, int threads, size_t n_pages)
{
    struct config config;
    assert_true(config_read(&config, folder, NULL));
    ponder_model_options options = ponder_model_options_default();
    options.threads = threads;
    options.kv_memory_bytes = n_pages * kv_page_bytes(&config);
    return tiny_model_open(folder, &options);
}

static void seed_gives_the_same_bytes_however_it_is_run(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    g_autoptr(ponder_model) plain = open_with(folder, 1, 0);
    local_of(plain)->may_guess = false;
    g_autoptr(workload) expected = run(plain, 1, false);
    assert_string_not_equal(expected->replies[1].text, expected->replies[2].text);

    g_autoptr(ponder_model) guessing = open_with(folder, 2, 0); /* with the prefix from disk */
    assert_same_replies(expected, run(guessing, 1, false));
    assert_same_replies(expected, run(guessing, N_REQUESTS, false)); /* and now all in memory */
    g_autoptr(ponder_model) crowded = open_with(folder, 5, 0);
    assert_same_replies(expected, run(crowded, 4, true));
    g_autoptr(ponder_model) cramped = open_with(folder, 2, 20);
    assert_same_replies(expected, run(cramped, N_REQUESTS, false));
}

struct quitter {
    ponder_model *model;
    ponder_cancel *stop;
};

/* Keeps sending new, long prompts, and cancels each at another point of its reading. */
static void *keep_quitting(void *data)
{
    const struct quitter *quitter = data;
    for (int i = 0; cancel_check(quitter->stop, NULL); i++) {
        g_autofree char *text = g_strdup_printf("%d %s", i, INSTRUCTIONS);
        g_autoptr(ponder_cancel) soon = cancel_new_child(NULL, 1e-4 * (1 + i % 10));
        const struct request request = {&(struct message){ROLE_USER, text}, 1, 0, SHAPE,
                                        .n_segments = 1};
        struct reply reply;
        model_run(quitter->model, &request, &reply, 1, soon, NULL);
        reply_clear(&reply);
        g_usleep(3000);
    }
    return NULL;
}

static void others_who_cancel_change_no_reply(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    g_autoptr(ponder_model) model = open_with(folder, 1, 0);
    g_autoptr(workload) expected = run(model, N_REQUESTS, false);
    g_autoptr(ponder_cancel) stop = ponder_cancel_new();
    struct quitter quitter = {model, stop};
    GThread *thread = g_thread_new(NULL, keep_quitting, &quitter);
    workload *disturbed = run(model, 4, false);
    ponder_cancel_request(stop);
    g_thread_join(thread);
    assert_same_replies(expected, disturbed);
}

/* The usage of the last of several copies of one request. */
static ponder_usage run_text(ponder_model *model, size_t n_fixed, size_t n_copies)
{
    g_autoptr(workload) load = workload_new();
    for (size_t i = 0; i < n_copies; i++)
        load->requests[i] =
            (struct request){load->messages[1], 2, n_fixed, SHAPE + 3, 1, .seed = i};
    assert_true(model_run(model, load->requests, load->replies, n_copies, NULL, NULL));
    return load->replies[n_copies - 1].usage;
}

static void equal_prompts_in_a_batch_are_read_once(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "llama3");
    g_autoptr(ponder_model) model = tiny_model_open(folder, NULL);
    ponder_usage usage = run_text(model, 0, 8);
    assert_int_equal(usage.calls, 1);
    assert_int_equal(usage.cached_tokens, usage.prompt_tokens - 1);
}

static void only_fixed_messages_outlast_the_process(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "llama3");
    for (size_t round = 0; round < 3; round++) {
        g_autoptr(ponder_model) model = tiny_model_open(folder, NULL);
        g_autoptr(GArray) tokens = tokens_new();
        size_t fixed = chat_encode(local_of(model)->chat,
                                   &(struct message){ROLE_SYSTEM, INSTRUCTIONS}, 1, 1, tokens);
        assert_true(fixed > PAGE_TOKENS);
        assert_int_equal(run_text(model, round > 0, 1).cached_tokens,
                         round == 2 ? fixed - fixed % PAGE_TOKENS : 0);
    }
}

static void forbid_ending(ponder_model *model)
{
    const struct vocabulary *v = &local_of(model)->vocabulary;
    g_array_append_vals(v->banned, v->ends->data, v->ends->len);
}

static void context_cuts_a_reply_and_refuses_a_prompt(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "llama3");
    g_autoptr(ponder_model) model = open_with(folder, 1, 4);
    forbid_ending(model);
    assert_int_equal(model_context_tokens(model), 4 * PAGE_TOKENS);
    struct message message = {ROLE_USER, "Go."};
    const struct request request = {
        &message, 1, 0, &(struct segment){SEGMENT_TEXT, .max_tokens = 999}, .n_segments = 1};
    struct reply reply;
    assert_true(model_run(model, &request, &reply, 1, NULL, NULL));
    assert_true(reply.parts[0].cut_off);
    assert_int_equal(reply.usage.prompt_tokens + reply.usage.completion_tokens, 4 * PAGE_TOKENS);
    reply_clear(&reply);

    for (size_t length = 200; length < 3000000; length *= 100) {
        g_autofree char *text = g_strnfill(length, '7');
        message.text = text;
        ponder_error err;
        assert_false(model_run(model, &request, &reply, 1, NULL, &err));
        assert_int_equal(err.status, PONDER_ERROR_CONTEXT);
        assert_contains(err.message, "--kv-memory");
        reply_clear(&reply);
    }
}

static char *cancel_at_once(void *cancel, const char *text)
{
    (void)text;
    ponder_cancel_request(cancel);
    return NULL;
}

static void cancelling_keeps_finished_replies_and_frees_the_pages(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "llama3");
    g_autoptr(ponder_model) model = open_with(folder, 2, 40);
    forbid_ending(model);
    g_autoptr(ponder_cancel) cancel = ponder_cancel_new();
    g_autoptr(workload) load = workload_new();
    load->requests[0] = load->requests[9]; /* a scoring request, done in one step */
    load->requests[1] = (struct request){
        load->messages[9], 2, 0, SHAPE + 3, 1, .insert = cancel_at_once, .insert_data = cancel};
    ponder_error err;
    assert_false(model_run(model, load->requests, load->replies, 2, cancel, &err));
    assert_int_equal(err.status, PONDER_ERROR_CANCELLED);
    assert_non_null(load->replies[0].text);
    assert_null(load->replies[1].text);
    assert_int_equal(load->replies[1].usage.completion_tokens, 1);
    assert_int_equal(kv_pages_left(local_of(model)->parts.cache), 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(seed_gives_the_same_bytes_however_it_is_run),
        scratch_test(others_who_cancel_change_no_reply),
        scratch_test(equal_prompts_in_a_batch_are_read_once),
        scratch_test(only_fixed_messages_outlast_the_process),
        scratch_test(context_cuts_a_reply_and_refuses_a_prompt),
        scratch_test(cancelling_keeps_finished_replies_and_frees_the_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
