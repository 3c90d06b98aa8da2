#include "teach/train_plan.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "engine/matrix.h"

static void shuffle(size_t *items, size_t n, uint64_t seed)
{
    for (size_t i = n; i > 1; i--) {
        size_t other = random_bits(seed, i) % i, item = items[other];
        items[other] = items[i - 1];
        items[i - 1] = item;
    }
}

train_plan train_plan_new(const struct sft_data *data, const ponder_train_options *options)
{
    size_t n = data->dialogues->len;
    train_plan plan = {data, options, .in_epoch = SIZE_MAX};
    plan.n_validation = MIN((size_t)lround(options->validation * (double)n), n - 1);
    plan.n_training = n - plan.n_validation;
    plan.steps_per_epoch = divide_up(plan.n_training, options->batch);
    plan.steps = plan.steps_per_epoch * options->epochs;
    plan.order = g_new(size_t, plan.n_training);
    plan.split = g_new(size_t, n);
    for (size_t i = 0; i < n; i++)
        plan.split[i] = i;
    shuffle(plan.split, n, random_bits(options->seed, 0));
    return plan;
}

void train_plan_clear(train_plan *plan)
{
    g_free(plan->split);
    g_free(plan->order);
}

static GArray *examples_of(const train_plan *plan, const size_t *dialogues, size_t n)
{
    GArray *examples = g_array_new(FALSE, FALSE, sizeof(struct example));
    for (size_t i = 0; i < n; i++) {
        struct dialogue one = g_array_index(plan->data->dialogues, struct dialogue, dialogues[i]);
        g_array_append_vals(examples, one.examples, one.n);
    }
    return examples;
}

GArray *train_plan_batch(train_plan *plan, size_t step)
{
    size_t epoch = step / plan->steps_per_epoch, batch = plan->options->batch;
    if (plan->in_epoch != epoch) {
        memcpy(plan->order, plan->split + plan->n_validation, plan->n_training * sizeof(size_t));
        shuffle(plan->order, plan->n_training, random_bits(plan->options->seed, epoch + 1));
        plan->in_epoch = epoch;
    }
    size_t first = step % plan->steps_per_epoch * batch;
    return examples_of(plan, plan->order + first, MIN(batch, plan->n_training - first));
}

GArray *train_plan_validation(const train_plan *plan)
{
    return examples_of(plan, plan->split, plan->n_validation);
}

/* No step has a rate of zero: in a short run that would waste a good part of the data. */
double train_plan_rate(const train_plan *plan, size_t step)
{
    double steps = (double)plan->steps, rising = floor(plan->options->warmup * steps);
    return plan->options->learning_rate *
           fmin(((double)step + 1) / (rising + 1), (steps - (double)step) / (steps - rising));
}
