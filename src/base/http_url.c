#include "base/http_url.h"

#include <curl/curl.h>
#include <string.h>

#include "base/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static char *get_part(CURLU *parsed, CURLUPart part, unsigned flags)
{
    char *value = NULL;
    if (!parsed || curl_url_get(parsed, part, &value, flags) != CURLUE_OK)
        return NULL;
    char *copy = g_strdup(value);
    curl_free(value);
    return copy;
}

static CURLU *parse(const char *url)
{
    g_autoptr(CURLU) parsed = curl_url();
    if (curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK)
        return NULL;
    g_autofree char *scheme = get_part(parsed, CURLUPART_SCHEME, 0);
    if (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0)
        return NULL;
    return g_steal_pointer(&parsed);
}

bool http_url_check(const char *url, ponder_error *err)
{
    g_autoptr(CURLU) parsed = parse(url);
    if (parsed)
        return true;
    g_autofree char *shown = http_url_display(url);
    return error_set(err, PONDER_ERROR_INPUT,
                     "\"%s\" is not a URL that starts with http:// or https://", shown);
}

char *http_url_origin(const char *url)
{
    g_autoptr(CURLU) parsed = parse(url);
    if (!parsed)
        return NULL;
    g_autofree char *scheme = get_part(parsed, CURLUPART_SCHEME, 0);
    g_autofree char *host = get_part(parsed, CURLUPART_HOST, 0);
    g_autofree char *port = get_part(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    g_autofree char *origin = g_strdup_printf("%s://%s:%s", scheme, host, port);
    return g_ascii_strdown(origin, -1);
}

bool http_url_is_meant(const char *name)
{
    return g_str_has_prefix(name, "http://") || g_str_has_prefix(name, "https://");
}

bool http_url_same_origin(const char *a, const char *b)
{
    g_autofree char *origin_a = http_url_origin(a);
    g_autofree char *origin_b = http_url_origin(b);
    return origin_a && g_strcmp0(origin_a, origin_b) == 0;
}

bool http_url_is_loopback(const char *url)
{
    g_autoptr(CURLU) parsed = parse(url);
    g_autofree char *host = get_part(parsed, CURLUPART_HOST, 0);
    return host && (g_ascii_strcasecmp(host, "localhost") == 0 || g_str_equal(host, "[::1]") ||
                    (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host)));
}

char *http_url_display(const char *url)
{
    g_autoptr(CURLU) parsed = parse(url);
    if (!parsed) {
        /* With no parse to go by, all that comes before an @ may be a password. */
        const char *at = strrchr(url, '@');
        const char *rest = at ? at + 1 : url;
        return g_strdup_printf("%s%.*s", at ? "...@" : "", (int)strcspn(rest, "?#"), rest);
    }
    const CURLUPart secret[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY,
                                CURLUPART_FRAGMENT};
    for (size_t i = 0; i < G_N_ELEMENTS(secret); i++)
        curl_url_set(parsed, secret[i], NULL, 0);
    return get_part(parsed, CURLUPART_URL, 0);
}

char *http_url_password(const char *url)
{
    g_autoptr(CURLU) parsed = parse(url);
    return get_part(parsed, CURLUPART_PASSWORD, CURLU_URLDECODE);
}

char *http_url_path(const char *url)
{
    g_autoptr(CURLU) parsed = parse(url);
    char *path = get_part(parsed, CURLUPART_PATH, 0);
    for (size_t n = path ? strlen(path) : 0; n > 0 && path[n - 1] == '/'; n--)
        path[n - 1] = '\0';
    return path;
}

char *http_url_with_path(const char *url, const char *path)
{
    g_autoptr(CURLU) parsed = parse(url);
    if (!parsed || curl_url_set(parsed, CURLUPART_PATH, path, 0) != CURLUE_OK)
        return NULL;
    return get_part(parsed, CURLUPART_URL, 0);
}
