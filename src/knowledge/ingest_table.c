/* Pairs and passages from records, in the layouts that FAQs and corpora come in. */
#include <string.h>

#include "base/error.h"
#include "base/records.h"
#include "base/sheet.h"
#include "base/text.h"
#include "knowledge/curated.h"
#include "knowledge/ingest.h"

/* A record's text is one passage, as its corpus meant it, unless it is longer than this. */
#define RECORD_PASSAGE_BYTES 4000
#define FIELD_MAX_BYTES ((size_t)1 << 20)
#define MADE_TITLE_BYTES 60
#define LEADING_GAPS 100
#define UNUSED_COLUMNS_NOTED 20

enum { QUESTION, ANSWER, TITLE, TEXT, CONTENTS, ID, URL, PARAGRAPHS, ORIGIN, PART, DETAILS, HELD };

static const char *const columns[] = {
    "question|q|questions|query|问题|問題|提问|问|标准问题|質問|вопрос|вопросы",
    "answer|a|answers|response|reply|答案|回答|答复|答|标准答案|ответ|ответы",
    "title|标题|標題|заголовок|название",
    "text|content|body|passage|正文|内容|內容|文本|текст|содержание",
    "contents",
    "id|_id|docid|doc_id|编号",
    "url|link|链接|ссылка",
    "paragraphs|context",
    "added_from",
    "part",
    "details",
    CURATED_HELD_COLUMN,
    NULL,
};

struct table {
    struct ingest *ingest;
    records *reader;
    GHashTable *unused;     /* the columns that have been noted as not stored */
    GHashTable *paragraphs; /* hashes of those stored: a benchmark's questions share them */
    GPtrArray *skipped;     /* notes about rows, not yet given */
    ponder_error layout;    /* about the first row that fitted no layout */
    struct entry entry;     /* the record that is being cut into passages */
};

static struct records_options table_options(const struct ingest *self)
{
    const char *mapping = self->options->columns;
    return (struct records_options){
        .columns = columns, .headerless_columns = 2, .mapping = mapping ? mapping : ""};
}

bool ingest_detect_table(struct ingest *self, bool *found, ponder_error *err)
{
    struct records_options options = table_options(self);
    return records_detect(self->in, &options, found, err);
}

/* ---- Values ---- */

/* HotpotQA's full dump has <a href="..."> links in its sentences. */
static void append_without_links(GString *out, const char *sentence)
{
    for (const char *tag; (tag = strchr(sentence, '<'));) {
        bool is_link = g_str_has_prefix(tag, "<a href=") || g_str_has_prefix(tag, "</a>");
        const char *end = is_link ? strchr(tag, '>') : NULL;
        if (is_link && !end)
            break;
        g_string_append_len(out, sentence, tag - sentence + !end);
        sentence = (end ? end : tag) + 1;
    }
    g_string_append(out, sentence);
}

/* Appends a list's items with `separator` between them, and inner lists as paragraphs. */
static bool append_value(GString *out, const json_t *value, const char *separator)
{
    if (json_is_boolean(value))
        g_string_append(out, json_is_true(value) ? "true" : "false");
    else if (json_is_string(value))
        g_string_append(out, json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *item = json_array_get(value, i);
        const char *text = json_string_value(item);
        bool is_spaced = out->len == 0 || g_ascii_isspace(out->str[out->len - 1]) ||
                         (text && (!*text || g_ascii_isspace(*text)));
        g_string_append(out, is_spaced ? "" : json_is_array(item) ? "\n\n" : separator);
        if (text)
            append_without_links(out, text);
        else if (!append_value(out, item, separator))
            return false;
    }
    return !json_is_object(value);
}

/* A value as text without white space at its ends, "" for none, or NULL if it is an object. */
static char *text_of(const json_t *value, const char *separator)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!append_value(text, value, separator))
        return NULL;
    return g_strstrip(g_string_free(g_steal_pointer(&text), FALSE));
}

static const char *filled(const struct table *table, size_t column)
{
    const char *text = records_text(table->reader, column);
    return text && *text ? text : NULL;
}

static bool skip_row(struct table *table, const char *reason)
{
    ponder_error where;
    records_fail(table->reader, &where, "skipped: %s", reason);
    g_ptr_array_add(table->skipped, g_strdup(where.message));
    return true;
}

