/* Runs the conformance suite on a server of your own: conform URL [MODEL] */
#include <glib.h>
#include <stdio.h>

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
    return conformance_run("the server", &options) != 0;
}
