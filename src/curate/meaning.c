#include "curate/meaning.h"

#include <math.h>

/* The thresholds were chosen with the default encoder, for which unrelated texts lie below this.
 * Others, such as E5, put any two texts at 0.7 or more. */
#define USUAL_FLOOR 0.1
#define LANES 16

bool meaning_start(struct meaning *self, encoder *model, const ponder_cancel *cancel,
                   ponder_error *err)
{
    static const char *const UNRELATED[] = {
        "How do I bake rye bread?", "Who won the chess final?", "My printer is out of ink.",
        "Glaciers carve deep valleys.", "When is the tax return due?"};
    *self = (struct meaning){model, 0};
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(UNRELATED); i++)
        g_ptr_array_add(texts, (char *)UNRELATED[i]);
    g_auto(embedded) probes = {0};
    if (!model || !embedded_fill(&probes, self, texts, cancel, err))
        return false;
    double mean = 0;
    for (size_t i = 0; i < texts->len; i++)
        mean += embedded_nearness(&probes, i, (i + 1) % texts->len) / texts->len;
    self->floor = CLAMP((mean - USUAL_FLOOR) / (1 - USUAL_FLOOR), 0, 0.99);
    return true;
}

bool embedded_fill(embedded *self, const struct meaning *meaning, const GPtrArray *texts,
                   const ponder_cancel *cancel, ponder_error *err)
{
    size_t width = encoder_width(meaning->model);
    *self = (embedded){meaning, g_renew(float, self->values, texts->len *width), texts->len, width};
    return encoder_embed(meaning->model, (const char *const *)texts->pdata, texts->len,
                         self->values, cancel, err);
}

double embedded_nearness(const embedded *self, size_t a, size_t b)
{
    const float *x = self->values + a * self->width, *y = self->values + b * self->width;
    /* Several sums at once, which a compiler may not make of one. */
    float sums[LANES] = {0};
    size_t whole = self->width / LANES * LANES;
    for (size_t i = 0; i < whole; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += x[i + lane] * y[i + lane];
    double cosine = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        cosine += sums[lane] + (whole + lane < self->width ? x[whole + lane] * y[whole + lane] : 0);
    return (cosine - self->meaning->floor) / (1 - self->meaning->floor);
}

/* The partial correlation: the cosine once the topic's direction is taken out of both. */
double embedded_nearness_beyond(const embedded *self, size_t a, size_t b, size_t topic)
{
    double x = embedded_nearness(self, a, topic), y = embedded_nearness(self, b, topic);
    return (embedded_nearness(self, a, b) - x * y) / sqrt(fmax((1 - x * x) * (1 - y * y), 1e-6));
}

void embedded_clear(embedded *self)
{
    g_clear_pointer(&self->values, g_free);
}
