#include "support/logits.h"

#include "support/test.h"

#include "model/local/local.h"

float *logits_after(const ponder_model *model, const json_t *ids)
{
    const struct scheduler_parts *parts = &local_of(model)->parts;
    size_t n = json_array_size(ids);
    float *logits = g_new(float, n * parts->vocabulary);
    struct kv_sequence sequence = {0};
    assert_true(kv_reserve(parts->cache, &sequence, n));
    for (size_t first = 0; first < n; first += TRANSFORMER_MAX_OUTPUTS) {
        struct row rows[TRANSFORMER_MAX_OUTPUTS];
        size_t count = MIN(TRANSFORMER_MAX_OUTPUTS, n - first);
        for (size_t i = 0; i < count; i++)
            rows[i] =
                (struct row){.token = (int32_t)json_integer_value(json_array_get(ids, first + i)),
                             .position = first + i,
                             .pages = sequence.memory,
                             .wants_logits = true};
        memcpy(logits + first * parts->vocabulary,
               transformer_forward(parts->transformer, rows, count, NULL, NULL),
               count * parts->vocabulary * sizeof *logits);
    }
    kv_release(parts->cache, &sequence);
    return logits;
}

json_t *ids_of(const ponder_model *model, const json_t *input)
{
    g_autoptr(GArray) tokens = tokens_new();
    g_autofree struct message *messages = g_new(struct message, json_array_size(input));
    size_t index;
    const json_t *turn;
    json_array_foreach (input, index, turn)
        messages[index] = (struct message){(enum role)json_integer_value(json_array_get(turn, 0)),
                                           json_string_value(json_array_get(turn, 1))};
    if (json_is_string(input))
        tokenizer_encode(local_of(model)->tokenizer, json_string_value(input), tokens);
    else
        chat_encode(local_of(model)->chat, messages, json_array_size(input), 0, tokens);

    json_t *ids = json_array();
    for (size_t i = 0; i < tokens->len; i++)
        json_array_append_new(ids, json_integer(tokens_data(tokens)[i]));
    return ids;
}
