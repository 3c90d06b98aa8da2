#include "jobs/dataset.h"

#include <string.h>

#include "base/error.h"
#include "base/records.h"
#include "base/sheet.h"
#include "base/text.h"
#include "jobs/evidence.h"
#include "jobs/fields.h"

enum column {
    QUESTION,
    ANSWER,
    ALIASES,
    TITLES,
    IDS,
    ID,
    PREFACE,
    PARAGRAPHS,
    SUBJECT,
    LEVEL,
    TYPE,
    GROUP,
    N_COLUMNS
};

static const char *const USUAL_NAMES[N_COLUMNS] = {
    [QUESTION] = "question|problem|q|query|input|prompt|вопрос|задача|问题|题目",
    [ANSWER] = ("answer|expected_answer|final_answer|answers|golden_answers|gold_answer|"
                "correct_answer|gold|target|ground_truth|expected|a|solution|ответ|答案"),
    [ALIASES] = "answer_aliases|aliases",
    [TITLES] = "gold_titles|gold_title",
    [IDS] = "gold_ids|gold_id",
    [ID] = "id|_id|unique_id",
    [PREFACE] = "context|body",
    [PARAGRAPHS] = "paragraphs",
    [SUBJECT] = "subject|subfield|category|topic|label",
    [LEVEL] = "level|difficulty",
    [TYPE] = "type",
};

/* The reading of one file. */
struct reading {
    const ponder_dataset_options *options;
    const char *name;
    bool is_pooled;
    struct pool *pool;
    records *reader;
    GPtrArray *questions;
    bool has_group;
};

static void question_free(void *data)
{
    struct question *question = data;
    if (!question)
        return;
    g_free(question->key);
    g_free(question->id);
    g_free(question->text);
    json_decref(question->answers);
    json_decref(question->titles);
    json_decref(question->ids);
    json_decref(question->parts);
    json_decref(question->groups);
    g_free(question);
}

static struct question *question_add(struct reading *reading, const char *id, const char *text)
{
    struct question *question = g_new(struct question, 1);
    *question = (struct question){
        .key = g_strdup_printf("%s:%u", reading->name, reading->questions->len + 1),
        .row = reading->questions->len + 1,
        .id = g_strdup(id),
        .text = fields_strip_layout(text ? text : ""),
        .answers = json_array(),
        .titles = json_array(),
        .ids = json_array(),
        .parts = json_array(),
        .groups = reading->is_pooled ? json_pack("{ss}", "file", reading->name) : json_object(),
    };
    g_ptr_array_add(reading->questions, question);
    return question;
}

/* Says what the record lacks, and what it has instead. */
static bool fail_for_lack(const struct reading *reading, enum column column, ponder_error *err)
{
    const char *what = column == QUESTION ? "question" : "answer";
    if (records_value(reading->reader, column) || reading->questions->len > 1)
        return records_fail(reading->reader, err, "the %s is empty; fill it in or delete the row",
                            what);

    g_autoptr(GString) names = g_string_new(NULL);
    json_t *record = records_object(reading->reader);
    for (void *at = json_object_iter(record); at; at = json_object_iter_next(record, at))
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", json_object_iter_key(at));
    return records_fail(
        reading->reader, err,
        "there is no %s; name its column with --columns %s=NAME (this record has %s)", what, what,
        names->str);
}

static bool check_question(const struct reading *reading, const struct question *question,
                           ponder_error *err)
{
    if (!*question->text)
        return fail_for_lack(reading, QUESTION, err);
    bool has_gold = json_array_size(question->answers) > 0 || question->unanswerable ||
                    (reading->options->task == PONDER_EVAL_SEARCH && evidence_count(question) > 0);
    if (!has_gold)
        return fail_for_lack(reading, ANSWER, err);
    if (MAX(json_array_size(question->titles), json_array_size(question->ids)) >
        EVIDENCE_MAX_PASSAGES)
        return records_fail(reading->reader, err, "a question may have at most %d gold passages",
                            EVIDENCE_MAX_PASSAGES);
    if (reading->questions->len > DATASET_MAX_QUESTIONS)
        return records_fail(reading->reader, err, "a file may hold at most %d questions",
                            DATASET_MAX_QUESTIONS);
    return true;
}

