#include "engine/adapter.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"

#define MERGE_IT "merge it into its model with PEFT's merge_and_unload(), and give that to -m"

/* The settings that are read here, or that make no difference once an adapter is trained. PEFT
 * gains variants of LoRA with each release, so any other setting must be off. */
static const char *const KNOWN[] = {"auto_mapping",
                                    "base_model_name_or_path",
                                    "ensure_weight_tying",
                                    "eva_config",
                                    "exclude_modules",
                                    "inference_mode",
                                    "layers_pattern",
                                    "layers_to_transform",
                                    "lora_alpha",
                                    "lora_dropout",
                                    "megatron_core",
                                    "peft_type",
                                    "peft_version",
                                    "qalora_group_size",
                                    "r",
                                    "revision",
                                    "target_modules",
                                    "task_type",
                                    "use_rslora",
                                    NULL};

static bool is_text(const json_t *value, const char *text)
{
    return g_strcmp0(json_string_value(value), text) == 0;
}

static bool is_plain(const char *key, const json_t *value)
{
    /* The other ways to start an adapter, such as PiSSA's, change the model under it. */
    if (strcmp(key, "init_lora_weights") == 0)
        return json_is_boolean(value) || is_text(value, "gaussian") || is_text(value, "eva") ||
               is_text(value, "orthogonal");
    return g_strv_contains(KNOWN, key) || json_is_null(value) || json_is_false(value) ||
           is_text(value, "none") || (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0);
}

static bool read_settings(struct adapter *adapter, json_t *settings, ponder_error *err)
{
    if (!is_text(json_object_get(settings, "peft_type"), "LORA"))
        return error_set(err, PONDER_ERROR_INPUT, "its peft_type is not LORA");
    const char *key;
    json_t *value;
    json_object_foreach (settings, key, value)
        if (!is_plain(key, value))
            return error_set(err, PONDER_ERROR_INPUT,
                             "it sets %s, and ponder computes only plain LoRA; " MERGE_IT, key);

    json_int_t rank = json_integer_value(json_object_get(settings, "r"));
    double alpha = json_number_value(json_object_get(settings, "lora_alpha"));
    if (rank < 1 || rank > ADAPTER_MAX_RANK || !(alpha > 0 && alpha <= 1e6))
        return error_set(err, PONDER_ERROR_INPUT,
                         "it needs an r from 1 to %d, and a lora_alpha above 0, up to a million",
                         ADAPTER_MAX_RANK);
    bool is_stabilised = json_is_true(json_object_get(settings, "use_rslora"));
    adapter->rank = rank;
    adapter->scale = alpha / (is_stabilised ? sqrt((double)rank) : (double)rank);
    const char *base = json_get_string(settings, "base_model_name_or_path");
    adapter->base_name = base && *base ? g_strdup(base) : NULL;
    return true;
}

struct adapter *adapter_open(const char *name, const char *folder, ponder_error *err)
{
    g_autoptr(engine_adapter) adapter = g_new0(struct adapter, 1);
    adapter->name = g_strdup(name);
    adapter->folder = g_canonicalize_filename(folder, NULL);
    g_autofree char *config = g_build_filename(folder, ADAPTER_CONFIG, NULL);
    g_autoptr(json_t) settings = json_read_file(config, PONDER_ERROR_INPUT, err);
    if (!settings || !read_settings(adapter, settings, err))
        return NULL;

    g_autofree char *weights = g_build_filename(folder, ADAPTER_WEIGHTS, NULL);
    adapter->files = safetensors_open_file(weights, err);
    if (!adapter->files)
        return NULL;
    const char *version = safetensors_metadata(adapter->files, ADAPTER_VERSION_KEY);
    if (version && strcmp(version, ADAPTER_VERSION) != 0) {
        error_set(err, PONDER_ERROR_INPUT, "a newer ponder wrote it, in version %s; upgrade",
                  version);
        return NULL;
    }
    adapter->base_fingerprint = safetensors_metadata(adapter->files, ADAPTER_MODEL_KEY);
    return g_steal_pointer(&adapter);
}

