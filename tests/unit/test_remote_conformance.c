/* The model interface on a mock server with each fault in turn. */
#include "support/test.h"

#include "support/conformance.h"
#include "support/mock_chat.h"

int main(void)
{
    static const struct {
        const char *name;
        unsigned faults;
    } SERVERS[] = {
        {"a sound server", 0},
        {"a server that echoes the prefill", MOCK_ECHOES_PREFILL},
        {"a server without logprobs", MOCK_NO_LOGPROBS},
        {"a server without prefill", MOCK_NO_PREFILL},
        {"a server that refuses all it can", MOCK_REFUSES_PREFILL | MOCK_REFUSES_EXTRAS},
        {"a server that ignores max_tokens", MOCK_IGNORES_MAX_TOKENS},
        {"a server with a reasoning field", MOCK_REASONING_FIELD},
        {"a server with think tags", MOCK_THINK_TAGS},
        {"a server that truncates", MOCK_TRUNCATES},
        {"a server that always streams", MOCK_STREAMS},
        {"Ollama", MOCK_OLLAMA},
        {"Ollama with a template that cannot prefill", MOCK_OLLAMA | MOCK_NO_PREFILL},
    };
    int failures = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(SERVERS); i++) {
        struct mock_chat chat = {.faults = SERVERS[i].faults};
        g_autoptr(mock_http) mock = mock_http_start(mock_chat_serve, &chat);
        g_autofree char *url = mock_http_url(mock, "/v1");
        ponder_model_options options = ponder_model_options_default();
        options.urls = (const char *[]){url, NULL};
        failures += conformance_run(SERVERS[i].name, &options);
    }
    return failures != 0;
}
