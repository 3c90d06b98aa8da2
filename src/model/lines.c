#include "model/lines.h"

#include "engine/floats.h"

json_t *lines_to_json(const struct reply *reply, size_t state_size)
{
    json_t *list = json_array();
    g_autofree uint16_t *halves = g_new(uint16_t, state_size);
    for (size_t i = 0; i < reply->n_lines; i++) {
        for (size_t k = 0; k < state_size; k++)
            halves[k] = GUINT16_TO_LE(float_to_half(reply->lines[i].state[k]));
        g_autofree char *text = g_base64_encode((guchar *)halves, state_size * sizeof *halves);
        json_array_append_new(list, json_pack("[Is]", (json_int_t)reply->lines[i].end, text));
    }
    return list;
}

static float *state_from_base64(const char *text, size_t state_size)
{
    size_t bytes = 0;
    g_autofree uint16_t *halves = (uint16_t *)g_base64_decode(text, &bytes);
    if (bytes != state_size * sizeof *halves)
        return NULL;
    g_autofree float *state = g_new(float, state_size);
    for (size_t k = 0; k < state_size; k++)
        if (!isfinite(state[k] = float_from_half(GUINT16_FROM_LE(halves[k]))))
            return NULL;
    return g_steal_pointer(&state);
}

bool lines_from_json(const json_t *list, size_t state_size, size_t text_bytes, struct reply *reply)
{
    struct reply read = {.lines = g_new(struct line, json_array_size(list))};
    for (json_int_t last = 0, end = 0; read.n_lines < json_array_size(list); last = end) {
        const char *text;
        bool fits = json_unpack(json_array_get(list, read.n_lines), "[Is]", &end, &text) == 0 &&
                    end > last && (size_t)end <= text_bytes;
        float *state = fits ? state_from_base64(text, state_size) : NULL;
        if (!state) {
            reply_clear(&read);
            return false;
        }
        read.lines[read.n_lines++] = (struct line){(size_t)end, state};
    }
    reply->lines = read.lines;
    reply->n_lines = read.n_lines;
    return true;
}
