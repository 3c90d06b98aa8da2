#include "teach/train_adamw.h"

#include <math.h>

#define BETA_1 0.9
#define BETA_2 0.999
#define EPSILON 1e-8F

/* Each task is one layer. */
struct update {
    struct lora *lora;
    struct moments moments;
    double *squares;
    float gradient_scale;
    float kept; /* by the decay */
    float step_size;
    float second_scale;
};

static void sum_squares(void *data, size_t layer, size_t thread)
{
    (void)thread;
    const struct update *u = data;
    const float *gradients = u->lora->gradients + layer * u->lora->per_layer;
    double sum = 0;
    for (size_t i = 0; i < u->lora->per_layer; i++)
        sum += (double)gradients[i] * gradients[i];
    u->squares[layer] = sum;
}

static void update_layer(void *data, size_t layer, size_t thread)
{
    (void)thread;
    const struct update u = *(const struct update *)data;
    float *values = u.lora->values, *gradients = u.lora->gradients;
    float *first = u.moments.first, *second = u.moments.second;
    for (size_t i = layer * u.lora->per_layer, end = i + u.lora->per_layer; i < end; i++) {
        float gradient = gradients[i] * u.gradient_scale;
        gradients[i] = 0;
        first[i] += (gradient - first[i]) * (float)(1 - BETA_1);
        second[i] += (gradient * gradient - second[i]) * (float)(1 - BETA_2);
        values[i] = values[i] * u.kept -
                    u.step_size * first[i] / (sqrtf(second[i] * u.second_scale) + EPSILON);
    }
}

bool adamw_update(struct lora *lora, struct moments moments, struct adamw_step step,
                  struct pool *pool)
{
    size_t n_layers = lora->config->n_layers;
    g_autofree double *squares = g_new(double, n_layers);
    struct update update = {lora, moments, .squares = squares};
    pool_run(pool, n_layers, sum_squares, &update);
    double sum = 0;
    for (size_t i = 0; i < n_layers; i++)
        sum += squares[i];
    double norm = sqrt(sum) * step.gradient_scale;
    if (!isfinite(norm))
        return false;

    double clipped = step.clip > 0 ? fmin(1, step.clip / (norm + 1e-6)) : 1;
    update.gradient_scale = (float)(step.gradient_scale * clipped);
    update.kept = (float)(1 - step.rate * step.weight_decay);
    update.step_size = (float)(step.rate / (1 - pow(BETA_1, (double)step.number)));
    update.second_scale = (float)(1 / (1 - pow(BETA_2, (double)step.number)));
    pool_run(pool, n_layers, update_layer, &update);
    return true;
}
