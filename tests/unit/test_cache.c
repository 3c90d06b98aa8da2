#include "support/test.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"
#include "model/backend.h"
#include "model/cache.h"

/* A model that echoes its prompt and seed, picks the last choice, and fails on "fail". */
static bool echo_run(void *self, const struct request *requests, struct reply *replies, size_t n,
                     const ponder_cancel *cancel, ponder_error *err)
{
    (void)cancel;
    for (size_t i = 0; i < n; i++) {
        const struct request *request = &requests[i];
        if (strcmp(request->messages[0].text, "fail") == 0)
            return error_set(err, PONDER_ERROR_MODEL, "the model broke");
        ++*(atomic_int *)self;
        for (size_t j = 0; j < request->n_segments; j++) {
            const struct segment *segment = &request->segments[j];
            if (segment->kind == SEGMENT_CHOICE) {
                replies[i].parts[j] = (struct part){g_strdup(segment->choices[1]), 1, false};
                if (segment->ends_reply)
                    break;
                continue;
            }
            g_autofree char *text =
                g_strdup_printf("%s %d", request->messages[0].text, (int)request->seed);
            if (request->insert)
                g_free(request->insert(request->insert_data, "half a letter: \xd0"));
            g_autofree char *more =
                request->insert ? request->insert(request->insert_data, text) : NULL;
            replies[i].parts[j] = (struct part){g_strconcat(text, more, NULL), 0, true};
        }
        if (request->labels)
            memcpy(replies[i].probabilities, (double[]){1.0 / 3, 2.0 / 3}, 2 * sizeof(double));
        replies[i].usage = (ponder_usage){2, 30, 10, 7, 0};
        reply_finish(&replies[i]);
    }
    return true;
}

static void echo_close(void *self)
{
    (void)self;
}

static ponder_model *try_open(void **state, const char *identity, atomic_int *calls,
                              ponder_error *err)
{
    static const struct backend backend = {.run = echo_run, .close = echo_close};
    g_autofree char *path = scratch_path(state, "cache");
    return cache_open(model_new(&backend, calls, "echo", identity, 100), path, err);
}

static ponder_model *open_cached(void **state, atomic_int *calls)
{
    ponder_error err;
    ponder_model *model = try_open(state, "echo-1", calls, &err);
    assert_ok(model, &err);
    return model;
}

static const struct message HELLO = {ROLE_USER, "hello"};
static const struct segment TEXT = {.kind = SEGMENT_TEXT, .max_tokens = 9};
static const char *const YES_NO[] = {"Yes", "No", NULL};

static struct request sample(uint64_t seed)
{
    return (struct request){.messages = &HELLO,
                            .n_messages = 1,
                            .segments = &TEXT,
                            .n_segments = 1,
                            .temperature = 0.7,
                            .seed = seed};
}

static bool says(ponder_model *model, struct request request, const char *expected)
{
    struct reply reply;
    bool ok = model_run(model, &request, &reply, 1, NULL, NULL) &&
              (!expected || strcmp(reply.text, expected) == 0);
    reply_clear(&reply);
    return ok;
}

static bool samples_are_right(ponder_model *model, int from, int to)
{
    for (int seed = from; seed < to; seed++) {
        g_autofree char *expected = g_strdup_printf("hello %d", seed);
        if (!says(model, sample(seed), expected))
            return false;
    }
    return true;
}

static void a_replayed_reply_is_whole_and_still_counts_its_tokens(void **state)
{
    struct segment segments[] = {
        TEXT, {.kind = SEGMENT_CHOICE, .choices = YES_NO, .ends_reply = (bool[]){0, 1}}, TEXT};
    struct request requests[] = {sample(1), sample(2)};
    requests[0].segments = segments;
    requests[0].n_segments = 3;
    requests[1].n_segments = 0;
    requests[1].labels = YES_NO;

    atomic_int calls = 0;
    for (int round = 0; round < 2; round++) {
        g_autoptr(ponder_model) model = open_cached(state, &calls);
        struct reply replies[2];
        assert_true(model_run(model, requests, replies, 2, NULL, NULL));
        assert_int_equal(calls, 2);
        assert_string_equal(replies[0].text, "hello 1No");
        assert_true(replies[0].parts[0].cut_off);
        assert_int_equal(replies[0].parts[1].choice, 1);
        assert_null(replies[0].parts[2].text);
        assert_memory_equal(&replies[0].usage, (&(ponder_usage){2, 30, 10, 7, 0}),
                            offsetof(ponder_usage, seconds));
        assert_true(replies[1].probabilities[0] == 1.0 / 3);
        reply_clear(&replies[0]);
        reply_clear(&replies[1]);
    }
}

