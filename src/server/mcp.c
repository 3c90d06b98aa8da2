/* One thread reads messages and answers the quick ones; each tool call runs on its own. It speaks
 * the protocol of 2026-07-28, where each request names its version, and the earlier ones, which
 * begin with `initialize`. */
#include "server/mcp.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "server/fields.h"
#include "server/gate.h"
#include "server/mcp_tools.h"
#include "server/stream.h"

#define META "io.modelcontextprotocol/"
/* A message over the limit is still read up to this size, so that its refusal can carry its id. */
#define MAX_LINE_BYTES (16 * (size_t)MAX_REQUEST_BYTES)
#define TOO_LONG "the message is over the limit of 1 MiB"
#define LIST_TTL_MS 3600000
#define HEARTBEAT_SECONDS 5
/* After the input ends, calls get this long to finish: enough for a quick one that was piped in. */
#define GRACE_SECONDS 1

enum {
    RPC_NOT_JSON = -32700,
    RPC_BAD_REQUEST = -32600,
    RPC_NO_METHOD = -32601,
    RPC_BAD_PARAMS = -32602,
    RPC_BAD_VERSION = -32022,
};

/* Newest first. All but the first begin with `initialize`. */
static const char *const VERSIONS[] = {"2026-07-28", "2025-11-25", "2025-06-18",
                                       "2025-03-26", "2024-11-05", NULL};

struct session {
    const struct mcp_options *options;
    int output;
    struct gate gate;
    ponder_cancel *cancel;
    GPtrArray *calls; /* only the reading thread uses the list */
    GMutex writing;   /* also guards each call's progress and `withdrawn` */
    GMutex opening;
    ponder_model *model;
};

struct tool_call {
    struct session *session;
    json_t *message; /* which the id, the token and the order borrow from */
    json_t *id;
    json_t *progress_token; /* or NULL */
    struct order order;
    struct ticket ticket;
    ponder_cancel *cancel;
    GThread *thread;
    atomic_bool ended;

    bool withdrawn; /* the client is to hear no more of it */
    int n_reports;
    double reported;
};

/* ---- Writing ---- */

/* Takes over `fields`. The caller holds `writing`. A client that has gone ends our input too. */
static void write_message(const struct session *session, json_t *fields)
{
    g_autoptr(json_t) message = json_pack("{ss}", "jsonrpc", "2.0");
    json_object_update_new(message, fields);
    g_autofree char *text = wire_json(message);
    size_t left = strlen(text) + 1;
    text[left - 1] = '\n';
    for (const char *p = text; left > 0;) {
        ssize_t n = write(session->output, p, left);
        if (n < 0 && errno != EINTR)
            return;
        p += MAX(n, 0);
        left -= MAX(n, 0);
    }
}

static json_t *server_info(void)
{
    return json_pack("{ss ss}", "name", "ponder", "version", ponder_version());
}

/* Takes over `result`. Older clients pass over the fields that are added here. */
static json_t *answer_of(json_t *id, json_t *result)
{
    json_object_update_new(result, json_pack("{ss s{so}}", "resultType", "complete", "_meta",
                                             META "serverInfo", server_info()));
    return json_pack("{sO so}", "id", id, "result", result);
}

/* Takes over `data`. It and `id` may be NULL. */
static json_t *error_of(json_t *id, int code, const char *message, json_t *data)
{
    return json_pack("{sO? s{si ss so*}}", "id", id, "error", "code", code, "message", message,
                     "data", data);
}

/* Takes over `fields`, which may be NULL. */
static void send_message(struct session *session, json_t *fields)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->writing);
    if (fields)
        write_message(session, fields);
}

/* With no `line`, reports only after a silence: clients restart their time limit on progress. */
static void report(void *data, const char *line)
{
    struct tool_call *call = data;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&call->session->writing);
    if (!call->progress_token || call->withdrawn ||
        (!line && clock_seconds() < call->reported + HEARTBEAT_SECONDS))
        return;
    call->reported = clock_seconds();
    write_message(call->session,
                  json_pack("{ss s{sO si ss}}", "method", "notifications/progress", "params",
                            "progressToken", call->progress_token, "progress", ++call->n_reports,
                            "message", line ? line : "Working"));
}

/* ---- Tool calls ---- */

/* Only the session's end stops the opening, so the next call gains from an impatient one's. */
static ponder_model *open_model(struct tool_call *call, ponder_error *err)
{
    struct session *session = call->session;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->opening);
    if (!session->model && cancel_check(call->cancel, err)) {
        report(call, "Opening the model, which is downloaded the first time");
        session->model = session->options->open_model(session->options->data, session->cancel, err);
    }
    return session->model;
}

