/* The input is a path, a line end and a body. The body is also read as headers, and as the input of
 * the MCP server. */
#include "fuzz.h"

#include <fcntl.h>

#include "server/guard.h"
#include "server/mcp.h"
#include "server/routes.h"
#include "support/served.h"

/* Small, so that no input is slow: one may ask for thousands of rollouts. */
#define LIMITS                                                                                     \
    ((struct limits){.parallel = 2, .queue = 2, .budget_tokens = 600, .timeout_seconds = 60})

/* Whatever the request, the client must get an answer that can be written as JSON. */
static void post(const struct route *route, const struct view *view, const char *body, size_t size)
{
    struct exchange *exchange = exchange_new(view->service, route->dialect, view->kind);
    bool ok = exchange_accept(exchange, body, size, view->gate) && exchange_run(exchange, NULL);
    if (!ok || !exchange->stream) {
        g_autoptr(json_t) answer =
            ok ? route->dialect->whole(exchange) : refusal_json(&exchange->refusal);
        g_autofree char *text = wire_json(answer);
        g_assert_nonnull(text);
    }
    exchange_free(exchange);
    g_assert_true(view->gate->running == 0);
}

static ponder_model *open_model(void *steady, const ponder_cancel *cancel, ponder_error *err)
{
    (void)cancel, (void)err;
    return steady_model(steady);
}

static void feed_mcp(struct steady *steady, const char *bytes, size_t size)
{
    g_autofree char *path = fuzz_write("input", bytes, size);
    int input = open(path, O_RDONLY), output = open("/dev/null", O_WRONLY);
    mcp_serve(&(struct mcp_options){{.limits = LIMITS}, open_model, steady}, input, output, NULL);
    close(output);
    close(input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = fuzz_take_line(&data, &size);
    const char *body = (const char *)data;

    struct steady steady = {0};
    struct service service = {steady_model(&steady), .limits = LIMITS};
    struct gate gate;
    gate_init(&gate, &service.limits);
    struct view view = {.service = &service, .gate = &gate};
    const struct route *route = route_find(path, &view);
    if (route && route->dialect)
        post(route, &view, body, size);
    else
        feed_mcp(&steady, body, size);
    gate_clear(&gate);
    ponder_model_close(service.model);

    g_autofree char *header = g_strndup(body, size);
    struct refusal refusal;
    guard_admit(NULL, &(struct credentials){path, header, NULL}, &refusal);
    guard_admit("key", &(struct credentials){NULL, NULL, header}, &refusal);
    guard_check_type(header, &refusal);
    return 0;
}
