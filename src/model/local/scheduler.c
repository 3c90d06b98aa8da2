#include "model/local/scheduler.h"

#include "base/cancel.h"
#include "base/error.h"
#include "model/local/draft.h"

/* A job waits for another to read a prefix that they share, if that saves this many tokens. */
#define WORTH_WAITING 4

/* One scheduler_run(). */
struct call {
    const ponder_cancel *cancel;
    ponder_error error;
    size_t n_left;
    GCond finished;
};

struct job {
    struct assignment task;
    struct call *call;
    GList link;
    bool running; /* it holds pages and has a place in the batch */
    bool started;
    bool must_save; /* its fixed prefix is not on disk */
    struct kv_sequence sequence;
    GArray *fed; /* the tokens of `sequence`, then those of the pass under way */

    /* In the pass under way. */
    size_t n_rows;
    size_t first_output; /* the position of its first row with logits */
    float *logits;
};

struct scheduler {
    struct scheduler_parts parts;
    GThread *thread;
    GMutex mutex; /* guards `arrivals`, `closing` and each call's `n_left` */
    GCond woken;
    GQueue arrivals;
    bool closing;

    GQueue jobs; /* oldest first */
    struct job *batch[TRANSFORMER_MAX_OUTPUTS];
    size_t n_batch;
};

static const GArray *tokens_of(const struct job *job)
{
    return writer_tokens(job->task.writer);
}

static size_t unread(const struct job *job)
{
    return tokens_of(job)->len - job->sequence.length;
}

/* The pages stay in the tree for as long as memory allows, so going on later costs little. */
static void suspend(struct scheduler *s, struct job *job)
{
    kv_release(s->parts.cache, &job->sequence);
    job->running = false;
}

static void retire(struct scheduler *s, struct job *job)
{
    suspend(s, job);
    g_queue_unlink(&s->jobs, &job->link);
    g_mutex_lock(&s->mutex);
    if (--job->call->n_left == 0)
        g_cond_signal(&job->call->finished);
    g_mutex_unlock(&s->mutex);
}

static void retire_finished(struct scheduler *s)
{
    for (GList *link = s->jobs.head, *next; link; link = next) {
        next = link->next;
        struct job *job = link->data;
        ponder_error *error = &job->call->error;
        if (writer_is_done(job->task.writer) || error->status ||
            !cancel_check(job->call->cancel, error) || !writer_check_room(job->task.writer, error))
            retire(s, job);
    }
}

/* ---- Choosing the batch ---- */

/* Gives each running job the pages for its tokens. When there are none left, the youngest jobs
 * give theirs up; the oldest always fits, since the context is no larger than the cache. */
static void make_room(struct scheduler *s)
{
    s->n_batch = 0;
    GList *youngest = s->jobs.tail;
    for (GList *link = s->jobs.head; link; link = link->next) {
        struct job *job = link->data;
        while (job->running && !kv_reserve(s->parts.cache, &job->sequence, tokens_of(job)->len)) {
            suspend(s, youngest->data);
            youngest = youngest->prev;
        }
        if (job->running)
            s->batch[s->n_batch++] = job;
    }
}

static bool should_wait(const struct scheduler *s, const struct job *job)
{
    const int32_t *tokens = tokens_data(tokens_of(job));
    size_t n = writer_may_skip(job->task.writer), known = kv_known(s->parts.cache, tokens, n);
    for (size_t i = 0; i < s->n_batch; i++) {
        const GArray *other = tokens_of(s->batch[i]);
        size_t shared = tokens_in_common(tokens, n, tokens_data(other), other->len);
        if (shared >= MAX(known, s->batch[i]->sequence.length) + WORTH_WAITING)
            return true;
    }
    return false;
}

static size_t fixed_tokens(const struct job *job)
{
    /* Only whole pages: the rest of the last one would hold the user's own text. */
    return job->task.fixed_tokens / PAGE_TOKENS * PAGE_TOKENS;
}

static void start(struct scheduler *s, struct job *job)
{
    const GArray *tokens = tokens_of(job);
    kv_attach(s->parts.cache, &job->sequence, tokens_data(tokens),
              writer_may_skip(job->task.writer));
    if (job->sequence.length < fixed_tokens(job))
        job->must_save = !kv_disk_load(&s->parts.disk, s->parts.cache, &job->sequence,
                                       tokens_data(tokens), fixed_tokens(job));
    kv_reserve(s->parts.cache, &job->sequence, tokens->len);
    g_array_append_vals(g_array_set_size(job->fed, 0), tokens->data, job->sequence.length);
    if (!job->started)
        job->task.usage->cached_tokens = job->sequence.length;
    job->running = job->started = true;
    s->batch[s->n_batch++] = job;
}

