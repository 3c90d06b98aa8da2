/* The model interface on a real llama-server, started as `-m file.gguf` starts it. */
#include "support/test.h"

#include "support/conformance.h"

int main(void)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "ponder-ci", NULL);
    g_autofree char *file = g_build_filename(folder, "smollm2-135m.gguf", NULL);
    g_autofree char *path = g_strdup_printf("%s/llama-cpp/bin:%s", folder, g_getenv("PATH"));
    g_setenv("PATH", path, TRUE);

    ponder_model_options options = ponder_model_options_default();
    options.name = file;
    options.context_tokens = 1024;
    options.threads = 1;
    return conformance_run("llama-server (after tests/services/setup_llama_server.sh)", &options) !=
           0;
}
