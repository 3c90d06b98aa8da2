/* Reading a file of answers, or of questions alone. */
#include <string.h>

#include "base/error.h"
#include "base/records.h"
#include "base/text.h"
#include "curate/compare.h"
#include "jobs/fields.h"

#define KEY_PREVIEW_BYTES 60
#define TOO_MANY_ROWS "a file may have up to %d rows; split it"

enum column { QUESTION, ANSWER, REFERENCE, METHOD, PREDICTION, N_COLUMNS };

static const char *const USUAL_NAMES[N_COLUMNS] = {
    [QUESTION] = "question|problem|q|query|instruction|prompt|input|вопрос|задача|问题|题目",
    [ANSWER] = "answer|a|answers|ответ|答案|回答",
    [REFERENCE] = ("reference|reference_answer|references|gold|gold_answer|golden_answers|"
                   "expected_answer|correct_answer|ground_truth|expected|target"),
    [METHOD] = "method",
    [PREDICTION] = ("prediction|pred|predicted_answer|model_answer|generated_answer|model_output|"
                    "response|output|completion|reply"),
};

struct reading {
    const ponder_answer_file *file;
    enum rows_need needs;
    records *reader;
    GPtrArray *rows;
    bool is_results;     /* a job wrote the file */
    bool has_prediction; /* beside which "answer" is the right answer, not the one to judge */
    json_t *methods;     /* all that the file names, as the keys of an object */
    size_t n_failed;
};

static void row_free(void *data)
{
    struct answer_row *row = data;
    g_free(row->question);
    g_free(row->answer);
    json_decref(row->references);
    g_free(row);
}

char *answer_question_key(const char *question)
{
    g_autofree char *folded = g_utf8_casefold(question, -1);
    g_autofree char *composed = g_utf8_normalize(folded, -1, G_NORMALIZE_DEFAULT_COMPOSE);
    GString *key = g_string_sized_new(strlen(composed));
    bool in_gap = false;
    for (const char *p = composed; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        if (g_unichar_isspace(c)) {
            in_gap = key->len > 0;
        } else if (g_unichar_type(c) != G_UNICODE_FORMAT) {
            if (in_gap)
                g_string_append_c(key, ' ');
            g_string_append_unichar(key, c);
            in_gap = false;
        }
    }
    return g_string_free(key, FALSE);
}

char *answer_item_key(const char *question)
{
    g_autofree char *start = text_one_line(question, KEY_PREVIEW_BYTES);
    g_autoptr(json_t) whole = json_string(question);
    g_autofree char *digest = job_digest(whole);
    return g_strconcat(start, " ", digest, NULL);
}