/* Starts waiting jobs, in order, while the pass has rows to spare and each running job would still
 * have a page to grow into. */
static void admit(struct scheduler *s)
{
    size_t n_rows = 0;
    for (size_t i = 0; i < s->n_batch; i++)
        n_rows += unread(s->batch[i]);

    for (GList *link = s->jobs.head; link; link = link->next) {
        struct job *job = link->data;
        if (n_rows >= TRANSFORMER_MAX_ROWS || s->n_batch == TRANSFORMER_MAX_OUTPUTS)
            return;
        if (job->running || should_wait(s, job))
            continue;
        const GArray *tokens = tokens_of(job);
        if (kv_pages_needed(s->parts.cache, tokens_data(tokens), tokens->len) + s->n_batch >
            kv_pages_left(s->parts.cache))
            return;
        start(s, job);
        n_rows += unread(job);
    }
}

/* Every job gets one row, so that nobody stalls behind a long prompt; the oldest get the rest. */
static size_t share_rows(struct scheduler *s)
{
    size_t n_rows = s->n_batch;
    for (size_t i = 0; i < s->n_batch; i++) {
        struct job *job = s->batch[i];
        job->n_rows = MIN(unread(job), 1 + TRANSFORMER_MAX_ROWS - n_rows);
        n_rows += job->n_rows - 1;
        job->first_output = tokens_of(job)->len - 1;
        g_array_append_vals(job->fed, tokens_data(tokens_of(job)) + job->sequence.length,
                            job->n_rows);
    }
    return n_rows;
}

/* A small batch waits on memory, and further rows are nearly free. Drafts take only those. */
static void add_drafts(struct scheduler *s, size_t n_rows)
{
    size_t free_rows = pool_kernel(s->parts.pool)->free_tokens;
    for (size_t i = 0; i < s->n_batch && n_rows < free_rows; i++) {
        struct job *job = s->batch[i];
        if (!job->task.may_guess || !writer_is_free(job->task.writer))
            continue;
        int32_t draft[TRANSFORMER_MAX_OUTPUTS];
        size_t length = job->fed->len, limit = MIN(free_rows - n_rows, s->parts.context - length);
        size_t n = draft_guess(tokens_data(job->fed), length, draft, limit);
        if (kv_reserve(s->parts.cache, &job->sequence, length + n)) {
            g_array_append_vals(job->fed, draft, n);
            job->n_rows += n;
            n_rows += n;
        }
    }
}

/* ---- One pass ---- */

/* A pass of prompts can take seconds. Once most of it is for nobody, the rest is better redone. */
static bool is_mostly_cancelled(const struct scheduler *s)
{
    size_t all = 0, cancelled = 0;
    for (size_t i = 0; i < s->n_batch; i++) {
        all += s->batch[i]->n_rows;
        if (cancel_state(s->batch[i]->call->cancel) != CANCEL_NONE)
            cancelled += s->batch[i]->n_rows;
    }
    return 2 * cancelled > all;
}

static bool watch_layer(void *data, size_t layer, const float *stream)
{
    const struct scheduler *s = data;
    for (size_t i = 0; i < s->n_batch; i++) {
        const struct job *job = s->batch[i];
        for (size_t at = job->sequence.length; at < job->fed->len; at++, stream += s->parts.width)
            writer_hear(job->task.writer, at, layer, stream);
    }
    return !is_mostly_cancelled(s);
}

static bool forward(struct scheduler *s)
{
    struct row rows[TRANSFORMER_MAX_ROWS];
    size_t n = 0;
    for (size_t i = 0; i < s->n_batch; i++) {
        const struct job *job = s->batch[i];
        const GArray *candidates = writer_candidates(job->task.writer);
        for (size_t position = job->sequence.length; position < job->fed->len; position++)
            rows[n++] = (struct row){
                .token = tokens_data(job->fed)[position],
                .position = position,
                .pages = job->sequence.memory,
                .wants_logits = position >= job->first_output,
                .candidates = candidates ? tokens_data(candidates) : NULL,
                .n_candidates = candidates ? candidates->len : 0,
            };
    }

    float *logits = transformer_forward(s->parts.transformer, rows, n, watch_layer, s);
    for (size_t i = 0; logits && i < s->n_batch; i++) {
        struct job *job = s->batch[i];
        job->logits = logits;
        logits += (job->fed->len - MIN(job->first_output, job->fed->len)) * s->parts.vocabulary;
    }
    return logits != NULL;
}

