/* Counting a log's questions by their keys, and handing the top ones their answers. */
#include "curate/log.h"

#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/progress.h"
#include "base/temporary.h"
#include "curate/gist.h"
#include "curate/turns.h"

#define DEFAULT_TOP 50000
/* A longer reply is a document, and a spreadsheet's cell could not hold it. */
#define ANSWER_MAX_BYTES 30000
/* How much of the answers is read for their vocabulary. */
#define VOCABULARY_BYTES (8 << 20)

ponder_log_options ponder_log_options_default(void)
{
    return (ponder_log_options){.top = DEFAULT_TOP};
}

/* ---- Counting ---- */

typedef struct {
    ponder_log *log;
    words scratch;
    uint64_t spooled;
} tally;

static void tally_clear(tally *self)
{
    words_clear(&self->scratch);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tally, tally_clear)

static uint64_t hash_text(const char *text)
{
    uint64_t hash = 0xCBF29CE484222325U;
    for (; *text; text++)
        hash = (hash ^ (guchar)*text) * 0x100000001B3U;
    return hash;
}

static struct variant *variant_for(tally *self, const char *text)
{
    ponder_log *log = self->log;
    struct variant *variant = g_hash_table_lookup(log->variants, text);
    if (variant)
        return variant;
    variant = g_new0(struct variant, 1);
    variant->text = g_string_chunk_insert(log->strings, text);
    g_hash_table_insert(log->variants, (char *)variant->text, variant);
    return variant;
}

static bool keep_answer(tally *self, struct variant *variant, const struct turn *turn,
                        ponder_error *err)
{
    ponder_log *log = self->log;
    size_t length = strlen(turn->answer);
    if (length == 0 || length > ANSWER_MAX_BYTES)
        return true;
    if (self->spooled < VOCABULARY_BYTES) {
        lexicon_words(log->known, turn->answer, &self->scratch);
        vocabulary_see_answer(log->vocabulary, &self->scratch);
    }
    struct logged_answer answer = {variant, hash_text(turn->answer), self->spooled, length,
                                   turn->count};
    g_array_append_val(log->answers, answer);
    self->spooled += length;
    return fwrite(turn->answer, 1, length, log->spool) == length || temporary_fail(err);
}

static bool count_turn(void *data, const struct turn *turn, ponder_error *err)
{
    tally *self = data;
    self->log->asked += turn->count;
    if (strlen(turn->question) > QUESTION_MAX_BYTES) {
        g_autofree char *start = g_utf8_substring(turn->question, 0, 100);
        g_autofree char *marked = g_strconcat(start, TOO_LONG_MARK, NULL);
        variant_for(self, marked)->count += turn->count;
        return true;
    }
    struct variant *variant = variant_for(self, turn->question);
    variant->count += turn->count;
    return keep_answer(self, variant, turn, err);
}

/* Of two spellings that are as common, the one with a capital and a question mark reads better. */
static int polish(const char *text)
{
    return 2 * (g_str_has_suffix(text, "?") || g_str_has_suffix(text, "？")) +
           g_unichar_isupper(g_utf8_get_char(text)) -
           2 * (strstr(text, "??") || strstr(text, "  "));
}

int variant_compare(const struct variant *a, const struct variant *b)
{
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    int better = polish(b->text) - polish(a->text);
    /* Lower case sorts later, and is preferred to shouting. */
    return better ? better : strcmp(b->text, a->text);
}

static bool group_by_key(tally *self, const ponder_log_options *options, ponder_error *err)
{
    ponder_log *log = self->log;
    uint64_t done = 0, total = g_hash_table_size(log->variants);
    GHashTableIter at;
    void *value = NULL;
    for (g_hash_table_iter_init(&at, log->variants); g_hash_table_iter_next(&at, NULL, &value);) {
        struct variant *variant = value;
        lexicon_words(log->known, variant->text, &self->scratch);
        vocabulary_see_question(log->vocabulary, &self->scratch, variant->count);
        struct group *group = g_hash_table_lookup(log->by_key, self->scratch.key->str);
        if (!group) {
            group = g_new0(struct group, 1);
            group->key = g_string_chunk_insert(log->strings, self->scratch.key->str);
            g_hash_table_insert(log->by_key, (char *)group->key, group);
            g_ptr_array_add(log->groups, group);
        }
        variant->group = group;
        group->count += variant->count;
        if (!group->best || variant_compare(variant, group->best) < 0)
            group->best = variant;
        if (++done % 4096 != 0 && done < total)
            continue;
        progress_report(&options->progress, "grouping", done, total, PONDER_UNIT_ITEMS);
        if (!cancel_check(options->cancel, err))
            return false;
    }
    return true;
}

