#include "server/refusal.h"

#include "base/error.h"

static const struct {
    unsigned status;
    const char *code;
} USUAL[] = {
    [PONDER_ERROR_INPUT] = {400, "invalid_request"},
    [PONDER_ERROR_CONTEXT] = {400, "context_length_exceeded"},
    [PONDER_ERROR_MODEL] = {502, "model_failed"},
    [PONDER_ERROR_STORE] = {502, "source_failed"},
    [PONDER_ERROR_NETWORK] = {502, "unreachable"},
    [PONDER_ERROR_CANCELLED] = {504, "timeout"},
};

bool refuse(struct refusal *refusal, unsigned status, const char *code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    refusal->status = status;
    refusal->code = code;
    return error_set(&refusal->error, PONDER_ERROR_INPUT, "%s", message);
}

unsigned refusal_status(const struct refusal *refusal)
{
    return refusal->status ? refusal->status : USUAL[refusal->error.status].status;
}

json_t *refusal_json(const struct refusal *refusal)
{
    unsigned status = refusal_status(refusal);
    const char *type = status >= 500   ? "server_error"
                       : status == 429 ? "rate_limit_error"
                                       : "invalid_request_error";
    return json_pack("{ss ss ss sn}", "message", refusal->error.message, "type", type, "code",
                     refusal->status ? refusal->code : USUAL[refusal->error.status].code, "param");
}