/* How many of the tokens that were fed are the writer's own. */
static size_t confirmed(const struct job *job)
{
    const GArray *tokens = tokens_of(job);
    return tokens_in_common(tokens_data(job->fed), job->fed->len, tokens_data(tokens), tokens->len);
}

/* The writer draws each token just as it would alone. A draft only decides whether the logits
 * after that token are already at hand. */
static void write_tokens(void *data, size_t index, size_t thread)
{
    (void)thread;
    const struct scheduler *s = data;
    struct job *job = s->batch[index];
    for (size_t unused = job->first_output; !writer_is_done(job->task.writer);) {
        size_t last = tokens_of(job)->len - 1;
        if (last < unused || last >= confirmed(job) || !writer_check_room(job->task.writer, NULL))
            return;
        writer_step(job->task.writer,
                    job->logits + (last - job->first_output) * s->parts.vocabulary);
        unused = last + 1;
    }
}

static void commit(struct scheduler *s, struct job *job)
{
    size_t keep = confirmed(job), length = job->sequence.length;
    if (!writer_is_done(job->task.writer))
        keep = MIN(keep, tokens_of(job)->len - 1);
    if (keep < length) { /* the writer took tokens back, and its pages may be shared by now */
        suspend(s, job);
        return;
    }
    kv_commit(s->parts.cache, &job->sequence, tokens_data(job->fed) + length, keep - length);
    g_array_set_size(job->fed, keep);
    if (job->must_save && keep >= fixed_tokens(job)) {
        kv_disk_save(&s->parts.disk, &job->sequence, tokens_data(job->fed), fixed_tokens(job));
        job->must_save = false;
    }
}

static void run_pass(struct scheduler *s)
{
    make_room(s);
    admit(s);
    add_drafts(s, share_rows(s));
    if (!forward(s)) {
        for (size_t i = 0; i < s->n_batch; i++)
            g_array_set_size(s->batch[i]->fed, s->batch[i]->sequence.length);
        return;
    }
    pool_run(s->parts.pool, s->n_batch, write_tokens, s);
    for (size_t i = 0; i < s->n_batch; i++)
        commit(s, s->batch[i]);
}

/* Waits until there is work, and returns false when the scheduler closes. */
static bool take_arrivals(struct scheduler *s)
{
    g_mutex_lock(&s->mutex);
    while (s->jobs.length == 0 && s->arrivals.length == 0 && !s->closing)
        g_cond_wait(&s->woken, &s->mutex);
    while (s->arrivals.length > 0)
        g_queue_push_tail_link(&s->jobs, g_queue_pop_head_link(&s->arrivals));
    bool closing = s->closing;
    g_mutex_unlock(&s->mutex);
    return !closing;
}

static void *scheduler_main(void *data)
{
    struct scheduler *s = data;
    while (take_arrivals(s)) {
        retire_finished(s);
        if (s->jobs.length > 0)
            run_pass(s);
    }
    return NULL;
}

struct scheduler *scheduler_new(struct scheduler_parts parts)
{
    struct scheduler *s = g_new0(struct scheduler, 1);
    s->parts = parts;
    s->thread = g_thread_new("ponder-engine", scheduler_main, s);
    return s;
}

void scheduler_free(struct scheduler *s)
{
    if (!s)
        return;
    g_mutex_lock(&s->mutex);
    s->closing = true;
    g_cond_signal(&s->woken);
    g_mutex_unlock(&s->mutex);
    g_thread_join(s->thread);
    g_mutex_clear(&s->mutex);
    g_cond_clear(&s->woken);
    g_free(s);
}

bool scheduler_run(struct scheduler *s, const struct assignment *assignments, size_t n,
                   const ponder_cancel *cancel, ponder_error *err)
{
    struct call call = {.cancel = cancel, .n_left = n};
    g_autofree struct job *jobs = g_new(struct job, n);
    g_mutex_lock(&s->mutex);
    for (size_t i = 0; i < n; i++) {
        jobs[i] = (struct job){
            .task = assignments[i], .call = &call, .link.data = &jobs[i], .fed = tokens_new()};
        g_queue_push_tail_link(&s->arrivals, &jobs[i].link);
    }
    g_cond_signal(&s->woken);
    while (call.n_left > 0)
        g_cond_wait(&call.finished, &s->mutex);
    g_mutex_unlock(&s->mutex);

    g_cond_clear(&call.finished);
    for (size_t i = 0; i < n; i++) {
        /* A reply that never got its turn cost nothing. */
        if (jobs[i].started || writer_is_done(assignments[i].writer))
            assignments[i].usage->calls = 1;
        else
            *assignments[i].usage = (ponder_usage){0};
        g_array_unref(jobs[i].fed);
    }
    return !call.error.status || error_copy(err, &call.error);
}