static void note_unused(struct table *table, const char *key)
{
    if (g_hash_table_size(table->unused) < UNUSED_COLUMNS_NOTED &&
        !g_hash_table_contains(table->unused, key) &&
        g_hash_table_add(table->unused, g_strdup(key)))
        ingest_note(table->ingest, "%s: the column \"%s\" is not stored",
                    input_name(table->ingest->in), key);
}

/* `used` ends with a negative number. */
static void note_unused_columns(struct table *table, const int *used)
{
    json_t *record = records_object(table->reader);
    for (void *at = json_object_iter(record); at; at = json_object_iter_next(record, at)) {
        const json_t *value = json_object_iter_value(at);
        bool is_used = json_is_null(value) || (json_is_string(value) && !json_string_length(value));
        for (const int *column = used; *column >= 0; column++)
            is_used |= value == records_value(table->reader, *column);
        if (!is_used)
            note_unused(table, json_object_iter_key(at));
    }
}

/* ---- Layouts ---- */

static bool put_piece(void *data, const char *title, const char *text, ponder_error *err)
{
    struct table *table = data;
    struct entry entry = table->entry;
    entry.title = title;
    entry.text = text;
    table->entry.part++;
    return ingest_put(table->ingest, entry, err);
}

static bool put_text(struct table *table, const char *id, const char *title, const char *text,
                     ponder_error *err)
{
    if (!title || !text)
        return records_fail(table->reader, err, "a title or a text is a JSON object, not text");
    if (!*title && !*text)
        return skip_row(table, "it has no text");
    if (strlen(title) > FIELD_MAX_BYTES)
        return records_fail(table->reader, err, "the title is longer than 1 MB");
    /* A page is opened by its title, so a passage without one is called by its first words. */
    g_autofree char *made = *title ? NULL : text_one_line(text, MADE_TITLE_BYTES);
    title = made ? made : title;
    table->entry = (struct entry){.kind = PONDER_PASSAGES, .id = id, .url = filled(table, URL)};
    size_t length = strlen(text);
    if (length <= RECORD_PASSAGE_BYTES)
        return put_piece(table, title, text, err);
    g_autoptr(outline) out = outline_new(title, put_piece, table);
    outline_text(out, text, length);
    return outline_finish(out, err);
}

static bool read_passage(struct table *table, int column, ponder_error *err)
{
    g_autofree char *title = text_of(records_value(table->reader, TITLE), " ");
    g_autofree char *text = text_of(records_value(table->reader, column), " ");
    note_unused_columns(table, (const int[]){TITLE, column, ID, URL, -1});

    /* FlashRAG's `contents` is a title, perhaps in quotes, a line end and the passage. */
    char *line_end = column == CONTENTS && text && title && !*title ? strchr(text, '\n') : NULL;
    if (!line_end)
        return put_text(table, filled(table, ID), title, text, err);
    *line_end = '\0';
    bool is_quoted = line_end - text >= 2 && *text == '"' && line_end[-1] == '"';
    line_end[-1] = is_quoted ? '\0' : line_end[-1];
    return put_text(table, filled(table, ID), text + is_quoted, g_strchug(line_end + 1), err);
}

static json_t *first_member(const json_t *object, const char *const *keys)
{
    while (*keys && !json_object_get(object, *keys))
        keys++;
    return *keys ? json_object_get(object, *keys) : NULL;
}

/* SQuAD's and MuSiQue's {context}, or HotpotQA's [title, [sentences]]. */
static bool read_paragraph(struct table *table, const json_t *item, ponder_error *err)
{
    static const char *const text_keys[] = {"context", "paragraph_text", "text", NULL};
    bool is_titled = json_array_size(item) == 2 && json_is_array(json_array_get(item, 1));
    const json_t *own_title = is_titled ? json_array_get(item, 0) : json_object_get(item, "title");
    const json_t *own_text = is_titled              ? json_array_get(item, 1)
                             : json_is_object(item) ? first_member(item, text_keys)
                                                    : item;
    g_autofree char *title =
        text_of(own_title ? own_title : records_value(table->reader, TITLE), " ");
    g_autofree char *text = text_of(own_text, " ");
    g_autofree char *both = g_strjoin("\n", title, text, NULL);
    if (!g_hash_table_add(table->paragraphs,
                          g_compute_checksum_for_string(G_CHECKSUM_SHA1, both, -1)))
        return true;
    return put_text(table, json_get_string(item, "id"), title, text, err);
}

