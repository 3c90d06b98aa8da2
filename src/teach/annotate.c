/* Making trajectories to train on: each question goes through the real search, whose turns are
 * taken by a model or from the gold evidence, and is kept if it ends as it should. */
#include <math.h>
#include <string.h>

#include "ask/prompts.h"
#include "base/error.h"
#include "base/names.h"
#include "base/results.h"
#include "base/usage.h"
#include "jobs/runner.h"
#include "jobs/settings.h"
#include "teach/gold.h"

#define DEFAULT_WRONG_TURNS 0.25
#define DEFAULT_UNANSWERABLE 0.1
#define DEFAULT_PARALLEL 8
#define RETRY_TEMPERATURE 0.7
#define QUERY_BYTES 1000

enum outcome { KEPT, NO_EVIDENCE, MISSED, NO_ROUNDS };
static const char *const OUTCOMES[] = {"kept", "no_evidence", "missed", "no_rounds", NULL};

/* One search to make. */
struct task {
    const struct question *question;
    bool is_hidden; /* its evidence is */
    enum wrong_turn wrong_turn;
};

struct work {
    ponder_model *teacher;
    ponder_source *source;
    const ponder_annotate_options *options;
    ponder_annotate_counts *counts;
    GArray *tasks;
};

/* One search, made. */
typedef struct {
    recorder *recorder;
    ponder_ask_result *result;
    bool is_right;
} attempt;

