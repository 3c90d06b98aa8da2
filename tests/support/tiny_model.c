#include "support/tiny_model.h"

#include "support/test.h"

#include "base/json.h"
#include "base/random.h"
#include "engine/config.h"
#include "engine/floats.h"

struct draft {
    json_t *header;
    GByteArray *data;
    const char *type;
    char *prefix;
};

static void add_value(struct draft *draft, float value)
{
    uint16_t half = draft->type[0] == 'B' ? float_bits(value) >> 16 : float_to_half(value);
    if (strcmp(draft->type, "F32") == 0)
        g_byte_array_append(draft->data, (const guint8 *)&value, sizeof value);
    else
        g_byte_array_append(draft->data, (const guint8 *)&half, sizeof half);
}

/* Values are multiples of 1/128 below 2, which every type holds exactly. `rows` is 0 for a vector.
 */
static void add_tensor(struct draft *draft, const char *suffix, size_t rows, size_t columns,
                       double mean, double spread)
{
    g_autofree char *name = g_strconcat(draft->prefix, suffix, NULL);
    json_int_t start = draft->data->len;
    for (size_t i = 0; i < MAX(rows, 1) * columns; i++) {
        double value = mean + spread * (2 * random_uniform(g_str_hash(name), i) - 1);
        add_value(draft, (float)round(value * 128) / 128);
    }
    json_t *shape =
        rows ? json_pack("[ii]", (int)rows, (int)columns) : json_pack("[i]", (int)columns);
    json_object_set_new(draft->header, name,
                        json_pack("{ss so s[II]}", "dtype", draft->type, "shape", shape,
                                  "data_offsets", start, (json_int_t)draft->data->len));
}

static void add_layer(struct draft *draft, const struct config *c)
{
    size_t queries = c->n_heads * c->head_size, keys = c->n_kv_heads * c->head_size;
    add_tensor(draft, "input_layernorm.weight", 0, c->width, 1, 0.5);
    add_tensor(draft, "post_attention_layernorm.weight", 0, c->width, 1, 0.5);
    add_tensor(draft, "self_attn.q_proj.weight", queries, c->width, 0, 0.16);
    add_tensor(draft, "self_attn.k_proj.weight", keys, c->width, 0, 0.16);
    add_tensor(draft, "self_attn.v_proj.weight", keys, c->width, 0, 0.2);
    add_tensor(draft, "self_attn.o_proj.weight", c->width, queries, 0, 0.06);
    add_tensor(draft, "mlp.gate_proj.weight", c->hidden_width, c->width, 0, 0.2);
    add_tensor(draft, "mlp.up_proj.weight", c->hidden_width, c->width, 0, 0.2);
    add_tensor(draft, "mlp.down_proj.weight", c->width, c->hidden_width, 0, 0.03);
    if (c->qkv_bias) {
        add_tensor(draft, "self_attn.q_proj.bias", 0, queries, 0, 1);
        add_tensor(draft, "self_attn.k_proj.bias", 0, keys, 0, 1);
        add_tensor(draft, "self_attn.v_proj.bias", 0, keys, 0, 0.5);
    }
    if (c->qk_norm) {
        add_tensor(draft, "self_attn.q_norm.weight", 0, c->head_size, 1.2, 0.7);
        add_tensor(draft, "self_attn.k_norm.weight", 0, c->head_size, 1.2, 0.7);
    }
}

static void write_weights(const char *folder, const char *type)
{
    struct config c;
    assert_true(config_read(&c, folder, NULL));
    g_autoptr(json_t) header = json_pack("{s{ss}}", "__metadata__", "format", "pt");
    g_autoptr(GByteArray) data = g_byte_array_new();
    struct draft draft = {header, data, type, ""};
    add_tensor(&draft, "model.embed_tokens.weight", c.vocabulary, c.width, 0, 0.3);
    add_tensor(&draft, "model.norm.weight", 0, c.width, 1, 0.5);
    if (!c.tied)
        add_tensor(&draft, "lm_head.weight", c.vocabulary, c.width, 0, 0.3);
    for (size_t i = 0; i < c.n_layers; i++) {
        g_autofree char *prefix = g_strdup_printf("model.layers.%zu.", i);
        draft.prefix = prefix;
        add_layer(&draft, &c);
    }

    g_autofree char *text = json_dumps(header, JSON_COMPACT);
    uint64_t length = strlen(text);
    g_byte_array_prepend(data, (const guint8 *)text, length);
    g_byte_array_prepend(data, (const guint8 *)&length, sizeof length);
    g_autofree char *path = g_build_filename(folder, "model.safetensors", NULL);
    assert_true(g_file_set_contents(path, (const char *)data->data, data->len, NULL));
}

void tiny_model_write(const char *family, const char *folder, const char *type)
{
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    const char *const files[] = {"config.json", "tokenizer.json", "tokenizer_config.json"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *from =
            g_build_filename(TESTS_DIR, "data/families", family, files[i], NULL);
        g_autofree char *to = g_build_filename(folder, files[i], NULL);
        g_autofree char *text = NULL;
        assert_true(g_file_get_contents(from, &text, NULL, NULL));
        assert_true(g_file_set_contents(to, text, -1, NULL));
    }
    write_weights(folder, type);
}

char *tiny_model_make(void **state, const char *family)
{
    g_setenv("XDG_CACHE_HOME", *state, TRUE);
    char *folder = scratch_path(state, family);
    tiny_model_write(family, folder, "BF16");
    return folder;
}

void tiny_model_edit(const char *folder, const char *file, const char *key, const char *value)
{
    g_autofree char *path = g_build_filename(folder, file, NULL);
    g_autoptr(json_t) root = json_read_file(path, PONDER_ERROR_INPUT, NULL);
    g_auto(GStrv) keys = g_strsplit(key, "/", -1);
    json_t *object = root;
    char **last = keys;
    for (; last[1]; last++)
        object = json_object_get(object, *last);
    assert_int_equal(json_object_set_new(object, *last, json_loads(value, JSON_DECODE_ANY, NULL)),
                     0);
    assert_int_equal(json_dump_file(root, path, 0), 0);
}

ponder_model *tiny_model_open(const char *folder, const ponder_model_options *options)
{
    ponder_model_options chosen = options ? *options : ponder_model_options_default();
    chosen.name = folder;
    ponder_error err;
    ponder_model *model = ponder_model_open(&chosen, &err);
    assert_ok(model, &err);
    return model;
}
