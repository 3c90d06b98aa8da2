#include "engine/tokenizer.h"

#include "base/error.h"
#include "engine/config.h"
#include "engine/splitter.h"

/* The file spells each byte as one printable character, all of them below this. */
#define SPELLING_LIMIT 0x144

struct tokenizer {
    struct splitter *splitter;
    size_t vocabulary;
    size_t longest;
    GStringChunk *storage;
    const char **texts;   /* by id */
    bool *taken;          /* by id */
    GHashTable *controls; /* spelling -> id + 1 */
    GHashTable *words;    /* bytes -> id + 1, where a word in the vocabulary skips the merges */
    GHashTable *merges;   /* pair of ids -> its rank + 1 */
    int32_t *merged;      /* by rank */
    int32_t bytes[256];   /* the id of each byte, or -1 */
};

GArray *tokens_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(int32_t));
}

size_t tokens_find(const GArray *tokens, int32_t token)
{
    size_t i = 0;
    while (i < tokens->len && tokens_data(tokens)[i] != token)
        i++;
    return i;
}

size_t tokens_in_common(const int32_t *a, size_t n_a, const int32_t *b, size_t n_b)
{
    size_t n = 0;
    while (n < n_a && n < n_b && a[n] == b[n])
        n++;
    return n;
}

int tokens_compare(const int32_t *a, size_t n_a, const int32_t *b, size_t n_b)
{
    size_t shared = tokens_in_common(a, n_a, b, n_b);
    if (shared < n_a && shared < n_b)
        return a[shared] < b[shared] ? -1 : 1;
    return (n_a > n_b) - (n_a < n_b);
}

static void *pair_key(int32_t left, int32_t right)
{
    return GSIZE_TO_POINTER((size_t)left << 32 | (uint32_t)right);
}

static guint pair_hash(const void *key)
{
    return (guint)(GPOINTER_TO_SIZE(key) * 0x9E3779B97F4A7C15U >> 32);
}

/* Printable bytes stand for themselves, and the others for U+0100 onwards, in order. */
static void map_spellings(int *byte_of)
{
    int next = 256;
    for (int c = 0; c < SPELLING_LIMIT; c++)
        byte_of[c] = -1;
    for (int byte = 0; byte < 256; byte++) {
        bool printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
        byte_of[printable ? byte : next++] = byte;
    }
}

static bool read_id(const struct tokenizer *t, const json_t *value, const char *spelling,
                    int32_t *id, ponder_error *err)
{
    if (!json_is_integer(value) || (size_t)json_integer_value(value) >= t->vocabulary)
        return error_set(
            err, PONDER_ERROR_MODEL,
            "tokenizer.json: the id of \"%s\" is not below the model's vocab_size, %zu", spelling,
            t->vocabulary);
    *id = (int32_t)json_integer_value(value);
    return true;
}

/* Added tokens steer the model, special or not (Qwen's <think> is not), so text never becomes one.
 * That would be wrong for ordinary words among them, and so those are refused. */
static bool read_controls(struct tokenizer *t, const json_t *added, json_t *vocabulary,
                          ponder_error *err)
{
    size_t i;
    const json_t *token;
    json_array_foreach (added, i, token) {
        const char *spelling = json_get_string(token, "content");
        int32_t id = 0;
        if (!spelling)
            return error_set(err, PONDER_ERROR_MODEL, "tokenizer.json: an added token has no text");
        if (!read_id(t, json_object_get(token, "id"), spelling, &id, err))
            return false;
        bool special = json_is_true(json_object_get(token, "special"));
        if (!special && !(spelling[0] == '<' && g_str_has_suffix(spelling, ">")))
            return unsupported(err, "an added token of ordinary text (\"%s\")", spelling);

        char *stored = g_string_chunk_insert(t->storage, spelling);
        g_hash_table_insert(t->controls, stored, GINT_TO_POINTER(id + 1));
        t->texts[id] = special ? NULL : stored;
        t->taken[id] = true;
        json_object_del(vocabulary, spelling);
    }
    return true;
}

static bool read_vocabulary(struct tokenizer *t, json_t *vocabulary, ponder_error *err)
{
    int byte_of[SPELLING_LIMIT];
    map_spellings(byte_of);
    memset(t->bytes, -1, sizeof t->bytes);

    g_autoptr(GString) bytes = g_string_new(NULL);
    const char *spelling;
    const json_t *value;
    json_object_foreach (vocabulary, spelling, value) {
        int32_t id = 0;
        if (!read_id(t, value, spelling, &id, err))
            return false;
        if (t->taken[id])
            return error_set(err, PONDER_ERROR_MODEL, "tokenizer.json: two tokens have the id %d",
                             id);
        t->taken[id] = true;
        g_string_truncate(bytes, 0);
        for (const char *p = spelling; *p; p = g_utf8_next_char(p)) {
            gunichar c = g_utf8_get_char(p);
            if (c >= SPELLING_LIMIT || byte_of[c] < 0)
                return unsupported(err, "a token that is not byte-level (\"%s\")", spelling);
            g_string_append_c(bytes, (char)byte_of[c]);
        }
        if (bytes->len == 0 || strlen(bytes->str) < bytes->len)
            continue;
        if (bytes->len == 1)
            t->bytes[(uint8_t)bytes->str[0]] = id;
        t->longest = MAX(t->longest, bytes->len);
        t->texts[id] = g_string_chunk_insert(t->storage, bytes->str);
        if (t->words)
            g_hash_table_insert(t->words, (char *)t->texts[id], GINT_TO_POINTER(id + 1));
    }
    return true;
}

