/* Many searches at once against a mock server with a fixed latency and no limit on slots.
 *
 *     remote_load [single|vote|paper] [SEARCHES] [REPEATS]
 *
 * The ideal is the time of one search's round trips with nothing else: a search is first run alone
 * to count them. The mock is a process of its own, so the memory is ponder's alone. */
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/cleanup.h"
#include "support/mock_chat.h"

#define LATENCY_SECONDS 0.2
#define SAMPLES 8
#define URL_BYTES 64

struct job {
    ponder_model *model;
    ponder_solve_options options;
    int repeats;
};

static void *search(void *data)
{
    struct job *job = data;
    for (int i = 0; i < job->repeats; i++) {
        ponder_error err = {0};
        ponder_solve_result *result =
            ponder_solve(job->model, "What is 2 + 2?", &job->options, &err);
        if (!result || result->stop != PONDER_STOP_DONE || g_strcmp0(result->answer, "4") != 0)
            g_error("a search failed: %s", err.message);
        ponder_solve_result_free(result);
    }
    return NULL;
}

static double time_searches(struct job job, int n)
{
    g_autofree struct job *jobs = g_new(struct job, n);
    g_autofree GThread **threads = g_new(GThread *, n);
    double start = clock_seconds();
    for (int i = 0; i < n; i++) {
        jobs[i] = job;
        jobs[i].options.search.seed = (uint64_t)i;
        threads[i] = g_thread_new(NULL, search, &jobs[i]);
    }
    for (int i = 0; i < n; i++)
        g_thread_join(threads[i]);
    return clock_seconds() - start;
}

/* The child writes its URL to a socket, and serves until the other end closes. */
static void start_mock(char url[URL_BYTES])
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        g_error("cannot make a socket pair");
    if (fork() == 0) {
        close(ends[0]);
        struct mock_chat chat = {.faults = MOCK_TAKES_N,
                                 .says = "Review: 2 + 2 = 4. The answer is 4.\nScore: 80",
                                 .delay_seconds = LATENCY_SECONDS};
        g_strlcpy(url, mock_http_url(mock_http_start(mock_chat_serve, &chat), "/v1"), URL_BYTES);
        _exit(write(ends[1], url, URL_BYTES) < 0 || read(ends[1], url, 1) < 0);
    }
    close(ends[1]);
    if (read(ends[0], url, URL_BYTES) != URL_BYTES)
        g_error("the mock did not start");
}

int main(int argc, char **argv)
{
    struct job job = {.options = ponder_solve_options_default(), .repeats = 1};
    job.options.samples = SAMPLES;
    int searches = argc > 2 ? (int)g_ascii_strtoll(argv[2], NULL, 10) : 256;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    char url[URL_BYTES] = "";
    start_mock(url);
    ponder_model_options options = ponder_model_options_default();
    options.urls = (const char *[]){url, NULL};
    options.concurrency = searches * SAMPLES;
    ponder_error err = {0};
    g_autoptr(ponder_model) model = job.model = ponder_model_open(&options, &err);
    if (!model ||
        !ponder_solve_method_parse(argc > 1 ? argv[1] : "paper", &job.options.method, &err))
        g_error("%s", err.message);

    time_searches(job, 1); /* this one also finds out what the server can do */
    double alone = time_searches(job, 1);
    double trips = floor(alone / LATENCY_SECONDS);
    job.repeats = argc > 3 ? (int)g_ascii_strtoll(argv[3], NULL, 10) : 1;
    double together = time_searches(job, searches);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("one search: %.3f s, %.0f round trips deep\n", alone, trips);
    printf("%d at once, %d each: %.3f s, %.1f%% of ideal, peak %.0f MB\n", searches, job.repeats,
           together, 100 * trips * LATENCY_SECONDS * job.repeats / together,
           (double)usage.ru_maxrss * 1024 / 1e6);
    return 0;
}
