/* The parts of bench/growth.py that need C.
 *
 *     growth_probe run REPORT COMMAND...    runs it; REPORT gets its processor seconds and peak KiB
 *     growth_probe tiny FOLDER              writes a tiny random model
 *     growth_probe CALL URL BASE < LINES    makes one of the CALLS below with each line */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/results.h"
#include "knowledge/source.h"
#include "support/tiny_model.h"

/* A process's peak memory includes that of whatever forked it, so Python cannot be the parent. */
static int run(const char *report, char **command)
{
    pid_t child = fork();
    if (child == 0) {
        execv(command[0], command);
        _exit(127);
    }
    /* A server is stopped by a signal to the whole group. */
    signal(SIGTERM, SIG_IGN);
    int status = 0;
    struct rusage used;
    if (child < 0 || wait4(child, &status, 0, &used) < 0 || !WIFEXITED(status))
        return 126;
    struct timeval total;
    timeradd(&used.ru_utime, &used.ru_stime, &total);
    g_autofree char *line = g_strdup_printf(
        "%f %ld\n", (double)total.tv_sec + (double)total.tv_usec / 1e6, used.ru_maxrss);
    return g_file_set_contents(report, line, -1, NULL) ? WEXITSTATUS(status) : 126;
}

struct caller {
    ponder_model_options options;
    const char *base_path;
    ponder_model *model;
    ponder_source *base;
};

static bool call_open(const struct caller *caller, const char *line, ponder_error *err)
{
    (void)line;
    ponder_model *model = ponder_model_open(&caller->options, err);
    ponder_source *base = model ? ponder_kb_open(caller->base_path, NULL, err) : NULL;
    bool ok = base != NULL;
    ponder_source_close(base);
    ponder_model_close(model);
    return ok;
}

static bool call_chat(const struct caller *caller, const char *line, ponder_error *err)
{
    ponder_chat_result *result =
        ponder_chat(caller->model, &(ponder_message){PONDER_ROLE_USER, line}, 1, NULL, err);
    bool ok = result != NULL;
    ponder_chat_result_free(result);
    return ok;
}

static bool call_solve(const struct caller *caller, const char *line, ponder_error *err)
{
    g_autoptr(ponder_solve_result) result = ponder_solve(caller->model, line, NULL, err);
    return result != NULL;
}

static bool call_ask(const struct caller *caller, const char *line, ponder_error *err)
{
    g_autoptr(ponder_ask_result) result = ponder_ask(caller->model, caller->base, line, NULL, err);
    return result != NULL;
}

static bool call_check(const struct caller *caller, const char *line, ponder_error *err)
{
    (void)caller;
    ponder_false_steps *steps = ponder_false_steps_find(line, err);
    bool ok = steps != NULL;
    ponder_false_steps_free(steps);
    return ok && ponder_check("1/2", line, err) != PONDER_UNDECIDED;
}

static const struct call {
    const char *name;
    bool (*make)(const struct caller *caller, const char *line, ponder_error *err);
} CALLS[] = {{"open", call_open},
             {"chat", call_chat},
             {"solve", call_solve},
             {"ask", call_ask},
             {"check", call_check}};

static bool call_each(const struct call *call, const char *url, const char *path, ponder_error *err)
{
    ponder_model_options options = ponder_model_options_default();
    options.urls = (const char *[]){url, NULL};
    g_autoptr(ponder_model) model = ponder_model_open(&options, err);
    g_autoptr(ponder_source) base = model ? ponder_kb_open(path, NULL, err) : NULL;
    g_autofree char *line = NULL;
    bool ok = base != NULL;
    for (size_t size = 0; ok && getline(&line, &size, stdin) > 0;)
        ok = call->make(&(struct caller){options, path, model, base}, line, err);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc > 3 && g_str_equal(argv[1], "run"))
        return run(argv[2], argv + 3);
    if (argc == 3 && g_str_equal(argv[1], "tiny")) {
        tiny_model_write("qwen2", argv[2], "BF16");
        return 0;
    }
    ponder_error err = {.message = "usage: growth_probe run|tiny|CALL ...; see growth_probe.c"};
    for (size_t i = 0; argc == 4 && i < G_N_ELEMENTS(CALLS); i++)
        if (g_str_equal(argv[1], CALLS[i].name) && call_each(&CALLS[i], argv[2], argv[3], &err))
            return 0;
    fprintf(stderr, "%s\n", err.message);
    return 2;
}
