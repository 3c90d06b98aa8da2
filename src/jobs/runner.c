#include "jobs/runner.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/journal.h"
#include "base/progress.h"
#include "base/random.h"

#define DIGEST_DIGITS 16
#define WHAT_TO_DO "repeat the earlier command to resume it, or name another file for the results"

static const struct journal_format FORMAT = {JOB_FORMAT, JOB_VERSION, "a file of ponder's results",
                                             true};

struct runner {
    const struct job *job;
    journal *file;       /* or NULL */
    GHashTable *by_key;  /* key -> its struct job_item */
    ponder_cancel *stop; /* fires when the caller cancels or the job fails */

    GMutex lock; /* guards what follows, the file and the callbacks */
    GCond worker_left;
    size_t n_left;
    bool *taken;
    size_t n_taken;
    size_t next, stage_end;
    size_t n_unsaved;
    size_t unreachable_streak;
    ponder_error fatal;
};

char *job_digest(const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    digest[DIGEST_DIGITS] = '\0';
    return digest;
}

uint64_t job_seed(uint64_t seed, const char *text)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    digest[DIGEST_DIGITS] = '\0';
    return random_bits(seed, g_ascii_strtoull(digest, NULL, 16)) >> 11;
}

static void item_clear(void *data)
{
    struct job_item *item = data;
    g_free((char *)item->key);
    g_free((char *)item->digest);
}

GArray *job_items_new(void)
{
    GArray *items = g_array_new(FALSE, FALSE, sizeof(struct job_item));
    g_array_set_clear_func(items, item_clear);
    return items;
}

void job_items_add(GArray *items, const char *key, const json_t *given, size_t stage)
{
    struct job_item item = {g_strdup(key), job_digest(given), stage};
    g_array_append_val(items, item);
}

static const struct job_item *item_at(const struct job *job, size_t index)
{
    return &g_array_index(job->items, struct job_item, index);
}

static void take(struct runner *runner, size_t item, json_t *result)
{
    runner->taken[item] = true;
    runner->n_taken++;
    runner->job->take(runner->job->data, item, result);
}

/* ---- Resuming ---- */

static char *show(const json_t *value)
{
    return value ? json_dumps(value, JSON_ENCODE_ANY) : g_strdup("unset");
}

static const char *first_difference(json_t *a, const json_t *b)
{
    for (void *at = json_object_iter(a); at; at = json_object_iter_next(a, at))
        if (!json_equal(json_object_iter_value(at), json_object_get(b, json_object_iter_key(at))))
            return json_object_iter_key(at);
    return NULL;
}

static bool check_settings(const char *path, json_t *then, json_t *now, ponder_error *err)
{
    const char *name = first_difference(now, then);
    if (!name)
        name = first_difference(then, now);
    if (!name)
        return true;
    g_autofree char *was = show(json_object_get(then, name));
    g_autofree char *is = show(json_object_get(now, name));
    return error_set(err, PONDER_ERROR_INPUT,
                     "%s was made with other settings (%s was %.120s and is now %.120s); %s", path,
                     name, was, is, WHAT_TO_DO);
}

static bool take_saved(void *data, json_t *result, const char *line, ponder_error *err)
{
    (void)line;
    struct runner *runner = data;
    const char *key = json_get_string(result, "key");
    if (!key)
        return error_set(err, PONDER_ERROR_INPUT, "this is not a result; delete the line");
    const struct job_item *item = g_hash_table_lookup(runner->by_key, key);
    bool is_same = item && g_strcmp0(json_get_string(result, "digest"), item->digest) == 0;
    if (!is_same && runner->job->items_may_change)
        return true;
    if (!item)
        return error_set(err, PONDER_ERROR_INPUT,
                         "\"%s\" is not part of this run, whose settings or data differ; %s", key,
                         WHAT_TO_DO);
    if (!is_same)
        return error_set(err, PONDER_ERROR_INPUT,
                         "the data or settings of \"%s\" have changed since it was run; %s", key,
                         WHAT_TO_DO);
    size_t index = item - item_at(runner->job, 0);
    if (!runner->taken[index])
        take(runner, index, result);
    return true;
}