static void add_group(struct reading *reading, struct question *question, enum column column,
                      const char *name)
{
    const char *value = records_text(reading->reader, column);
    bool is_the_answer =
        records_value(reading->reader, column) == records_value(reading->reader, ANSWER);
    g_autofree char *line = text_one_line(value ? value : "", 200);
    if (*line && (column == GROUP || !is_the_answer))
        json_object_set_new(question->groups, name, json_string(line));
}

static void read_groups(struct reading *reading, struct question *question)
{
    if (reading->options->group_column) {
        add_group(reading, question, GROUP, reading->options->group_column);
        reading->has_group |= records_text(reading->reader, GROUP) != NULL;
        return;
    }
    add_group(reading, question, SUBJECT, "subject");
    add_group(reading, question, LEVEL, "level");
    add_group(reading, question, TYPE, "type");
}

static bool read_problem(struct reading *reading, struct question *question, ponder_error *err)
{
    g_autofree char *answer = fields_maths_answer(records_value(reading->reader, ANSWER));
    if (answer && sheet_has_changed(answer))
        return records_fail(reading->reader, err,
                            "the answer \"%s\" is a spreadsheet's date, error or way with a minus; "
                            "format the column as text and type it again",
                            answer);
    if (answer)
        json_array_append_new(question->answers, json_string(answer));

    /* OlympiadBench and SVAMP keep what a problem gives apart from what it asks. */
    const char *preface = records_text(reading->reader, PREFACE);
    if (preface && *preface && *question->text) {
        g_autofree char *asked = question->text;
        question->text = g_strconcat(preface, "\n\n", asked, NULL);
    }
    return check_question(reading, question, err);
}

/* An empty list is how SQuAD 2 says that the right reply is none. */
static void read_answers(struct question *question, const json_t *value, const json_t *aliases)
{
    const json_t *list = json_is_object(value) ? json_object_get(value, "text") : value;
    question->unanswerable = json_is_array(list) && json_array_size(list) == 0;
    fields_add_texts(question->answers, value, NULL);
    fields_add_texts(question->answers, aliases, NULL);
}

static bool read_row(struct reading *reading, ponder_error *err)
{
    const records *reader = reading->reader;
    struct question *question =
        question_add(reading, records_text(reader, ID), records_text(reader, QUESTION));
    read_groups(reading, question);
    if (reading->options->task == PONDER_EVAL_SOLVE)
        return read_problem(reading, question, err);

    read_answers(question, records_value(reader, ANSWER), records_value(reader, ALIASES));
    fields_add_texts(question->titles, records_value(reader, TITLES), "|");
    if (!reading->options->own_paragraphs)
        fields_add_texts(question->ids, records_value(reader, IDS), "|");
    evidence_read(reading->pool, records_object(reader), question);
    return check_question(reading, question, err);
}

/* SQuAD's layout, which is CMRC's too: an article has paragraphs, and each has its questions. */
static bool read_article(struct reading *reading, const json_t *paragraphs, ponder_error *err)
{
    const char *title = json_get_string(records_object(reading->reader), "title");
    for (size_t i = 0; i < json_array_size(paragraphs); i++) {
        const char *text = json_get_string(json_array_get(paragraphs, i), "context");
        const json_t *entries = json_object_get(json_array_get(paragraphs, i), "qas");
        evidence_add(reading->pool, title, text, NULL);
        for (size_t j = 0; j < json_array_size(entries); j++) {
            const json_t *entry = json_array_get(entries, j);
            struct question *question = question_add(reading, json_get_string(entry, "id"),
                                                     json_get_string(entry, "question"));
            read_groups(reading, question);
            read_answers(question, json_object_get(entry, "answers"), NULL);
            evidence_add(reading->pool, title, text, question);
            if (!check_question(reading, question, err))
                return false;
        }
    }
    return true;
}

