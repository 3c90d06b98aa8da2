/* Turning stored searches into the rows that trainers read. */
#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/trace_file.h"
#include "jobs/messages.h"
#include "jobs/runner.h"
#include "solve/prompts.h"
#include "teach/pairs.h"
#include "teach/rounds.h"

struct exporter;

/* Appends the rows of one record to `rows`. Its trace has been checked. */
typedef bool row_maker(const struct exporter *exporter, const json_t *record, const json_t *trace,
                       json_t *rows, ponder_error *err);

struct exporter {
    row_maker *make_rows;
    const ponder_export_options *options;
    ponder_export_counts *counts;
    GHashTable *given; /* the digests of the rows so far, where none is to be given twice */
};

/* The rows of one question belong together, and on one side of a validation split. */
static char *group_of(const json_t *trace)
{
    return job_digest(json_object_get(json_array_get(json_object_get(trace, "steps"), 0), "text"));
}

static bool is_of(const json_t *trace, const char *search)
{
    return strcmp(json_get_string(trace, "search"), search) == 0;
}

/* ---- The two kinds of row ---- */

static bool make_sft_rows(const struct exporter *exporter, const json_t *record,
                          const json_t *trace, json_t *rows, ponder_error *err)
{
    size_t turns = exporter->options->turns;
    bool only_readings = turns > 0 && exporter->counts->used >= turns;
    const json_t *rounds = json_object_get(record, "rounds");
    if (!is_of(trace, "ask"))
        return error_set(err, PONDER_ERROR_INPUT,
                         "this is a search of `solve`, which gives pairs: use `ponder export dpo`");
    if (!json_is_array(rounds))
        return error_set(err, PONDER_ERROR_INPUT,
                         "this search did not keep its prompts; `ponder annotate` writes those "
                         "that do");
    g_autofree char *group = group_of(trace);
    for (size_t i = 0; i < json_array_size(rounds); i++) {
        const json_t *round = json_array_get(rounds, i);
        const json_t *step =
            json_array_get(json_object_get(trace, "steps"),
                           (size_t)json_integer_value(json_object_get(round, "step")));
        if (!step || !rounds_is_whole(round))
            return error_set(err, PONDER_ERROR_INPUT, "round %zu is damaged", i + 1);
        if (only_readings && strcmp(json_get_string(step, "kind"), "reading") != 0)
            continue;
        json_array_append_new(rows,
                              messages_sft_row(group, json_incref(json_object_get(round, "prompt")),
                                               json_get_string(round, "completion")));
    }
    return true;
}

static bool make_dpo_rows(const struct exporter *exporter, const json_t *record,
                          const json_t *trace, json_t *rows, ponder_error *err)
{
    if (!is_of(trace, "solve"))
        return error_set(err, PONDER_ERROR_INPUT,
                         "this is a search of `ask`, and pairs come from those of `solve`; for "
                         "what `annotate` wrote, use `ponder export sft`");
    const json_t *steps = json_object_get(trace, "steps");
    const char *gold = json_string_value(json_array_get(json_object_get(record, "gold"), 0));
    g_autoptr(GArray) pairs = pairs_find(steps, gold);
    g_autofree char *group = group_of(trace);
    const char *problem = json_get_string(json_array_get(steps, 0), "text");
    const ponder_prompts prompts = prompts_for(problem, NULL);
    g_auto(model_prompt) prompt = solving_prompt(&prompts, true, problem);

    size_t most = exporter->options->pairs ? exporter->options->pairs : PONDER_DEFAULT_PAIRS;
    for (size_t i = 0; i < MIN(pairs->len, most); i++) {
        const struct pair *pair = &g_array_index(pairs, struct pair, i);
        json_array_append_new(rows, json_pack("{ss so so so}", "group", group, "prompt",
                                              messages_json(prompt.messages, prompt.n_messages),
                                              "chosen", messages_reply_json(pair->chosen),
                                              "rejected", messages_reply_json(pair->rejected)));
    }
    return true;
}

/* ---- Reading the files ---- */

