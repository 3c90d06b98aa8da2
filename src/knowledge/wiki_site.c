/* From what the user typed after --wiki to an address and the manners expected there. */
#include "knowledge/wiki_api.h"

#include <string.h>

#include "base/error.h"
#include "base/http_url.h"

/* Requests a minute. The first two are Wikimedia's published limits. */
#define ANONYMOUS_RATE 10
#define IDENTIFIED_RATE 200
#define OTHER_RATE 600
#define BUSY_SECONDS 5

/* The Chinese Wikipedia is one wiki that is served in several scripts. */
static char *wikipedia_url(const char *code)
{
    static const char *const variants[] = {"zh-hans", "zh-hant", "zh-cn", "zh-tw", "zh-hk",
                                           "zh-mo",   "zh-my",   "zh-sg", NULL};
    if (strcmp(code, "zh") == 0 || g_strv_contains(variants, code))
        return g_strconcat(
            "https://zh.wikipedia.org/w/api.php?variant=", code[2] ? code : variants[0], NULL);
    return g_strdup_printf("https://%s.wikipedia.org/w/api.php", code);
}

static bool is_wikimedia(const char *url)
{
    g_autofree char *origin = http_url_origin(url);
    return g_regex_match_simple("[./](wik(ipedia|imedia|ibooks|idata|inews|iquote|isource|iversity|"
                                "ivoyage|tionary)|mediawiki)\\.org\\.?:[0-9]+$",
                                origin, 0, 0);
}

static char *read_address(const char *wiki, ponder_error *err)
{
    g_autofree char *code = g_ascii_strdown(wiki, -1);
    if (g_regex_match_simple("^([a-z]{2,3}(-[a-z]{1,10}){0,2}|simple)\\z", code, G_REGEX_RAW, 0))
        return wikipedia_url(code);
    if (strchr(wiki, '@'))
        error_set(err, PONDER_ERROR_INPUT, "a wiki's URL may not hold a user or a password");
    else if (!http_url_check(wiki, NULL))
        error_set(err, PONDER_ERROR_INPUT,
                  "a wiki is a language code, such as en, or the http or https URL of an api.php");
    else
        return g_strndup(wiki, strcspn(wiki, "#"));
    return NULL;
}

bool wiki_site_init(wiki_site *site, const char *wiki, const char *contact, ponder_error *err)
{
    *site = (wiki_site){.window_seconds = 60, .busy_seconds = BUSY_SECONDS};
    site->url = read_address(wiki, err);
    if (!site->url)
        return false;

    bool identified = contact && *contact;
    site->user_agent = identified ? g_strdup_printf("ponder/" PONDER_VERSION " (%s)", contact)
                                  : g_strdup("ponder/" PONDER_VERSION);
    site->wikimedia = is_wikimedia(site->url);
    if (site->wikimedia)
        site->requests_per_window = identified ? IDENTIFIED_RATE : ANONYMOUS_RATE;
    else if (!http_url_is_loopback(site->url))
        site->requests_per_window = OTHER_RATE;
    return true;
}

void wiki_site_clear(wiki_site *site)
{
    g_free(site->url);
    g_free(site->user_agent);
}