/* ---- The top questions ---- */

static int compare_variants(const void *a, const void *b)
{
    return variant_compare(*(struct variant *const *)a, *(struct variant *const *)b);
}

static void collect_spellings(ponder_log *log)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    GHashTableIter at;
    void *value = NULL;
    for (g_hash_table_iter_init(&at, log->variants); g_hash_table_iter_next(&at, NULL, &value);) {
        const struct group *root = group_root(((struct variant *)value)->group);
        if (root->question && root->best != value)
            g_ptr_array_add(others, value);
    }
    g_ptr_array_sort(others, compare_variants);
    for (size_t i = 0; i < others->len; i++) {
        const struct variant *variant = others->pdata[i];
        GPtrArray *spellings = group_root(variant->group)->question->spellings;
        if (spellings->len < GROUP_MAX_SPELLINGS)
            g_ptr_array_add(spellings, (char *)variant->text);
    }
}

static int compare_hashes(const void *a, const void *b)
{
    const struct logged_answer *first = a, *second = b;
    return (first->hash > second->hash) - (first->hash < second->hash);
}

/* The first of those that agree is stored, and the shortest has least that no other vouches for. */
static int compare_counts(const void *a, const void *b)
{
    const struct logged_answer *first = a, *second = b;
    if (first->count != second->count)
        return first->count < second->count ? 1 : -1;
    if (first->length != second->length)
        return first->length < second->length ? -1 : 1;
    return compare_hashes(a, b);
}

/* Joins equal answers. If too many are left, it takes every so-manieth of all that were given:
 * the commonest alone would favour a canned reply over a thousand wordings of the right one. */
static void condense(GArray *answers)
{
    g_array_sort(answers, compare_hashes);
    struct logged_answer *all = (struct logged_answer *)answers->data;
    size_t different = 0;
    uint64_t total = 0;
    for (size_t i = 0; i < answers->len; i++) {
        total += all[i].count;
        struct logged_answer *last = different > 0 ? &all[different - 1] : NULL;
        if (last && last->hash == all[i].hash)
            last->count = MIN((uint64_t)last->count + all[i].count, UINT32_MAX);
        else
            all[different++] = all[i];
    }
    size_t kept = different;
    if (different > GROUP_MAX_ANSWERS) {
        kept = 0;
        for (uint64_t i = 0, passed = 0, taken = 0; i < different; i++) {
            passed += all[i].count;
            all[i].count = passed * GROUP_MAX_ANSWERS / total - taken;
            taken += all[i].count;
            if (all[i].count > 0)
                all[kept++] = all[i];
        }
    }
    g_array_sort(g_array_set_size(answers, kept), compare_counts);
}

static void collect_answers(ponder_log *log)
{
    for (size_t i = 0; i < log->answers->len; i++) {
        const struct logged_answer *answer = &g_array_index(log->answers, struct logged_answer, i);
        const struct question *question = group_root(answer->variant->group)->question;
        if (question)
            g_array_append_val(question->answers, *answer);
    }
    g_clear_pointer(&log->answers, g_array_unref);
    for (size_t i = 0; i < log->questions->len; i++) {
        struct question *question = log->questions->pdata[i];
        condense(question->answers);
        g_ptr_array_add(question->spellings, NULL);
        question->shown.spellings = (const char *const *)question->spellings->pdata;
    }
}

