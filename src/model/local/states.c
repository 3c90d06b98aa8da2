/* A line's state is the mean over its tokens of the residual stream, scaled to unit RMS, three
 * quarters of the way up the model. Of five depths, that one told right solutions from wrong ones
 * best; the state of a line's last token, a second depth and the tokens' probabilities added
 * nothing. Stored verifiers depend on all this: a change needs a new version of their format. */
#include "model/local/states.h"

#include <math.h>
#include <string.h>

#include "engine/floats.h"

struct states {
    size_t width;
    size_t layer;
    GArray *tokens; /* of float[width] */
};

struct states *states_new(const struct config *config)
{
    struct states *states = g_new(struct states, 1);
    *states = (struct states){config->width, config->n_layers * 3 / 4,
                              g_array_new(FALSE, TRUE, config->width * sizeof(float))};
    return states;
}

void states_free(struct states *states)
{
    if (!states)
        return;
    g_array_unref(states->tokens);
    g_free(states);
}

static float *token_state(const struct states *states, size_t token)
{
    return (float *)states->tokens->data + token * states->width;
}

void states_hear(struct states *states, size_t token, size_t layer, const float *stream)
{
    if (layer != states->layer)
        return;
    double squares = 0;
    for (size_t i = 0; i < states->width; i++)
        squares += (double)stream[i] * stream[i];
    float scale = (float)(1 / sqrt(squares / (double)states->width + 1e-12));

    g_array_set_size(states->tokens, MAX(states->tokens->len, token + 1));
    float *state = token_state(states, token);
    for (size_t i = 0; i < states->width; i++)
        state[i] = stream[i] * scale;
}

/* It is rounded to 16 bits, as it would be in a file, so that a replay is exact. */
static float *mean_state(const struct states *states, size_t first, size_t end)
{
    float *mean = g_new0(float, states->width);
    for (size_t token = first; token < end; token++)
        for (size_t i = 0; i < states->width; i++)
            mean[i] += token_state(states, token)[i] / (float)(end - first);
    for (size_t i = 0; i < states->width; i++)
        mean[i] = float_from_half(float_to_half(mean[i]));
    return mean;
}

void states_pool(const struct states *states, const char *const *texts, size_t n, size_t lead,
                 struct reply *reply)
{
    size_t first = 0, bytes = 0;
    bool has_words = false;
    for (size_t i = 0; i < n; i++) {
        bytes += strlen(texts[i]);
        has_words |= texts[i][strspn(texts[i], " \n")] != '\0';
        if (!has_words || (i + 1 < n && !g_str_has_suffix(texts[i], "\n")))
            continue;
        reply->lines = g_renew(struct line, reply->lines, reply->n_lines + 1);
        reply->lines[reply->n_lines++] =
            (struct line){bytes - lead, mean_state(states, first, i + 1)};
        first = i + 1;
        has_words = false;
    }
}
