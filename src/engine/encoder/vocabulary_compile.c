/* Reading tokenizer.json into the block that vocabulary.h describes. */
#include "engine/encoder/vocabulary.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"

#define MAX_PIECES (1 << 22)
#define MAX_PIECE_BYTES 512

/* SentencePiece rates an unknown character this far below its least likely piece. */
#define UNKNOWN_PENALTY 10

typedef struct {
    struct vocabulary_header header;
    struct piece *pieces;
    GString *text;
    uint8_t *charsmap;
} draft;

static void draft_clear(draft *self)
{
    g_free(self->pieces);
    g_string_free(self->text, TRUE);
    g_free(self->charsmap);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(draft, draft_clear)

static bool has_string(const json_t *object, const char *key, const char *value)
{
    return g_strcmp0(json_get_string(object, key), value) == 0;
}

static bool expect_type(const json_t *part, const char *role, const char *type, ponder_error *err)
{
    const char *found = json_get_string(part, "type");
    return has_string(part, "type", type) ||
           error_set(err, PONDER_ERROR_MODEL, "the %s %s is not supported here, only %s", role,
                     found ? found : "null", type);
}

static bool refuse_setting(const char *setting, ponder_error *err)
{
    return error_set(err, PONDER_ERROR_MODEL, "its setting of %s is not supported", setting);
}

static bool damaged(const char *what, ponder_error *err)
{
    return error_set(err, PONDER_ERROR_MODEL, "%s is missing or damaged", what);
}

static bool read_id(const draft *self, const json_t *value, int32_t *id)
{
    *id = (int32_t)json_integer_value(value);
    return json_is_integer(value) && json_integer_value(value) >= 0 &&
           json_integer_value(value) < self->header.n_pieces;
}

static bool reserve_pieces(draft *self, size_t n, ponder_error *err)
{
    if (n == 0 || n > MAX_PIECES)
        return error_set(err, PONDER_ERROR_MODEL, "it has %zu pieces; from 1 to %d are supported",
                         n, MAX_PIECES);
    self->header.n_pieces = (uint32_t)n;
    self->pieces = g_new0(struct piece, n);
    return true;
}

static bool set_piece(draft *self, size_t id, const char *text, double score)
{
    if (!text || strlen(text) > MAX_PIECE_BYTES)
        return false;
    self->pieces[id] = (struct piece){score, (uint32_t)self->text->len, (uint32_t)strlen(text)};
    self->header.longest_piece_bytes = MAX(self->header.longest_piece_bytes, strlen(text));
    g_string_append(self->text, text);
    return true;
}

static bool read_wordpiece(draft *self, const json_t *tokenizer, ponder_error *err)
{
    const json_t *model = json_object_get(tokenizer, "model");
    const json_t *normalizer = json_object_get(tokenizer, "normalizer");
    json_t *vocab = json_object_get(model, "vocab");
    if (!expect_type(normalizer, "normalizer", "BertNormalizer", err) ||
        !expect_type(json_object_get(tokenizer, "pre_tokenizer"), "pre_tokenizer",
                     "BertPreTokenizer", err) ||
        !reserve_pieces(self, json_object_size(vocab), err))
        return false;
    if (!has_string(model, "continuing_subword_prefix", "##"))
        return refuse_setting("continuing_subword_prefix", err);

    bool lowercase = json_is_true(json_object_get(normalizer, "lowercase"));
    const json_t *strip = json_object_get(normalizer, "strip_accents");
    self->header.kind = VOCABULARY_WORDPIECE;
    self->header.normalizer = (struct bert_normalizer){
        .clean_text = json_is_true(json_object_get(normalizer, "clean_text")),
        .space_chinese = json_is_true(json_object_get(normalizer, "handle_chinese_chars")),
        .strip_accents = json_is_boolean(strip) ? json_is_true(strip) : lowercase,
        .lowercase = lowercase,
    };
    self->header.longest_word_chars =
        (uint32_t)json_integer_value(json_object_get(model, "max_input_chars_per_word"));

    const char *text;
    json_t *value;
    json_object_foreach (vocab, text, value) {
        int32_t id;
        if (!read_id(self, value, &id) || !set_piece(self, (size_t)id, text, 0))
            return damaged("a piece of its vocab", err);
    }
    const char *unknown = json_get_string(model, "unk_token");
    return (unknown && read_id(self, json_object_get(vocab, unknown), &self->header.unknown_id)) ||
           damaged("unk_token", err);
}

/* Words must be split at white space, and each given the mark of a word's start. */
static bool check_metaspace(const json_t *pre_tokenizer, ponder_error *err)
{
    const json_t *steps = json_object_get(pre_tokenizer, "pretokenizers");
    const json_t *metaspace = json_array_get(steps, 1);
    if (!expect_type(pre_tokenizer, "pre_tokenizer", "Sequence", err) ||
        !expect_type(json_array_get(steps, 0), "pre_tokenizer", "WhitespaceSplit", err) ||
        !expect_type(metaspace, "pre_tokenizer", "Metaspace", err))
        return false;
    if (json_array_size(steps) != 2)
        return refuse_setting("pretokenizers", err);
    if (!has_string(metaspace, "replacement", "\u2581"))
        return refuse_setting("replacement", err);
    if (json_is_false(json_object_get(metaspace, "add_prefix_space")))
        return refuse_setting("add_prefix_space", err);
    if (json_is_false(json_object_get(metaspace, "split")))
        return refuse_setting("split", err);
    return !json_object_get(metaspace, "prepend_scheme") ||
           has_string(metaspace, "prepend_scheme", "always") ||
           refuse_setting("prepend_scheme", err);
}

static bool read_charsmap(draft *self, const json_t *normalizer, ponder_error *err)
{
    if (!expect_type(normalizer, "normalizer", "Precompiled", err))
        return false;
    const char *base64 = json_get_string(normalizer, "precompiled_charsmap");
    gsize size = 0;
    self->charsmap = base64 ? g_base64_decode(base64, &size) : NULL;
    self->header.charsmap_bytes = (uint32_t)size;
    struct charsmap map;
    return charsmap_read(&map, self->charsmap, self->header.charsmap_bytes) ||
           damaged("precompiled_charsmap", err);
}

static bool read_unigram(draft *self, const json_t *tokenizer, ponder_error *err)
{
    const json_t *model = json_object_get(tokenizer, "model");
    const json_t *vocab = json_object_get(model, "vocab");
    if (!read_charsmap(self, json_object_get(tokenizer, "normalizer"), err) ||
        !check_metaspace(json_object_get(tokenizer, "pre_tokenizer"), err) ||
        !reserve_pieces(self, json_array_size(vocab), err))
        return false;
    if (json_is_true(json_object_get(model, "byte_fallback")))
        return refuse_setting("byte_fallback", err);

    double lowest = 0;
    for (size_t id = 0; id < self->header.n_pieces; id++) {
        const json_t *entry = json_array_get(vocab, id);
        const json_t *score = json_array_get(entry, 1);
        if (!json_is_number(score) ||
            !set_piece(self, id, json_string_value(json_array_get(entry, 0)),
                       json_number_value(score)))
            return damaged("a piece of its vocab", err);
        lowest = fmin(lowest, json_number_value(score));
    }
    self->header.kind = VOCABULARY_UNIGRAM;
    self->header.unknown_score = lowest - UNKNOWN_PENALTY;
    return read_id(self, json_object_get(model, "unk_id"), &self->header.unknown_id) ||
           damaged("unk_id", err);
}

static bool read_template_token(const draft *self, const json_t *processor, size_t place,
                                int32_t *id)
{
    const json_t *step = json_array_get(json_object_get(processor, "single"), place);
    const char *name = json_get_string(json_object_get(step, "SpecialToken"), "id");
    const json_t *token =
        name ? json_object_get(json_object_get(processor, "special_tokens"), name) : NULL;
    const json_t *ids = json_object_get(token, "ids");
    return json_array_size(ids) == 1 && read_id(self, json_array_get(ids, 0), id);
}

/* The template must be one token, the text, and one token. */
static bool read_template(draft *self, const json_t *processor, ponder_error *err)
{
    if (!expect_type(processor, "post_processor", "TemplateProcessing", err))
        return false;
    return (json_array_size(json_object_get(processor, "single")) == 3 &&
            read_template_token(self, processor, 0, &self->header.first_id) &&
            read_template_token(self, processor, 2, &self->header.last_id)) ||
           refuse_setting("post_processor.single", err);
}

/* A control token loses its spelling, so that no text can produce it. */
static bool hide_control_tokens(draft *self, const json_t *added, ponder_error *err)
{
    for (size_t i = 0; i < json_array_size(added); i++) {
        const json_t *token = json_array_get(added, i);
        if (!json_is_true(json_object_get(token, "special")))
            return error_set(err, PONDER_ERROR_MODEL,
                             "added_tokens that are not special are not supported");
        int32_t id;
        if (read_id(self, json_object_get(token, "id"), &id))
            self->pieces[id].length = 0;
    }
    return true;
}

static GBytes *assemble(draft *self)
{
    struct vocabulary_header *header = &self->header;
    header->text_bytes = (uint32_t)self->text->len;
    header->n_slots = 2U << g_bit_storage(header->n_pieces);

    g_autofree int32_t *slots = g_new(int32_t, header->n_slots);
    memset(slots, -1, header->n_slots * sizeof *slots);
    uint32_t mask = header->n_slots - 1;
    /* Of two pieces spelled alike the later wins, as in the reference, so it goes in first. */
    for (uint32_t id = header->n_pieces; id-- > 0;) {
        const struct piece *piece = &self->pieces[id];
        if (piece->length == 0)
            continue;
        uint32_t slot =
            piece_hash(PIECE_HASH_START, self->text->str + piece->offset, piece->length);
        while (slots[slot & mask] >= 0)
            slot++;
        slots[slot & mask] = (int32_t)id;
    }

    GByteArray *block = g_byte_array_new();
    g_byte_array_append(block, (const guint8 *)header, sizeof *header);
    g_byte_array_append(block, (const guint8 *)self->pieces,
                        header->n_pieces * sizeof *self->pieces);
    g_byte_array_append(block, (const guint8 *)slots, header->n_slots * sizeof *slots);
    g_byte_array_append(block, (const guint8 *)self->text->str, header->text_bytes);
    if (self->charsmap)
        g_byte_array_append(block, self->charsmap, header->charsmap_bytes);
    return g_byte_array_free_to_bytes(block);
}

GBytes *vocabulary_compile(const json_t *tokenizer, ponder_error *err)
{
    g_auto(draft) self = {.text = g_string_new(NULL)};
    const json_t *model = json_object_get(tokenizer, "model");
    bool read = has_string(model, "type", "Unigram") ? read_unigram(&self, tokenizer, err)
                : has_string(model, "type", "WordPiece")
                    ? read_wordpiece(&self, tokenizer, err)
                    : expect_type(model, "model", "WordPiece or Unigram", err);
    if (!read || !read_template(&self, json_object_get(tokenizer, "post_processor"), err) ||
        !hide_control_tokens(&self, json_object_get(tokenizer, "added_tokens"), err))
        return NULL;
    return assemble(&self);
}
