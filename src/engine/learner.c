/* The examples of a batch form a tree of prefixes, and this walks it depth first. It holds one path
 * from the root at a time: it goes forward to a leaf, and then back to where the next example parts
 * from it. So every token of the tree passes once each way, a shared one going back only when all
 * that it owes is known, and memory depends on the longest example and not on the batch. */
#include "engine/learner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/progress.h"
#include "engine/tape.h"
#include "engine/tokenizer.h"

/* The kernel's softmax gives anything less as zero. */
#define LEAST_WEIGHT 1e-26F

struct target {
    size_t position; /* of the token before it */
    int32_t token;
    float total; /* of its softmax */
    float loss;
};

struct learner {
    const struct config *config;
    struct pool *pool;
    struct transformer *transformer;
    struct decoder *transposed;
    struct tape *tape;

    /* The path. */
    const struct lesson *lesson;
    const int32_t *tokens;
    size_t length;
    size_t recorded_from; /* the tape has lost the positions before this */
    uint16_t *page_memory;
    uint16_t **pages;
    float *streams, *d_streams; /* [position][width], after the last layer */

    /* The targets that wait for the output layer. */
    struct target targets[TRANSFORMER_MAX_OUTPUTS];
    size_t n_targets;
    float *gathered; /* [target][width]: their streams, and then the gradients of their norms */
    float *logits;
    struct group *groups;
    struct tally tally;
};

static bool allocate(struct learner *l, struct lora *lora, struct learner_limits limits)
{
    const struct config *c = l->config;
    size_t n_pages = divide_up(limits.most_tokens, PAGE_TOKENS);
    l->tape = tape_new((struct tape_parts){c, l->pool, l->transformer, l->transposed, lora},
                       limits.most_tokens, limits.tape_bytes);
    l->page_memory = g_try_malloc0_n(n_pages, kv_page_bytes(c));
    l->streams = g_try_malloc_n(limits.most_tokens, c->width * sizeof(float));
    l->d_streams = g_try_malloc0_n(limits.most_tokens, c->width * sizeof(float));
    if (!l->tape || !l->page_memory || !l->streams || !l->d_streams)
        return false;

    l->pages = g_new(uint16_t *, n_pages);
    for (size_t i = 0; i < n_pages; i++)
        l->pages[i] = l->page_memory + i * kv_page_bytes(c) / sizeof(uint16_t);
    l->gathered = g_new(float, TRANSFORMER_MAX_OUTPUTS * c->width);
    l->groups = g_new(struct group, TRANSFORMER_MAX_OUTPUTS * divide_up(c->vocabulary, GROUP_SIZE));
    return true;
}

struct learner *learner_open(const char *folder, struct lora *lora, struct pool *pool,
                             struct learner_limits limits, const ponder_model_options *options,
                             ponder_error *err)
{
    g_autoptr(engine_learner) l = g_new0(struct learner, 1);
    l->config = lora->config;
    l->pool = pool;
    l->transformer = transformer_open(folder, l->config, NULL, pool, options, err);
    if (!l->transformer)
        return NULL;
    l->transposed = decoder_open(folder, l->config, (struct weight_variant){.transposed = true},
                                 pool, options, err);
    if (!l->transposed)
        return NULL;
    if (!allocate(l, lora, limits)) {
        error_set(err, PONDER_ERROR_MODEL,
                  "there is not enough memory for examples of %zu tokens; lower --max-tokens",
                  limits.most_tokens);
        return NULL;
    }
    return g_steal_pointer(&l);
}

void learner_close(struct learner *l)
{
    if (!l)
        return;
    tape_free(l->tape);
    decoder_close(l->transposed);
    transformer_close(l->transformer);
    void *buffers[] = {l->page_memory, l->pages, l->streams, l->d_streams, l->gathered, l->groups};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        g_free(buffers[i]);
    g_free(l);
}

/* ---- The loss ---- */

/* The gradient of the logits is softmax - onehot. It is left `total` times too large here. */
static void cross_entropy_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    struct learner *l = data;
    const struct kernel *kernel = pool_kernel(l->pool);
    struct target *target = &l->targets[r];
    float *logits = l->logits + r * l->config->vocabulary;
    target->total = kernel->softmax(logits, l->config->vocabulary, 1);
    target->loss = logf(target->total) - logf(MAX(logits[target->token], LEAST_WEIGHT));
    logits[target->token] -= target->total;
    if (l->lesson->wants_gradients)
        kernel->quantise(l->groups + r, l->n_targets, logits, l->config->vocabulary);
}

static void head_backward(struct learner *l)
{
    const struct config *c = l->config;
    matrix_apply(l->pool, &l->transposed->head,
                 (struct operand){l->groups, l->logits, c->vocabulary}, l->n_targets, l->gathered,
                 false);
    for (size_t r = 0; r < l->n_targets; r++) {
        float *d_normal = l->gathered + r * c->width, share = 1 / l->targets[r].total;
        for (size_t i = 0; i < c->width; i++)
            d_normal[i] *= share;
        size_t at = l->targets[r].position * c->width;
        pool_kernel(l->pool)->rms_norm_backward(l->d_streams + at, d_normal, l->streams + at,
                                                l->transposed->final_norm, c->width,
                                                c->norm_epsilon);
    }
}

