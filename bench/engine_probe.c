/* Shows the engine's insides to the scripts that compare it with transformers.
 *
 *     engine_probe MODEL BITS
 *
 * Each line of input is JSON, and gets one line back:
 *     "text"                         its token ids
 *     {"chat": [[role, text], ...]}  the ids of the prompt; roles count from 0: system, user,
 * assistant
 *     {"ids": [...], "out": FILE}    null, once FILE has the float32 logits after each id */
#include <stdio.h>

#include "base/error.h"
#include "model/local/local.h"

static json_t *list_ids(const GArray *tokens)
{
    json_t *ids = json_array();
    for (size_t i = 0; i < tokens->len; i++)
        json_array_append_new(ids, json_integer(tokens_data(tokens)[i]));
    return ids;
}

static void encode_chat(const struct local *local, const json_t *chat, GArray *tokens)
{
    g_autofree struct message *messages = g_new(struct message, json_array_size(chat));
    size_t i;
    const json_t *turn;
    json_array_foreach (chat, i, turn)
        messages[i] = (struct message){(enum role)json_integer_value(json_array_get(turn, 0)),
                                       json_string_value(json_array_get(turn, 1))};
    chat_encode(local->chat, messages, json_array_size(chat), 0, tokens);
}

/* The scheduler is idle, since nothing is asked of the model, so its parts are ours to use. */
static bool write_logits(const struct local *local, const json_t *ids, const char *path)
{
    size_t n = json_array_size(ids);
    struct kv_sequence sequence = {0};
    FILE *out = fopen(path, "wb");
    bool ok = out && kv_reserve(local->parts.cache, &sequence, n);
    for (size_t first = 0; ok && first < n; first += TRANSFORMER_MAX_OUTPUTS) {
        struct row rows[TRANSFORMER_MAX_OUTPUTS];
        size_t count = MIN(TRANSFORMER_MAX_OUTPUTS, n - first);
        for (size_t i = 0; i < count; i++)
            rows[i] =
                (struct row){.token = (int32_t)json_integer_value(json_array_get(ids, first + i)),
                             .position = first + i,
                             .pages = sequence.memory,
                             .wants_logits = true};
        const float *logits = transformer_forward(local->parts.transformer, rows, count);
        ok = fwrite(logits, local->parts.vocabulary * sizeof *logits, count, out) == count;
    }
    kv_release(local->parts.cache, &sequence);
    return out && fclose(out) == 0 && ok;
}

static json_t *answer(const struct local *local, const json_t *line)
{
    g_autoptr(GArray) tokens = tokens_new();
    if (json_is_string(line))
        tokenizer_encode(local->tokenizer, json_string_value(line), tokens);
    else if (json_object_get(line, "chat"))
        encode_chat(local, json_object_get(line, "chat"), tokens);
    else
        return write_logits(local, json_object_get(line, "ids"), json_get_string(line, "out"))
                   ? json_null()
                   : NULL;
    return list_ids(tokens);
}

int main(int argc, char **argv)
{
    ponder_error err = {.message = "usage: engine_probe MODEL BITS"};
    ponder_model_options options = ponder_model_options_default();
    options.name = argv[1];
    options.bits = argc == 3 ? (int)g_ascii_strtoll(argv[2], NULL, 10) : 0;
    g_autoptr(ponder_model) model = argc == 3 ? ponder_model_open(&options, &err) : NULL;
    if (!model) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    for (json_t *next;
         (next = json_loadf(stdin, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL));) {
        g_autoptr(json_t) line = next, reply = answer(local_of(model), line);
        if (!reply) {
            fputs("cannot write the logits\n", stderr);
            return 1;
        }
        json_dumpf(reply, stdout, JSON_ENCODE_ANY);
        putchar('\n');
    }
    return 0;
}