static bool is_full(const struct exporter *exporter)
{
    return exporter->options->limit > 0 && exporter->counts->used == exporter->options->limit;
}

static bool give_rows(const struct exporter *exporter, const json_t *rows, ponder_error *err)
{
    uint64_t before = exporter->counts->rows;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (exporter->given &&
            !g_hash_table_add(exporter->given, job_digest(json_array_get(rows, i))))
            continue;
        g_autofree char *line = json_dumps(json_array_get(rows, i), 0);
        if (!exporter->options->line(exporter->options->data, line))
            return error_set(err, PONDER_ERROR_STORE, "the rows could not be written");
        exporter->counts->rows++;
    }
    exporter->counts->used += exporter->counts->rows > before;
    return true;
}

/* `place` is the file and the line. */
static bool take_record(const struct exporter *exporter, json_t *record, const char *place,
                        ponder_error *err)
{
    exporter->counts->records++;
    if (json_get_string(record, "key") && !json_object_get(record, "trace") &&
        (json_get_string(record, "error") || json_get_string(record, "outcome")))
        return true; /* an item that failed, or was not searched for */
    const json_t *trace = trace_file_unwrap(record);
    if (!trace_check(trace, place, err))
        return false;
    g_autoptr(json_t) rows = json_array();
    if (!exporter->make_rows(exporter, record, trace, rows, err))
        return error_prefix(err, "%s", place);
    return give_rows(exporter, rows, err);
}

static bool check_header(const json_t *header, const char *place, ponder_error *err)
{
    json_int_t version = json_integer_value(json_object_get(header, "version"));
    return version <= JOB_VERSION ||
           error_set(err, PONDER_ERROR_INPUT,
                     "%s: these results are of version %" JSON_INTEGER_FORMAT
                     ", and this ponder reads up to %d; upgrade ponder",
                     place, version, JOB_VERSION);
}

static bool read_member(const struct exporter *exporter, input *in, ponder_error *err)
{
    const struct window *window = input_window(in);
    bool is_journal = false;
    for (bool found = false; !is_full(exporter);) {
        if (!cancel_check(exporter->options->cancel, err) || !trace_file_seek(in, &found, err))
            return false;
        if (!found)
            break;
        g_autofree char *place = g_strdup_printf("%s, line %zu", input_name(in), window->line);
        g_autoptr(json_t) record = trace_file_read(in, err);
        /* A run that was killed, or is still going, has not finished its last line. */
        if (!record)
            return is_journal && window->at_end && !strchr(window->text, '\n');

        bool is_header = g_strcmp0(json_get_string(record, "format"), JOB_FORMAT) == 0;
        is_journal |= is_header;
        if (!(is_header ? check_header(record, place, err)
                        : take_record(exporter, record, place, err)))
            return false;
    }
    return true;
}

static bool read_file(const struct exporter *exporter, const char *path, ponder_error *err)
{
    const struct input_options options = {.encoding = exporter->options->encoding,
                                          .cancel = exporter->options->cancel};
    g_autoptr(input) in = input_open(path, &options, err);
    for (bool found = false; in && input_next(in, &found, err);) {
        if (!found)
            return true;
        if (!read_member(exporter, in, err))
            break;
    }
    return false;
}

static bool run(const struct exporter *exporter, const char *const *paths, ponder_error *err)
{
    *exporter->counts = (ponder_export_counts){0};
    for (; *paths; paths++)
        if (!read_file(exporter, *paths, err))
            return false;
    return true;
}

bool ponder_export_sft(const char *const *paths, const ponder_export_options *options,
                       ponder_export_counts *counts, ponder_error *err)
{
    return run(&(struct exporter){make_sft_rows, options, counts, NULL}, paths, err);
}

bool ponder_export_dpo(const char *const *paths, const ponder_export_options *options,
                       ponder_export_counts *counts, ponder_error *err)
{
    /* Two methods in one run may write the same solutions. */
    g_autoptr(GHashTable) given = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return run(&(struct exporter){make_dpo_rows, options, counts, given}, paths, err);
}