static bool resume(struct runner *runner, const char *path, ponder_error *err)
{
    g_autoptr(json_t) header = json_pack("{sO}", "settings", runner->job->settings);
    runner->file = journal_open(path, &FORMAT, header, err);
    if (!runner->file)
        return false;
    json_t *then = json_object_get(journal_header(runner->file), "settings");
    return check_settings(path, then, runner->job->settings, err) &&
           journal_read(runner->file, take_saved, runner, err);
}

/* The name covers the whole job, so only the very same job finds the file again. */
static char *resume_path(const struct job *job, ponder_error *err)
{
    if (g_mkdir_with_parents(job->resume_folder, 0700) != 0 ||
        g_access(job->resume_folder, W_OK) != 0) {
        error_set(err, PONDER_ERROR_STORE, "cannot write in %s: %s; name a file for the results",
                  job->resume_folder, g_strerror(errno));
        return NULL;
    }
    g_autoptr(json_t) whole = json_pack("[sO]", PONDER_VERSION, job->settings);
    for (size_t i = 0; i < job->items->len; i++)
        json_array_append_new(whole,
                              json_sprintf("%s %s", item_at(job, i)->digest, item_at(job, i)->key));
    g_autofree char *digest = job_digest(whole);
    return g_strdup_printf("%s/%s.jsonl", job->resume_folder, digest);
}

/* ---- Running ---- */

static void give_up(struct runner *runner, const ponder_error *why)
{
    runner->fatal = *why;
    ponder_cancel_request(runner->stop);
}

static void report(const struct runner *runner)
{
    const struct job *job = runner->job;
    progress_report(&job->progress, job->task, runner->n_taken, job->items->len, PONDER_UNIT_ITEMS);
}

/* Whether the failures so far show that the other items would fail too. */
static bool is_hopeless(const struct runner *runner)
{
    bool nothing_works = runner->n_unsaved == runner->n_taken &&
                         runner->n_unsaved >= MIN(JOB_FAILURE_STREAK, runner->job->items->len);
    return nothing_works || runner->unreachable_streak >= JOB_FAILURE_STREAK;
}

/* Takes what one item came to: `fields`, or else `failure`. */
static void settle(struct runner *runner, size_t index, json_t *fields, const ponder_error *failure)
{
    if (!fields && failure->status == PONDER_ERROR_STORE) {
        give_up(runner, failure);
        return;
    }
    const struct job_item *item = item_at(runner->job, index);
    g_autoptr(json_t) result = json_pack("{ss ss}", "key", item->key, "digest", item->digest);
    if (fields)
        json_object_update_missing(result, fields);
    else
        json_object_set_new(result, "error", json_string(failure->message));

    bool retry =
        !fields && failure->status != PONDER_ERROR_INPUT && failure->status != PONDER_ERROR_CONTEXT;
    ponder_error err;
    if (retry) {
        json_object_set_new(result, "retry", json_true());
        runner->n_unsaved++;
    } else if (runner->file && !journal_append(runner->file, result, &err)) {
        give_up(runner, &err);
        return;
    }
    bool unreachable = retry && failure->status == PONDER_ERROR_NETWORK;
    runner->unreachable_streak = unreachable ? runner->unreachable_streak + 1 : 0;

    take(runner, index, result);
    report(runner);
    if (retry && is_hopeless(runner))
        give_up(runner, failure);
}

static bool claim(struct runner *runner, size_t *item)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&runner->lock);
    while (runner->next < runner->stage_end && runner->taken[runner->next])
        runner->next++;
    if (runner->next == runner->stage_end || cancel_state(runner->stop) != CANCEL_NONE)
        return false;
    *item = runner->next++;
    return true;
}

