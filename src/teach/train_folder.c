#include "teach/train_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "engine/safetensors_write.h"
#include "teach/train_plot.h"

#define RECORD_KEY "ponder_training"
#define CHECKPOINT_VERSION_KEY "ponder_checkpoint"
#define CHECKPOINT_VERSION "1"
#define ELSEWHERE "name another --out, or delete that folder"

static char *path_of(const struct train_folder *folder, const char *name)
{
    return g_build_filename(folder->path, name, NULL);
}

static bool has_file(const struct train_folder *folder, const char *name)
{
    g_autofree char *path = path_of(folder, name);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool lock(struct train_folder *folder, ponder_error *err)
{
    if (g_mkdir_with_parents(folder->path, 0777) == 0)
        folder->lock = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->lock < 0)
        return error_set(err, PONDER_ERROR_STORE, "cannot make the folder %s: %s", folder->path,
                         g_strerror(errno));
    /* Some network file systems have no locks on folders. */
    return flock(folder->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           error_set(err, PONDER_ERROR_STORE, "another process is training in %s", folder->path);
}

static bool fail_as_foreign(const struct train_folder *folder, const char *name, ponder_error *err)
{
    return error_set(err, PONDER_ERROR_INPUT,
                     "%s already has a %s that is not from this run; " ELSEWHERE, folder->path,
                     name);
}

static bool read_record(struct train_folder *folder, const char *name, const char *version_key,
                        const char *newest, ponder_error *err)
{
    g_autofree char *path = path_of(folder, name);
    g_autoptr(engine_safetensors) file = safetensors_open_file(path, err);
    if (!file)
        return false;
    const char *version = safetensors_metadata(file, version_key);
    if (version && strcmp(version, newest) != 0)
        return error_set(err, PONDER_ERROR_INPUT, "a newer ponder wrote %s, in version %s; upgrade",
                         path, version);
    const char *text = safetensors_metadata(file, RECORD_KEY);
    folder->record = version && text ? json_loads(text, 0, NULL) : NULL;
    return (json_is_array(json_object_get(folder->record, "losses")) &&
            json_is_array(json_object_get(folder->record, "validation"))) ||
           fail_as_foreign(folder, name, err);
}

static bool check_settings(const struct train_folder *folder, json_t *settings, ponder_error *err)
{
    const json_t *earlier = json_object_get(folder->record, "settings"), *value;
    const char *key;
    json_object_foreach (settings, key, value) {
        if (json_equal(value, json_object_get(earlier, key)))
            continue;
        g_autofree char *was =
            json_dumps(json_object_get(earlier, key), JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s holds %s with another \"%s\" (%s); repeat its settings, " ELSEWHERE,
                         folder->path, folder->is_finished ? "an adapter" : "an unfinished run",
                         key, was ? was : "none");
    }
    return true;
}

static bool find_record(struct train_folder *folder, ponder_error *err)
{
    folder->is_finished = has_file(folder, ADAPTER_WEIGHTS);
    if (folder->is_finished)
        return read_record(folder, ADAPTER_WEIGHTS, ADAPTER_VERSION_KEY, ADAPTER_VERSION, err);
    if (has_file(folder, TRAIN_CHECKPOINT))
        return read_record(folder, TRAIN_CHECKPOINT, CHECKPOINT_VERSION_KEY, CHECKPOINT_VERSION,
                           err);

    /* A run writes its checkpoint first, so any of these is someone else's. In a model's own
     * folder, an adapter would change what transformers loads. */
    const char *const names[] = {ADAPTER_CONFIG, TRAIN_PLOT, "config.json"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (has_file(folder, names[i]))
            return fail_as_foreign(folder, names[i], err);
    return true;
}

static void remove_checkpoint(const struct train_folder *folder)
{
    g_autofree char *path = path_of(folder, TRAIN_CHECKPOINT);
    g_autofree char *draft = g_strconcat(path, SAFETENSORS_DRAFT, NULL);
    unlink(draft);
    unlink(path);
}

struct train_folder *train_folder_open(const char *path, json_t *settings, ponder_error *err)
{
    g_autoptr(train_folder) folder = g_new(struct train_folder, 1);
    *folder = (struct train_folder){g_strdup(path), .lock = -1};
    if (!lock(folder, err) || !find_record(folder, err))
        return NULL;
    /* A run that took no step has nothing to lose. */
    if (!folder->is_finished && train_folder_steps(folder) == 0) {
        json_decref(folder->record);
        folder->record = json_pack("{sO s[] s[]}", "settings", settings, "losses", "validation");
    }
    if (!check_settings(folder, settings, err))
        return NULL;
    if (folder->is_finished)
        remove_checkpoint(folder);
    return g_steal_pointer(&folder);
}

void train_folder_close(struct train_folder *folder)
{
    if (!folder)
        return;
    if (folder->lock >= 0)
        close(folder->lock);
    json_decref(folder->record);
    g_free(folder->path);
    g_free(folder);
}

size_t train_folder_steps(const struct train_folder *folder)
{
    return json_array_size(json_object_get(folder->record, "losses"));
}

/* ---- The checkpoint: three tensors, each with a row for every layer ---- */

static const char *const TENSORS[] = {"values", "first_moments", "second_moments"};
#define N_TENSORS G_N_ELEMENTS(TENSORS)

bool train_folder_restore(const struct train_folder *folder, struct lora *lora,
                          struct moments moments, ponder_error *err)
{
    if (train_folder_steps(folder) == 0)
        return true;
    g_autofree char *path = path_of(folder, TRAIN_CHECKPOINT);
    g_autoptr(engine_safetensors) file = safetensors_open_file(path, err);
    float *const values[N_TENSORS] = {lora->values, moments.first, moments.second};
    for (size_t i = 0; file && i < N_TENSORS; i++) {
        const struct tensor *tensor =
            safetensors_require(file, TENSORS[i], lora->config->n_layers, lora->per_layer, err);
        for (size_t row = 0; row < lora->config->n_layers; row++)
            if (!tensor || !tensor_read_row(tensor, row, values[i] + row * lora->per_layer, err))
                return error_prefix(err, "%s", path);
    }
    return file != NULL;
}

static json_t *metadata_with(const struct train_folder *folder, const char *key,
                             const char *version)
{
    g_autofree char *record = json_dumps(folder->record, JSON_COMPACT);
    return json_pack("{ss ss ss}", "format", "pt", key, version, RECORD_KEY, record);
}

static bool write_text(const struct train_folder *folder, const char *name, const char *text,
                       ponder_error *err)
{
    g_autofree char *path = path_of(folder, name);
    return file_write(path, text, err);
}

static bool write_plot(const struct train_folder *folder, size_t steps, ponder_error *err)
{
    g_autofree char *svg = train_plot(folder->record, steps);
    return write_text(folder, TRAIN_PLOT, svg, err);
}

bool train_folder_save(const struct train_folder *folder, const struct lora *lora,
                       struct moments moments, size_t steps, ponder_error *err)
{
    const float *const values[N_TENSORS] = {lora->values, moments.first, moments.second};
    struct float_tensor tensors[N_TENSORS];
    for (size_t i = 0; i < N_TENSORS; i++)
        tensors[i] = (struct float_tensor){(char *)TENSORS[i], lora->config->n_layers,
                                           lora->per_layer, values[i]};
    g_autofree char *path = path_of(folder, TRAIN_CHECKPOINT);
    g_autoptr(json_t) metadata = metadata_with(folder, CHECKPOINT_VERSION_KEY, CHECKPOINT_VERSION);
    return safetensors_write(path, tensors, N_TENSORS, metadata, err) &&
           write_plot(folder, steps, err);
}

/* ---- The adapter ---- */

/* A name that PEFT can load from any folder: an absolute path, or the hub's with no revision. */
static json_t *base_name(const struct local_files *model)
{
    g_autofree char *name = g_file_test(model->name, G_FILE_TEST_IS_DIR)
                                ? g_canonicalize_filename(model->name, NULL)
                                : g_strndup(model->name, strcspn(model->name, "@"));
    return json_string(name);
}

static char *peft_settings(const struct lora *lora, const struct local_files *model)
{
    json_t *modules = json_array();
    for (size_t i = 0; i < N_LINEARS; i++)
        json_array_append_new(modules, json_string(strchr(lora->linears[i].name, '.') + 1));
    double alpha = lora->scale * (double)lora->rank;
    g_autoptr(json_t) settings = json_pack(
        "{ss ss so? si so sf ss so}", "peft_type", "LORA", "task_type", "CAUSAL_LM",
        "base_model_name_or_path", base_name(model), "r", (int)lora->rank, "lora_alpha",
        fabs(alpha - round(alpha)) < 1e-9 * alpha ? json_integer(lround(alpha)) : json_real(alpha),
        "lora_dropout", 0.0, "bias", "none", "target_modules", modules);
    g_autofree char *text = json_dumps(settings, JSON_INDENT(2));
    return g_strconcat(text, "\n", NULL);
}

/* The weights go last: once they are there, the run counts as finished. */
bool train_folder_finish(const struct train_folder *folder, const struct lora *lora,
                         const struct local_files *model, ponder_error *err)
{
    g_autofree char *settings = peft_settings(lora, model),
                    *path = path_of(folder, ADAPTER_WEIGHTS);
    g_autoptr(json_t) metadata = metadata_with(folder, ADAPTER_VERSION_KEY, ADAPTER_VERSION);
    json_object_set_new(metadata, ADAPTER_MODEL_KEY, json_string(model->fingerprint));
    if (!write_plot(folder, train_folder_steps(folder), err) ||
        !write_text(folder, ADAPTER_CONFIG, settings, err) ||
        !lora_save(lora, lora->values, path, metadata, err))
        return false;
    remove_checkpoint(folder);
    return true;
}