static void *run_call(void *data)
{
    struct tool_call *call = data;
    struct session *session = call->session;
    struct service service = session->options->service;
    const struct observer observer = {.thought = report, .data = call};
    struct outcome outcome = {0};
    ponder_error err;
    bool ok = gate_wait(&call->ticket, call->cancel, &err) &&
              (!order_needs_model(call->order.kind) || (service.model = open_model(call, &err))) &&
              order_run(&call->order, &service, call->cancel, &observer, &outcome, &err);
    gate_leave(&call->ticket);

    g_mutex_lock(&session->writing);
    if (!call->withdrawn)
        write_message(session, answer_of(call->id, mcp_tools_result(ok ? &outcome : NULL, &err)));
    call->withdrawn = true;
    g_mutex_unlock(&session->writing);
    outcome_clear(&outcome);
    call->ended = true;
    return NULL;
}

static void call_free(void *data)
{
    struct tool_call *call = data;
    if (call->thread)
        g_thread_join(call->thread);
    gate_leave(&call->ticket);
    order_clear(&call->order);
    ponder_cancel_free(call->cancel);
    json_decref(call->message);
    g_free(call);
}

static bool start_call(struct tool_call *call, const json_t *arguments, ponder_error *err)
{
    if (arguments && !json_is_object(arguments))
        return error_set(err, PONDER_ERROR_INPUT, "\"arguments\" must be an object");
    if (!order_read(&call->order, arguments, err) ||
        (order_needs_model(call->order.kind) &&
         !gate_enter(&call->session->gate, &call->ticket, err)))
        return false;
    call->thread = g_thread_try_new("ponder-tool", run_call, call, NULL);
    return call->thread ||
           error_set(err, PONDER_ERROR_MODEL, "the system will not start another thread");
}

/* Returns the answer, or NULL if it is to come later. */
static json_t *call_tool(struct session *session, json_t *message, json_t *id, const json_t *params)
{
    enum order_kind kind;
    if (!mcp_tools_find(json_get_string(params, "name"), session->options->service.source != NULL,
                        &kind))
        return error_of(id, RPC_BAD_PARAMS, "there is no such tool; see tools/list", NULL);

    struct tool_call *call = g_new(struct tool_call, 1);
    *call = (struct tool_call){
        .session = session,
        .message = json_incref(message),
        .id = id,
        .progress_token = field_get(field_get(params, "_meta"), "progressToken"),
        .order = order_new(kind, &session->options->service.limits),
        .cancel = cancel_new_child(session->cancel, 0),
        .reported = clock_seconds(),
    };
    ponder_error err;
    if (start_call(call, field_get(params, "arguments"), &err)) {
        g_ptr_array_add(session->calls, call);
        return NULL;
    }
    call_free(call);
    return answer_of(id, mcp_tools_result(NULL, &err));
}

static void cancel_call(struct session *session, const json_t *id)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&session->writing);
    for (size_t i = 0; i < session->calls->len; i++) {
        struct tool_call *call = session->calls->pdata[i];
        if (json_equal(call->id, id)) {
            call->withdrawn = true;
            ponder_cancel_request(call->cancel);
        }
    }
}

static void tend_calls(struct session *session)
{
    for (size_t i = session->calls->len; i-- > 0;) {
        struct tool_call *call = session->calls->pdata[i];
        if (call->ended)
            g_ptr_array_remove_index_fast(session->calls, i);
        else
            report(call, NULL);
    }
}

/* ---- Messages ---- */

static json_t *versions_json(void)
{
    json_t *list = json_array();
    for (const char *const *version = VERSIONS; *version; version++)
        json_array_append_new(list, json_string(*version));
    return list;
}

static json_t *initialize(const json_t *params)
{
    const char *wanted = json_get_string(params, "protocolVersion");
    return json_pack("{ss s{s{}} so}", "protocolVersion",
                     wanted && g_strv_contains(VERSIONS + 1, wanted) ? wanted : VERSIONS[1],
                     "capabilities", "tools", "serverInfo", server_info());
}

static json_t *cacheable(json_t *result)
{
    json_object_update_new(result,
                           json_pack("{si ss}", "ttlMs", LIST_TTL_MS, "cacheScope", "public"));
    return result;
}