static void whatever_can_change_a_reply_is_in_the_key(void **state)
{
    struct request requests[16];
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
        requests[i] = sample(1);
    requests[1].seed = 2;
    requests[2].temperature = 0.8;
    requests[3].top_p = 0.9;
    requests[4].messages = &(struct message){ROLE_SYSTEM, "hello"};
    requests[5].messages = &(struct message){ROLE_USER, "hello!"};
    requests[6].messages = (struct message[]){{ROLE_USER, "hel"}, {ROLE_USER, "lo"}};
    requests[6].n_messages = 2;
    requests[7].segments = &(struct segment){.kind = SEGMENT_TEXT, .max_tokens = 10};
    requests[8].segments = &(struct segment){SEGMENT_TEXT, .stops = YES_NO, .max_tokens = 9};
    requests[9].segments = &(struct segment){SEGMENT_CHOICE, .choices = YES_NO};
    requests[10].segments =
        &(struct segment){SEGMENT_CHOICE, .choices = (const char *[]){"Ye", "sNo", NULL}};
    requests[11].segments =
        &(struct segment){SEGMENT_CHOICE, .choices = YES_NO, .ends_reply = (bool[]){0, 1}};
    requests[12].segments = &(struct segment){SEGMENT_LITERAL, .literal = "a"};
    requests[13].segments = &(struct segment){SEGMENT_LITERAL, .literal = "b"};
    requests[14].segments = requests[15].segments = requests[13].segments;
    requests[14].labels = YES_NO;
    requests[15].labels = (const char *[]){"No", "Yes", NULL};

    atomic_int calls = 0;
    g_autoptr(ponder_model) model = open_cached(state, &calls);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(requests); i++) {
        assert_true(says(model, requests[i % G_N_ELEMENTS(requests)], NULL));
        assert_int_equal(calls, MIN(i + 1, G_N_ELEMENTS(requests)));
    }
    g_autoptr(ponder_model) other = try_open(state, "echo-2", &calls, NULL);
    assert_true(says(other, requests[0], NULL));
    assert_int_equal(calls, G_N_ELEMENTS(requests) + 1);
}

static void affinity_and_a_greedy_seed_are_not_in_the_key(void **state)
{
    atomic_int calls = 0;
    g_autoptr(ponder_model) model = open_cached(state, &calls);
    for (uint64_t i = 0; i < 2; i++) {
        struct request request = sample(i);
        request.temperature = 0;
        request.affinity = i;
        assert_true(says(model, request, "hello 0"));
    }
    assert_int_equal(calls, 1);
}

static char *insert_after_hello(void *data, const char *text)
{
    return g_str_has_prefix(text, "hello") ? g_strdup(data) : NULL;
}

static void a_changed_insert_function_is_not_replayed(void **state)
{
    atomic_int calls = 0;
    g_autoptr(ponder_model) model = open_cached(state, &calls);
    struct request request = sample(1);
    request.insert = insert_after_hello;
    assert_true(says(model, request, "hello 1"));
    request.insert_data = " = 2";
    assert_true(says(model, request, "hello 1 = 2"));
    assert_true(says(model, request, "hello 1 = 2"));
    assert_int_equal(calls, 2);
}

static void a_failed_batch_keeps_the_replies_that_finished(void **state)
{
    atomic_int calls = 0;
    g_autoptr(ponder_model) model = open_cached(state, &calls);
    assert_true(samples_are_right(model, 0, 1));
    struct request requests[] = {sample(1), sample(2), sample(0)};
    requests[1].messages = &(struct message){ROLE_USER, "fail"};
    struct reply replies[3];
    ponder_error err;
    assert_false(model_run(model, requests, replies, 3, NULL, &err));
    assert_string_equal(err.message, "the model broke");
    assert_null(replies[1].text);
    assert_string_equal(replies[2].text, "hello 0");
    for (size_t i = 0; i < 3; i++)
        reply_clear(&replies[i]);

    assert_true(samples_are_right(model, 0, 2));
    assert_false(says(model, requests[1], NULL));
    assert_int_equal(calls, 2);
}

