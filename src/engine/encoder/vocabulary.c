#include "engine/encoder/vocabulary.h"

#include <math.h>
#include <string.h>
#include <unicode/uchar.h>

/* What SentencePiece writes for the space before a word. */
#define WORD_MARK "\u2581"

/* No more of a text than this, for each token wanted, is looked at. */
#define TEXT_BYTES_PER_TOKEN 256

struct output {
    int32_t *ids;
    size_t n;
    size_t max;
};

static void emit(struct output *out, int32_t id)
{
    if (out->n < out->max)
        out->ids[out->n++] = id;
}

bool vocabulary_view(struct vocabulary *self, const void *block, size_t size)
{
    const struct vocabulary_header *header = block;
    if (size < sizeof *header || size != sizeof *header + header->n_pieces * sizeof(struct piece) +
                                             header->n_slots * sizeof(int32_t) +
                                             header->text_bytes + header->charsmap_bytes)
        return false;
    self->header = header;
    self->pieces = (const struct piece *)(header + 1);
    self->slots = (const int32_t *)(self->pieces + header->n_pieces);
    self->text = (const char *)(self->slots + header->n_slots);
    return header->kind == VOCABULARY_WORDPIECE ||
           charsmap_read(&self->charsmap, (const uint8_t *)self->text + header->text_bytes,
                         header->charsmap_bytes);
}

/* The id of the piece that is `prefix` and then `text`, or -1. `hash` is that of both. */
static int32_t find_piece(const struct vocabulary *self, uint32_t hash, const char *prefix,
                          const char *text, size_t length)
{
    size_t prefix_length = strlen(prefix);
    uint32_t mask = self->header->n_slots - 1;
    for (uint32_t slot = hash & mask; self->slots[slot] >= 0; slot = (slot + 1) & mask) {
        const struct piece *piece = &self->pieces[self->slots[slot]];
        const char *spelling = self->text + piece->offset;
        if (piece->length == prefix_length + length &&
            memcmp(spelling, prefix, prefix_length) == 0 &&
            memcmp(spelling + prefix_length, text, length) == 0)
            return self->slots[slot];
    }
    return -1;
}

/* ---- WordPiece: the longest piece first, and a word with any gap is unknown as a whole ---- */

/* Finds the longest piece at `*start` and moves past it. */
static int32_t take_longest_piece(const struct vocabulary *self, const char *prefix,
                                  const char **start, const char *end)
{
    for (; end > *start; end = g_utf8_prev_char(end)) {
        size_t length = (size_t)(end - *start);
        if (length > self->header->longest_piece_bytes)
            continue;
        uint32_t hash = piece_hash(PIECE_HASH_START, prefix, strlen(prefix));
        int32_t id = find_piece(self, piece_hash(hash, *start, length), prefix, *start, length);
        if (id >= 0) {
            *start = end;
            return id;
        }
    }
    return -1;
}

static void wordpiece_word(const struct vocabulary *self, const char *word, const char *end,
                           struct output *out)
{
    size_t before = out->n;
    bool known = g_utf8_strlen(word, end - word) <= self->header->longest_word_chars;
    for (const char *p = word; known && p < end;) {
        int32_t id = take_longest_piece(self, p == word ? "" : "##", &p, end);
        known = id >= 0;
        emit(out, id);
    }
    if (!known) {
        out->n = before;
        emit(out, self->header->unknown_id);
    }
}

static bool is_space(const char *p)
{
    return u_isUWhiteSpace(g_utf8_get_char(p));
}

static bool is_punctuation(const char *p)
{
    return g_ascii_ispunct(*p) || u_ispunct(g_utf8_get_char(p));
}

static void wordpiece_text(const struct vocabulary *self, const char *text, struct output *out)
{
    g_autofree char *normal = normalize_bert(&self->header->normalizer, text);
    for (const char *p = normal, *end; *p && out->n < out->max; p = end) {
        end = g_utf8_next_char(p);
        if (is_space(p))
            continue;
        if (!is_punctuation(p))
            while (*end && !is_space(end) && !is_punctuation(end))
                end = g_utf8_next_char(end);
        wordpiece_word(self, p, end, out);
    }
}

/* ---- Unigram: the most probable split of each word, by Viterbi's algorithm ---- */

/* The best split of a word up to some byte ends with the piece `id`, which begins at `start`. */
struct split {
    double score;
    size_t start;
    int32_t id;
    bool reached;
};

static void offer(struct split *splits, size_t start, size_t end, int32_t id, double score)
{
    score += splits[start].score;
    if (!splits[end].reached || score > splits[end].score)
        splits[end] = (struct split){score, start, id, true};
}

static void offer_pieces_at(const struct vocabulary *self, const char *word, size_t start,
                            struct split *splits)
{
    uint32_t hash = PIECE_HASH_START;
    for (size_t at = start, end; word[at]; at = end) {
        end = (size_t)(g_utf8_next_char(word + at) - word);
        if (at > start && end - start > self->header->longest_piece_bytes)
            break;
        hash = piece_hash(hash, word + at, end - at);
        int32_t id = find_piece(self, hash, "", word + start, end - start);
        if (id >= 0)
            offer(splits, start, end, id, self->pieces[id].score);
        else if (at == start)
            offer(splits, start, end, self->header->unknown_id, self->header->unknown_score);
    }
}

static void unigram_word(const struct vocabulary *self, const GString *word, struct output *out)
{
    g_autofree struct split *splits = g_new0(struct split, word->len + 1);
    for (const char *p = word->str; *p; p = g_utf8_next_char(p))
        offer_pieces_at(self, word->str, (size_t)(p - word->str), splits);

    /* The path is read from its end. A run of unknown characters is one token. */
    g_autofree int32_t *path = g_new(int32_t, word->len);
    size_t n = 0;
    for (size_t at = word->len; at > 0; at = splits[at].start)
        if (n == 0 || splits[at].id != self->header->unknown_id || path[n - 1] != splits[at].id)
            path[n++] = splits[at].id;
    while (n > 0)
        emit(out, path[--n]);
}

static bool is_word_mark(const char *p)
{
    return strncmp(p, WORD_MARK, strlen(WORD_MARK)) == 0;
}

static void unigram_text(const struct vocabulary *self, const char *text, struct output *out)
{
    g_autofree char *normal = normalize_charsmap(&self->charsmap, text);
    g_autoptr(GString) word = g_string_new(NULL);
    for (const char *p = normal, *end; *p && out->n < out->max; p = end) {
        end = g_utf8_next_char(p);
        if (is_space(p))
            continue;
        while (*end && !is_space(end) && !is_word_mark(end))
            end = g_utf8_next_char(end);
        g_string_assign(word, is_word_mark(p) ? "" : WORD_MARK);
        g_string_append_len(word, p, end - p);
        unigram_word(self, word, out);
    }
}

size_t vocabulary_encode(const struct vocabulary *self, const char *text, int32_t *ids,
                         size_t max_ids)
{
    size_t length = strnlen(text, max_ids * TEXT_BYTES_PER_TOKEN);
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);

    struct output out = {ids, 0, max_ids - 1};
    emit(&out, self->header->first_id);
    if (self->header->kind == VOCABULARY_WORDPIECE)
        wordpiece_text(self, valid, &out);
    else
        unigram_text(self, valid, &out);
    ids[out.n] = self->header->last_id;
    return out.n + 1;
}