static json_t *answer_request(struct session *session, json_t *message, json_t *id,
                              const char *method, const json_t *params)
{
    const char *version = json_get_string(field_get(params, "_meta"), META "protocolVersion");
    if (version && !g_strv_contains(VERSIONS, version))
        return error_of(id, RPC_BAD_VERSION, "this version of the protocol is not supported",
                        json_pack("{so ss}", "supported", versions_json(), "requested", version));
    if (g_str_equal(method, "tools/call"))
        return call_tool(session, message, id, params);
    if (g_str_equal(method, "tools/list"))
        return answer_of(
            id, cacheable(json_pack("{so}", "tools",
                                    mcp_tools_list(session->options->service.source != NULL))));
    if (g_str_equal(method, "server/discover"))
        return answer_of(id, cacheable(json_pack("{so s{s{}}}", "supportedVersions",
                                                 versions_json(), "capabilities", "tools")));
    if (g_str_equal(method, "initialize"))
        return answer_of(id, initialize(params));
    /* Some older clients allow no field in this result. */
    if (g_str_equal(method, "ping"))
        return json_pack("{sO s{}}", "id", id, "result");
    return error_of(id, RPC_NO_METHOD, "there is no such method", NULL);
}

/* Returns the answer, or NULL if there is none for now. */
static json_t *answer_line(struct session *session, const GString *line)
{
    if (line->len > MAX_LINE_BYTES || strspn(line->str, " \t\r") == line->len)
        return NULL;
    if (json_has_more_values(line->str, line->len, MAX_REQUEST_BYTES))
        return error_of(NULL, RPC_BAD_REQUEST, TOO_LONG, NULL);
    g_autoptr(json_t) message =
        json_loadb(line->str, line->len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (!message)
        return error_of(NULL, RPC_NOT_JSON, "the line is not JSON", NULL);

    json_t *id = json_object_get(message, "id");
    const json_t *params = field_get(message, "params");
    const char *method = json_get_string(message, "method");
    bool has_id = json_is_string(id) || json_is_number(id);
    if (!method && (json_object_get(message, "result") || json_object_get(message, "error")))
        return NULL;
    if (!method || (id && !has_id))
        return error_of(has_id ? id : NULL, RPC_BAD_REQUEST,
                        "a request is one object with a method, and a string or a number as its id",
                        NULL);
    if (has_id && line->len > MAX_REQUEST_BYTES)
        return error_of(id, RPC_BAD_REQUEST, TOO_LONG, NULL);
    if (has_id)
        return answer_request(session, message, id, method, params);
    if (g_str_equal(method, "notifications/cancelled"))
        cancel_call(session, field_get(params, "requestId"));
    return NULL;
}

/* A line that is too long is refused at once, as it may never end, and its rest is dropped. */
static void take_bytes(struct session *session, GString *line, const char *bytes, size_t n)
{
    for (const char *p = bytes; p < bytes + n; p++) {
        if (*p == '\n') {
            send_message(session, answer_line(session, line));
            g_string_truncate(line, 0);
        } else if (line->len <= MAX_LINE_BYTES) {
            if (g_string_append_c(line, *p)->len > MAX_LINE_BYTES)
                send_message(session, error_of(NULL, RPC_BAD_REQUEST, TOO_LONG, NULL));
        }
    }
}

static void read_messages(struct session *session, int input)
{
    g_autoptr(GString) line = g_string_new(NULL);
    while (cancel_check(session->cancel, NULL)) {
        tend_calls(session);
        if (poll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, CANCEL_POLL_MS) <= 0)
            continue;
        char bytes[8192];
        ssize_t n = read(input, bytes, sizeof bytes);
        if (n == 0 || (n < 0 && errno != EINTR && errno != EAGAIN))
            break;
        take_bytes(session, line, bytes, MAX(n, 0));
    }
    take_bytes(session, line, "\n", 1);
}

void mcp_serve(const struct mcp_options *options, int input, int output,
               const ponder_cancel *cancel)
{
    g_autoptr(ponder_cancel) own_cancel = cancel_new_child(cancel, 0);
    struct session session = {.options = options,
                              .output = output,
                              .cancel = own_cancel,
                              .calls = g_ptr_array_new_with_free_func(call_free)};
    gate_init(&session.gate, &options->service.limits);
    g_mutex_init(&session.writing);
    g_mutex_init(&session.opening);

    read_messages(&session, input);
    g_autoptr(ponder_cancel) grace = cancel_new_child(cancel, GRACE_SECONDS);
    while (session.calls->len > 0 && cancel_sleep(grace, 0.001, NULL))
        tend_calls(&session);
    ponder_cancel_request(own_cancel);
    g_ptr_array_unref(session.calls);

    ponder_model_close(session.model);
    gate_clear(&session.gate);
    g_mutex_clear(&session.writing);
    g_mutex_clear(&session.opening);
}
