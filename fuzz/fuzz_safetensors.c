/* Any bytes as the weights of a model or an adapter, or as a checkpoint, give tensors that can be
 * read or an error. The first line says which: "model", "adapter" or "checkpoint".
 *
 * Nearly any change to a header would spoil the length before it. So bytes that start with a brace
 * are a header alone, which is given its length and some zeros for data. */
#include "fuzz.h"

#include "support/learning.h"
#include "teach/train_folder.h"
#include "teach/train_plot.h"

#define DATA_BYTES 65536

/* Returns the file's folder. */
static char *write_file(const char *name, const uint8_t *data, size_t size)
{
    bool is_header = size > 0 && data[0] == '{';
    const uint64_t length = size;
    g_autoptr(GString) bytes = g_string_new_len((const char *)data, (gssize)size);
    if (is_header)
        g_string_prepend_len(bytes, (const char *)&length, sizeof length);
    g_autofree char *path = fuzz_write(name, bytes->str, bytes->len);
    g_assert_true(!is_header || truncate(path, (off_t)bytes->len + DATA_BYTES) == 0);
    return g_path_get_dirname(path);
}

static void read_model(const uint8_t *data, size_t size)
{
    g_autofree char *folder = write_file("model/model.safetensors", data, size);
    g_autoptr(engine_safetensors) files = safetensors_open(folder, NULL);
    g_autoptr(GList) names = files ? safetensors_names(files) : NULL;
    for (const GList *name = names; name; name = name->next) {
        const struct tensor *t = safetensors_find(files, name->data);
        if (!t->rows || !safetensors_require(files, t->name, t->rows, t->columns, NULL))
            continue;
        g_autofree float *row = g_new(float, t->columns);
        g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
        g_assert_true(tensor_read_row(t, t->rows - 1, row, NULL) &&
                      tensor_hash_sample(t, hash, NULL));
    }
}

/* Of the shape that the fixtures have. */
static struct lora *fixtures_lora(void)
{
    static struct config config;
    static struct lora *lora;
    if (!lora) {
        g_assert_true(config_read(&config, TESTS_DIR "/data/families/qwen2", NULL));
        lora = lora_new(&config, 1, 2, 0);
    }
    return lora;
}

static void read_adapter(const uint8_t *data, size_t size)
{
    static const char SETTINGS[] = "{\"peft_type\": \"LORA\", \"r\": 1, \"lora_alpha\": 2}";
    g_free(fuzz_write("adapter/" ADAPTER_CONFIG, SETTINGS, strlen(SETTINGS)));
    g_autofree char *folder = write_file("adapter/" ADAPTER_WEIGHTS, data, size);
    g_autoptr(engine_adapter) adapter = adapter_open("adapter", folder, NULL);
    ponder_error err;
    /* Once it is checked, only the values themselves can be at fault. */
    if (adapter && adapter_check(adapter, fixtures_lora()->config, NULL) &&
        !lora_load(fixtures_lora(), adapter, &err))
        g_assert_nonnull(strstr(err.message, "not finite"));
}

static void read_checkpoint(const uint8_t *data, size_t size)
{
    g_autofree char *path = write_file("run/" TRAIN_CHECKPOINT, data, size);
    g_autoptr(json_t) settings = json_pack("{si}", "rank", 1);
    g_autoptr(train_folder) folder = train_folder_open(path, settings, NULL);
    struct lora *lora = fixtures_lora();
    g_autofree float *first = g_new(float, lora->n), *second = g_new(float, lora->n);
    if (!folder || !train_folder_restore(folder, lora, (struct moments){first, second}, NULL))
        return;
    g_assert_false(folder->is_finished);
    g_autofree char *plot = train_plot(folder->record, train_folder_steps(folder) + 1);
    g_assert_true(g_str_has_suffix(plot, "</svg>\n"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *kind = fuzz_take_line(&data, &size);
    if (g_str_equal(kind, "adapter"))
        read_adapter(data, size);
    else if (g_str_equal(kind, "checkpoint"))
        read_checkpoint(data, size);
    else
        read_model(data, size);
    return 0;
}
