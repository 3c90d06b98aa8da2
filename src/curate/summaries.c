/* An aggregator's training examples, from the results of a run with a stronger model. */
#include <string.h>

#include "base/error.h"
#include "base/records.h"
#include "curate/prompts.h"
#include "curate/settle.h"
#include "jobs/messages.h"
#include "jobs/runner.h"

static bool check_header(const input *in, const json_t *header, ponder_error *err)
{
    const char *task = json_get_string(json_object_get(header, "settings"), "task");
    if (g_strcmp0(json_get_string(header, "format"), JOB_FORMAT) != 0 ||
        g_strcmp0(task, CURATE_TASK) != 0)
        return input_fail(in, 1, err, "this is not a file that `ponder curate --out FILE` wrote");
    return json_integer_value(json_object_get(header, "version")) <= JOB_VERSION ||
           input_fail(in, 1, err, "these results are from a newer ponder; upgrade it");
}

/* `latest` gets each question's last result: as a log grows, some are settled again. */
static bool read_results(input *in, json_t *latest, ponder_error *err)
{
    for (size_t number = 1;; number++) {
        g_autofree char *line = NULL;
        if (!input_line(in, RECORD_MAX_BYTES, &line, err))
            return false;
        g_autoptr(json_t) record = line ? json_loads(line, 0, NULL) : NULL;
        if (number == 1 && !check_header(in, record, err))
            return false;
        /* A run that was killed, or is still going, has not finished its last line. */
        if (!record && input_window(in)->at_end && input_window(in)->length == 0)
            return true;
        if (!record && *g_strstrip(line))
            return input_fail(in, number, err, "this result is damaged; delete the line");
        const char *question = json_get_string(record, "question");
        if (question && g_strcmp0(json_get_string(record, "kind"), "opinion") == 0)
            json_object_set(latest, question, record);
        else if (question)
            json_object_del(latest, question);
    }
}

static bool read_file(const char *path, const ponder_export_options *options, json_t *latest,
                      ponder_error *err)
{
    struct input_options how = {.encoding = options->encoding, .cancel = options->cancel};
    g_autoptr(input) in = input_open(path, &how, err);
    for (bool found = true; found;)
        if (!in || !input_next(in, &found, err) || (found && !read_results(in, latest, err)))
            return false;
    return true;
}

/* NULL unless the model wrote most of the summary: the rest would only teach to copy. */
static char *row_of(const json_t *result)
{
    const json_t *viewpoints = json_object_get(result, "viewpoints");
    const char *summary = json_get_string(result, "answer");
    json_int_t covered = json_integer_value(json_object_get(result, "covered_by_draft"));
    if (!summary || 2 * covered <= (json_int_t)json_array_size(viewpoints))
        return NULL;
    g_auto(model_prompt) prompt = prompts_summary(json_get_string(result, "question"), viewpoints);
    g_autofree char *group = job_digest(json_object_get(result, "question"));
    g_autoptr(json_t) row =
        messages_sft_row(group, messages_json(prompt.messages, prompt.n_messages), summary);
    return json_dumps(row, 0);
}

bool ponder_export_summaries(const char *const *paths, const ponder_export_options *options,
                             ponder_export_counts *counts, ponder_error *err)
{
    *counts = (ponder_export_counts){0};
    g_autoptr(json_t) latest = json_object();
    for (; *paths; paths++)
        if (!read_file(*paths, options, latest, err))
            return false;
    const char *question = NULL;
    json_t *result = NULL;
    json_object_foreach (latest, question, result) {
        if (options->limit > 0 && counts->used == options->limit)
            break;
        g_autofree char *row = row_of(result);
        if (row && !options->line(options->data, row))
            return error_set(err, PONDER_ERROR_STORE, "the rows could not be written");
        counts->records++;
        counts->rows = counts->used += row != NULL;
    }
    return true;
}
