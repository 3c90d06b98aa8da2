#include "model/local/states.h"

#include <math.h>
#include <string.h>

static const double DEPTHS[] = {0.34, 0.5, 0.63, 0.75, 0.88};
#define N_DEPTHS G_N_ELEMENTS(DEPTHS)

struct states {
    size_t width;
    size_t layers[N_DEPTHS];
    GArray *tokens; /* of float: [token][depth][width], and then its surprise */
};

static size_t token_size(const struct states *states)
{
    return N_DEPTHS * states->width + 1;
}

size_t states_size(const struct config *config)
{
    return 2 * (N_DEPTHS * config->width + 1);
}

struct states *states_new(const struct config *config)
{
    struct states *states = g_new(struct states, 1);
    states->width = config->width;
    for (size_t i = 0; i < N_DEPTHS; i++)
        states->layers[i] = (size_t)(DEPTHS[i] * (double)config->n_layers);
    states->tokens = g_array_new(FALSE, TRUE, token_size(states) * sizeof(float));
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
    if (token >= states->tokens->len)
        g_array_set_size(states->tokens, token + 1);
    return (float *)states->tokens->data + token * token_size(states);
}

void states_hear(struct states *states, size_t token, size_t layer, const float *stream)
{
    for (size_t d = 0; d < N_DEPTHS; d++) {
        if (states->layers[d] != layer)
            continue;
        double squares = 0;
        for (size_t i = 0; i < states->width; i++)
            squares += (double)stream[i] * stream[i];
        float scale = (float)(1 / sqrt(squares / (double)states->width + 1e-12));
        float *state = token_state(states, token) + d * states->width;
        for (size_t i = 0; i < states->width; i++)
            state[i] = stream[i] * scale;
    }
}

void states_surprise(struct states *states, size_t token, float surprise)
{
    token_state(states, token)[token_size(states) - 1] = surprise;
}

static void add_line(const struct states *states, size_t first, size_t end, size_t end_byte,
                     struct reply *reply)
{
    size_t size = token_size(states);
    float *state = g_new0(float, 2 * size);
    float peak = 0;
    for (size_t token = first; token < end; token++) {
        const float *values = token_state(states, token);
        for (size_t i = 0; i < size; i++)
            state[i] += values[i] / (float)(end - first);
        peak = MAX(peak, values[size - 1]);
    }
    memcpy(state + size, token_state(states, end - 1), size * sizeof *state);
    state[2 * size - 1] = peak;
    reply->lines = g_renew(struct line, reply->lines, reply->n_lines + 1);
    reply->lines[reply->n_lines++] = (struct line){end_byte, end - first, state};
}

void states_pool(const struct states *states, const char *const *texts, size_t n, size_t lead,
                 struct reply *reply)
{
    size_t first = 0, bytes = 0;
    bool has_words = false;
    for (size_t i = 0; i < n; i++) {
        bytes += strlen(texts[i]);
        has_words |= texts[i][strspn(texts[i], " \n")] != '\0';
        if (has_words && (i + 1 == n || g_str_has_suffix(texts[i], "\n"))) {
            add_line(states, first, i + 1, bytes - lead, reply);
            first = i + 1;
            has_words = false;
        }
    }
}
