#include "model/gguf.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/file.h"
#include "base/http.h"
#include "base/progress.h"
#include "base/temporary.h"

/* Four branches at once, each with room for a solution, its critique and its rewrite. The keys and
 * values of an 8B model then take 2 GB. */
#define DEFAULT_SLOTS 4
#define DEFAULT_SLOT_TOKENS 4096
#define MAX_SLOTS 256
#define LOAD_SECONDS 1800
#define LOG_TAIL_BYTES 16384

/* The shell becomes the server, and leaves behind a watcher that kills their process group when
 * standard input closes. That holds even if we are killed outright, on any POSIX system; Linux's
 * own death signal would follow the thread that opened the model, and not the process. */
static const char WATCHED[] =
    "exec 3<&0; (read -r line <&3; kill -9 -$$) & exec \"$@\" </dev/null 3<&-";

static bool has_magic(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) && file_starts_with(path, "GGUF");
}

bool gguf_is_file(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return (g_str_has_suffix(lower, ".gguf") && !g_file_test(name, G_FILE_TEST_IS_DIR)) ||
           has_magic(name);
}

/* Returns 0 if there is none. */
static int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    bool bound = fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
                 getsockname(fd, (struct sockaddr *)&address, &size) == 0;
    if (fd >= 0)
        close(fd);
    return bound ? ntohs(address.sin_port) : 0;
}

static char *random_key(void)
{
    guchar bytes[24];
    if (getentropy(bytes, sizeof bytes) != 0)
        return NULL;
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, sizeof bytes);
}

static void add_number(GStrvBuilder *builder, const char *flag, int64_t value)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, value);
    g_strv_builder_add_many(builder, flag, text, NULL);
}

/* Only flags that every build knows. The user tunes the rest with LLAMA_ARG_ variables. */
static GStrv command_line(const char *program, const char *path, int port,
                          const ponder_model_options *options)
{
    int64_t slots = options->concurrency ? MIN(options->concurrency, MAX_SLOTS) : DEFAULT_SLOTS;
    int64_t slot_tokens = options->context_tokens ? options->context_tokens : DEFAULT_SLOT_TOKENS;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/bin/sh", "-c", WATCHED, "sh", program, "--model", path,
                            "--host", "127.0.0.1", NULL);
    add_number(builder, "--port", port);
    add_number(builder, "--parallel", slots);
    add_number(builder, "--ctx-size", slots * slot_tokens);
    if (options->threads)
        add_number(builder, "--threads", options->threads);
    return g_strv_builder_end(builder);
}

/* In a group of its own, the server is spared the Ctrl-C after which we still print an answer. */
static void leave_group(void *data)
{
    (void)data;
    setsid();
}

static bool spawn(gguf_server *server, const char *program, const char *path,
                  const ponder_model_options *options, ponder_error *err)
{
    int port = free_port();
    server->api_key = random_key();
    if (!port || !server->api_key)
        return error_set(err, PONDER_ERROR_MODEL, "cannot prepare to start llama-server: %s",
                         g_strerror(errno));
    server->url = g_strdup_printf("http://127.0.0.1:%d/v1", port);

    g_auto(GStrv) argv = command_line(program, path, port, options);
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "LLAMA_API_KEY", server->api_key, TRUE);
    env = g_environ_setenv(env, "LLAMA_ARG_CACHE_RAM", "1024", FALSE); /* MiB; its own is 8192 */

    server->log = temporary_open(err);
    if (!server->log)
        return false;
    int log = fileno(server->log);
    g_autoptr(GError) error = NULL;
    return g_spawn_async_with_pipes_and_fds(
               NULL, (const char *const *)argv, (const char *const *)env,
               G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, leave_group, NULL, -1, log, log,
               NULL, NULL, 0, &server->pid, &server->lifeline, NULL, NULL, &error) ||
           error_set(err, PONDER_ERROR_MODEL, "cannot start %s: %s", program, error->message);
}

