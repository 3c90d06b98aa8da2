/* The small files of a model, an encoder, an adapter and a verifier are refused, or give what the
 * engine can use. The first line names a reader. Its files follow, with form feeds between. */
#include "fuzz.h"

#include <math.h>

#include "engine/adapter.h"
#include "engine/encoder/bert_config.h"
#include "engine/kernels.h"
#include "model/local/chat.h"
#include "model/verifier.h"
#include "support/learning.h"

#define VOCABULARY 512
#define SAMPLE "It's 12,345 \t\r\n\ncafe\xCC\x81s, the end 你好<|im_end|>  "
#define MOST_FILES 6

static void read_model(const char *folder)
{
    struct config c;
    if (!config_read(&c, folder, NULL))
        return;
    g_assert_true(c.head_size <= CONFIG_MAX_HEAD_SIZE && c.n_heads % c.n_kv_heads == 0);
    g_assert_true(c.norm_epsilon > 0 && isfinite(c.norm_epsilon));
    for (size_t i = 0; i < c.head_size / 2; i++)
        g_assert_true(c.frequencies[i] >= 0 && c.frequencies[i] <= 1);
    for (size_t i = 0; i < c.n_end_tokens; i++)
        g_assert_true((size_t)c.end_tokens[i] < c.vocabulary);
}

/* Text gives only ids that have text. */
static void read_tokenizer(const char *folder)
{
    g_autoptr(engine_tokenizer) tokenizer = tokenizer_open(folder, VOCABULARY, NULL);
    if (!tokenizer)
        return;
    g_autoptr(GArray) tokens = tokens_new();
    tokenizer_encode(tokenizer, SAMPLE, tokens);
    for (size_t i = 0; i < tokens->len; i++)
        g_assert_nonnull(tokenizer_text(tokenizer, tokens_data(tokens)[i]));
}

static void check_dialogue(const struct chat *chat, const struct tokenizer *tokenizer)
{
    g_autoptr(GArray) tokens = tokens_new();
    size_t n_fixed = chat_encode(chat, &(struct message){ROLE_USER, "Hi"}, 1, 1, tokens);
    g_assert_true(n_fixed > 0 && n_fixed < tokens->len);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < tokens->len; i++) {
        g_assert_true((size_t)tokens_data(tokens)[i] < VOCABULARY);
        const char *piece = tokenizer_text(tokenizer, tokens_data(tokens)[i]);
        g_string_append(text, piece ? piece : "");
    }
    g_assert_true(g_utf8_validate(text->str, -1, NULL));
}

static void read_chat(const char *folder)
{
    static const char *const FAMILIES[] = {TESTS_DIR "/data/families/qwen3",
                                           TESTS_DIR "/data/families/llama3"};
    static struct tokenizer *tokenizers[G_N_ELEMENTS(FAMILIES)];
    for (size_t i = 0; i < G_N_ELEMENTS(FAMILIES); i++) {
        if (!tokenizers[i])
            tokenizers[i] = tokenizer_open(FAMILIES[i], VOCABULARY, NULL);
        g_autoptr(model_chat) chat = chat_open(folder, tokenizers[i], NULL);
        if (chat)
            check_dialogue(chat, tokenizers[i]);
    }
}

static void read_shards(const char *folder)
{
    g_autoptr(engine_safetensors) files = safetensors_open(folder, NULL);
    g_autoptr(GList) names = files ? safetensors_names(files) : NULL;
    for (const GList *name = names; name; name = name->next)
        g_assert_cmpstr(safetensors_find(files, name->data)->name, ==, name->data);
}

static void read_encoder(const char *folder)
{
    struct bert_config c;
    if (!bert_config_read(&c, folder, NULL))
        return;
    g_assert_true(c.width % (c.n_heads * PANEL_ROWS) == 0 && c.inner_width % GROUP_SIZE == 0);
    g_assert_true(c.max_tokens >= 2 && c.max_tokens <= c.n_positions);
}

static void read_adapter(const char *folder)
{
    g_autoptr(engine_adapter) adapter = adapter_open("adapter", folder, NULL);
    if (adapter)
        g_assert_true(adapter->rank >= 1 && adapter->rank <= ADAPTER_MAX_RANK &&
                      isfinite((float)adapter->scale));
}

/* One that is accepted gives finite scores, and is accepted again as ponder writes it. */
static void read_verifier(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "verifier.json", NULL);
    g_autoptr(ponder_verifier) verifier = ponder_verifier_open(path, NULL);
    if (!verifier)
        return;
    g_autofree float *state = g_new(float, verifier->size);
    for (size_t i = 0; i < verifier->size; i++)
        state[i] = G_MAXFLOAT;
    g_assert_true(isfinite(verifier_score(verifier, state)));

    g_autofree char *json = ponder_verifier_json(verifier);
    g_free(fuzz_write("verifier.json", json, strlen(json)));
    g_autoptr(ponder_verifier) again = ponder_verifier_open(path, NULL);
    g_assert_true(again && again->size == verifier->size);
}

static const struct reader {
    const char *name;
    void (*read)(const char *folder);
    const char *files[MOST_FILES + 1];
} READERS[] = {
    {"model", read_model, {"config.json", "generation_config.json"}},
    {"tokenizer", read_tokenizer, {"tokenizer.json"}},
    {"chat", read_chat, {"tokenizer_config.json", "chat_template.jinja"}},
    {"shards", read_shards, {"model.safetensors.index.json"}},
    {"encoder",
     read_encoder,
     {"config.json", "modules.json", BERT_POOLING_FILE, "tokenizer_config.json",
      "sentence_bert_config.json", "config_sentence_transformers.json"}},
    {"adapter", read_adapter, {ADAPTER_CONFIG}},
    {"verifier", read_verifier, {"verifier.json"}},
};

/* Between inputs the folder holds only an adapter's weights, which also serve as a shard. */
static const char *folder_with_weights(void)
{
    static char *weights;
    if (!weights) {
        weights = scratch_path(fuzz_scratch(), ADAPTER_WEIGHTS);
        g_assert_true(symlink(TRAIN_FIXTURES "/peft/" ADAPTER_WEIGHTS, weights) == 0);
    }
    return *fuzz_scratch();
}

static void feed(const struct reader *reader, const char *text)
{
    g_auto(GStrv) contents = g_strsplit(text, "\f", MOST_FILES);
    g_auto(GStrv) paths = g_new0(char *, MOST_FILES + 1);
    for (size_t i = 0; reader->files[i] && contents[i]; i++)
        paths[i] = fuzz_write(reader->files[i], contents[i], strlen(contents[i]));
    reader->read(folder_with_weights());
    for (char **path = paths; *path; path++)
        unlink(*path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *name = fuzz_take_line(&data, &size);
    g_autofree char *text = g_strndup((const char *)data, size);
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++)
        if (g_str_equal(name, READERS[i].name))
            feed(&READERS[i], text);
    return 0;
}