static int32_t id_of(const json_t *vocabulary, const char *spelling, size_t length)
{
    const json_t *id = json_object_getn(vocabulary, spelling, length);
    return id ? (int32_t)json_integer_value(id) : -1;
}

/* A merge is "left right" or ["left", "right"], depending on who saved the file. */
static bool join_merge(const json_t *merge, GString *joined, size_t *left_length)
{
    const char *text = json_string_value(merge), *space = text ? strchr(text, ' ') : NULL;
    const char *left = space ? text : json_string_value(json_array_get(merge, 0));
    const char *right = space ? space + 1 : json_string_value(json_array_get(merge, 1));
    if (!left || !right)
        return false;
    *left_length = space ? (size_t)(space - text) : strlen(left);
    g_string_append_len(g_string_truncate(joined, 0), left, (gssize)*left_length);
    g_string_append(joined, right);
    return true;
}

static bool read_merges(struct tokenizer *t, const json_t *merges, const json_t *vocabulary,
                        ponder_error *err)
{
    t->merged = g_new(int32_t, json_array_size(merges));
    g_autoptr(GString) joined = g_string_new(NULL);
    size_t rank, cut;
    const json_t *merge;
    json_array_foreach (merges, rank, merge) {
        if (!join_merge(merge, joined, &cut))
            return error_set(err, PONDER_ERROR_MODEL, "tokenizer.json: merge %zu is damaged", rank);
        int32_t left = id_of(vocabulary, joined->str, cut);
        int32_t right = id_of(vocabulary, joined->str + cut, joined->len - cut);
        t->merged[rank] = id_of(vocabulary, joined->str, joined->len);
        /* Control tokens have left the vocabulary, so no merge can make one. */
        if (left >= 0 && right >= 0 && t->merged[rank] >= 0)
            g_hash_table_insert(t->merges, pair_key(left, right), GSIZE_TO_POINTER(rank + 1));
    }
    return true;
}

static bool check_model(const json_t *model, ponder_error *err)
{
    const char *type = json_get_string(model, "type");
    if (g_strcmp0(type, "BPE") != 0)
        return unsupported(err, "the tokenizer model \"%s\"", type ? type : "");
    static const char *const UNSET[] = {"byte_fallback", "dropout", "continuing_subword_prefix",
                                        "end_of_word_suffix"};
    for (size_t i = 0; i < G_N_ELEMENTS(UNSET); i++) {
        const json_t *value = json_object_get(model, UNSET[i]);
        if (json_is_true(value) || json_number_value(value) != 0 || json_string_length(value) > 0)
            return unsupported(err, "the tokenizer's %s", UNSET[i]);
    }
    return true;
}

/* A byte with no token is dropped, unless the file names a token for the unknown. */
static bool check_bytes(const struct tokenizer *t, const json_t *model, ponder_error *err)
{
    for (int byte = 1; byte < 256 && json_get_string(model, "unk_token"); byte++)
        if (t->bytes[byte] < 0)
            return unsupported(err, "the tokenizer's unk_token");
    return t->longest > 0 || error_set(err, PONDER_ERROR_MODEL, "tokenizer.json has no vocabulary");
}

struct tokenizer *tokenizer_new(json_t *json, size_t vocabulary, ponder_error *err)
{
    json_t *model = json_object_get(json, "model"), *spellings = json_object_get(model, "vocab");
    if (!check_model(model, err))
        return NULL;

    g_autoptr(engine_tokenizer) t = g_new0(struct tokenizer, 1);
    t->vocabulary = vocabulary;
    t->storage = g_string_chunk_new(1 << 16);
    t->texts = g_new0(const char *, vocabulary);
    t->taken = g_new0(bool, vocabulary);
    t->controls = g_hash_table_new(g_str_hash, g_str_equal);
    t->merges = g_hash_table_new(pair_hash, NULL);
    if (json_is_true(json_object_get(model, "ignore_merges")))
        t->words = g_hash_table_new(g_str_hash, g_str_equal);
    t->splitter = splitter_new(json, err);
    bool ok = t->splitter &&
              read_controls(t, json_object_get(json, "added_tokens"), spellings, err) &&
              read_vocabulary(t, spellings, err) && check_bytes(t, model, err) &&
              read_merges(t, json_object_get(model, "merges"), spellings, err);
    return ok ? g_steal_pointer(&t) : NULL;
}

