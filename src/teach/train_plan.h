/* What each step of training sees, and how fast it learns. All of it follows from the settings and
 * the number of the step, so a run can go on from anywhere. */
#pragma once

#include "teach/sft_read.h"

typedef struct {
    const struct sft_data *data;
    const ponder_train_options *options;
    size_t n_validation; /* in dialogues, as is `n_training` */
    size_t n_training;
    size_t steps_per_epoch;
    size_t steps;
    size_t *split;   /* the dialogues for validation, and then the rest */
    size_t *order;   /* of the rest, in one epoch */
    size_t in_epoch; /* which */
} train_plan;

/* The arguments must outlive it. */
train_plan train_plan_new(const struct sft_data *data, const ponder_train_options *options);
void train_plan_clear(train_plan *plan);

/* Lists of struct example, whose tokens are the data's. Steps count from 0. */
GArray *train_plan_batch(train_plan *plan, size_t step);
GArray *train_plan_validation(const train_plan *plan);

double train_plan_rate(const train_plan *plan, size_t step);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(train_plan, train_plan_clear)