static void *work(void *data)
{
    struct runner *runner = data;
    for (size_t item; claim(runner, &item);) {
        ponder_error failure = {PONDER_ERROR_MODEL, "the item failed"};
        g_autoptr(json_t) fields =
            runner->job->run(runner->job->data, item, runner->stop, &failure);

        /* A search that is cut short returns its best so far, which is no fair result. */
        G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&runner->lock);
        if (cancel_state(runner->stop) == CANCEL_NONE)
            settle(runner, item, fields, &failure);
    }
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&runner->lock);
    runner->n_left++;
    g_cond_signal(&runner->worker_left);
    return NULL;
}

/* An item may take minutes, so progress is also reported while none finishes. */
static void watch(struct runner *runner, size_t n_workers)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&runner->lock);
    while (runner->n_left < n_workers) {
        gint64 tick = g_get_monotonic_time() + G_TIME_SPAN_SECOND;
        if (!g_cond_wait_until(&runner->worker_left, &runner->lock, tick) &&
            runner->n_taken < runner->job->items->len)
            report(runner);
    }
    runner->n_left = 0;
}

static void run_stage(struct runner *runner)
{
    const struct job *job = runner->job;
    size_t start = runner->next = runner->stage_end;
    while (runner->stage_end < job->items->len &&
           item_at(job, runner->stage_end)->stage == item_at(job, start)->stage)
        runner->stage_end++;

    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (size_t i = 0; i < MIN((size_t)job->parallel, runner->stage_end - start); i++) {
        GThread *thread = g_thread_try_new("job", work, runner, NULL);
        if (thread)
            g_ptr_array_add(threads, thread);
    }
    if (threads->len == 0) /* the system granted none */
        work(runner);
    watch(runner, threads->len);
    for (size_t i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
}

static bool run_all(struct runner *runner, ponder_error *err)
{
    const struct job *job = runner->job;
    report(runner);
    while (runner->stage_end < job->items->len)
        run_stage(runner);

    if (runner->fatal.status != PONDER_OK)
        error_copy(err, &runner->fatal);
    else if (runner->n_taken < job->items->len)
        cancel_check(runner->stop, err);
    else if (!job->finish || job->finish(job->data, err))
        return true;

    size_t n_saved = runner->file ? runner->n_taken - runner->n_unsaved : 0;
    if (n_saved > 0)
        error_prefix(err, "stopped with %zu of %zu items saved (the same command resumes)", n_saved,
                     (size_t)job->items->len);
    return false;
}

static bool index_items(struct runner *runner, ponder_error *err)
{
    const struct job *job = runner->job;
    if (job->parallel < 1 || job->parallel > PONDER_MAX_PARALLEL)
        return error_set(err, PONDER_ERROR_INPUT, "from 1 to %d items can run at once, not %d",
                         PONDER_MAX_PARALLEL, job->parallel);
    for (size_t i = 0; i < job->items->len; i++) {
        const struct job_item *item = item_at(job, i);
        if (!g_hash_table_insert(runner->by_key, (char *)item->key, (void *)item))
            return error_set(err, PONDER_ERROR_INPUT, "\"%s\" is in the run twice", item->key);
    }
    return true;
}

bool job_run(const struct job *job, size_t *resumed, ponder_error *err)
{
    g_autofree char *own_path = NULL;
    if (!job->path && job->resume_folder) {
        own_path = resume_path(job, err);
        if (!own_path)
            return false;
    }
    const char *path = job->path ? job->path : own_path;

    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(ponder_cancel) stop = cancel_new_child(job->cancel, 0);
    g_autofree bool *taken = g_new0(bool, job->items->len);
    struct runner runner = {.job = job, .by_key = by_key, .stop = stop, .taken = taken};
    g_mutex_init(&runner.lock);
    g_cond_init(&runner.worker_left);

    bool ready = index_items(&runner, err) && (!path || resume(&runner, path, err));
    if (resumed)
        *resumed = runner.n_taken;
    bool ok = ready && run_all(&runner, err);

    size_t n_saved = runner.n_taken - runner.n_unsaved;
    if (own_path && ready && ((ok && n_saved == job->items->len) || n_saved == 0))
        g_unlink(own_path);
    journal_close(runner.file);
    g_cond_clear(&runner.worker_left);
    g_mutex_clear(&runner.lock);
    return ok;
}
