/* Training an adapter: the data, the plan, and then a step at a time. */
#include <math.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/progress.h"
#include "base/random.h"
#include "model/gguf.h"
#include "teach/train_folder.h"
#include "teach/train_plan.h"

#define TAPE_BYTES ((size_t)1 << 30)
#define SHOWN_STEPS 10 /* the progress bar has their mean loss */

typedef struct {
    const ponder_model_options *model;
    const ponder_train_options *options;
    ponder_train_result *result;
    struct local_files *files;
    struct sft_data *data;
    train_plan plan;
    struct train_folder *folder;
    struct pool *pool;
    struct lora *lora;
    struct moments moments;
    struct learner *learner;
    size_t saved_steps;
    double saved_at;
} training;

static void training_clear(training *t)
{
    learner_close(t->learner);
    g_free(t->moments.first);
    g_free(t->moments.second);
    lora_free(t->lora);
    pool_free(t->pool);
    train_folder_close(t->folder);
    train_plan_clear(&t->plan);
    sft_free(t->data);
    local_files_close(t->files);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(training, training_clear)

ponder_train_options ponder_train_options_default(void)
{
    return (ponder_train_options){.rank = 16,
                                  .alpha = 32,
                                  .epochs = 1,
                                  .batch = 4,
                                  .learning_rate = 5e-4,
                                  .warmup = 0.05,
                                  .weight_decay = 0.01,
                                  .clip = 1,
                                  .validation = 0.05,
                                  .max_tokens = 8192,
                                  .save_seconds = 60};
}

static bool check_options(const ponder_model_options *model, const ponder_train_options *o,
                          ponder_error *err)
{
    if ((model->urls && *model->urls) || (model->name && gguf_is_file(model->name)))
        return error_set(
            err, PONDER_ERROR_INPUT,
            "only the built-in engine trains; give -m a Hugging Face name or a folder");
    if (model->bits != 8 && model->bits != 16)
        return error_set(err, PONDER_ERROR_INPUT,
                         "training takes --bits 8 or 16; its adapter then runs at any width");
    const struct {
        const char *flag;
        double value, least, most;
    } ranges[] = {
        {"--rank", o->rank, 1, PONDER_MAX_RANK},
        {"--alpha", o->alpha, 0.01, 1e4},
        {"--epochs", o->epochs, 1, 1e4},
        {"--batch", o->batch, 1, 1e6},
        {"--learning-rate", o->learning_rate, 1e-9, 1},
        {"--warmup", o->warmup, 0, 0.9},
        {"--weight-decay", o->weight_decay, 0, 1},
        {"--clip", o->clip, 0, 1e6},
        {"--validation", o->validation, 0, 0.9},
        {"--max-tokens", o->max_tokens, 2, 1 << 20},
        {"--save-every", o->save_seconds, 0, 1e9},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
        if (!(ranges[i].value >= ranges[i].least && ranges[i].value <= ranges[i].most))
            return error_set(err, PONDER_ERROR_INPUT, "%s must be from %.10g to %.10g",
                             ranges[i].flag, ranges[i].least, ranges[i].most);
    return true;
}

/* All that decides the adapter, but for the kernel: a run may move to another machine. */
static json_t *settings_of(const training *t)
{
    const ponder_train_options *o = t->options;
    const struct adapter *start = t->files->adapter;
    g_autofree char *seed = g_strdup_printf("%" G_GUINT64_FORMAT, o->seed);
    return json_pack("{ss ss? ss si si sf si si sf sf sf sf sf ss}", "model", t->files->fingerprint,
                     "adapter", start ? start->fingerprint : NULL, "data", t->data->digest, "bits",
                     t->model->bits, "rank", (int)t->lora->rank, "alpha",
                     t->lora->scale * (double)t->lora->rank, "epochs", o->epochs, "batch", o->batch,
                     "learning-rate", o->learning_rate, "warmup", o->warmup, "weight-decay",
                     o->weight_decay, "clip", o->clip, "validation", o->validation, "seed", seed);
}

/* The cheap steps come first, so that a slip is found before a model is downloaded. */
static bool prepare(training *t, const char *data, const char *out, ponder_error *err)
{
    const ponder_train_options *o = t->options;
    t->files = local_files_open(t->model, err);
    t->data = t->files ? sft_read(data, t->files, o, t->model, err) : NULL;
    if (!t->data || !local_files_fetch_weights(t->files, err))
        return false;
    t->plan = train_plan_new(t->data, o);

    const struct adapter *start = t->files->adapter;
    t->lora = lora_new(&t->files->config, start ? start->rank : (size_t)o->rank,
                       start ? start->scale : o->alpha / o->rank, random_bits(~o->seed, 0));
    if (start && !lora_load(t->lora, start, err))
        return false;
    g_autoptr(json_t) settings = settings_of(t);
    t->folder = train_folder_open(out, settings, err);
    return t->folder != NULL;
}

static bool save(training *t, ponder_error *err)
{
    bool ok = train_folder_save(t->folder, t->lora, t->moments, t->plan.steps, err);
    t->saved_steps = train_folder_steps(t->folder);
    t->saved_at = clock_seconds();
    return ok;
}

static bool start_engine(training *t, ponder_error *err)
{
    t->moments = (struct moments){g_new0(float, t->lora->n), g_new0(float, t->lora->n)};
    if (!train_folder_restore(t->folder, t->lora, t->moments, err))
        return false;
    t->pool = pool_new(t->model->threads, err);
    if (!t->pool)
        return false;
    t->learner = learner_open(hub_folder(t->files->repo), t->lora, t->pool,
                              (struct learner_limits){t->data->longest, TAPE_BYTES}, t->model, err);
    /* A disk that cannot take a checkpoint had better say so now. */
    return t->learner ? save(t, err) : error_prefix(err, "%s", t->files->name);
}

static json_t *history(const training *t, const char *name)
{
    return json_object_get(t->folder->record, name);
}

/* The mean loss of the last `n` steps. */
static double recent_loss(const training *t, size_t n)
{
    size_t done = train_folder_steps(t->folder), first = done - MIN(done, n);
    double sum = 0;
    for (size_t i = first; i < done; i++)
        sum += json_number_value(json_array_get(history(t, "losses"), i));
    return sum / (double)(done - first);
}

static bool fail_as_diverged(ponder_error *err)
{
    return error_set(err, PONDER_ERROR_MODEL,
                     "the loss is no longer finite; start again in another --out, with a lower "
                     "--learning-rate");
}

static struct lesson lesson_of(const training *t, const GArray *examples)
{
    return (struct lesson){(const struct example *)(const void *)examples->data, examples->len,
                           .cancel = t->model->cancel};
}

/* Before the first step and after each epoch, unless the record has it. */
static bool validate(training *t, ponder_error *err)
{
    size_t step = train_folder_steps(t->folder);
    if (t->plan.n_validation == 0 ||
        json_array_size(history(t, "validation")) > step / t->plan.steps_per_epoch)
        return true;
    g_autoptr(GArray) examples = train_plan_validation(&t->plan);
    struct lesson lesson = lesson_of(t, examples);
    lesson.progress = &t->model->progress;
    lesson.task = "Validating";
    struct tally tally;
    if (!learner_run(t->learner, &lesson, &tally, err))
        return false;
    if (!isfinite(tally.loss))
        return fail_as_diverged(err);
    json_array_append_new(
        history(t, "validation"),
        json_pack("[If]", (json_int_t)step, tally.loss / (double)tally.n_targets));
    return true;
}

static void report(const training *t)
{
    size_t done = train_folder_steps(t->folder);
    g_autofree char *task =
        done ? g_strdup_printf("Training: loss %.3f", recent_loss(t, SHOWN_STEPS)) : NULL;
    progress_report(&t->model->progress, task ? task : "Training", done, t->plan.steps,
                    PONDER_UNIT_ITEMS);
}

/* A step can be long, and a bar is drawn only when it is reported to. */
static void report_within_step(void *data, const char *task, uint64_t done, uint64_t total,
                               ponder_unit unit)
{
    (void)task, (void)done, (void)total, (void)unit;
    report(data);
}

static bool take_step(training *t, ponder_error *err)
{
    double started = clock_seconds();
    size_t step = train_folder_steps(t->folder);
    g_autoptr(GArray) examples = train_plan_batch(&t->plan, step);
    struct lesson lesson = lesson_of(t, examples);
    lesson.wants_gradients = true;
    lesson.progress = &(ponder_progress){report_within_step, t};
    struct tally tally;
    if (!learner_run(t->learner, &lesson, &tally, err))
        return false;

    double share = 1 / (double)tally.n_targets;
    const struct adamw_step update = {step + 1, train_plan_rate(&t->plan, step),
                                      t->options->weight_decay, t->options->clip, share};
    if (!isfinite(tally.loss) || !adamw_update(t->lora, t->moments, update, t->pool))
        return fail_as_diverged(err);
    json_array_append_new(history(t, "losses"), json_real(tally.loss * share));

    for (size_t i = 0; i < lesson.n; i++)
        t->result->tokens += lesson.examples[i].n;
    t->result->passed_tokens += tally.n_passed;
    t->result->seconds += clock_seconds() - started;
    return true;
}

static bool take_steps(training *t, ponder_error *err)
{
    while (validate(t, err)) {
        report(t);
        if (train_folder_steps(t->folder) >= t->plan.steps)
            return true;
        if (!take_step(t, err) ||
            (clock_seconds() - t->saved_at >= t->options->save_seconds && !save(t, err)))
            return false;
    }
    return false;
}

static bool train(training *t, ponder_error *err)
{
    if (!start_engine(t, err))
        return false;
    ponder_error problem = {0};
    bool is_done = take_steps(t, &problem);
    g_clear_pointer(&t->learner, learner_close);
    if (is_done)
        return train_folder_finish(t->folder, t->lora, t->files, err);
    if (problem.status == PONDER_ERROR_CANCELLED &&
        train_folder_steps(t->folder) > t->saved_steps && !save(t, err))
        return false;
    return error_copy(err, &problem);
}

static double validation_loss(const training *t, size_t index)
{
    const json_t *pair = json_array_get(history(t, "validation"), index);
    return pair ? json_number_value(json_array_get(pair, 1)) : NAN;
}

bool ponder_train_adapter(const ponder_model_options *model, const char *data, const char *out,
                          const ponder_train_options *options, ponder_train_result *result,
                          ponder_error *err)
{
    const ponder_train_options defaults = ponder_train_options_default();
    g_auto(training) t = {model, options ? options : &defaults, .result = result};
    if (!check_options(model, t.options, err) || !prepare(&t, data, out, err))
        return false;
    *result = (ponder_train_result){.examples = t.data->examples->len,
                                    .dialogues = t.data->dialogues->len,
                                    .validation_dialogues = t.plan.n_validation,
                                    .too_long = t.data->too_long,
                                    .first_too_long = t.data->first_too_long,
                                    .steps = t.plan.steps,
                                    .resumed_steps = train_folder_steps(t.folder)};
    if (!t.folder->is_finished && !train(&t, err))
        return false;
    result->loss = recent_loss(&t, t.plan.steps / 10 + 1);
    result->validation_loss_before = validation_loss(&t, 0);
    result->validation_loss = validation_loss(&t, t.options->epochs);
    return true;
}
