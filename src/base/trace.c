#include "base/trace.h"

static void step_free(void *data)
{
    struct step *step = data;
    g_ptr_array_unref(step->children);
    g_free(step->text);
    g_free(step->answer);
    g_free(step->critique);
    g_array_unref(step->rewards);
    g_free(step->tool);
    g_free(step->param);
    g_free(step->result);
    g_ptr_array_unref(step->entries);
    g_free(step);
}

static struct step *step_new(ponder_trace *trace, struct step *parent, enum step_kind kind)
{
    struct step *step = g_new(struct step, 1);
    *step = (struct step){
        .index = trace->steps->len,
        .parent = parent,
        .children = g_ptr_array_new(),
        .kind = kind,
        .rewards = g_array_new(FALSE, FALSE, sizeof(double)),
        .entries = g_ptr_array_new_with_free_func(g_free),
    };
    g_ptr_array_add(trace->steps, step);
    if (parent)
        g_ptr_array_add(parent->children, step);
    return step;
}

ponder_trace *trace_new(const char *search, const char *method, const char *model, const char *task,
                        const ponder_search_options *options)
{
    ponder_trace *trace = g_new(ponder_trace, 1);
    *trace = (ponder_trace){
        .search = g_strdup(search),
        .method = g_strdup(method),
        .model = g_utf8_make_valid(model, -1),
        .seed = options->seed,
        .steps = g_ptr_array_new_with_free_func(step_free),
        .listener = options->listener,
    };
    struct step *root = step_new(trace, NULL, STEP_TASK);
    root->text = g_strdup(task);
    root->state = STEP_DONE;
    trace_changed(trace, root);
    return trace;
}

void trace_free(ponder_trace *trace)
{
    if (!trace)
        return;
    g_free(trace->search);
    g_free(trace->method);
    g_free(trace->model);
    g_ptr_array_unref(trace->steps);
    g_free(trace);
}

struct step *trace_add(ponder_trace *trace, struct step *parent, enum step_kind kind)
{
    struct step *step = step_new(trace, parent, kind);
    trace_changed(trace, step);
    return step;
}

void trace_changed(const ponder_trace *trace, const struct step *step)
{
    if (trace->listener.changed)
        trace->listener.changed(trace->listener.data, trace, step->index);
}

void trace_finish(ponder_trace *trace, struct step *winner, ponder_stop stop,
                  const ponder_usage *usage)
{
    struct step *root = trace_step(trace, 0);
    root->answer = g_strdup(winner ? winner->answer : NULL);
    for (struct step *step = winner; step; step = step->parent)
        step->chosen = true;
    trace->finished = true;
    trace->stop = stop;
    trace->usage = *usage;
    trace_changed(trace, root);
    trace->listener = (ponder_listener){0};
}

const char *ponder_stop_name(ponder_stop stop)
{
    static const char *const NAMES[] = {
        [PONDER_STOP_DONE] = "done",           [PONDER_STOP_STEPS] = "steps",
        [PONDER_STOP_BUDGET] = "budget",       [PONDER_STOP_TIMEOUT] = "timeout",
        [PONDER_STOP_CANCELLED] = "cancelled", [PONDER_STOP_CONTEXT] = "context",
        [PONDER_STOP_FAILED] = "failed",
    };
    return (size_t)stop < G_N_ELEMENTS(NAMES) ? NAMES[stop] : NULL;
}

static void add_rewards(json_t *object, const struct step *step)
{
    json_t *rewards = json_array();
    for (size_t i = 0; i < step->rewards->len; i++)
        json_array_append_new(rewards, json_real(g_array_index(step->rewards, double, i)));
    json_object_set_new(object, "rewards", rewards);
    json_object_set_new(object, "q", json_real(step->q));
    json_object_set_new(object, "q_backed_up", json_real(step->q_backed_up));
}

static void add_entries(json_t *object, const struct step *step)
{
    json_t *entries = json_array();
    for (size_t i = 0; i < step->entries->len; i++)
        json_array_append_new(entries, json_string(step->entries->pdata[i]));
    json_object_set_new(object, "entries", entries);
}

json_t *trace_step_json(const struct step *step)
{
    static const char *const KINDS[] = {
        [STEP_TASK] = "task", [STEP_SOLUTION] = "solution", [STEP_DUMMY] = "dummy",
        [STEP_CALL] = "call", [STEP_READING] = "reading",
    };
    static const char *const STATES[] = {
        [STEP_RUNNING] = "running",   [STEP_DONE] = "done",         [STEP_CUT_OFF] = "cut_off",
        [STEP_DEAD_END] = "dead_end", [STEP_REJECTED] = "rejected",
    };
    json_t *parent = step->parent ? json_integer((json_int_t)step->parent->index) : NULL;
    json_t *object =
        json_pack("{sI so? ss ss sb ss* ss* ss* ss* ss* ss*}", "id", (json_int_t)step->index,
                  "parent", parent, "kind", KINDS[step->kind], "state", STATES[step->state],
                  "chosen", step->chosen, "critique", step->critique, "text", step->text, "answer",
                  step->answer, "tool", step->tool, "param", step->param, "result", step->result);
    if (step->rewards->len > 0)
        add_rewards(object, step);
    if (step->entries->len > 0)
        add_entries(object, step);
    if (step->usage.calls > 0)
        json_object_set_new(object, "usage", json_from_usage(&step->usage));
    return object;
}

json_t *trace_sources_json(const ponder_citation *sources, size_t n)
{
    json_t *list = json_array();
    for (size_t i = 0; i < n; i++)
        json_array_append_new(list, json_pack("{ss ss ss}", "id", sources[i].id, "title",
                                              sources[i].title, "quote", sources[i].quote));
    return list;
}

json_t *trace_json(const ponder_trace *trace)
{
    json_t *steps = json_array();
    for (size_t i = 0; i < trace->steps->len; i++)
        json_array_append_new(steps, trace_step_json(trace_step(trace, i)));

    /* A seed has 64 bits, more than many JSON readers keep of a number. */
    g_autofree char *seed = g_strdup_printf("%" G_GUINT64_FORMAT, trace->seed);
    json_t *object = json_pack(
        "{ss si ss ss ss ss ss* so* so}", "format", TRACE_FORMAT, "version", TRACE_VERSION,
        "search", trace->search, "method", trace->method, "model", trace->model, "seed", seed,
        "stop", trace->finished ? ponder_stop_name(trace->stop) : NULL, "usage",
        trace->finished ? json_from_usage(&trace->usage) : NULL, "steps", steps);
    const GArray *sources = trace->sources;
    if (sources)
        json_object_set_new(object, "sources",
                            trace_sources_json((const void *)sources->data, sources->len));
    return object;
}

char *ponder_trace_json(const ponder_trace *trace)
{
    g_autoptr(json_t) object = trace_json(trace);
    return json_dumps(object, JSON_REAL_PRECISION(10));
}
