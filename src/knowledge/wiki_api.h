/* Calls to one MediaWiki's api.php. Every thread that uses it shares one rate limit and one cache,
 * and threads that want the same reply at once share one request. */
#pragma once

#include "base/json.h"

/* What ponder assumes of a wiki before it has asked it anything. */
typedef struct {
    char *url;      /* of api.php */
    bool wikimedia; /* its search ranks titles and text together, and its requests are rationed */
    unsigned requests_per_window; /* 0 for no limit */
    double window_seconds;
    double busy_seconds; /* the wait after a refusal that names none */
    char *user_agent;
} wiki_site;

/* Reads a language code or a URL, without any network use. `contact` may be NULL. */
bool wiki_site_init(wiki_site *site, const char *wiki, const char *contact, ponder_error *err);
void wiki_site_clear(wiki_site *site);

typedef struct wiki_api wiki_api;

/* Copies what it needs of `site`. */
wiki_api *wiki_api_new(const wiki_site *site);
void wiki_api_free(wiki_api *api);

/* Sends `parameters`, which are already escaped, and `name`=`value`. An error from the API is a
 * failure, unless its code is `tolerated`, which may be NULL. */
json_t *wiki_api_get(wiki_api *api, const char *parameters, const char *name, const char *value,
                     const char *tolerated, const ponder_cancel *cancel, ponder_error *err);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(wiki_site, wiki_site_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(wiki_api, wiki_api_free)
