/* The engine's raw results, for comparing with a reference. */
#pragma once

#include "base/json.h"
#include "model/model.h"

/* The logits after each of a JSON list of ids, as [id][vocabulary]. The model must be idle. */
float *logits_after(const ponder_model *model, const json_t *ids);

/* The ids of a JSON string, or of the prompt for a list of [role, text], with enum role's numbers.
 */
json_t *ids_of(const ponder_model *model, const json_t *input);
