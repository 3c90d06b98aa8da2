/* The orders as MCP tools. */
#pragma once

#include "server/order.h"

json_t *mcp_tools_list(bool has_source);

bool mcp_tools_find(const char *name, bool has_source, enum order_kind *kind);

/* The result of tools/call, from an outcome or, if that is NULL, an error. */
json_t *mcp_tools_result(const struct outcome *outcome, const ponder_error *err);
