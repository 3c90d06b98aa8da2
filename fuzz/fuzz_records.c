/* Any bytes, read as a table in any packing, give valid records or an error. The first line is
 * "table", "table.json", an encoding, "sft" for rows to train on, or "log" for one to curate. */
#include "fuzz.h"

#include "base/records.h"
#include "curate/turns.h"
#include "teach/sft_read.h"

#define MAX_EXAMPLE_TOKENS 256

static void read_member(input *in)
{
    static const char *const columns[] = {"question|q", "answer|a", "text", NULL};
    struct records_options options = {.columns = columns, .headerless_columns = 2};
    g_autoptr(records) reader = records_open_member(in, &options, NULL);
    size_t line = 1;
    while (reader && records_next(reader)) {
        /* Jansson refuses to write text that is not UTF-8. */
        g_autofree char *json = json_dumps(records_object(reader), 0);
        g_assert_true(json && records_line(reader) >= line);
        line = records_line(reader);
    }
}

static void read_table(const struct input_options *options, const uint8_t *data, size_t size)
{
    g_autoptr(input) in = input_open_memory(data, size, options, NULL);
    for (bool found = false; in && input_next(in, &found, NULL) && found;)
        read_member(in);
}

/* Every example has a prompt and a reply, and is in exactly one dialogue. */
static void check_examples(const struct sft_data *read)
{
    const struct example *next = &g_array_index(read->examples, struct example, 0);
    const struct example *end = next + read->examples->len;
    for (guint i = 0; i < read->dialogues->len; i++) {
        struct dialogue dialogue = g_array_index(read->dialogues, struct dialogue, i);
        g_assert_true(dialogue.examples == next && dialogue.n > 0);
        for (; dialogue.n-- > 0; next++)
            g_assert_true(next->n_prompt > 0 && next->n_prompt < next->n &&
                          next->n <= read->longest);
    }
    g_assert_true(next == end && read->longest <= MAX_EXAMPLE_TOKENS);
}

static void read_examples(const uint8_t *data, size_t size)
{
    static const ponder_model_options MODEL = {.name = TESTS_DIR "/data/families/qwen2"};
    static struct local_files *files;
    files = files ? files : local_files_open(&MODEL, NULL);
    const ponder_train_options options = {.max_tokens = MAX_EXAMPLE_TOKENS, .skip_long = true};
    g_autofree char *path = fuzz_write("rows", data, size);
    g_autoptr(sft_data) read = sft_read(path, files, &options, &MODEL, NULL);
    if (read)
        check_examples(read);
}

static bool check_turn(void *data, const struct turn *turn, ponder_error *err)
{
    (void)data, (void)err;
    g_assert_true(*turn->question && turn->count > 0);
    g_assert_true(g_utf8_validate(turn->question, -1, NULL) &&
                  g_utf8_validate(turn->answer, -1, NULL));
    return true;
}

static void read_log(const uint8_t *data, size_t size)
{
    g_autofree char *path = fuzz_write("log", data, size);
    turns_read(path, &(ponder_log_options){0}, check_turn, NULL, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *kind = fuzz_take_line(&data, &size);
    if (g_str_equal(kind, "sft"))
        read_examples(data, size);
    else if (g_str_equal(kind, "log"))
        read_log(data, size);
    else if (g_str_equal(kind, "utf-16") || g_str_equal(kind, "gbk"))
        read_table(&(struct input_options){.name = "table", .encoding = kind}, data, size);
    else if (g_str_equal(kind, "table") || g_str_equal(kind, "table.json"))
        read_table(&(struct input_options){.name = kind}, data, size);
    return 0;
}