/* The first line near the end of the log that tells of an error, or else its last line. */
static char *last_words(int log)
{
    char tail[LOG_TAIL_BYTES + 1] = {0};
    off_t size = lseek(log, 0, SEEK_END);
    if (pread(log, tail, LOG_TAIL_BYTES, MAX(0, size - LOG_TAIL_BYTES)) <= 0)
        return g_strdup("it gave no reason");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(tail), "\n", -1);
    char **line = lines;
    while (*line && line[1] && !strcasestr(*line, "error") && !strcasestr(*line, "failed"))
        line++;
    return g_strdup(*line ? *line : "it gave no reason");
}

/* It is not reaped here, so that its id stays ours until gguf_stop(). */
static bool has_exited(const gguf_server *server)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)server->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

static bool wait_until_loaded(const gguf_server *server, const ponder_model_options *options,
                              ponder_error *err)
{
    g_autoptr(http_client) client = http_client_new();
    g_autofree char *url = http_url_with_path(server->url, "/health");
    g_auto(http_response) response = {0};
    for (double start = clock_seconds(); clock_seconds() - start < LOAD_SECONDS;) {
        bool answered = http_send(client, &(struct http_request){.url = url, .timeout_seconds = 5},
                                  &response, options->cancel, NULL);
        if (has_exited(server)) {
            g_autofree char *reason = last_words(fileno(server->log));
            return error_set(err, PONDER_ERROR_MODEL, "llama-server could not load %s: %s",
                             options->name, reason);
        }
        bool loaded = answered && response.status == 200;
        progress_report(&options->progress, "loading the model", loaded, 1, PONDER_UNIT_ITEMS);
        if (loaded)
            return true;
        if (!cancel_sleep(options->cancel, 0.05, err))
            return false;
    }
    return error_set(err, PONDER_ERROR_MODEL, "llama-server has not loaded %s after %d minutes",
                     options->name, LOAD_SECONDS / 60);
}

static bool start(gguf_server *server, const ponder_model_options *options, ponder_error *err)
{
    struct stat file;
    if (stat(options->name, &file) != 0 || access(options->name, R_OK) != 0)
        return error_set(err, PONDER_ERROR_MODEL, "cannot read %s: %s", options->name,
                         g_strerror(errno));
    if (!has_magic(options->name))
        return error_set(err, PONDER_ERROR_MODEL,
                         "%s is not a GGUF file; it may be a web page or a Git LFS pointer",
                         options->name);
    g_autofree char *program = g_find_program_in_path("llama-server");
    if (!program)
        return error_set(err, PONDER_ERROR_MODEL,
                         "a GGUF file needs llama-server on PATH: get it with `brew install "
                         "llama.cpp` or `conda install -c conda-forge llama.cpp`, or from "
                         "https://github.com/ggml-org/llama.cpp/releases");

    g_autofree char *path = g_canonicalize_filename(options->name, NULL);
    server->identity =
        g_strdup_printf("gguf %s %jd %jd", path, (intmax_t)file.st_size, (intmax_t)file.st_mtime);
    return spawn(server, program, path, options, err) && wait_until_loaded(server, options, err);
}

gguf_server *gguf_start(const ponder_model_options *options, ponder_error *err)
{
    gguf_server *server = g_new(gguf_server, 1);
    *server = (gguf_server){.lifeline = -1};
    if (start(server, options, err))
        return server;
    gguf_stop(server);
    return NULL;
}

void gguf_stop(gguf_server *server)
{
    if (!server)
        return;
    if (server->pid > 0) {
        kill(-server->pid, SIGKILL); /* it has nothing to save */
        while (waitpid(server->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    if (server->lifeline >= 0)
        close(server->lifeline);
    if (server->log)
        fclose(server->log);
    g_free(server->url);
    g_free(server->api_key);
    g_free(server->identity);
    g_free(server);
}