/* A benchmark's questions and gold answers must not reach the base that it is run on. */
static bool read_paragraphs(struct table *table, ponder_error *err)
{
    const json_t *list = records_value(table->reader, PARAGRAPHS);
    note_unused_columns(table, (const int[]){TITLE, PARAGRAPHS, URL, -1});
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (json_object_get(json_array_get(list, i), "qas"))
            note_unused(table, "qas");
        if (!read_paragraph(table, json_array_get(list, i), err))
            return false;
    }
    return true;
}

static bool read_pair(struct table *table, ponder_error *err)
{
    records *reader = table->reader;
    int asked = records_value(reader, QUESTION) ? QUESTION : TITLE;
    int answered = records_value(reader, ANSWER) ? ANSWER : TEXT;
    g_autofree char *question = text_of(records_value(reader, asked), " / ");
    g_autofree char *answer = text_of(records_value(reader, answered), "\n");
    if (!question || !answer)
        return records_fail(reader, err, "the %s is a JSON object, not text",
                            question ? "answer" : "question");
    if (!*question || !*answer)
        return skip_row(table, *question ? "it has no answer" : "it has no question");
    if (strlen(question) + strlen(answer) > FIELD_MAX_BYTES)
        return records_fail(reader, err, "this pair is longer than 1 MB; is a quote left open?");
    note_unused_columns(table, (const int[]){asked, answered, ID, URL, -1});
    struct entry entry = {.kind = PONDER_PAIRS,
                          .id = filled(table, ID),
                          .title = question,
                          .text = answer,
                          .url = filled(table, URL)};
    return ingest_put(table->ingest, entry, err);
}

/* A row of an export is stored exactly as it stands. */
static bool read_exported(struct table *table, ponder_error *err)
{
    records *reader = table->reader;
    bool is_pair = records_value(reader, QUESTION) != NULL;
    struct entry entry = {
        .kind = is_pair ? PONDER_PAIRS : PONDER_PASSAGES,
        .id = filled(table, ID),
        .title = records_text(reader, is_pair ? QUESTION : TITLE),
        .text = records_text(reader, is_pair ? ANSWER : TEXT),
        .url = filled(table, URL),
        .origin = filled(table, ORIGIN),
        .part = filled(table, PART) ? g_ascii_strtoull(filled(table, PART), NULL, 10) : 0,
    };
    if (!entry.title || !entry.text)
        return records_fail(reader, err,
                            "an exported entry needs a title and a text, or a "
                            "question and an answer");
    json_t *details = records_value(reader, DETAILS);
    entry.details = json_is_object(details) ? details : NULL;
    for (const char *const *key = (const char *const[]){"frequency", "votes", "samples", NULL};
         *key; key++) {
        gint64 count = 0;
        const char *digits = json_get_string(details, *key);
        if (digits && g_ascii_string_to_signed(digits, 10, 0, G_MAXINT64, &count, NULL))
            json_object_set_new(details, *key, json_integer(count));
    }
    return ingest_put(table->ingest, entry, err);
}

/* These are no roles of the reader's, which would change how other tables are read. */
static const char *cell_called(json_t *row, const char *name)
{
    for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at))
        if (g_ascii_strcasecmp(json_object_iter_key(at), name) == 0)
            return json_string_value(json_object_iter_value(at));
    return NULL;
}

static json_t *reviewed_details(json_t *row)
{
    json_t *details = json_pack("{sb}", "corrected", true);
    const char *digits = cell_called(row, "frequency");
    char *end = NULL;
    double frequency = digits ? g_ascii_strtod(digits, &end) : 0;
    if (frequency >= 1 && frequency < 1e15 && !*end)
        json_object_set_new(details, "frequency", json_integer((json_int_t)frequency));
    const char *cell = cell_called(row, "spellings");
    g_auto(GStrv) lines = g_strsplit(cell ? sheet_text_of(cell) : "", "\n", -1);
    json_t *spellings = json_array();
    for (char **line = lines; *line; line++)
        if (*g_strstrip(*line))
            json_array_append_new(spellings, json_string(*line));
    json_object_set_new(details, "spellings", spellings);
    return details;
}

