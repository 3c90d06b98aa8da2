/* What a file of results records about its run, as new objects. Every option that can change a
 * result must show here, or a resumed run could mix two kinds. */
#pragma once

#include "jobs/dataset.h"

/* `model` and `source_identity` may be NULL. */
json_t *settings_of_run(const char *task, const ponder_model *model, const ponder_dataset *dataset,
                        const char *source_identity);

json_t *settings_of_search(const ponder_search_options *search);

/* All but the method and its `max_steps`. */
json_t *settings_of_ask(const ponder_ask_options *options);

/* Those too, for a run of one method. */
json_t *settings_of_ask_method(const ponder_ask_options *options);

/* All but the method and its number: the `rollouts` of `paper`, or else the `samples`. */
json_t *settings_of_solve(const ponder_solve_options *options);