static bool read_file(struct reading *reading, const char *path, ponder_error *err)
{
    const ponder_dataset_options *options = reading->options;
    const char *columns[N_COLUMNS + 1] = {0};
    memcpy(columns, USUAL_NAMES, sizeof USUAL_NAMES);
    columns[GROUP] = options->group_column;
    struct records_options how = {
        .columns = columns,
        .headerless_columns = 2,
        .mapping = options->columns ? options->columns : "",
        .encoding = options->encoding,
        .progress = options->progress,
        .cancel = options->cancel,
    };
    g_autoptr(records) reader = records_open(path, &how, err);
    if (!reader)
        return false;

    reading->reader = reader;
    while (records_next(reader)) {
        const json_t *paragraphs = records_value(reader, PARAGRAPHS);
        bool is_article = options->task != PONDER_EVAL_SOLVE && !records_value(reader, QUESTION) &&
                          json_is_array(paragraphs);
        if (!(is_article ? read_article(reading, paragraphs, err) : read_row(reading, err)))
            return false;
    }
    if (!records_finish(reader, err))
        return false;
    if (reading->questions->len == 0)
        return error_set(err, PONDER_ERROR_INPUT, "%s holds no questions", path);
    if (options->group_column && !reading->has_group)
        return error_set(err, PONDER_ERROR_INPUT, "%s has no column \"%s\" to group by", path,
                         options->group_column);
    return true;
}

/* Moves the rows that `file` asks for into the data set. */
static bool take_rows(ponder_dataset *dataset, GPtrArray *all, const ponder_dataset_file *file,
                      ponder_error *err)
{
    size_t available = file->last ? MIN(file->last, all->len) : all->len;
    if (file->skip >= available)
        return error_set(err, PONDER_ERROR_INPUT, "skipping %zu of %zu questions in %s leaves none",
                         file->skip, available, file->path);
    size_t first = all->len - available + file->skip;
    size_t count = MIN(file->limit ? file->limit : SIZE_MAX, all->len - first);
    for (size_t i = first; i < first + count; i++)
        g_ptr_array_add(dataset->questions, g_steal_pointer(&all->pdata[i]));
    return true;
}

/* A file's own name, so that moving its folder changes no key; its path if that name is shared. */
static char *short_name(const ponder_dataset_file *files, size_t count, size_t index)
{
    g_autofree char *name = g_path_get_basename(files[index].path);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *other = g_path_get_basename(files[i].path);
        if (i != index && strcmp(name, other) == 0)
            return text_printable(files[index].path);
    }
    return text_printable(name);
}

static bool add_file(ponder_dataset *dataset, struct reading *reading,
                     const ponder_dataset_file *file, ponder_error *err)
{
    g_autoptr(GPtrArray) all = reading->questions = g_ptr_array_new_with_free_func(question_free);
    if (!read_file(reading, file->path, err))
        return false;
    if (dataset->paragraphs && json_array_size(dataset->paragraphs) == 0)
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s carries no paragraphs to search; name a source with --kb, --wiki or "
                         "--opensearch",
                         file->path);
    return take_rows(dataset, all, file, err);
}

ponder_dataset_options ponder_dataset_options_default(ponder_eval_task task)
{
    return (ponder_dataset_options){.task = task};
}

ponder_dataset *ponder_dataset_read(const ponder_dataset_file *files, size_t count,
                                    const ponder_dataset_options *options, ponder_error *err)
{
    if (count == 0) {
        error_set(err, PONDER_ERROR_INPUT, "a data set needs a file");
        return NULL;
    }
    g_autoptr(ponder_dataset) dataset = g_new(ponder_dataset, 1);
    *dataset = (ponder_dataset){
        .task = options->task,
        .questions = g_ptr_array_new_with_free_func(question_free),
        .paragraphs = options->own_paragraphs ? json_array() : NULL,
    };
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct pool pool = {dataset->paragraphs, ids};
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = short_name(files, count, i);
        struct reading reading = {
            .options = options, .name = name, .is_pooled = count > 1, .pool = &pool};
        if (!add_file(dataset, &reading, &files[i], err))
            return NULL;
    }
    return g_steal_pointer(&dataset);
}

void ponder_dataset_free(ponder_dataset *dataset)
{
    if (!dataset)
        return;
    g_ptr_array_unref(dataset->questions);
    json_decref(dataset->paragraphs);
    g_free(dataset);
}
