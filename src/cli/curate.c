/* `ponder curate` */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "base/usage.h"
#include "cli/model_flags.h"
#include "cli/source_flags.h"

#define COUNTED "%" G_GUINT64_FORMAT
#define QUESTIONS_SHOWN 10
#define PREVIEW_BYTES 200

/* One run of the command: its flags, and what it has opened. */
typedef struct {
    struct cli *cli;
    char *kb_path, *columns, *encoding, *aggregator_name;
    char *held_path, *dropped_path, *split_folder, *out_path;
    int top;
    gint64 seed;
    gboolean dry_run;
    model_flags model_flags;
    source_flags encoder;
    ponder_curate_options options;

    ponder_log *log;
    ponder_model *model;
    ponder_curate_result *plan, *result;
} curation;

static void curation_clear(curation *self)
{
    ponder_curate_result_free(self->result);
    ponder_curate_result_free(self->plan);
    ponder_model_close(self->options.aggregator);
    ponder_model_close(self->model);
    ponder_log_free(self->log);
    source_flags_clear(&self->encoder);
    model_flags_clear(&self->model_flags);
    char *strings[] = {self->kb_path,         self->columns,   self->encoding,
                       self->aggregator_name, self->held_path, self->dropped_path,
                       self->split_folder,    self->out_path};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(curation, curation_clear)

static GOptionGroup *log_flags(curation *self)
{
    const GOptionEntry entries[] = {
        {"top", 0, 0, G_OPTION_ARG_INT, &self->top, "Keep the N most frequent questions (50000)",
         "N"},
        {"columns", 0, 0, G_OPTION_ARG_FILENAME, &self->columns,
         "Which column is the question, answer, messages, role or count", "ROLE=NAME,..."},
        {"encoding", 0, 0, G_OPTION_ARG_FILENAME, &self->encoding, "The log's encoding (UTF-8)",
         "NAME"},
        {"encoder", 0, 0, G_OPTION_ARG_FILENAME, &self->encoder.encoder,
         "A sentence-transformers model, or a server's", "MODEL"},
        {"encoder-url", 0, 0, G_OPTION_ARG_FILENAME, &self->encoder.encoder_url,
         "An OpenAI-compatible server of embeddings", "URL"},
        {0},
    };
    GOptionGroup *group = g_option_group_new("log", "The log:", "Show the log's flags", NULL, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

static GOptionGroup *output_flags(curation *self)
{
    const GOptionEntry entries[] = {
        {"held", 0, 0, G_OPTION_ARG_FILENAME, &self->held_path,
         "The CSV of questions to review (beside the base)", "FILE"},
        {"dropped", 0, 0, G_OPTION_ARG_FILENAME, &self->dropped_path,
         "The CSV of dropped questions (beside the base)", "FILE"},
        {"split", 0, 0, G_OPTION_ARG_FILENAME, &self->split_folder,
         "Write train.json and test.json in DIR", "DIR"},
        {"test-share", 0, 0, G_OPTION_ARG_DOUBLE, &self->options.test_share,
         "The share of the pairs that go to test.json (0.1)", "SHARE"},
        {"out", 'o', 0, G_OPTION_ARG_FILENAME, &self->out_path,
         "Keep each question's result in FILE, and resume from it", "FILE"},
        {0},
    };
    GOptionGroup *group =
        g_option_group_new("output", "Other output:", "Show output flags", NULL, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

static bool parse_flags(curation *self, int *argc, char **argv, ponder_error *err)
{
    ponder_curate_options *options = &self->options;
    int usual_parallel = options->parallel;
    options->parallel = G_MININT;
    const GOptionEntry flags[] = {
        {"kb", 0, 0, G_OPTION_ARG_FILENAME, &self->kb_path, "The base to store the pairs in",
         "FILE"},
        {"samples", 0, 0, G_OPTION_ARG_INT, &options->samples,
         "The model's answers to each question (5); 0 uses no model", "N"},
        {"margin", 0, 0, G_OPTION_ARG_DOUBLE, &options->margin,
         "The votes by which an answer must lead (1.5)", "VOTES"},
        {"aggregator", 0, 0, G_OPTION_ARG_FILENAME, &self->aggregator_name,
         "A model, or an adapter's folder, that summarises opinions", "MODEL|DIR"},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &self->dry_run,
         "Only group, rank and estimate the tokens", NULL},
        {"seed", 0, 0, G_OPTION_ARG_INT64, &self->seed, "Seed of the samples and the split (0)",
         "N"},
        {"parallel", 0, 0, G_OPTION_ARG_INT, &options->parallel,
         "Settle N questions at once (8, or --concurrency)", "N"},
        {0},
    };
    struct syntax syntax = {
        .usage = "curate LOG... --kb FILE",
        .summary =
            "Finds the most frequent questions of a dialogue log (- is standard input), settles\n"
            "their answers by a vote or a summary, and stores the reliable ones in a base.",
        .min_operands = 1,
        .max_operands = G_MAXINT,
        .flags = flags,
        .groups = (GOptionGroup *[]){log_flags(self), output_flags(self),
                                     model_flags_group(&self->model_flags), NULL},
    };
    if (!cli_parse(self->cli, &syntax, argc, argv, err))
        return false;
    if (!self->kb_path)
        return error_set(err, PONDER_ERROR_INPUT,
                         "name the base to store the pairs in with --kb FILE");
    if (options->parallel == G_MININT)
        options->parallel =
            CLAMP(self->model_flags.concurrency, usual_parallel, PONDER_MAX_PARALLEL);
    return cli_check_range("--top", self->top, 1, G_MAXINT, err) &&
           cli_check_range("--samples", options->samples, 0, PONDER_CURATE_MAX_SAMPLES, err) &&
           cli_check_range("--margin", options->margin, 0.1, 1e6, err) &&
           cli_check_range("--test-share", options->test_share, 0.001, 0.999, err) &&
           cli_check_range("--threads", self->model_flags.threads, 0, 1024, err) &&
           cli_check_range("--parallel", options->parallel, 1, PONDER_MAX_PARALLEL, err);
}

static bool read_log(curation *self, char *const *paths, ponder_error *err)
{
    ponder_log_options options = {.top = self->top,
                                  .columns = self->columns,
                                  .encoding = self->encoding,
                                  .encoder = source_flags_encoder(&self->encoder),
                                  .progress = cli_progress(self->cli),
                                  .cancel = self->cli->cancel};
    options.encoder.threads = self->model_flags.threads;
    self->log = ponder_log_read((const char *const *)paths, &options, err);
    return self->log != NULL;
}

/* A folder on this machine is run here, whatever server the other model is on. An adapter names
 * its own model. */
static bool open_aggregator(curation *self, ponder_error *err)
{
    char *name = self->aggregator_name;
    g_autofree char *config = g_build_filename(name, "adapter_config.json", NULL);
    model_flags flags = self->model_flags;
    flags.name = name;
    flags.adapter = g_file_test(config, G_FILE_TEST_EXISTS) ? name : NULL;
    flags.urls = g_file_test(name, G_FILE_TEST_EXISTS) ? NULL : flags.urls;
    g_auto(model_source) source = {0};
    if (!model_flags_read(&flags, self->cli, &source, err))
        return false;
    source.options.name = flags.adapter ? NULL : name;
    self->options.aggregator = ponder_model_open(&source.options, err);
    return self->options.aggregator || error_prefix(err, "--aggregator");
}

/* ---- Output ---- */

static char *describe_plan(const ponder_curate_result *plan)
{
    return g_strdup_printf("Questions: " COUNTED " asked, " COUNTED " different, " COUNTED
                           " to settle, for about " COUNTED " tokens.\n",
                           plan->asked, plan->groups, plan->questions - plan->dropped - plan->kept,
                           plan->estimated_tokens);
}

static json_t *counts_json(const ponder_curate_result *r)
{
    return json_pack("{sI sI sI sI sI sI}", "asked", (json_int_t)r->asked, "groups",
                     (json_int_t)r->groups, "questions", (json_int_t)r->questions, "dropped",
                     (json_int_t)r->dropped, "kept", (json_int_t)r->kept, "estimated_tokens",
                     (json_int_t)r->estimated_tokens);
}

static void print_plan_as_json(const curation *self)
{
    json_t *top = json_array();
    const ponder_log_question *question = NULL;
    for (size_t rank = 0; (question = ponder_log_get(self->log, rank)); rank++) {
        json_t *spellings = json_array();
        for (const char *const *text = question->spellings; *text; text++)
            json_array_append_new(spellings, json_string(*text));
        json_array_append_new(top,
                              json_pack("{ss sI so}", "question", question->text, "frequency",
                                        (json_int_t)question->frequency, "spellings", spellings));
    }
    g_autoptr(json_t) json = counts_json(self->plan);
    json_object_set_new(json, "top", top);
    cli_print_json(json);
}

static void print_plan(const curation *self)
{
    g_autofree char *line = describe_plan(self->plan);
    cli_print("%s", line);
    for (size_t rank = 0; rank < QUESTIONS_SHOWN && ponder_log_get(self->log, rank); rank++) {
        g_autofree char *text = text_one_line(ponder_log_get(self->log, rank)->text, PREVIEW_BYTES);
        cli_print("%9" G_GUINT64_FORMAT "  %s\n", ponder_log_get(self->log, rank)->frequency, text);
    }
}

static void print_result_as_json(const ponder_curate_result *r)
{
    g_autoptr(json_t) json = counts_json(r);
    json_object_update_new(
        json,
        json_pack("{sI sI sI sI sI sI so so so}", "stored",
                  (json_int_t)r->facts + (json_int_t)r->opinions, "facts", (json_int_t)r->facts,
                  "opinions", (json_int_t)r->opinions, "held", (json_int_t)r->held, "failed",
                  (json_int_t)r->failed, "resumed", (json_int_t)r->resumed, "held_file",
                  json_from_text(r->held_path), "dropped_file", json_from_text(r->dropped_path),
                  "usage", json_from_usage(&r->usage)));
    cli_print_json(json);
}

static void print_result(const curation *self)
{
    const ponder_curate_result *r = self->result;
    cli_print("stored   %7" G_GUINT64_FORMAT "  in %s: " COUNTED " by a vote, " COUNTED
              " as summaries\n",
              r->facts + r->opinions, self->kb_path, r->facts, r->opinions);
    if (r->kept)
        cli_print("kept     %7" G_GUINT64_FORMAT "  as a person answered them\n", r->kept);
    if (r->held)
        cli_print("held     %7" G_GUINT64_FORMAT "  in %s: fill in its answers, and add it with "
                  "`ponder kb add`\n",
                  r->held, r->held_path);
    if (r->dropped)
        cli_print("dropped  %7" G_GUINT64_FORMAT "  in %s\n", r->dropped, r->dropped_path);
    if (r->usage.calls)
        cli_print("tokens   %7" G_GUINT64_FORMAT "  not counting the cached ones\n",
                  usage_uncached(&r->usage));
}

/* The cheap steps come first, so that a slip is found before a model is downloaded. */
static bool run(curation *self, int argc, char **argv, ponder_error *err)
{
    if (!parse_flags(self, &argc, argv, err))
        return false;
    g_autofree char *folder = cli_resume_folder();
    ponder_curate_options *options = &self->options;
    options->seed = (uint64_t)self->seed;
    options->held_path = self->held_path;
    options->dropped_path = self->dropped_path;
    options->split_folder = self->split_folder;
    options->out_path = self->out_path;
    options->resume_folder = folder;
    options->progress = cli_progress(self->cli);
    options->cancel = self->cli->cancel;
    argv[argc] = NULL;
    if (!read_log(self, argv + 1, err) ||
        (self->aggregator_name && !self->dry_run && !open_aggregator(self, err)) ||
        !(self->plan = ponder_curate_plan(self->log, self->kb_path, options, err)))
        return false;
    if (self->dry_run)
        return true;
    g_autofree char *line = describe_plan(self->plan);
    if (!self->cli->quiet)
        fputs(line, stderr);
    if (options->samples > 0 &&
        !(self->model = model_flags_open(&self->model_flags, self->cli, err)))
        return false;
    self->result = ponder_curate(self->model, self->log, self->kb_path, options, err);
    return self->result != NULL;
}

int command_curate(struct cli *cli, int argc, char **argv)
{
    g_auto(curation) self = {.cli = cli,
                             .top = (int)ponder_log_options_default().top,
                             .options = ponder_curate_options_default()};
    ponder_error err;
    if (!run(&self, argc, argv, &err))
        return cli_fail(cli, &err);
    if (self.dry_run)
        (cli->json ? print_plan_as_json : print_plan)(&self);
    else if (cli->json)
        print_result_as_json(self.result);
    else
        print_result(&self);
    if (self.dry_run || self.result->failed == 0)
        return EXIT_DONE;
    fprintf(stderr,
            "ponder: " COUNTED " failed, which the same command tries again; the first: %s\n",
            self.result->failed, self.result->failure);
    return EXIT_FAILED;
}