char *log_answer_text(const ponder_log *log, const struct logged_answer *answer, ponder_error *err)
{
    g_autofree char *text = g_malloc0(answer->length + 1);
    if (pread(fileno(log->spool), text, answer->length, (off_t)answer->offset) == answer->length)
        return g_steal_pointer(&text);
    temporary_fail(err);
    return NULL;
}

/* ---- The log ---- */

static void question_free(void *data)
{
    struct question *question = data;
    g_free(question->gist);
    g_ptr_array_unref(question->spellings);
    g_array_unref(question->answers);
    g_free(question);
}

static const char *keep_string(ponder_log *log, const char *text)
{
    return text ? g_string_chunk_insert(log->strings, text) : NULL;
}

static ponder_log *log_new(const ponder_encoder_options *encoder_options, encoder_opener open)
{
    ponder_log *log = g_new0(ponder_log, 1);
    log->known = lexicon_new();
    log->vocabulary = vocabulary_new(log->known);
    log->strings = g_string_chunk_new(1 << 20);
    log->variants = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    log->by_key = g_hash_table_new(g_str_hash, g_str_equal);
    log->groups = g_ptr_array_new_with_free_func(g_free);
    log->by_gist =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    log->answers = g_array_new(FALSE, FALSE, sizeof(struct logged_answer));
    log->questions = g_ptr_array_new_with_free_func(question_free);
    log->dropped = g_array_new(FALSE, FALSE, sizeof(struct dropped));
    log->encoder.open = open;
    log->encoder.options = (ponder_encoder_options){
        keep_string(log, encoder_options->name), keep_string(log, encoder_options->url),
        keep_string(log, encoder_options->api_key), encoder_options->threads};
    return log;
}

static bool open_encoder(ponder_log *log, const ponder_log_options *options, ponder_error *err)
{
    /* An address with no name is that of a base's own encoder, which only the base can name. */
    ponder_encoder_options own = options->encoder;
    own.url = own.name ? own.url : NULL;
    encoder *model = log->encoder.open(&own, &options->progress, options->cancel, err);
    return meaning_start(&log->meaning, model, options->cancel, err);
}

ponder_log *log_read(const char *const *paths, const ponder_log_options *options,
                     encoder_opener open, ponder_error *err)
{
    if (!*paths || options->top == 0) {
        error_set(err, PONDER_ERROR_INPUT, *paths ? "`top` must be at least 1" : "name a log");
        return NULL;
    }
    g_autoptr(ponder_log) log = log_new(&options->encoder, open);
    g_auto(tally) counting = {.log = log};
    log->spool = temporary_open(err);
    bool ok = log->spool != NULL;
    for (; ok && *paths; paths++)
        ok = turns_read(*paths, options, count_turn, &counting, err);
    if (!ok || (fflush(log->spool) != 0 && !temporary_fail(err)))
        return NULL;
    if (!group_by_key(&counting, options, err) || !open_encoder(log, options, err) ||
        !log_rank(log, options, err))
        return NULL;
    collect_spellings(log);
    collect_answers(log);
    return g_steal_pointer(&log);
}

ponder_log *ponder_log_read(const char *const *paths, const ponder_log_options *options,
                            ponder_error *err)
{
    ponder_log_options defaults = ponder_log_options_default();
    return log_read(paths, options ? options : &defaults, encoder_open, err);
}

const ponder_log_question *ponder_log_get(const ponder_log *log, size_t rank)
{
    return rank < log->questions->len ? &((struct question *)log->questions->pdata[rank])->shown
                                      : NULL;
}

void ponder_log_free(ponder_log *log)
{
    if (!log)
        return;
    if (log->spool)
        fclose(log->spool);
    g_array_unref(log->dropped);
    g_ptr_array_unref(log->questions);
    g_clear_pointer(&log->answers, g_array_unref);
    g_hash_table_unref(log->by_gist);
    g_clear_pointer(&log->synonyms, g_hash_table_unref);
    g_ptr_array_unref(log->groups);
    g_hash_table_unref(log->by_key);
    g_hash_table_unref(log->variants);
    g_string_chunk_free(log->strings);
    encoder_close(log->meaning.model);
    vocabulary_free(log->vocabulary);
    lexicon_free(log->known);
    g_free(log);
}
