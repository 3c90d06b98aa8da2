#include "server/routes.h"

#include <string.h>

#include "server/page.h"

#define JSON_TYPE "application/json"

/* Takes over `value`. */
static char *body_of(json_t *value)
{
    char *text = wire_json(value);
    json_decref(value);
    return text;
}

static char *get_page(const struct view *view)
{
    (void)view;
    return page_html(NULL);
}

static char *get_health(const struct view *view)
{
    (void)view;
    return g_strdup("{\"status\":\"ok\"}");
}

static char *get_openapi(const struct view *view)
{
    (void)view;
    return g_strdup(OPENAPI_JSON);
}

static char *get_metrics(const struct view *view)
{
    return metrics_text(view->metrics, view->gate);
}

static char *get_info(const struct view *view)
{
    return body_of(native_info(view->service));
}

static char *get_models(const struct view *view)
{
    return body_of(openai_models(view->service, view->kind));
}

static char *get_model(const struct view *view)
{
    g_autoptr(json_t) models = openai_models(view->service, view->kind);
    size_t i;
    json_t *model;
    json_array_foreach (json_object_get(models, "data"), i, model)
        if (g_str_equal(json_get_string(model, "id"), view->rest))
            return wire_json(model);
    return NULL;
}

static const struct route ROUTES[] = {
    {"/v1/chat/completions", .dialect = &CHAT_COMPLETIONS, .kind = ORDER_PLAIN},
    {"/v1/responses", .dialect = &RESPONSES, .kind = ORDER_PLAIN},
    {"/v1/models", .get = get_models, .content_type = JSON_TYPE, .kind = ORDER_PLAIN},
    {"/v1/models/", .get = get_model, .content_type = JSON_TYPE, .kind = ORDER_PLAIN},
    {"/api/solve", .dialect = &NATIVE, .kind = ORDER_SOLVE},
    {"/api/ask", .dialect = &NATIVE, .kind = ORDER_ASK},
    {"/api/search", .dialect = &NATIVE, .kind = ORDER_SEARCH},
    {"/api/check", .dialect = &NATIVE, .kind = ORDER_CHECK},
    {"/api/info", .get = get_info, .content_type = JSON_TYPE},
    {"/metrics", .get = get_metrics, .content_type = "text/plain; version=0.0.4; charset=utf-8"},
    {"/health", .is_public = true, .get = get_health, .content_type = JSON_TYPE},
    {"/openapi.json", .is_public = true, .get = get_openapi, .content_type = JSON_TYPE},
    {"/", .is_public = true, .get = get_page, .content_type = "text/html; charset=utf-8"},
};

const struct route *route_find(const char *path, struct view *view)
{
    /* Under these two, every model's name means the one search: for a client whose URL is all
     * that can be changed. */
    bool solves = g_str_has_prefix(path, "/solve/v1/"), asks = g_str_has_prefix(path, "/ask/v1/");
    if (solves || asks)
        path = strchr(path + 1, '/');

    for (const struct route *route = ROUTES; route < ROUTES + G_N_ELEMENTS(ROUTES); route++) {
        bool takes_rest = route->path[1] && g_str_has_suffix(route->path, "/");
        if (takes_rest ? !g_str_has_prefix(path, route->path) : !g_str_equal(path, route->path))
            continue;
        view->kind = solves ? ORDER_SOLVE : asks ? ORDER_ASK : route->kind;
        view->rest = path + strlen(route->path);
        return route;
    }
    return NULL;
}