void adapter_close(struct adapter *adapter)
{
    if (!adapter)
        return;
    safetensors_close(adapter->files);
    g_free(adapter->name);
    g_free(adapter->folder);
    g_free(adapter->base_name);
    g_free(adapter->fingerprint);
    g_free(adapter);
}

char *adapter_tensor_name(const char *model_tensor, char factor)
{
    int stem = (int)(strrchr(model_tensor, '.') - model_tensor);
    return g_strdup_printf("base_model.model.%.*s.lora_%c.weight", stem, model_tensor, factor);
}

static const struct tensor *find_factor(const struct adapter *adapter, const char *model_tensor,
                                        char factor)
{
    g_autofree char *name = adapter_tensor_name(model_tensor, factor);
    return safetensors_find(adapter->files, name);
}

static bool check_factor(const struct adapter *adapter, const struct tensor *tensor, size_t rows,
                         size_t columns, GChecksum *hash, ponder_error *err)
{
    if (tensor->rows != rows || tensor->columns != columns)
        return error_set(err, PONDER_ERROR_INPUT,
                         "it was made for another model: %s is %zu x %zu, not %zu x %zu",
                         tensor->name, tensor->rows, tensor->columns, rows, columns);
    g_checksum_update(hash, (const guchar *)tensor->name, -1);
    return safetensors_require(adapter->files, tensor->name, rows, columns, err) &&
           tensor_hash_sample(tensor, hash, err);
}

bool adapter_check(struct adapter *adapter, const struct config *config, ponder_error *err)
{
    g_autoptr(GHashTable) placed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(hash, (const guchar *)&adapter->scale, sizeof adapter->scale);
    for (size_t i = 0; i < config->n_layers * N_LINEARS; i++) {
        struct linear_map linear = linear_at(config, i % N_LINEARS);
        g_autofree char *name = linear_tensor_name(i / N_LINEARS, &linear);
        const struct tensor *a = find_factor(adapter, name, 'A');
        const struct tensor *b = find_factor(adapter, name, 'B');
        if (!a && !b)
            continue;
        if (!a || !b)
            return error_set(err, PONDER_ERROR_INPUT, "it has only one factor of %s", name);
        if (!check_factor(adapter, a, adapter->rank, linear.columns, hash, err) ||
            !check_factor(adapter, b, linear.rows, adapter->rank, hash, err))
            return false;
        g_hash_table_add(placed, a->name);
        g_hash_table_add(placed, b->name);
    }

    g_autoptr(GList) names = safetensors_names(adapter->files);
    if (!names)
        return error_set(err, PONDER_ERROR_INPUT, "it has no tensors");
    for (const GList *name = names; name; name = name->next)
        if (!g_hash_table_contains(placed, name->data))
            return error_set(err, PONDER_ERROR_INPUT,
                             "%s is not a factor of a linear map in this model's %zu layers; if "
                             "it was made for this model, " MERGE_IT,
                             (const char *)name->data, config->n_layers);
    adapter->fingerprint = g_strndup(g_checksum_get_string(hash), 32);
    return true;
}

static bool read_factor(const struct tensor *tensor, float **values, ponder_error *err)
{
    if (!tensor)
        return true;
    size_t n = tensor->rows * tensor->columns;
    *values = g_new(float, n);
    if (!tensor_read(tensor, 0, n, *values, err))
        return false;
    for (size_t i = 0; i < n; i++)
        if (!isfinite((*values)[i]))
            return tensor_fail_not_finite(tensor, err);
    return true;
}

bool adapter_read(const struct adapter *adapter, const char *model_tensor, adapter_factors *factors,
                  ponder_error *err)
{
    return read_factor(find_factor(adapter, model_tensor, 'A'), &factors->a, err) &&
           read_factor(find_factor(adapter, model_tensor, 'B'), &factors->b, err);
}

void adapter_factors_clear(adapter_factors *factors)
{
    g_free(factors->a);
    g_free(factors->b);
}
