#include "support/asking.h"

#include <string.h>

ponder_ask_result *ask_base(void **state, const char *entries, ponder_model *model,
                            const char *question, const ponder_ask_options *options)
{
    base_add_text(state, "entries.jsonl", entries);
    g_autofree char *path = scratch_path(state, "base");
    ponder_kb_options kb_options = ponder_kb_options_default();
    kb_options.follow_links = false;
    ponder_error err;
    g_autoptr(ponder_source) source = ponder_kb_open(path, &kb_options, &err);
    assert_ok(source, &err);
    ponder_ask_result *result = ponder_ask(model, source, question, options, &err);
    assert_ok(result, &err);
    return result;
}

ponder_ask_result *ask_in_turns(void **state, const char *entries, ponder_model *model,
                                const char *question, const ponder_ask_options *options)
{
    ponder_ask_options unplanned = options ? *options : ponder_ask_options_default();
    unplanned.no_plan = true;
    return ask_base(state, entries, model, question, &unplanned);
}

const char *dialogue(const ponder_model *model, size_t call)
{
    return scripted_call(model, call)->prompt + strlen(scripted_call(model, call)->fixed);
}
