/* Runs the conformance suite on a server of your own: conform URL [MODEL] */
#include <stdio.h>

#include "base/cleanup.h"
#include "base/environment.h"
#include "support/conformance.h"

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fputs("usage: conform URL [MODEL]\n", stderr);
        return 2;
    }
    ponder_model_options options = ponder_model_options_default();
    options.urls = (const char *[]){argv[1], NULL};
    options.name = argv[2];
    g_autofree char *key = environment_api_key(options.urls);
    options.api_key = key;
    ponder_error err = {0};
    g_autoptr(ponder_model) model = ponder_model_open(&options, &err);
    if (!model) {
        fprintf(stderr, "%s\n", err.message);
        return 3;
    }
    return conformance_run("the server", model) != 0;
}
