#include "base/environment.h"

#include <glib.h>

#include "base/http_url.h"

const char *environment_get(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

char *environment_api_key(const char *const *urls)
{
    if (!urls || !*urls)
        return NULL;
    bool all_openai = true;
    for (; *urls; urls++)
        all_openai &= http_url_same_origin(*urls, "https://api.openai.com");

    const char *key = environment_get("PONDER_API_KEY");
    if (!key && all_openai)
        key = environment_get("OPENAI_API_KEY");
    /* A key that was read from a file often keeps its line ending. */
    return key ? g_strstrip(g_strdup(key)) : NULL;
}
