#include "support/test.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/random.h"
#include "jobs/runner.h"

#define N 200

/* A job whose result for item i is i squared. */
typedef struct {
    struct job job;
    GArray *items;
    ponder_status failures[N];
    atomic_int runs, running, most_running, reports;
    int takes[N], errors;
    uint64_t last_done;
    unsigned pause_us;
    int cancel_at; /* the run that is interrupted, from 1 */
    ponder_cancel *cancel;
    char *path;
    size_t resumed;
    ponder_error err;
} squares;

static json_t *square(void *data, size_t item, const ponder_cancel *cancel, ponder_error *err)
{
    squares *job = data;
    int running = ++job->running;
    for (int most = job->most_running; most < running;)
        atomic_compare_exchange_weak(&job->most_running, &most, running);
    if (++job->runs == job->cancel_at)
        ponder_cancel_request(job->cancel);
    g_usleep(job->pause_us);
    job->running--;
    if (job->failures[item]) {
        error_set(err, job->failures[item], "item %zu broke", item);
        return NULL;
    }
    return json_pack("{si}", "square", cancel_check(cancel, NULL) ? (int)item * (int)item : -1);
}

static void count_take(void *data, size_t item, json_t *result)
{
    squares *job = data;
    job->errors += json_get_string(result, "error") != NULL;
    /* A wrong result shows as a wrong count, since cmocka cannot fail on another thread. */
    bool right = json_get_string(result, "error") ||
                 json_integer_value(json_object_get(result, "square")) == (int)item * (int)item;
    job->takes[item] += right ? 1 : 100;
}

static void hear(void *data, const char *task, uint64_t done, uint64_t total, ponder_unit unit)
{
    (void)task, (void)total, (void)unit;
    squares *job = data;
    job->reports++;
    job->last_done = done;
}