struct tokenizer *tokenizer_open(const char *folder, size_t vocabulary, ponder_error *err)
{
    g_autofree char *path = g_build_filename(folder, "tokenizer.json", NULL);
    g_autoptr(json_t) json = json_read_file(path, PONDER_ERROR_MODEL, err);
    return json ? tokenizer_new(json, vocabulary, err) : NULL;
}

void tokenizer_free(struct tokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    splitter_free(tokenizer->splitter);
    g_clear_pointer(&tokenizer->words, g_hash_table_unref);
    g_hash_table_unref(tokenizer->controls);
    g_hash_table_unref(tokenizer->merges);
    g_string_chunk_free(tokenizer->storage);
    g_free(tokenizer->texts);
    g_free(tokenizer->taken);
    g_free(tokenizer->merged);
    g_free(tokenizer);
}

/* A word is a linked list of tokens. Its possible merges wait in a heap, lowest rank and then
 * leftmost first, so that a very long word takes n log n. */
struct symbol {
    int32_t id; /* -1 once merged into the one before */
    int32_t previous;
    int32_t next;
};

struct encoding {
    const struct tokenizer *tokenizer;
    GArray *tokens;
    GArray *symbols;
    GArray *heap; /* uint64_t: rank + 1, then position */
};

static uint64_t merge_at(const struct encoding *e, int32_t position)
{
    const struct symbol *symbols = (const struct symbol *)(void *)e->symbols->data;
    if (position < 0 || symbols[position].id < 0 || symbols[position].next < 0)
        return 0;
    void *key = pair_key(symbols[position].id, symbols[symbols[position].next].id);
    uint64_t rank = GPOINTER_TO_SIZE(g_hash_table_lookup(e->tokenizer->merges, key));
    return rank ? rank << 32 | (uint32_t)position : 0;
}

static void offer_merge(struct encoding *e, int32_t position)
{
    uint64_t merge = merge_at(e, position);
    if (!merge)
        return;
    uint64_t *heap = (uint64_t *)(void *)g_array_append_val(e->heap, merge)->data;
    size_t i = e->heap->len - 1;
    for (; i > 0 && heap[(i - 1) / 2] > merge; i = (i - 1) / 2)
        heap[i] = heap[(i - 1) / 2];
    heap[i] = merge;
}

static uint64_t take_merge(struct encoding *e)
{
    uint64_t *heap = (uint64_t *)(void *)e->heap->data;
    size_t n = e->heap->len - 1, i = 0;
    uint64_t best = heap[0], last = heap[n];
    for (size_t child = 1; child < n; i = child, child = 2 * i + 1) {
        child += child + 1 < n && heap[child + 1] < heap[child];
        if (heap[child] >= last)
            break;
        heap[i] = heap[child];
    }
    heap[i] = last;
    g_array_set_size(e->heap, n);
    return best;
}

static void encode_word(void *data, const char *word, size_t length)
{
    struct encoding *e = data;
    const struct tokenizer *t = e->tokenizer;
    if (t->words && length <= t->longest) {
        g_autofree char *whole = g_strndup(word, length);
        int32_t id = GPOINTER_TO_INT(g_hash_table_lookup(t->words, whole)) - 1;
        if (id >= 0) {
            g_array_append_val(e->tokens, id);
            return;
        }
    }

    struct symbol *symbols = (struct symbol *)(void *)g_array_set_size(e->symbols, length)->data;
    int32_t n = 0;
    for (size_t i = 0; i < length; i++) {
        symbols[n] = (struct symbol){t->bytes[(uint8_t)word[i]], n - 1, n + 1};
        n += symbols[n].id >= 0;
    }
    if (n == 0)
        return;
    symbols[n - 1].next = -1;

    for (int32_t i = 0; i < n; i++)
        offer_merge(e, i);
    while (e->heap->len > 0) {
        uint64_t merge = take_merge(e);
        int32_t position = (int32_t)(merge & INT32_MAX);
        if (merge_at(e, position) != merge)
            continue;
        struct symbol *left = &symbols[position], *right = &symbols[left->next];
        left->id = t->merged[(merge >> 32) - 1];
        left->next = right->next;
        right->id = -1;
        if (left->next >= 0)
            symbols[left->next].previous = position;
        offer_merge(e, left->previous);
        offer_merge(e, position);
    }
    for (int32_t i = 0; i >= 0; i = symbols[i].next)
        g_array_append_val(e->tokens, symbols[i].id);
}

void tokenizer_encode(const struct tokenizer *tokenizer, const char *text, GArray *tokens)
{
    g_autoptr(GArray) symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
    g_autoptr(GArray) heap = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct encoding encoding = {tokenizer, tokens, symbols, heap};
    splitter_run(tokenizer->splitter, text, encode_word, &encoding);
}

int32_t tokenizer_control(const struct tokenizer *tokenizer, const char *spelling)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(tokenizer->controls, spelling)) - 1;
}

const char *tokenizer_text(const struct tokenizer *tokenizer, int32_t token)
{
    return tokenizer->texts[token];
}

size_t tokenizer_longest(const struct tokenizer *tokenizer)
{
    return tokenizer->longest;
}
