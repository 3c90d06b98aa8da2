/* All that curating says to a model. A question with Chinese in it gets Chinese prompts. */
#pragma once

#include "base/json.h"
#include "model/prompt.h"

enum kind { KIND_FACT, KIND_OPINION, KIND_UNCLEAR, KIND_COUNT };

/* To be scored on one label for each kind, after the literal `KIND_LEAD`. */
model_prompt prompts_kind(const char *question);

#define KIND_LEAD "Kind:"
extern const char *const KIND_LABELS[KIND_COUNT + 1];

model_prompt prompts_fact(const char *question);
model_prompt prompts_viewpoint(const char *question);

/* `viewpoints` is as in a result: a list of objects with "text". */
model_prompt prompts_summary(const char *question, const json_t *viewpoints);