static void *sample_100(void *model)
{
    return samples_are_right(model, 0, 100) ? model : NULL;
}

static void threads_and_processes_share_one_file(void **state)
{
    atomic_int calls = 0;
    pid_t child = fork();
    g_autoptr(ponder_model) model = open_cached(state, &calls);
    if (child == 0)
        _exit(!samples_are_right(model, 50, 400));

    GThread *threads[4];
    for (size_t i = 0; i < 4; i++)
        threads[i] = g_thread_new("sampler", sample_100, model);
    for (size_t i = 0; i < 4; i++)
        assert_non_null(g_thread_join(threads[i]));
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);

    calls = 0;
    assert_true(samples_are_right(model, 0, 400));
    assert_int_equal(calls, 0);
}

static void a_killed_writer_and_its_torn_line_spoil_nothing(void **state)
{
    atomic_int calls = 0;
    g_autoptr(ponder_model) model = open_cached(state, &calls);
    assert_true(samples_are_right(model, 0, 10));
    for (int round = 0; round < 10; round++) {
        pid_t child = fork();
        if (child == 0)
            _exit(!samples_are_right(open_cached(state, &calls), 10, 1000000));
        g_usleep(random_bits(2, round) % 8000);
        kill(child, SIGKILL);
        int status;
        waitpid(child, &status, 0);
        assert_true(WIFSIGNALED(status));
    }
    g_autofree char *path = scratch_path(state, "cache");
    FILE *file = fopen(path, "a");
    fputs("{\"key\":\"12", file);
    fclose(file);
    assert_true(samples_are_right(model, -5, 200));

    calls = 0;
    g_autoptr(ponder_model) again = open_cached(state, &calls);
    assert_true(samples_are_right(again, -5, 200));
    assert_int_equal(calls, 0);
}

static void a_foreign_or_newer_file_is_refused_untouched(void **state)
{
    static const char *const cases[][2] = {
        {"SQLite format 3", "is not a reply cache"},
        {"question,answer\n1 + 1,2", "is not a reply cache"},
        {"{\"format\":\"ponder-cache\",\"version\":2}\n{\"torn", "upgrade ponder"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = scratch_write(state, "cache", cases[i][0]);
        ponder_error err;
        assert_null(try_open(state, "echo-1", NULL, &err));
        assert_contains(err.message, cases[i][1]);
        g_autofree char *after = NULL;
        assert_true(g_file_get_contents(path, &after, NULL, NULL));
        assert_string_equal(after, cases[i][0]);
    }
}

/* The key is spelled out: a change to what is hashed would empty every user's cache. */
static void version_1_still_replays(void **state)
{
    g_free(scratch_write(
        state, "cache",
        "{\"format\":\"ponder-cache\",\"version\":1}\n"
        "{\"key\":\"e85c0ee4aec88cf0fb2072c93a59e5da8c4853acd3b250463db7e530a1282562\","
        "\"parts\":[{\"text\":\"from the file\",\"choice\":0,\"cut_off\":false}],"
        "\"probabilities\":[],\"usage\":{\"calls\":1,\"prompt_tokens\":3,\"cached_tokens\":0,"
        "\"completion_tokens\":3,\"seconds\":0.5},\"inserts\":[]}\n"));
    atomic_int calls = 0;
    g_autoptr(ponder_model) model = open_cached(state, &calls);
    assert_true(says(model, sample(1), "from the file"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_replayed_reply_is_whole_and_still_counts_its_tokens),
        scratch_test(whatever_can_change_a_reply_is_in_the_key),
        scratch_test(affinity_and_a_greedy_seed_are_not_in_the_key),
        scratch_test(a_changed_insert_function_is_not_replayed),
        scratch_test(a_failed_batch_keeps_the_replies_that_finished),
        scratch_test(threads_and_processes_share_one_file),
        scratch_test(a_killed_writer_and_its_torn_line_spoil_nothing),
        scratch_test(a_foreign_or_newer_file_is_refused_untouched),
        scratch_test(version_1_still_replays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