static void flush_targets(struct learner *l)
{
    if (l->n_targets == 0)
        return;
    l->logits = transformer_run_head(l->transformer, l->gathered, l->n_targets);
    pool_run(l->pool, l->n_targets, cross_entropy_row, l);
    for (size_t r = 0; r < l->n_targets; r++)
        l->tally.loss += l->targets[r].loss;
    if (l->lesson->wants_gradients)
        head_backward(l);
    l->tally.n_targets += l->n_targets;
    l->n_targets = 0;
}

/* The example must lie on the path. */
static void add_targets(struct learner *l, const struct example *example)
{
    size_t width = l->config->width;
    for (size_t i = example->n_prompt; i < example->n; i++) {
        memcpy(l->gathered + l->n_targets * width, l->streams + (i - 1) * width,
               width * sizeof(float));
        l->targets[l->n_targets++] = (struct target){i - 1, .token = example->tokens[i]};
        if (l->n_targets == TRANSFORMER_MAX_OUTPUTS)
            flush_targets(l);
    }
}

/* ---- The walk ---- */

static void list_rows(const struct learner *l, struct row *rows, size_t first, size_t n)
{
    for (size_t r = 0; r < n; r++)
        rows[r] = (struct row){l->tokens[first + r], first + r, l->pages, .wants_logits = true};
}

static bool advance(struct learner *l, size_t length, ponder_error *err)
{
    while (l->length < length) {
        if (!cancel_check(l->lesson->cancel, err))
            return false;
        struct row rows[TRANSFORMER_MAX_ROWS];
        size_t n = MIN(TRANSFORMER_MAX_ROWS, length - l->length), width = l->config->width;
        list_rows(l, rows, l->length, n);
        memcpy(l->streams + l->length * width,
               tape_forward(l->tape, rows, n, l->lesson->wants_gradients),
               n * width * sizeof(float));
        l->length += n;
        l->tally.n_passed += n;
    }
    l->recorded_from = MAX(l->recorded_from, length - MIN(length, tape_slots(l->tape)));
    return true;
}

static bool retreat(struct learner *l, size_t length, ponder_error *err)
{
    while (l->lesson->wants_gradients && l->length > length) {
        if (!cancel_check(l->lesson->cancel, err))
            return false;
        struct row rows[TRANSFORMER_MAX_ROWS];
        size_t n = MIN(TRANSFORMER_MAX_ROWS, l->length - length), width = l->config->width;
        l->length -= n;
        list_rows(l, rows, l->length, n);
        if (l->length < l->recorded_from)
            tape_forward(l->tape, rows, n, true);
        tape_backward(l->tape, rows, n, l->d_streams + l->length * width);
        memset(l->d_streams + l->length * width, 0, n * width * sizeof(float));
    }
    l->length = length;
    l->recorded_from = MIN(l->recorded_from, length);
    return true;
}

/* In this order, an example comes just before those that it is the start of. */
static int by_tokens(const void *first, const void *second)
{
    const struct example *a = first, *b = second;
    int order = tokens_compare(a->tokens, a->n, b->tokens, b->n);
    return order ? order : (a->n_prompt > b->n_prompt) - (a->n_prompt < b->n_prompt);
}

static bool leads_to(const struct example *a, const struct example *b)
{
    return tokens_in_common(a->tokens, a->n, b->tokens, b->n) == a->n;
}

/* The last token of an example is a target, but never an input. */
static bool go_to(struct learner *l, const struct example *leaf, ponder_error *err)
{
    if (!retreat(l, tokens_in_common(l->tokens, l->length, leaf->tokens, leaf->n - 1), err))
        return false;
    l->tokens = leaf->tokens;
    return advance(l, leaf->n - 1, err);
}

bool learner_run(struct learner *l, const struct lesson *lesson, struct tally *tally,
                 ponder_error *err)
{
    g_autofree struct example *sorted = g_memdup2(lesson->examples, lesson->n * sizeof *sorted);
    qsort(sorted, lesson->n, sizeof *sorted, by_tokens);
    l->lesson = lesson;
    l->tally = (struct tally){0};
    for (size_t next = 0, leaf = 0; leaf < lesson->n; leaf++) {
        if (leaf + 1 < lesson->n && leads_to(&sorted[leaf], &sorted[leaf + 1]))
            continue;
        if (!go_to(l, &sorted[leaf], err))
            return false;
        while (next <= leaf)
            add_targets(l, &sorted[next++]);
        flush_targets(l);
        progress_report(lesson->progress, lesson->task, next, lesson->n, PONDER_UNIT_ITEMS);
    }
    *tally = l->tally;
    return retreat(l, 0, err);
}
