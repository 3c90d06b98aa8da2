#include "server/page.h"

#include "front/results.h"

/* cmake/page.cmake makes these from page/ and from KaTeX's package. */
extern const char PAGE_BODY[], PAGE_STYLE[], PAGE_SCRIPT[], PAGE_KATEX[];

/* How a policy names an inline script or style. */
static char *hash_of(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* Only our own scripts and style run, and no script may turn a string into markup. */
static void append_policy(GString *html, bool live)
{
    g_autofree char *katex = hash_of(PAGE_KATEX);
    g_autofree char *script = hash_of(PAGE_SCRIPT);
    g_autofree char *style = hash_of(PAGE_STYLE);
    g_string_append_printf(html,
                           "<meta http-equiv=\"Content-Security-Policy\" content=\""
                           "default-src 'none'; script-src 'sha256-%s' 'sha256-%s'; "
                           "style-src 'sha256-%s'; font-src data:; img-src data:; connect-src %s; "
                           "base-uri 'none'; form-action 'none'; "
                           "require-trusted-types-for 'script'; trusted-types 'none'\">\n",
                           katex, script, style, live ? "'self'" : "'none'");
}

/* Without a "<", nothing in the JSON can end its element. */
static void append_trace(GString *html, const json_t *trace)
{
    g_autofree char *json = json_dumps(trace, JSON_COMPACT | JSON_REAL_PRECISION(10));
    g_string_append(html, "<script type=\"application/json\" id=\"trace\">");
    for (const char *p = json; *p; p++) {
        if (*p == '<')
            g_string_append(html, "\\u003c");
        else
            g_string_append_c(html, *p);
    }
    g_string_append(html, "</script>\n");
}

char *page_html(const json_t *trace)
{
    GString *html = g_string_new(
        PAGE_START " It includes KaTeX and its fonts, copyright Khan Academy and\n"
                   "     others, under the MIT and SIL Open Font licences: https://katex.org -->\n"
                   "<html lang=\"en\">\n<meta charset=\"utf-8\">\n");
    append_policy(html, !trace);
    g_string_append_printf(html, "<style>%s</style>\n%s", PAGE_STYLE, PAGE_BODY);
    if (trace)
        append_trace(html, trace);
    g_string_append_printf(html, "<script>%s</script>\n<script type=\"module\">%s</script>\n",
                           PAGE_KATEX, PAGE_SCRIPT);
    return g_string_free(g_string_append(html, "</html>\n"), FALSE);
}

void page_mark_step(json_t *step)
{
    json_object_del(step, "false_steps");
    const char *text = json_get_string(step, "text");
    if (!text || g_strcmp0(json_get_string(step, "kind"), "solution") != 0)
        return;
    g_autoptr(json_t) checked = result_check_json(NULL, text, true);
    json_t *found = json_object_get(checked, "false_steps");
    if (json_is_null(found) || json_array_size(found) > 0)
        json_object_set(step, "false_steps", found);
}

void page_mark_trace(json_t *trace)
{
    const json_t *steps = json_object_get(trace, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++)
        page_mark_step(json_array_get(steps, i));
}
