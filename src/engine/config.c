#include "engine/config.h"

#include <math.h>

#include "base/error.h"
#include "base/json.h"

bool unsupported(ponder_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    return error_set(err, PONDER_ERROR_MODEL,
                     "the built-in engine does not implement %.200s; run this model from a GGUF "
                     "file, or on a server with --url",
                     what);
}

static bool is_set(const json_t *value)
{
    return value && !json_is_null(value) && !json_is_false(value);
}

static bool check_features(const json_t *json, ponder_error *err)
{
    static const char *const ABSENT[] = {
        "attention_bias",      "mlp_bias", "use_sliding_window",         "rope_interleaved",
        "quantization_config", "auto_map", "dual_chunk_attention_config"};
    for (size_t i = 0; i < G_N_ELEMENTS(ABSENT); i++)
        if (is_set(json_object_get(json, ABSENT[i])))
            return unsupported(err, "%s", ABSENT[i]);

    const char *activation = json_get_string(json, "hidden_act");
    if (activation && strcmp(activation, "silu") != 0)
        return unsupported(err, "hidden_act \"%s\"", activation);

    size_t i;
    const json_t *item;
    json_array_foreach (json_object_get(json, "layer_types"), i, item)
        if (json_is_string(item) && strcmp(json_string_value(item), "full_attention") != 0)
            return unsupported(err, "layer_types \"%s\"", json_string_value(item));
    json_array_foreach (json_object_get(json, "architectures"), i, item)
        if (json_is_string(item) && !g_str_has_suffix(json_string_value(item), "ForCausalLM"))
            return unsupported(err, "the architecture %s", json_string_value(item));
    return true;
}

/* A `fallback` of 0 makes the key required. */
static bool read_size(const json_t *json, const char *key, size_t fallback, size_t limit,
                      size_t *size, ponder_error *err)
{
    const json_t *value = json_object_get(json, key);
    *size = is_set(value) ? (size_t)json_integer_value(value) : fallback;
    if (*size >= 1 && *size <= limit)
        return true;
    return error_set(err, PONDER_ERROR_MODEL,
                     "config.json: %s must be a whole number from 1 to %zu", key, limit);
}

static bool read_shape(struct config *c, const json_t *json, ponder_error *err)
{
    if (!read_size(json, "num_hidden_layers", 0, 1024, &c->n_layers, err) ||
        !read_size(json, "hidden_size", 0, 1 << 16, &c->width, err) ||
        !read_size(json, "intermediate_size", 0, 1 << 18, &c->hidden_width, err) ||
        !read_size(json, "vocab_size", 0, 1 << 21, &c->vocabulary, err) ||
        !read_size(json, "max_position_embeddings", 0, 1 << 24, &c->context, err) ||
        !read_size(json, "num_attention_heads", 0, 1024, &c->n_heads, err) ||
        !read_size(json, "num_key_value_heads", c->n_heads, c->n_heads, &c->n_kv_heads, err) ||
        !read_size(json, "head_dim", c->qk_norm ? 128 : c->width / c->n_heads, CONFIG_MAX_HEAD_SIZE,
                   &c->head_size, err))
        return false;
    if (c->head_size % 2 != 0 || c->n_heads % c->n_kv_heads != 0)
        return error_set(err, PONDER_ERROR_MODEL,
                         "config.json: head_dim must be even, and num_key_value_heads must divide "
                         "num_attention_heads");
    return true;
}

static double number_or(const json_t *json, const char *key, double fallback)
{
    const json_t *value = json_object_get(json, key);
    return json_is_number(value) ? json_number_value(value) : fallback;
}

/* Llama 3.1 slows the long waves by `factor`, leaves the short ones, and blends those between. */
static double llama3_frequency(double frequency, const json_t *rope)
{
    double low = number_or(rope, "low_freq_factor", NAN);
    double high = number_or(rope, "high_freq_factor", NAN);
    double turns =
        number_or(rope, "original_max_position_embeddings", NAN) * frequency / (2 * M_PI);
    double kept = turns > high ? 1 : turns < low ? 0 : (turns - low) / (high - low);
    return kept * frequency + (1 - kept) * frequency / number_or(rope, "factor", NAN);
}

static bool read_rope(struct config *c, const json_t *json, ponder_error *err)
{
    const json_t *rope = json_object_get(json, "rope_scaling");
    if (!is_set(rope))
        rope = json_object_get(json, "rope_parameters");
    const char *type =
        json_get_string(rope, json_object_get(rope, "rope_type") ? "rope_type" : "type");
    bool scaled = g_strcmp0(type, "llama3") == 0;
    if (type && !scaled && strcmp(type, "default") != 0)
        return unsupported(err, "rope_type \"%s\"", type);
    if (number_or(rope, "partial_rotary_factor", number_or(json, "partial_rotary_factor", 1)) != 1)
        return unsupported(err, "partial_rotary_factor");

    double theta = number_or(rope, "rope_theta", number_or(json, "rope_theta", 10000));
    for (size_t i = 0; i < c->head_size / 2; i++) {
        double frequency = pow(theta, -2.0 * (double)i / (double)c->head_size);
        if (scaled)
            frequency = llama3_frequency(frequency, rope);
        if (!(frequency > 0 && frequency <= 1))
            return error_set(
                err, PONDER_ERROR_MODEL,
                "config.json: rope_theta or its scaling is incomplete or out of range");
        c->frequencies[i] = (float)frequency;
    }
    return true;
}

static void add_end_tokens(struct config *c, const json_t *json)
{
    const json_t *ids = json_object_get(json, "eos_token_id");
    for (size_t i = 0; i < MAX(json_array_size(ids), 1); i++) {
        const json_t *id = json_is_array(ids) ? json_array_get(ids, i) : ids;
        if (json_is_integer(id) && (size_t)json_integer_value(id) < c->vocabulary &&
            c->n_end_tokens < CONFIG_MAX_END_TOKENS)
            c->end_tokens[c->n_end_tokens++] = (int32_t)json_integer_value(id);
    }
}

bool config_read(struct config *config, const char *folder, ponder_error *err)
{
    g_autofree char *path = g_build_filename(folder, "config.json", NULL);
    g_autoptr(json_t) json = json_read_file(path, PONDER_ERROR_MODEL, err);
    if (!json)
        return false;

    /* The padding is cleared too: the engine's identity is a hash of these bytes. */
    memset(config, 0, sizeof *config);
    const char *type = json_get_string(json, "model_type");
    config->qkv_bias = g_strcmp0(type, "qwen2") == 0;
    config->qk_norm = g_strcmp0(type, "qwen3") == 0;
    if (!config->qkv_bias && !config->qk_norm && g_strcmp0(type, "llama") != 0)
        return unsupported(err, "model_type \"%s\"", type ? type : "");
    if (!check_features(json, err) || !read_shape(config, json, err) ||
        !read_rope(config, json, err))
        return false;
    config->norm_epsilon = (float)number_or(json, "rms_norm_eps", 1e-6);
    if (!(config->norm_epsilon > 0 && config->norm_epsilon < 1))
        return error_set(err, PONDER_ERROR_MODEL,
                         "config.json: rms_norm_eps must be between 0 and 1");
    config->tied = json_is_true(json_object_get(json, "tie_word_embeddings"));
    add_end_tokens(config, json);

    g_autofree char *more_path = g_build_filename(folder, "generation_config.json", NULL);
    if (!g_file_test(more_path, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(json_t) more = json_read_file(more_path, PONDER_ERROR_MODEL, err);
    add_end_tokens(config, more);
    return more != NULL;
}