/* The text without the white space around it, or NULL if that leaves nothing. */
static char *trimmed(const char *text)
{
    const char *start = text ? text : "";
    while (g_unichar_isspace(g_utf8_get_char(start)))
        start = g_utf8_next_char(start);
    const char *end = start + strlen(start);
    while (end > start && g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    return end > start ? g_strndup(start, end - start) : NULL;
}

static bool read_answer(const struct reading *reading, enum column column, char **answer,
                        ponder_error *err)
{
    const json_t *value = records_value(reading->reader, column);
    bool is_list_of_one = json_array_size(value) == 1 && json_is_string(json_array_get(value, 0));
    const char *text = is_list_of_one ? json_string_value(json_array_get(value, 0))
                                      : records_text(reading->reader, column);
    *answer = trimmed(text);
    return text || !value || (json_is_array(value) && json_array_size(value) == 0) ||
           records_fail(reading->reader, err, "the answer is a list or an object, not one text");
}

static bool check_columns(struct reading *reading, const struct answer_row *row, ponder_error *err)
{
    records *reader = reading->reader;
    if (!row->question && reading->needs & ROWS_NEED_QUESTION)
        return records_fail(reader, err, "there is no question%s",
                            records_has_column(reader, QUESTION) ? ""
                            : reading->needs & ROWS_NEED_ANSWER
                                ? "; name its column with --columns question=NAME, or pair the "
                                  "rows in order with --by-position"
                                : "; name its column with --columns question=NAME");
    if (!(reading->needs & ROWS_NEED_ANSWER))
        return true;
    bool has_prediction = records_has_column(reader, PREDICTION);
    if (reading->rows->len == 1)
        reading->has_prediction = has_prediction;
    if (has_prediction != reading->has_prediction)
        return records_fail(reader, err,
                            "this row and the first keep their answers under different names; "
                            "name one with --columns answer=NAME");
    return has_prediction || records_has_column(reader, ANSWER) ||
           records_fail(reader, err,
                        "there is no answer; name its column with --columns answer=NAME");
}

static bool take_row(struct reading *reading, ponder_error *err)
{
    records *reader = reading->reader;
    if (reading->rows->len == PONDER_COMPARE_MAX_ROWS)
        return records_fail(reader, err, TOO_MANY_ROWS, PONDER_COMPARE_MAX_ROWS);
    struct answer_row *row = g_new(struct answer_row, 1);
    *row = (struct answer_row){.question = trimmed(records_text(reader, QUESTION)),
                               .references = json_array(),
                               .line = records_line(reader)};
    g_ptr_array_add(reading->rows, row);
    if (!check_columns(reading, row, err))
        return false;

    bool answer_is_reference = !records_has_column(reader, REFERENCE) &&
                               (reading->has_prediction || !(reading->needs & ROWS_NEED_ANSWER));
    fields_add_texts(row->references,
                     records_value(reader, answer_is_reference ? ANSWER : REFERENCE), NULL);
    return !(reading->needs & ROWS_NEED_ANSWER) ||
           read_answer(reading, reading->has_prediction ? PREDICTION : ANSWER, &row->answer, err);
}

static bool read_results_header(struct reading *reading, const json_t *header, ponder_error *err)
{
    reading->is_results = true;
    const char *version = json_get_string(header, "version");
    if (!version || !g_ascii_string_to_unsigned(version, 10, 1, JOB_VERSION, NULL, NULL))
        return records_fail(reading->reader, err, "a newer ponder wrote this file; upgrade ponder");
    const char *task = json_get_string(json_object_get(header, "settings"), "task");
    return g_strcmp0(task, "compare") != 0 ||
           records_fail(reading->reader, err, "this is a file of verdicts, not of answers");
}

/* "dq" stands for "dq:12" too. A failed item names its method only at the start of its key. */
static bool is_wanted(const char *wanted, const char *method)
{
    return !wanted ||
           (method && g_str_has_prefix(method, wanted) && strchr(": ", method[strlen(wanted)]));
}

static bool read_record(struct reading *reading, ponder_error *err)
{
    const json_t *record = records_object(reading->reader);
    if (g_strcmp0(json_get_string(record, "format"), JOB_FORMAT) == 0)
        return read_results_header(reading, record, err);
    if (reading->is_results && json_get_string(record, "error")) {
        reading->n_failed += is_wanted(reading->file->method, json_get_string(record, "key"));
        return true;
    }
    const char *method = records_text(reading->reader, METHOD);
    if (method)
        json_object_set_new(reading->methods, method, json_null());
    if (!is_wanted(reading->file->method, method))
        return true;
    return take_row(reading, err);
}

/* In a table of someone's own, a column called "method" may mean anything. */
static bool check_methods(const struct reading *reading, ponder_error *err)
{
    const char *wanted = reading->file->method;
    if (!wanted && !(reading->is_results && reading->needs & ROWS_NEED_ANSWER))
        return true;
    g_autoptr(GString) names = g_string_new(NULL);
    size_t n_taken = 0;
    for (void *at = json_object_iter(reading->methods); at;
         at = json_object_iter_next(reading->methods, at)) {
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", json_object_iter_key(at));
        n_taken += is_wanted(wanted, json_object_iter_key(at));
    }
    if (wanted && n_taken == 0)
        return error_set(err, PONDER_ERROR_INPUT, "%s has no method \"%s\"; it has %s",
                         reading->file->path, wanted, names->len ? names->str : "none");
    return n_taken <= 1 ||
           error_set(err, PONDER_ERROR_INPUT, "%s holds several methods; --pick one of %s",
                     reading->file->path, names->str);
}

static bool read_table(struct reading *reading, input *in, const struct records_options *options,
                       ponder_error *err)
{
    g_autoptr(records) reader = reading->reader = records_open_member(in, options, err);
    if (!reader)
        return false;
    while (records_next(reader))
        if (!read_record(reading, err))
            return false;
    return records_finish(reader, err);
}

static bool read_lines(struct reading *reading, input *in, ponder_error *err)
{
    for (;;) {
        size_t number = input_window(in)->line;
        g_autofree char *line = NULL;
        if (!input_line(in, RECORD_MAX_BYTES, &line, err))
            return false;
        if (!line)
            return true;
        g_autofree char *question = trimmed(line);
        if (!question)
            continue;
        if (reading->rows->len == PONDER_COMPARE_MAX_ROWS)
            return input_fail(in, number, err, TOO_MANY_ROWS, PONDER_COMPARE_MAX_ROWS);
        struct answer_row row = {g_steal_pointer(&question), .references = json_array(),
                                 .line = number};
        g_ptr_array_add(reading->rows, g_memdup2(&row, sizeof row));
    }
}

static bool read_member(struct reading *reading, input *in, ponder_error *err)
{
    const char *mapping = reading->file->columns ? reading->file->columns : "";
    const char *names[N_COLUMNS + 1] = {0};
    memcpy(names, USUAL_NAMES, sizeof USUAL_NAMES);
    /* The column that the user calls the answer is the answer, whatever stands beside it. */
    if (g_regex_match_simple("(^|,) *answer *=", mapping, 0, 0))
        names[PREDICTION] = NULL;
    const struct records_options options = {
        .columns = names, .headerless_columns = 2, .mapping = mapping};

    bool is_table =
        reading->needs & ROWS_NEED_ANSWER || *mapping ||
        g_strv_contains((const char *[]){"csv", "tsv", "json", "jsonl", NULL}, input_extension(in));
    if (!is_table && !records_detect(in, &options, &is_table, err))
        return false;
    return is_table ? read_table(reading, in, &options, err) : read_lines(reading, in, err);
}

GPtrArray *answer_rows_read(const ponder_answer_file *file, enum rows_need needs, size_t *n_failed,
                            const ponder_cancel *cancel, ponder_error *err)
{
    const struct input_options options = {.encoding = file->encoding, .cancel = cancel};
    g_autoptr(input) in = input_open(file->path, &options, err);
    if (!in)
        return NULL;
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    g_autoptr(json_t) methods = json_object();
    struct reading reading = {.file = file, .needs = needs, .rows = rows, .methods = methods};
    for (bool found = true; found;)
        if (!input_next(in, &found, err) || (found && !read_member(&reading, in, err)))
            return NULL;
    if (!check_methods(&reading, err))
        return NULL;
    if (rows->len == 0) {
        error_set(err, PONDER_ERROR_INPUT, "%s has no %s", file->path,
                  needs & ROWS_NEED_ANSWER ? "answers" : "questions");
        return NULL;
    }
    *n_failed = reading.n_failed;
    return g_steal_pointer(&rows);
}