static void squares_free(squares *job)
{
    g_array_unref(job->items);
    json_decref(job->job.settings);
    ponder_cancel_free(job->cancel);
    g_free(job->path);
    g_free(job);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(squares, squares_free)

static squares *squares_new(void **state, size_t n)
{
    squares *job = g_new0(squares, 1);
    job->items = job_items_new();
    for (size_t i = 0; i < n; i++) {
        g_autofree char *key = g_strdup_printf("item %zu", i);
        job_items_add(job->items, key, json_true(), 0);
    }
    job->cancel = ponder_cancel_new();
    job->path = scratch_path(state, "results.jsonl");
    job->job = (struct job){
        .task = "squares",
        .items = job->items,
        .parallel = 4,
        .settings = json_pack("{si}", "seed", 1),
        .path = job->path,
        .run = square,
        .take = count_take,
        .data = job,
        .progress = {hear, job},
        .cancel = job->cancel,
    };
    return job;
}

static bool run(squares *job)
{
    return job_run(&job->job, &job->resumed, &job->err);
}

static void assert_completes(squares *job)
{
    assert_ok(run(job), &job->err);
    for (size_t i = 0; i < job->items->len; i++)
        assert_int_equal(job->takes[i], 1);
    assert_int_equal(job->runs + job->resumed, job->items->len);
    assert_int_equal(job->last_done, job->items->len);
}

static char *contents(const char *path)
{
    char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static size_t count_results(const char *path)
{
    g_autofree char *text = contents(path);
    size_t lines = 0;
    for (const char *p = text; *p; p++)
        lines += *p == '\n';
    return lines ? lines - 1 : 0;
}

static void run_first(void **state, size_t n)
{
    g_autoptr(squares) job = squares_new(state, n);
    assert_completes(job);
}

static void assert_refused_untouched(squares *job, const char *message)
{
    g_autofree char *before = contents(job->path);
    assert_false(run(job));
    assert_contains(job->err.message, message);
    assert_int_equal(job->runs, 0);
    g_autofree char *after = contents(job->path);
    assert_string_equal(before, after);
}

static void items_run_together_and_each_is_saved_once(void **state)
{
    g_autoptr(squares) job = squares_new(state, 40);
    job->pause_us = 3000;
    assert_completes(job);
    assert_in_range(job->most_running, 2, 4);
    assert_true(job->reports > 40);
    assert_int_equal(count_results(job->path), 40);
}

static json_t *wait_for_a_second_report(void *data, size_t item, const ponder_cancel *cancel,
                                        ponder_error *err)
{
    squares *job = data;
    for (int waits = 0; job->reports < 2 && waits < 2000; waits++)
        g_usleep(5000);
    return square(data, item, cancel, err);
}

static void progress_is_reported_during_a_slow_item(void **state)
{
    g_autoptr(squares) job = squares_new(state, 1);
    job->job.run = wait_for_a_second_report;
    assert_completes(job);
    assert_true(job->reports > 2);
}

static void a_stage_waits_for_the_one_before(void **state)
{
    g_autoptr(squares) job = squares_new(state, 10);
    job->pause_us = 1000;
    for (size_t i = 0; i < 10; i++)
        g_array_index(job->items, struct job_item, i).stage = i;
    assert_completes(job);
    assert_int_equal(job->most_running, 1);
}

static void a_longer_run_does_only_the_new_items(void **state)
{
    run_first(state, 10);
    g_autoptr(squares) job = squares_new(state, 25);
    assert_completes(job);
    assert_int_equal(job->resumed, 10);
}

static void kill_9_at_any_moment_loses_and_repeats_nothing(void **state)
{
    g_autoptr(squares) job = squares_new(state, N);
    g_free(scratch_write(state, "results.jsonl", ""));
    size_t saved = 0;
    for (uint64_t round = 0; saved < N / 2; round++) {
        assert_true(round < 2000);
        pid_t child = fork();
        if (child == 0) {
            job->pause_us = 2000;
            _exit(!run(job));
        }
        g_usleep(random_bits(1, round) % 10000);
        kill(child, SIGKILL);
        int status;
        waitpid(child, &status, 0);
        assert_true(WIFSIGNALED(status) || WEXITSTATUS(status) == 0);
        assert_true(count_results(job->path) >= saved);
        saved = count_results(job->path);
    }
    assert_completes(job);
    assert_int_equal(job->resumed, saved);
    assert_int_equal(count_results(job->path), N);
}

static void a_line_torn_anywhere_is_done_again(void **state)
{
    run_first(state, 3);
    g_autofree char *path = scratch_path(state, "results.jsonl");
    for (size_t cut = 1; cut < 45; cut += 7) {
        g_autofree char *whole = contents(path);
        assert_int_equal(truncate(path, strlen(whole) - cut), 0);
        g_autoptr(squares) job = squares_new(state, 3);
        assert_completes(job);
        assert_int_equal(job->runs, 1);
        g_autofree char *mended = contents(path);
        assert_string_equal(mended, whole);
    }
}

static void an_interrupted_item_is_not_recorded(void **state)
{
    g_autoptr(squares) first = squares_new(state, 30);
    first->job.parallel = 1;
    first->cancel_at = 12;
    assert_false(run(first));
    assert_int_equal(first->err.status, PONDER_ERROR_CANCELLED);
    assert_contains(first->err.message, "11 of 30");

    g_autoptr(squares) second = squares_new(state, 30);
    assert_completes(second);
    assert_int_equal(second->resumed, 11);
}

static void other_settings_or_data_are_refused(void **state)
{
    run_first(state, 10);
    g_autoptr(squares) seed = squares_new(state, 10);
    json_object_set_new(seed->job.settings, "seed", json_integer(2));
    assert_refused_untouched(seed, "seed was 1 and is now 2");

    g_autoptr(squares) fewer_settings = squares_new(state, 10);
    json_object_clear(fewer_settings->job.settings);
    assert_refused_untouched(fewer_settings, "seed was 1 and is now unset");

    g_autoptr(squares) data = squares_new(state, 10);
    g_strreverse((char *)g_array_index(data->items, struct job_item, 7).digest);
    assert_refused_untouched(data, "\"item 7\" have changed");

    g_autoptr(squares) fewer = squares_new(state, 9);
    assert_refused_untouched(fewer, "\"item 9\" is not part of this run");
}

static void a_file_that_is_not_ours_is_left_alone(void **state)
{
    static const char *const cases[][2] = {
        {"my notes, with no line feed", "is not a file of ponder's results"},
        {"{\"question\": \"1 + 1\"}\n{\"torn", "is not a file of ponder's results"},
        {"{\"format\":\"ponder-cache\",\"version\":1}\n", "is not a file of ponder's results"},
        {"{\"format\":\"ponder-results\",\"version\":2}\n", "upgrade ponder"},
        {"{\"format\":\"ponder-results\",\"version\":1,\"settings\":{\"seed\":1}}\n{oops\n",
         "line 2 is damaged"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_free(scratch_write(state, "results.jsonl", cases[i][0]));
        g_autoptr(squares) job = squares_new(state, 3);
        assert_refused_untouched(job, cases[i][1]);
    }
}

static void version_1_resumes_and_a_repeated_line_counts_once(void **state)
{
    g_free(scratch_write(state, "results.jsonl",
                         "{\"format\":\"ponder-results\",\"version\":1,\"settings\":{\"seed\":1}}\n"
                         "{\"key\":\"item 2\",\"digest\":\"b5bea41b6c623f7c\",\"square\":4}\n"
                         "{\"key\":\"item 2\",\"digest\":\"b5bea41b6c623f7c\",\"square\":4}\n"));
    g_autoptr(squares) job = squares_new(state, 3);
    assert_completes(job);
    assert_int_equal(job->resumed, 1);
}

static json_t *start_the_same_job(void *data, size_t item, const ponder_cancel *cancel,
                                  ponder_error *err)
{
    (void)item, (void)cancel;
    squares *second = data;
    run(second);
    error_copy(err, &second->err);
    return NULL;
}

static void two_runs_cannot_share_a_file(void **state)
{
    g_autoptr(squares) first = squares_new(state, 1);
    g_autoptr(squares) second = squares_new(state, 1);
    first->job.run = start_the_same_job;
    first->job.data = second;
    assert_false(run(first));
    assert_contains(first->err.message, "another run is writing");
}

static void only_failures_that_may_pass_are_tried_again(void **state)
{
    g_autoptr(squares) first = squares_new(state, 10);
    first->failures[2] = PONDER_ERROR_CONTEXT;
    first->failures[3] = PONDER_ERROR_MODEL;
    first->failures[4] = PONDER_ERROR_NETWORK;
    assert_completes(first);
    assert_int_equal(first->errors, 3);

    g_autoptr(squares) second = squares_new(state, 10);
    assert_completes(second);
    assert_int_equal(second->runs, 2);
    assert_int_equal(second->errors, 1);
}

static void a_dead_server_stops_the_job(void **state)
{
    g_autoptr(squares) refused = squares_new(state, 3);
    for (size_t i = 0; i < 3; i++)
        refused->failures[i] = PONDER_ERROR_MODEL;
    assert_false(run(refused));
    assert_int_equal(refused->err.status, PONDER_ERROR_MODEL);

    g_autoptr(squares) lost = squares_new(state, N);
    lost->job.parallel = 1;
    for (size_t i = 5; i < N; i++)
        lost->failures[i] = PONDER_ERROR_NETWORK;
    assert_false(run(lost));
    assert_int_equal(lost->err.status, PONDER_ERROR_NETWORK);
    assert_int_equal(lost->runs, 5 + JOB_FAILURE_STREAK);
    assert_int_equal(count_results(lost->path), 5);
}

static void without_a_file_a_folder_keeps_the_run_until_it_ends(void **state)
{
    g_autofree char *folder = scratch_path(state, "runs");
    for (size_t attempt = 0; attempt < 2; attempt++) {
        g_autoptr(squares) job = squares_new(state, 20);
        job->job.path = NULL;
        job->job.resume_folder = folder;
        job->job.parallel = 1;
        job->cancel_at = attempt ? 0 : 6;
        assert_int_equal(run(job), attempt);
        assert_int_equal(job->resumed, attempt ? 5 : 0);
    }
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(items_run_together_and_each_is_saved_once),
        scratch_test(progress_is_reported_during_a_slow_item),
        scratch_test(a_stage_waits_for_the_one_before),
        scratch_test(a_longer_run_does_only_the_new_items),
        scratch_test(kill_9_at_any_moment_loses_and_repeats_nothing),
        scratch_test(a_line_torn_anywhere_is_done_again),
        scratch_test(an_interrupted_item_is_not_recorded),
        scratch_test(other_settings_or_data_are_refused),
        scratch_test(a_file_that_is_not_ours_is_left_alone),
        scratch_test(version_1_resumes_and_a_repeated_line_counts_once),
        scratch_test(two_runs_cannot_share_a_file),
        scratch_test(only_failures_that_may_pass_are_tried_again),
        scratch_test(a_dead_server_stops_the_job),
        scratch_test(without_a_file_a_folder_keeps_the_run_until_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
