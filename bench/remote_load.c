/* Many searches at once against a mock server with a fixed latency and no limit on slots.
 *
 *     remote_load [single|vote|paper] [SEARCHES] [REPEATS]
 *
 * The ideal is the time of one search's round trips with nothing else: a search is first run alone
 * to count them. The mock is a process of its own, so the memory is ponder's alone. It has one
 * thread and one reply, so that it leaves the processors to ponder. */
#include <arpa/inet.h>
#include <math.h>
#include <microhttpd.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/cleanup.h"

#define LATENCY_SECONDS 0.2
#define SAMPLES 8
#define MAX_CONNECTIONS 16384U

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

/* ---- The mock ---- */

struct held {
    struct MHD_Connection *connection;
    double due;
};

struct mock {
    GQueue held; /* the earliest due first */
    struct MHD_Response *reply;
};

/* It is called for the headers, for each piece of the body, at its end, and after the latency. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state)
{
    (void)path, (void)method, (void)version, (void)upload;
    struct mock *mock = data;
    if (*state == connection)
        return MHD_queue_response(connection, 200, mock->reply);
    if (!*state || *upload_size) {
        *state = mock;
        *upload_size = 0;
        return MHD_YES;
    }
    *state = connection;
    struct held held = {connection, clock_seconds() + LATENCY_SECONDS};
    g_queue_push_tail(&mock->held, g_memdup2(&held, sizeof held));
    MHD_suspend_connection(connection);
    return MHD_YES;
}

static void serve(int listener, pid_t parent)
{
    char reply[] = "{\"choices\":[{\"finish_reason\":\"stop\",\"message\":{\"content\":"
                   "\"Review: 2 + 2 = 4. The answer is 4.\\nScore: 80\"}}]}";
    struct mock mock = {
        .reply = MHD_create_response_from_buffer(strlen(reply), reply, MHD_RESPMEM_PERSISTENT)};
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_AUTO | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, &mock,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)4096, MHD_OPTION_END);
    while (getppid() == parent && MHD_run_wait(daemon, 1) == MHD_YES) {
        struct held *held;
        while ((held = g_queue_peek_head(&mock.held)) && held->due <= clock_seconds()) {
            MHD_resume_connection(held->connection);
            g_free(g_queue_pop_head(&mock.held));
        }
    }
}

/* Returns its URL. It ends when this process does. */
static char *start_mock(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, MAX_CONNECTIONS) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        g_error("cannot listen on loopback");
    pid_t parent = getpid();
    if (fork() == 0) {
        serve(listener, parent);
        _exit(0);
    }
    close(listener);
    return g_strdup_printf("http://127.0.0.1:%d/v1", ntohs(address.sin_port));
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

    g_autofree char *url = start_mock();
    ponder_model_options options = ponder_model_options_default();
    options.name = "mock";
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
    clock_t start = clock();
    double together = time_searches(job, searches);
    double work = (double)(clock() - start) / CLOCKS_PER_SEC;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("one search: %.3f s, %.0f round trips deep\n", alone, trips);
    printf("%d at once, %d each: %.3f s, %.1f%% of ideal, peak %.0f MB, %.2f s of processor\n",
           searches, job.repeats, together, 100 * trips * LATENCY_SECONDS * job.repeats / together,
           (double)usage.ru_maxrss * 1024 / 1e6, work);
    return 0;
}
