/* Puts the engine together, and gives it requests as tokens. */
#include "model/local/local.h"

#include "base/error.h"
#include "model/backend.h"
#include "model/local/files.h"

#define DEFAULT_KV_BYTES ((size_t)2 << 30)
#define PREFIX_DISK_BYTES ((size_t)1 << 30)
#define MIN_PAGES 2

static void local_free(struct local *local)
{
    if (!local)
        return;
    scheduler_free(local->scheduler);
    kv_cache_free(local->parts.cache);
    transformer_close(local->parts.transformer);
    pool_free(local->parts.pool);
    g_clear_pointer(&local->vocabulary.ends, g_array_unref);
    g_clear_pointer(&local->vocabulary.banned, g_array_unref);
    chat_free(local->chat);
    tokenizer_free(local->tokenizer);
    g_free(local);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(model_local, local_free)

static void local_close(void *self)
{
    local_free(self);
}

static size_t local_count_tokens(void *self, const struct message *messages, size_t n)
{
    const struct local *local = self;
    size_t fewest = chat_fewest_tokens(local->chat, messages, n);
    if (fewest > local->config.context)
        return fewest;
    g_autoptr(GArray) tokens = tokens_new();
    chat_encode(local->chat, messages, n, 0, tokens);
    return tokens->len;
}

static bool assign(struct local *local, const struct request *request, struct reply *reply,
                   struct assignment *assignment, ponder_error *err)
{
    size_t fewest = chat_fewest_tokens(local->chat, request->messages, request->n_messages);
    if (fewest > local->config.context)
        return error_set(err, PONDER_ERROR_CONTEXT,
                         "a prompt of over %zu tokens does not fit the model's context of %zu",
                         fewest, local->vocabulary.context);

    GArray *prompt = tokens_new();
    assignment->fixed_tokens = chat_encode(local->chat, request->messages, request->n_messages,
                                           request->n_fixed_messages, prompt);
    assignment->writer = writer_new(&local->vocabulary, request, reply, prompt);
    assignment->usage = &reply->usage;
    assignment->may_guess = local->may_guess;
    return writer_check_room(assignment->writer, err);
}

static bool local_run(void *self, const struct request *requests, struct reply *replies, size_t n,
                      const ponder_cancel *cancel, ponder_error *err)
{
    struct local *local = self;
    g_autofree struct assignment *assignments = g_new0(struct assignment, n);
    bool ready = true;
    for (size_t i = 0; i < n && ready; i++)
        ready = assign(local, &requests[i], &replies[i], &assignments[i], err);
    bool ok = ready && scheduler_run(local->scheduler, assignments, n, cancel, err);

    for (size_t i = 0; i < n; i++) {
        writer_free(assignments[i].writer);
        if (!ready)
            replies[i].usage = (ponder_usage){0};
    }
    if (!ok && err && err->status == PONDER_ERROR_CONTEXT &&
        local->vocabulary.context < local->config.context)
        error_set(err, err->status, "%s; raise --kv-memory for more", err->message);
    return ok;
}

static const struct backend LOCAL = {
    .run = local_run, .count_tokens = local_count_tokens, .close = local_close};

struct local *local_of(const ponder_model *model)
{
    return model->backend == &LOCAL ? model->self : NULL;
}

static void list_vocabulary(struct local *local)
{
    struct vocabulary *v = &local->vocabulary;
    *v = (struct vocabulary){local->tokenizer,
                             pool_kernel(local->parts.pool),
                             local->parts.vocabulary,
                             local->parts.context,
                             tokens_new(),
                             tokens_new(),
                             &local->config};
    int32_t end = chat_end_token(local->chat);
    g_array_append_val(v->ends, end);
    g_array_append_vals(v->ends, local->config.end_tokens, local->config.n_end_tokens);
    for (int32_t token = 0; (size_t)token < v->size; token++)
        if (!tokenizer_text(local->tokenizer, token) && tokens_find(v->ends, token) == v->ends->len)
            g_array_append_val(v->banned, token);
}

static bool start_engine(struct local *local, const struct local_files *files,
                         const ponder_model_options *options, ponder_error *err)
{
    struct scheduler_parts *parts = &local->parts;
    size_t page_bytes = kv_page_bytes(&local->config);
    size_t n_pages =
        (options->kv_memory_bytes ? options->kv_memory_bytes : DEFAULT_KV_BYTES) / page_bytes;
    if (n_pages < MIN_PAGES)
        return error_set(err, PONDER_ERROR_INPUT,
                         "--kv-memory must be at least %zuM for this model",
                         (MIN_PAGES * page_bytes >> 20) + 1);
    parts->width = local->config.width;
    parts->vocabulary = local->config.vocabulary;
    parts->context = MIN(local->config.context, n_pages * PAGE_TOKENS);

    parts->pool = pool_new(options->threads, err);
    if (!parts->pool)
        return false;
    parts->transformer = transformer_open(hub_folder(files->repo), &local->config, files->adapter,
                                          parts->pool, options, err);
    if (!parts->transformer)
        return false;
    parts->cache = kv_cache_new(page_bytes, n_pages, err);
    if (!parts->cache)
        return false;
    parts->disk =
        (struct kv_disk){transformer_identity(parts->transformer), page_bytes, PREFIX_DISK_BYTES};
    list_vocabulary(local);
    local->may_guess = true;
    local->scheduler = scheduler_new(*parts);
    return true;
}

/* An adapter is part of a model's name, and of what its weights are. */
static ponder_model *as_model(struct local *local, const struct local_files *files,
                              const char *identity)
{
    const struct adapter *adapter = files->adapter;
    g_autofree char *adapter_name = adapter ? g_path_get_basename(adapter->name) : NULL;
    g_autofree char *name = g_strjoin("+", files->name, adapter_name, NULL);
    ponder_model *model = model_new(&LOCAL, local, name, identity, local->parts.context);
    model->state_size = local->config.width;
    model->weights_id =
        g_strjoin("+", files->fingerprint, adapter ? adapter->fingerprint : NULL, NULL);
    model->is_tuned = adapter != NULL;
    return model;
}

ponder_model *local_open(const ponder_model_options *options, ponder_error *err)
{
    if (options->bits != 16 && options->bits != 8 && options->bits != 4) {
        error_set(err, PONDER_ERROR_INPUT, "--bits must be 16, 8 or 4, not %d", options->bits);
        return NULL;
    }
    g_autoptr(local_files) files = local_files_open(options, err);
    if (!files || !local_files_fetch_weights(files, err))
        return NULL;
    g_autoptr(model_local) local = g_new0(struct local, 1);
    local->config = files->config;
    local->tokenizer = g_steal_pointer(&files->tokenizer);
    local->chat = g_steal_pointer(&files->chat);
    if (!start_engine(local, files, options, err)) {
        error_prefix(err, "%s", files->name);
        return NULL;
    }

    /* A sample dialogue stands for the tokenizer and the chat format. */
    g_autoptr(GArray) sample = tokens_new();
    chat_encode(local->chat, &(struct message){ROLE_USER, " Is 12 + 345 = 357?\n"}, 1, 0, sample);
    g_autofree char *format = g_compute_checksum_for_data(
        G_CHECKSUM_SHA256, (const guchar *)sample->data, sample->len * sizeof(int32_t));
    g_autofree char *identity = g_strdup_printf(
        "engine %.32s %.16s %zu", local->parts.disk.identity, format, local->parts.context);
    return as_model(g_steal_pointer(&local), files, identity);
}