/* A question that `curate` held. Most of them are still without an answer, which needs no note. */
static bool read_reviewed(struct table *table, ponder_error *err)
{
    const char *question = filled(table, QUESTION), *answer = filled(table, ANSWER);
    if (!answer) {
        table->ingest->changes->skipped++;
        return true;
    }
    if (!question)
        return skip_row(table, "it has no question");
    if (sheet_has_changed(answer) || sheet_has_changed(question))
        return records_fail(
            table->reader, err,
            "the spreadsheet took a cell for a formula, a date or a number, and made it "
            "\"%s\"; type it again with an apostrophe in front",
            sheet_has_changed(answer) ? answer : question);
    g_autoptr(json_t) details = reviewed_details(records_object(table->reader));
    struct entry entry = {.kind = PONDER_PAIRS,
                          .title = sheet_text_of(question),
                          .text = sheet_text_of(answer),
                          .details = details};
    return ingest_put(table->ingest, entry, err);
}

static bool fail_layout(const struct table *table, ponder_error *err)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    json_t *record = records_object(table->reader);
    for (void *at = json_object_iter(record); at && keys->len < 100;
         at = json_object_iter_next(record, at))
        g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", json_object_iter_key(at));
    return records_fail(
        table->reader, err,
        "a record needs a question and an answer, or a text, but has: %s; say which "
        "is which with --columns question=NAME,answer=NAME or --columns text=NAME, "
        "or leave the file out with --exclude",
        keys->str);
}

static bool read_record(struct table *table, ponder_error *err)
{
    records *reader = table->reader;
    bool has_question = records_value(reader, QUESTION), has_answer = records_value(reader, ANSWER);
    bool has_title = records_value(reader, TITLE), has_text = records_value(reader, TEXT);
    if (filled(table, ORIGIN))
        return read_exported(table, err);
    if (records_value(reader, HELD))
        return read_reviewed(table, err);
    if (json_is_array(records_value(reader, PARAGRAPHS)) && !has_text)
        return read_paragraphs(table, err);
    /* A table may hold both kinds, each with the other's cells empty. */
    bool is_pair = (has_question && (has_answer || has_text)) || (has_title && has_answer);
    if (is_pair && (filled(table, QUESTION) || filled(table, ANSWER) || !filled(table, TEXT)))
        return read_pair(table, err);
    if (has_text || records_value(reader, CONTENTS))
        return read_passage(table, has_text ? TEXT : CONTENTS, err);
    if (table->ingest->entries == 0 && table->layout.status == PONDER_OK &&
        !records_has_column(reader, TEXT) &&
        !(records_has_column(reader, QUESTION) && records_has_column(reader, ANSWER)))
        fail_layout(table, &table->layout);
    return skip_row(table, has_question ? "it has no answer"
                           : has_answer ? "it has no question"
                                        : "it has no question and no text");
}

/* Rows that fit no layout are gaps if an entry soon follows; otherwise the whole file is wrong. */
static bool settle_skipped(struct table *table, bool at_end, ponder_error *err)
{
    if (table->ingest->entries == 0 && table->layout.status != PONDER_OK)
        return (!at_end && table->skipped->len < LEADING_GAPS) || error_copy(err, &table->layout);
    for (size_t i = 0; i < table->skipped->len; i++)
        ingest_note(table->ingest, "%s", (const char *)table->skipped->pdata[i]);
    table->ingest->changes->skipped += table->skipped->len;
    g_ptr_array_set_size(table->skipped, 0);
    return true;
}

bool ingest_table(struct ingest *self, ponder_error *err)
{
    struct records_options options = table_options(self);
    g_autoptr(records) reader = records_open_member(self->in, &options, err);
    if (!reader)
        return false;
    if (records_title_lines(reader) > 0)
        ingest_note(self, "%s: the title above the header (%zu row%s) is not stored",
                    input_name(self->in), records_title_lines(reader),
                    records_title_lines(reader) == 1 ? "" : "s");
    g_autoptr(GHashTable) unused = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) paragraphs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) skipped = g_ptr_array_new_with_free_func(g_free);
    struct table table = {.ingest = self,
                          .reader = reader,
                          .unused = unused,
                          .paragraphs = paragraphs,
                          .skipped = skipped};
    while (records_next(reader))
        if (!read_record(&table, err) || !settle_skipped(&table, false, err))
            return false;
    return records_finish(reader, err) && settle_skipped(&table, true, err);
}
