#include "server/page_trace.h"

#include "base/error.h"
#include "base/trace_file.h"

static json_t *read_first(input *in, ponder_error *err)
{
    bool found = false;
    if (!input_next(in, &found, err) || (found && !trace_file_seek(in, &found, err)))
        return NULL;
    if (!found)
        error_set(err, PONDER_ERROR_INPUT, "%s is empty; " HOW_TO_GET_A_TRACE, input_name(in));
    return found ? trace_file_read(in, err) : NULL;
}

json_t *page_trace_read(input *in, ponder_error *err)
{
    g_autoptr(json_t) value = read_first(in, err);
    if (!value)
        return NULL;
    g_autofree char *name = g_strdup(input_name(in));
    bool more = false;
    if (!trace_file_seek(in, &more, err) || (!more && !input_next(in, &more, err)))
        return NULL;
    if (more) {
        error_set(err, PONDER_ERROR_INPUT,
                  "%s holds more than one record, and a page shows one trace; pick a line, as in "
                  "`sed -n 2p FILE | ponder view - --out PAGE.html`",
                  name);
        return NULL;
    }
    json_t *trace = trace_file_unwrap(value);
    size_t n_steps = json_array_size(json_object_get(trace, "steps"));
    if (n_steps > PAGE_TRACE_MAX_STEPS) {
        error_set(err, PONDER_ERROR_INPUT, "%s has %zu steps, and the page shows at most %d", name,
                  n_steps, PAGE_TRACE_MAX_STEPS);
        return NULL;
    }
    return trace_check(trace, name, err) ? json_incref(trace) : NULL;
}
