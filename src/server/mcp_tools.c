#include "server/mcp_tools.h"

#include "server/stream.h"

static const struct tool {
    const char *name;
    enum order_kind kind;
    const char *schema; /* in docs/openapi.json */
    const char *description;
} TOOLS[] = {
    {"solve", ORDER_SOLVE, "SolveRequest",
     "Solves a maths problem by searching over a language model's solutions. Returns the answer, a "
     "worked solution, and the share of the solutions that agree. It may take minutes."},
    {"ask", ORDER_ASK, "AskRequest",
     "Answers a question from the user's knowledge base, in several look-ups if need be. Returns a "
     "short answer, or null if none was found, with quotes from its sources. It may take minutes."},
    {"search", ORDER_SEARCH, "SearchRequest",
     "Returns the passages and question-answer pairs in the user's knowledge base that best match "
     "a query. It is quick."},
    {"check", ORDER_CHECK, "CheckRequest",
     "Finds the final answer of a maths solution and any false arithmetic in it, and tells whether "
     "that answer equals `gold`, if given. It uses no language model, and is quick."},
};

static bool is_offered(const struct tool *tool, bool has_source)
{
    return has_source || !order_needs_source(tool->kind);
}

json_t *mcp_tools_list(bool has_source)
{
    g_autoptr(json_t) api = json_loads(OPENAPI_JSON, 0, NULL);
    const json_t *schemas = json_object_get(json_object_get(api, "components"), "schemas");
    json_t *list = json_array();
    for (const struct tool *tool = TOOLS; tool < TOOLS + G_N_ELEMENTS(TOOLS); tool++) {
        if (!is_offered(tool, has_source))
            continue;
        json_t *schema = json_object_get(schemas, tool->schema);
        json_t *fields = json_object_get(schema, "properties");
        json_object_del(fields, "stream");
        if (order_needs_model(tool->kind))
            json_object_set_new(json_object_get(fields, "method"), "enum",
                                order_methods(tool->kind));
        json_array_append_new(list, json_pack("{ss ss sO s{sb}}", "name", tool->name, "description",
                                              tool->description, "inputSchema", schema,
                                              "annotations", "readOnlyHint", true));
    }
    return list;
}

bool mcp_tools_find(const char *name, bool has_source, enum order_kind *kind)
{
    for (const struct tool *tool = TOOLS; tool < TOOLS + G_N_ELEMENTS(TOOLS); tool++) {
        *kind = tool->kind;
        if (g_strcmp0(name, tool->name) == 0)
            return is_offered(tool, has_source);
    }
    return false;
}

static json_t *text_block(const char *text)
{
    return json_pack("{ss ss}", "type", "text", "text", text);
}

json_t *mcp_tools_result(const struct outcome *outcome, const ponder_error *err)
{
    if (!outcome)
        return json_pack("{s[o] sb}", "content", text_block(err->message), "isError", true);
    g_autofree char *text = wire_json(outcome->result);
    bool failed = outcome->failure.status != PONDER_OK;
    return json_pack("{s[o o*] sO sb}", "content", text_block(text),
                     failed ? text_block(outcome->failure.message) : NULL, "structuredContent",
                     outcome->result, "isError", failed);
}
