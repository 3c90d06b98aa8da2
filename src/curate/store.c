#include <string.h>

#include "curate/ballot.h"
#include "curate/outputs.h"
#include "knowledge/curated.h"
#include "knowledge/kb.h"

/* Sets `*found` to the kept question that a pair answers, under any of its wordings. */
static bool find_question(const struct run *run, const struct entry *pair,
                          const struct question **found, ponder_error *err)
{
    const json_t *spellings = json_object_get(pair->details, "spellings");
    bool ok = log_find(run->log, pair->title, found, run->options->cancel, err);
    for (size_t i = 0; ok && !*found && i < json_array_size(spellings); i++) {
        const char *text = json_string_value(json_array_get(spellings, i));
        ok = !text || log_find(run->log, text, found, run->options->cancel, err);
    }
    return ok;
}

static bool note_person(void *data, const struct entry *pair, ponder_error *err)
{
    struct run *run = data;
    const struct question *question = NULL;
    if (curated_is_replaceable(pair))
        return true;
    if (!find_question(run, pair, &question, err))
        return false;
    if (question && !run->outcomes[question->rank].by_person)
        run->outcomes[question->rank].by_person = g_strdup(pair->text);
    return true;
}

bool store_look(struct run *run, ponder_error *err)
{
    struct encoder_request request = run->log->encoder;
    request.progress = run->options->progress;
    request.cancel = run->options->cancel;
    return curated_read_pairs(run->kb_path, note_person, run, &request, err);
}

/* A question that this log lacks, or says too little about, keeps its earlier pair. */
static bool keep_earlier(void *data, const struct entry *pair, bool *keep, ponder_error *err)
{
    struct run *run = data;
    const struct question *question = NULL;
    if (!find_question(run, pair, &question, err))
        return false;
    struct outcome *outcome = question ? &run->outcomes[question->rank] : NULL;
    bool is_disputed = outcome && g_strcmp0(outcome_held_because(outcome), HELD_FOR_CONFLICT) == 0;
    if (is_disputed && !outcome->withdrawn)
        outcome->withdrawn = g_strdup(pair->text);
    *keep = !outcome || !(is_disputed || outcome->by_person || outcome_answer(outcome));
    return true;
}

static json_t *details_of(const struct run *run, const struct question *question)
{
    const struct outcome *outcome = &run->outcomes[question->rank];
    ponder_model *writer = outcome_is(outcome, "opinion") && run->options->aggregator
                               ? run->options->aggregator
                               : run->model;
    json_t *spellings = json_array();
    for (const char *const *text = question->shown.spellings; *text; text++)
        json_array_append_new(spellings, json_string(*text));
    g_autofree char *name = g_utf8_make_valid(writer ? model_name(writer) : "log", -1);
    return json_pack("{sI sO* sO* ss so sO*}", "frequency", (json_int_t)question->shown.frequency,
                     "votes", json_object_get(outcome->result, "votes"), "samples",
                     json_object_get(outcome->result, "samples"), "model", name, "spellings",
                     spellings, "kind", json_object_get(outcome->result, "kind"));
}

static bool put_pairs(const struct run *run, struct sink *sink, ponder_error *err)
{
    for (size_t rank = 0; rank < run->log->questions->len; rank++) {
        const struct question *question = run->log->questions->pdata[rank];
        const char *answer = outcome_answer(&run->outcomes[rank]);
        g_autoptr(json_t) details = answer ? details_of(run, question) : NULL;
        if (answer && !curated_put(sink, question->shown.text, answer, details, err))
            return false;
    }
    return true;
}

/* A run may take hours, in which a person may have added to the base: it is read again under the
 * same lock that the writing holds. */
bool store_pairs(struct run *run, ponder_error *err)
{
    ponder_kb_add_options options = {.encoder = run->log->encoder.options,
                                     .progress = run->options->progress,
                                     .cancel = run->options->cancel};
    struct sink *sink = kb_sink_open(run->kb_path, &options, run->log->encoder.open, err);
    if (!sink)
        return false;
    bool ok = curated_each_pair(kb_sink_base(sink), note_person, run, err) &&
              curated_begin(sink, keep_earlier, run, err) && put_pairs(run, sink, err) &&
              sink->methods->end(sink, err) && sink->methods->commit(sink, err);
    sink->methods->close(sink);
    return ok;
}
