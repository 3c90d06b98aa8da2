/* Results as JSON and as text: the same from the command, the server and the MCP tools. */
#pragma once

#include "base/json.h"

json_t *result_solve_json(const ponder_solve_result *result);
json_t *result_ask_json(const ponder_ask_result *result);
json_t *result_hits_json(const ponder_hits *hits);

/* For people. Neither ends with a line end. */
char *result_solve_text(const ponder_solve_result *result);
char *result_ask_text(const ponder_ask_result *result);

/* Checks a text: "equal" if there is a `gold` answer, "false_steps" if asked for, and "refused" if
 * a limit was met. */
json_t *result_check_json(const char *gold, const char *text, bool with_steps);

/* Adds the final "answer" of the text to that. */
void result_check_add_answer(json_t *result, const char *text);
