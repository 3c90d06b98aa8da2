#include "engine/encoder/bert_config.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "engine/kernels.h"

#define MAX_WIDTH 16384
#define MAX_LAYERS 256
#define MAX_WORDS (1 << 22)
#define MAX_POSITIONS 8192

const char *const BERT_SETTINGS_FILES[] = {
    "modules.json",
    BERT_POOLING_FILE,
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    NULL,
};

static bool refuse(const char *key, const json_t *value, ponder_error *err)
{
    g_autofree char *shown = json_is_number(value)
                                 ? g_strdup_printf("%g", json_number_value(value))
                                 : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    return error_set(err, PONDER_ERROR_MODEL,
                     "%s %.80s is not supported; such a model can run on an /embeddings server",
                     key, shown ? shown : "null");
}

/* The setting must be absent, null, or `only`, which is JSON. */
static bool expect(const json_t *settings, const char *key, const char *only, ponder_error *err)
{
    const json_t *value = json_object_get(settings, key);
    g_autoptr(json_t) wanted = json_loads(only, JSON_DECODE_ANY, NULL);
    return !value || json_is_null(value) || json_equal(value, wanted) || refuse(key, value, err);
}

static bool read_size(const json_t *settings, const char *key, size_t multiple, size_t max,
                      size_t *size, ponder_error *err)
{
    const json_t *value = json_object_get(settings, key);
    double number = json_number_value(value);
    *size = number >= 1 && number <= (double)max ? (size_t)number : 0;
    return (*size > 0 && *size % multiple == 0) || refuse(key, value, err);
}

static bool read_model(struct bert_config *c, const json_t *model, ponder_error *err)
{
    if (g_strcmp0(json_get_string(model, "model_type"), "bert") != 0)
        return refuse("model_type", json_object_get(model, "model_type"), err);
    if (!expect(model, "hidden_act", "\"gelu\"", err) ||
        !expect(model, "position_embedding_type", "\"absolute\"", err) ||
        !expect(model, "is_decoder", "false", err) ||
        !expect(model, "add_cross_attention", "false", err) ||
        !expect(model, "pruned_heads", "{}", err) || !expect(model, "auto_map", "{}", err) ||
        !expect(model, "quantization_config", "null", err) ||
        !read_size(model, "hidden_size", GROUP_SIZE, MAX_WIDTH, &c->width, err) ||
        !read_size(model, "intermediate_size", GROUP_SIZE, MAX_WIDTH, &c->inner_width, err) ||
        !read_size(model, "num_hidden_layers", 1, MAX_LAYERS, &c->n_layers, err) ||
        !read_size(model, "num_attention_heads", 1, MAX_WIDTH, &c->n_heads, err) ||
        !read_size(model, "vocab_size", 1, MAX_WORDS, &c->n_words, err) ||
        !read_size(model, "type_vocab_size", 1, MAX_POSITIONS, &c->n_token_types, err) ||
        !read_size(model, "max_position_embeddings", 1, MAX_POSITIONS, &c->n_positions, err))
        return false;
    if (c->width % (c->n_heads * PANEL_ROWS) != 0)
        return refuse("num_attention_heads", json_object_get(model, "num_attention_heads"), err);

    const json_t *epsilon = json_object_get(model, "layer_norm_eps");
    c->norm_epsilon = epsilon ? (float)json_number_value(epsilon) : 1e-12F;
    c->max_tokens = c->n_positions;
    return c->norm_epsilon > 0 || refuse("layer_norm_eps", epsilon, err);
}

/* The package that a module's class lives in differs between versions. */
static bool read_modules(struct bert_config *c, const json_t *modules, ponder_error *err)
{
    (void)c;
    static const char *const expected[][2] = {
        {".Transformer", ""}, {".Pooling", "1_Pooling"}, {".Normalize", "2_Normalize"}};
    for (size_t i = 0; i < MAX(json_array_size(modules), 2); i++) {
        const json_t *module = json_array_get(modules, i);
        const char *type = json_get_string(module, "type");
        if (i >= G_N_ELEMENTS(expected) || !type || !g_str_has_suffix(type, expected[i][0]) ||
            !g_str_has_prefix(type, "sentence_transformers."))
            return refuse("the module", json_object_get(module, "type"), err);
        if (g_strcmp0(json_get_string(module, "path"), expected[i][1]) != 0)
            return refuse("the module path", json_object_get(module, "path"), err);
    }
    return true;
}

