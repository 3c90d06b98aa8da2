/* ponder serve */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/environment.h"
#include "cli/limit_flags.h"
#include "cli/solve_flags.h"
#include "cli/source_flags.h"
#include "server/guard.h"
#include "server/httpd.h"

#define DEFAULT_PORT 8377

/* Serves on `fd`, which it takes over, until a signal comes. */
static int serve(struct cli *cli, const struct service *service, int fd, const char *key,
                 const char *url)
{
    ponder_error err;
    struct httpd *server = httpd_start(service, fd, key, &err);
    if (!server)
        return cli_fail(cli, &err);
    g_autoptr(json_t) ready = json_pack("{ss}", "url", url);
    if (cli->json)
        cli_print_json(ready);
    else
        cli_print("The page is at %s/ and OpenAI's API at %s/v1\n", url, url);
    fflush(stdout);

    cancel_sleep(cli->cancel, INFINITY, NULL);
    if (!cli->quiet)
        fputs("ponder: finishing the requests under way; signal again to stop at once\n", stderr);
    httpd_stop(server);
    return EXIT_DONE;
}

int command_serve(struct cli *cli, int argc, char **argv)
{
    g_autofree char *host = NULL;
    int port = DEFAULT_PORT;
    struct limits limits;
    g_auto(source_flags) sources = {0};
    g_auto(solve_flags) solving = {0};
    g_auto(model_flags) model_choice = {0};
    const GOptionEntry flags[] = {
        {"host", 0, 0, G_OPTION_ARG_FILENAME, &host,
         "Address to listen on (127.0.0.1); any but loopback needs " KEY_VARIABLE, "ADDRESS"},
        {"port", 0, 0, G_OPTION_ARG_INT, &port, "Port, or 0 for any that is free (8377)", "N"},
        {0},
    };
    const struct syntax syntax = {
        .usage = "serve",
        .summary = "Serves the searches and the plain model through OpenAI's API, and a web page.",
        .flags = flags,
        .groups =
            (GOptionGroup *[]){source_flags_group(&sources), solve_flags_group(&solving, true),
                               model_flags_group(&model_choice), limit_flags_group(&limits), NULL},
    };
    ponder_error err;
    if (!cli_parse(cli, &syntax, &argc, argv, &err) || !limit_flags_check(&limits, &err) ||
        !cli_check_range("--port", port, 0, UINT16_MAX, &err) || !solve_flags_read(&solving, &err))
        return cli_fail(cli, &err);

    /* The address comes first, so that a bad one is not found only after a download. */
    const char *key = environment_get(KEY_VARIABLE);
    g_autofree char *url = NULL;
    int fd = guard_bind(host ? host : "127.0.0.1", port, key, &url, &err);
    if (fd < 0)
        return cli_fail(cli, &err);

    bool wants_source = source_flags_given(&sources);
    g_autoptr(ponder_source) source = wants_source ? source_flags_open(&sources, cli, &err) : NULL;
    g_autoptr(ponder_model) model =
        source || !wants_source ? model_flags_open(&model_choice, cli, &err) : NULL;
    if (!model || !solve_flags_open_judge(&solving, &model_choice, cli, &err)) {
        close(fd);
        return cli_fail(cli, &err);
    }
    signal(SIGPIPE, SIG_IGN);
    const struct service service = {model, source, limits, solve_flags_scoring(&solving),
                                    solve_flags_prompts(&solving)};
    return serve(cli, &service, fd, key, url);
}
