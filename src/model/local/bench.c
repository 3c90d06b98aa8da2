/* Times the engine on made-up tokens, through the scheduler and the sampler as a search would. */
#include "base/cancel.h"
#include "base/error.h"
#include "base/random.h"
#include "model/local/local.h"

struct load {
    struct local *local;
    const struct vocabulary *vocabulary;
    const ponder_cancel *cancel;
    size_t prompt_tokens;
    size_t n_branches;
    uint64_t seed;
    bool unrelated;
    size_t reply_tokens;
};

ponder_bench_options ponder_bench_options_default(void)
{
    return (ponder_bench_options){.prompt_tokens = 256, .generated_tokens = 32, .branches = 8};
}

static GArray *make_prompt(const struct load *load, size_t branch)
{
    uint64_t seed = random_bits(load->seed, load->unrelated ? branch : 0);
    GArray *prompt = g_array_set_size(tokens_new(), load->prompt_tokens);
    for (size_t i = 0; i < prompt->len; i++)
        tokens_data(prompt)[i] = (int32_t)(random_bits(seed, i) % load->vocabulary->size);
    return prompt;
}

static bool run(const struct load *load, double *seconds, ponder_error *err)
{
    size_t n = load->n_branches;
    const struct segment text = {.kind = SEGMENT_TEXT, .max_tokens = load->reply_tokens};
    g_autofree struct request *requests = g_new(struct request, n);
    g_autofree struct reply *replies = g_new(struct reply, n);
    g_autofree struct assignment *assignments = g_new(struct assignment, n);
    for (size_t i = 0; i < n; i++) {
        requests[i] =
            (struct request){.segments = &text, .n_segments = 1, .temperature = 1, .seed = i};
        replies[i] = (struct reply){.parts = g_new0(struct part, 1), .n_parts = 1};
        assignments[i] = (struct assignment){
            .writer = writer_new(load->vocabulary, &requests[i], &replies[i], make_prompt(load, i)),
            .usage = &replies[i].usage};
    }

    double start = clock_seconds();
    bool ok = scheduler_run(load->local->scheduler, assignments, n, load->cancel, err);
    *seconds = clock_seconds() - start;
    for (size_t i = 0; i < n; i++) {
        writer_free(assignments[i].writer);
        reply_clear(&replies[i]);
    }
    return ok;
}

static bool check_load(const struct local *local, const ponder_bench_options *options,
                       ponder_error *err)
{
    if (!local)
        return error_set(err, PONDER_ERROR_INPUT,
                         "bench times the built-in engine alone, without a server or a cache; "
                         "`ponder doctor` times any model");
    if (!options->prompt_tokens || !options->generated_tokens || !options->branches ||
        options->branches > PONDER_BENCH_MAX_BRANCHES)
        return error_set(err, PONDER_ERROR_INPUT,
                         "bench needs a prompt, tokens to generate, and from 1 to %d branches",
                         PONDER_BENCH_MAX_BRANCHES);
    size_t context = local->parts.context;
    if (options->prompt_tokens > context ||
        options->generated_tokens > context - options->prompt_tokens)
        return error_set(
            err, PONDER_ERROR_CONTEXT,
            "%zu tokens of prompt and %zu generated do not fit the model's context of %zu",
            options->prompt_tokens, options->generated_tokens, context);
    return true;
}

bool ponder_bench(ponder_model *model, const ponder_bench_options *options,
                  ponder_bench_result *result, ponder_error *err)
{
    struct local *local = local_of(model);
    if (!check_load(local, options, err))
        return false;

    /* No branch may end its turn early. */
    struct vocabulary endless = local->vocabulary;
    g_autoptr(GArray) banned = endless.banned = g_array_copy(endless.banned);
    g_array_append_vals(banned, endless.ends->data, endless.ends->len);

    /* The prompts are new each time, so that no earlier run has left them in the cache. A first
     * token maps the weights in; then the prompts are read; then each branch goes on from one. */
    struct load warm_up = {local, &endless, options->cancel, 1, 1, 0, false, 1};
    struct load reading = warm_up;
    reading.seed = g_get_monotonic_time();
    reading.prompt_tokens = options->prompt_tokens;
    reading.unrelated = options->unrelated;
    reading.n_branches = options->unrelated ? options->branches : 1;
    struct load writing = reading;
    writing.n_branches = options->branches;
    writing.reply_tokens = options->generated_tokens;

    double reading_seconds, writing_seconds;
    if (!run(&warm_up, &reading_seconds, err) || !run(&reading, &reading_seconds, err) ||
        !run(&writing, &writing_seconds, err))
        return false;
    *result = (ponder_bench_result){
        .prompt_tokens_per_s =
            (double)(reading.n_branches * reading.prompt_tokens) / reading_seconds,
        .generated_tokens_per_s =
            (double)(writing.n_branches * writing.reply_tokens) / writing_seconds,
        .kernel = endless.kernel->name,
        .threads = (int)pool_threads(local->parts.pool),
    };
    return true;
}