/* Older versions write a flag for each mode, and newer ones its name. */
static bool read_pooling(struct bert_config *c, const json_t *pooling, ponder_error *err)
{
    const json_t *mode = json_object_get(pooling, "pooling_mode");
    bool mean = g_strcmp0(json_string_value(mode), "mean") == 0;
    bool first = g_strcmp0(json_string_value(mode), "cls") == 0;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)pooling, key, value) {
        if (!g_str_has_prefix(key, "pooling_mode_") || !json_is_true(value))
            continue;
        if (strcmp(key, "pooling_mode_mean_tokens") == 0 && !first)
            mean = true;
        else if (strcmp(key, "pooling_mode_cls_token") == 0 && !mean)
            first = true;
        else
            return refuse(key, value, err);
    }
    c->pooling = first ? BERT_POOL_FIRST : BERT_POOL_MEAN;
    return mean || first || refuse("pooling_mode", mode, err);
}

static bool read_limit(struct bert_config *c, const json_t *settings, const char *key,
                       ponder_error *err)
{
    const json_t *limit = json_object_get(settings, key);
    if (json_is_number(limit) && json_number_value(limit) >= 0)
        c->max_tokens = (size_t)MIN(json_number_value(limit), (double)c->n_positions);
    return c->max_tokens >= 2 || refuse(key, limit, err);
}

static bool read_tokenizer_settings(struct bert_config *c, const json_t *settings,
                                    ponder_error *err)
{
    return expect(settings, "truncation_side", "\"right\"", err) &&
           read_limit(c, settings, "model_max_length", err);
}

static bool read_sentence_settings(struct bert_config *c, const json_t *settings, ponder_error *err)
{
    return expect(settings, "do_lower_case", "false", err) &&
           expect(settings, "transformer_task", "\"feature-extraction\"", err) &&
           read_limit(c, settings, "max_seq_length", err);
}

/* A model with prompts wants a query and a document to be embedded differently. */
static bool read_prompts(struct bert_config *c, const json_t *settings, ponder_error *err)
{
    (void)c;
    json_t *prompts = json_object_get(settings, "prompts");
    const char *name;
    json_t *prompt;
    json_object_foreach (prompts, name, prompt) {
        if (json_string_length(prompt) > 0)
            return refuse("prompts", prompts, err);
    }
    return expect(settings, "truncate_dim", "null", err);
}

bool bert_config_read(struct bert_config *config, const char *folder, ponder_error *err)
{
    /* A later file's limit on tokens overrides an earlier one's. */
    static const struct {
        const char *file;
        bool required;
        bool (*read)(struct bert_config *config, const json_t *json, ponder_error *err);
    } steps[] = {
        {"config.json", true, read_model},
        {"modules.json", true, read_modules},
        {BERT_POOLING_FILE, true, read_pooling},
        {"tokenizer_config.json", false, read_tokenizer_settings},
        {"sentence_bert_config.json", false, read_sentence_settings},
        {"config_sentence_transformers.json", false, read_prompts},
    };
    *config = (struct bert_config){0};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autofree char *path = g_build_filename(folder, steps[i].file, NULL);
        if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
            if (!steps[i].required)
                continue;
            return error_set(err, PONDER_ERROR_MODEL,
                             "it has no %s, so it is not a sentence-transformers model",
                             steps[i].file);
        }
        /* A tokenizer without a limit states one of 10^30, which no integer holds. */
        json_error_t problem;
        g_autoptr(json_t) json = json_load_file(path, JSON_DECODE_INT_AS_REAL, &problem);
        if (!json)
            return error_set(err, PONDER_ERROR_MODEL, "%s, line %d: %s", steps[i].file,
                             problem.line, problem.text);
        if (!steps[i].read(config, json, err))
            return error_prefix(err, "%s", steps[i].file);
    }
    return true;
}