static void attempt_clear(attempt *self)
{
    ponder_ask_result_free(self->result);
    recorder_free(self->recorder);
    *self = (attempt){0};
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(attempt, attempt_clear)

/* ---- One question ---- */

/* Replaces the attempt with a new one. The search is given the question's text, and no more. */
static bool try_once(const struct work *work, const struct exercise *exercise, bool is_unanswerable,
                     struct teacher teacher, int number, attempt *self, ponder_error *err)
{
    attempt_clear(self);
    self->recorder = recorder_new(teacher);
    const char *question = exercise->question->text;
    ponder_ask_options options = work->options->ask;
    options.samples = 1;
    options.no_plan = true; /* the turns are what there is to learn */
    options.examples = teacher.model ? options.examples : PONDER_EXAMPLES_NEVER;
    options.search.seed = job_seed(options.search.seed + (uint64_t)number, question);
    options.search.cancel = exercise->cancel;
    options.search.listener = recorder_listener(self->recorder);
    self->result =
        ponder_ask(recorder_model(self->recorder), exercise->source, question, &options, err);
    if (!self->result)
        return false;
    /* A search that ran into a limit would teach never to finish. */
    self->is_right = self->result->stop == PONDER_STOP_DONE &&
                     (is_unanswerable ? !self->result->answer
                                      : match_reaches(exercise->words, exercise->question,
                                                      self->result->answer));
    return true;
}

static json_t *result_of(const struct task *task, const attempt *last, const ponder_usage *usage)
{
    g_autoptr(json_t) rounds = last->is_right ? recorder_rounds(last->recorder) : json_array();
    enum outcome outcome = !last->result                 ? NO_EVIDENCE
                           : !last->is_right             ? MISSED
                           : json_array_size(rounds) > 0 ? KEPT
                                                         : NO_ROUNDS;
    const struct question *question = task->question;
    json_t *result = json_pack("{ss? ss sO ss sb}", "id", question->id, "question", question->text,
                               "gold", question->answers, "outcome", OUTCOMES[outcome],
                               "evidence_hidden", task->is_hidden);
    if (last->result)
        json_object_update_new(
            result, json_pack("{ss? si so so sO}", "answer", last->result->answer, "backtracks",
                              last->result->backtracks, "usage", json_from_usage(usage), "trace",
                              trace_json(last->result->trace), "rounds", rounds));
    return result;
}

static json_t *ask_teacher(const struct work *work, const struct task *task,
                           const struct exercise *exercise, ponder_error *err)
{
    g_auto(attempt) last = {0};
    ponder_usage usage = {0};
    for (int i = 0; i < work->options->ask.samples && !last.is_right; i++) {
        struct teacher teacher = {.model = work->teacher, .temperature = i ? RETRY_TEMPERATURE : 0};
        if (!try_once(work, exercise, task->question->unanswerable, teacher, i, &last, err))
            return NULL;
        usage_add(&usage, &last.result->usage);
    }
    return result_of(task, &last, &usage);
}

static json_t *follow_gold(const struct work *work, const struct task *task,
                           const struct exercise *whole, ponder_error *err)
{
    g_auto(attempt) last = {0};
    const ponder_usage no_usage = {0};
    g_autoptr(ponder_hits) hops = hops_find(whole, err);
    if (!hops)
        return NULL;
    if (ponder_hits_count(hops) == 0 && !task->question->unanswerable)
        return result_of(task, &last, &no_usage);

    /* A search that takes no wrong turn gets as far as the page with the answer. */
    g_autoptr(ponder_source) hiding =
        task->is_hidden ? hops_hide(whole, hops, task->wrong_turn == WRONG_TURN_NONE) : NULL;
    struct exercise exercise = *whole;
    exercise.source = hiding ? hiding : whole->source;
    bool is_unanswerable = task->is_hidden || task->question->unanswerable;
    struct gold gold = {.has_more_guesses = true};
    for (size_t guess = 0; gold.has_more_guesses && guess < GOLD_MOST_GUESSES && !last.is_right;
         guess++) {
        gold = (struct gold){.exercise = &exercise,
                             .hops = hops,
                             .is_in_vain = is_unanswerable,
                             .wrong_turn = task->wrong_turn,
                             .guess = guess};
        if (!try_once(work, &exercise, is_unanswerable, gold_teacher(&gold), 0, &last, err))
            return NULL;
        if (gold.error.status != PONDER_OK) {
            error_copy(err, &gold.error);
            return NULL;
        }
    }
    return result_of(task, &last, &no_usage);
}

static json_t *run_task(void *data, size_t item, const ponder_cancel *cancel, ponder_error *err)
{
    const struct work *work = data;
    const struct task *task = &g_array_index(work->tasks, struct task, item);
    g_autoptr(analyzer) words = analyzer_new(0);
    g_autofree char *query = prompt_quote(task->question->text, QUERY_BYTES);
    const struct exercise exercise = {task->question, query, work->source, words, cancel};
    return work->teacher ? ask_teacher(work, task, &exercise, err)
                         : follow_gold(work, task, &exercise, err);
}

static void count_result(void *data, size_t item, json_t *result)
{
    const struct work *work = data;
    ponder_annotate_counts *counts = work->counts;
    const char *error = json_get_string(result, "error");
    const char *name = json_get_string(result, "outcome");
    size_t outcome = 0;
    if (!name || !names_find(OUTCOMES, name, "outcome", &outcome, NULL)) {
        if (counts->failed++ == 0)
            error_set(&counts->first_failure, PONDER_ERROR_INPUT, "%s: %s",
                      g_array_index(work->tasks, struct task, item).question->key,
                      error ? error : "its line in the file is damaged");
        return;
    }
    uint64_t *const tallies[] = {&counts->kept, &counts->no_evidence, &counts->missed,
                                 &counts->no_rounds};
    ++*tallies[outcome];
    ponder_usage usage = json_to_usage(json_object_get(result, "usage"));
    usage_add(&counts->usage, &usage);
    if (outcome != KEPT)
        return;
    bool answered = json_get_string(result, "answer") != NULL;
    counts->rounds += json_array_size(json_object_get(result, "rounds"));
    counts->declined += !answered;
    counts->backtracked +=
        answered && json_integer_value(json_object_get(result, "backtracks")) > 0;
}

/* ---- The job ---- */

/* Spreads a share evenly over a file's rows, from its first, so that even a short file has its part
 * and a row's lot is the same in a longer run. Gives 0, or the row's number among those picked. */
static size_t pick(double share, size_t row)
{
    double picked = ceil(share * (double)row - 1e-9);
    return picked > ceil(share * (double)(row - 1) - 1e-9) ? (size_t)picked : 0;
}

static GArray *list_tasks(const struct work *work, const ponder_dataset *dataset)
{
    GArray *tasks = g_array_new(FALSE, FALSE, sizeof(struct task));
    for (size_t i = 0; i < dataset->questions->len; i++) {
        const struct question *question = dataset_question(dataset, i);
        size_t astray = work->teacher ? 0 : pick(work->options->wrong_turns, question->row);
        size_t hidden = work->teacher ? 0 : pick(work->options->unanswerable, question->row);
        struct task task = {question, false,
                            !astray      ? WRONG_TURN_NONE
                            : astray % 2 ? WRONG_TURN_FIRST
                                         : WRONG_TURN_LAST};
        g_array_append_val(tasks, task);
        task = (struct task){question, true, hidden % 2 ? WRONG_TURN_FIRST : WRONG_TURN_NONE};
        if (hidden && !question->unanswerable)
            g_array_append_val(tasks, task);
    }
    return tasks;
}

static void add_item(GArray *items, const struct task *task)
{
    const struct question *question = task->question;
    g_autoptr(json_t) given = json_pack("[sOOOO]", question->text, question->answers,
                                        question->titles, question->ids, question->parts);
    g_autofree char *key = g_strconcat(question->key, task->is_hidden ? " hidden" : "", NULL);
    job_items_add(items, key, given, 0);
}

/* Every option that can change a trajectory must show here, or a resumed run could mix two kinds.
 */
static json_t *settings_of(const struct work *work, const ponder_dataset *dataset)
{
    const ponder_annotate_options *options = work->options;
    json_t *settings =
        settings_of_run("annotate", work->teacher, dataset, options->source_identity);
    json_object_update_new(settings, settings_of_ask_method(&options->ask));
    if (!work->teacher)
        json_object_update_new(settings, json_pack("{sf sf}", "wrong_turns", options->wrong_turns,
                                                   "unanswerable", options->unanswerable));
    return settings;
}

static bool check_options(const ponder_dataset *dataset, const ponder_annotate_options *options,
                          ponder_error *err)
{
    if (dataset->task != PONDER_EVAL_ASK)
        return error_set(err, PONDER_ERROR_INPUT, "the data set was not read for ask");
    if (options->out_path && ponder_ask_method_name(options->ask.method) &&
        options->ask.samples >= 1 && options->wrong_turns >= 0 && options->wrong_turns <= 1 &&
        options->unanswerable >= 0 && options->unanswerable <= 1)
        return true;
    return error_set(err, PONDER_ERROR_INPUT,
                     "annotate needs a file to write, a known method, a sample or more, and shares "
                     "from 0 to 1; start from ponder_annotate_options_default()");
}

ponder_annotate_options ponder_annotate_options_default(void)
{
    return (ponder_annotate_options){.ask = ponder_ask_options_default(),
                                     .wrong_turns = DEFAULT_WRONG_TURNS,
                                     .unanswerable = DEFAULT_UNANSWERABLE,
                                     .parallel = DEFAULT_PARALLEL};
}

bool ponder_annotate(ponder_model *teacher, ponder_source *source, const ponder_dataset *dataset,
                     const ponder_annotate_options *options, ponder_annotate_counts *counts,
                     ponder_error *err)
{
    *counts = (ponder_annotate_counts){0};
    if (!check_options(dataset, options, err))
        return false;
    struct work work = {teacher, source, options, counts, NULL};
    g_autoptr(GArray) tasks = work.tasks = list_tasks(&work, dataset);
    g_autoptr(GArray) items = job_items_new();
    for (size_t i = 0; i < tasks->len; i++)
        add_item(items, &g_array_index(tasks, struct task, i));

    g_autoptr(json_t) settings = settings_of(&work, dataset);
    const struct job job = {
        .task = "annotate",
        .items = items,
        /* With no model to wait for, one at a time is quick, and always gives the same order. */
        .parallel = teacher ? options->parallel : 1,
        .settings = settings,
        .path = options->out_path,
        .run = run_task,
        .take = count_result,
        .data = &work,
        .progress = options->progress,
        .cancel = options->cancel,
    };
    size_t resumed = 0;
    bool ok = job_run(&job, &resumed, err);
    counts->searches = tasks->len;
    counts->resumed = resumed;
    return ok;
}
