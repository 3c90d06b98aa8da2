/* Answering a file of questions, with a source or without, to have something to compare. */
#include "base/error.h"
#include "base/results.h"
#include "base/trace.h"
#include "curate/compare.h"
#include "jobs/settings.h"

/* The bare model is asked for what ask gives, so that a judge cannot go by length. */
#define BARE_INSTRUCTION "Answer the question briefly."
#define BARE_MAX_TOKENS 256

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_chat_result, ponder_chat_result_free)

struct answering {
    ponder_model *model;
    ponder_source *source;
    ponder_ask_options method;
    GPtrArray *rows;      /* each question once */
    ponder_error failure; /* of an item that the next run would try again */
    size_t n_to_retry;
};

static json_t *answer_bare(const struct answering *answering, const char *question,
                           const ponder_cancel *cancel, ponder_error *err)
{
    ponder_chat_options options = ponder_chat_options_default();
    options.temperature = 0;
    options.max_tokens = BARE_MAX_TOKENS;
    options.cancel = cancel;
    const ponder_message messages[] = {{PONDER_ROLE_SYSTEM, BARE_INSTRUCTION},
                                       {PONDER_ROLE_USER, question}};
    g_autoptr(ponder_chat_result) reply =
        ponder_chat(answering->model, messages, G_N_ELEMENTS(messages), &options, err);
    if (!reply)
        return NULL;
    return json_pack("{ss ss sb so}", "method", "bare", "answer", reply->text, "cut_off",
                     reply->cut_off, "usage", json_from_usage(&reply->usage));
}

static json_t *answer_from_source(const struct answering *answering, const char *question,
                                  const ponder_cancel *cancel, ponder_error *err)
{
    ponder_ask_options options = answering->method;
    options.search.seed = job_seed(options.search.seed, question);
    options.search.cancel = cancel;
    g_autoptr(ponder_ask_result) found =
        ponder_ask(answering->model, answering->source, question, &options, err);
    if (!found || found->stop == PONDER_STOP_FAILED)
        return NULL;
    return json_pack("{ss ss? ss? so ss so}", "method", ponder_ask_method_name(options.method),
                     "answer", found->answer, "explanation", found->explanation, "sources",
                     trace_sources_json(found->sources, found->n_sources), "stop",
                     ponder_stop_name(found->stop), "usage", json_from_usage(&found->usage));
}

static json_t *answer_item(void *data, size_t item, const ponder_cancel *cancel, ponder_error *err)
{
    const struct answering *answering = data;
    const struct answer_row *row = answering->rows->pdata[item];
    json_t *found = (answering->source ? answer_from_source : answer_bare)(answering, row->question,
                                                                           cancel, err);
    if (!found)
        return NULL;
    json_t *result = json_pack("{ss sO}", "question", row->question, "gold", row->references);
    json_object_update_new(result, found);
    return result;
}

static void take_answer(void *data, size_t item, json_t *result)
{
    (void)item;
    struct answering *answering = data;
    if (json_is_true(json_object_get(result, "retry")) && answering->n_to_retry++ == 0)
        error_set(&answering->failure, PONDER_ERROR_MODEL, "%s", json_get_string(result, "error"));
}

static json_t *answer_settings(const struct answering *answering, const char *source_identity)
{
    json_t *settings = comparison_settings("answer", answering->model, source_identity);
    json_object_update_new(settings, answering->source ? settings_of_ask_method(&answering->method)
                                                       : json_pack("{ss}", "method", "bare"));
    return settings;
}

/* A question that is asked twice gets one answer, and keeps every reference. */
static GPtrArray *distinct_rows(const GPtrArray *all)
{
    GPtrArray *rows = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < all->len; i++) {
        struct answer_row *row = all->pdata[i];
        g_autofree char *key = answer_question_key(row->question);
        struct answer_row *first = g_hash_table_lookup(seen, key);
        if (first) {
            json_array_extend(first->references, row->references);
        } else {
            g_hash_table_insert(seen, g_steal_pointer(&key), row);
            g_ptr_array_add(rows, row);
        }
    }
    return rows;
}

static bool answer_all(struct answering *answering, const ponder_eval_options *options,
                       ponder_error *err)
{
    size_t n = answering->rows->len;
    g_autoptr(GArray) items = job_items_new();
    for (size_t i = 0; i < n; i++) {
        const struct answer_row *row = answering->rows->pdata[i];
        g_autofree char *key = answer_item_key(row->question);
        job_items_add(items, key, row->references, 0);
    }
    g_autoptr(json_t) settings = answer_settings(answering, options->source_identity);
    struct job job =
        comparison_job(answering->source ? "asking" : "asking the bare model", options);
    job.items = items;
    job.settings = settings;
    job.run = answer_item;
    job.take = take_answer;
    job.data = answering;
    if (!job_run(&job, NULL, err))
        return false;
    if (answering->n_to_retry == 0)
        return true;
    error_copy(err, &answering->failure);
    return error_prefix(err, "%zu of %zu questions failed (the same command tries them again)",
                        answering->n_to_retry, n);
}

bool ponder_answers_write(ponder_model *model, ponder_source *source,
                          const ponder_answer_file *questions, const ponder_ask_options *method,
                          const ponder_eval_options *options, ponder_error *err)
{
    if (!options || !options->out_path)
        return error_set(err, PONDER_ERROR_INPUT, "the answers need an out_path");
    size_t n_failed;
    g_autoptr(GPtrArray) all =
        answer_rows_read(questions, ROWS_NEED_QUESTION, &n_failed, options->cancel, err);
    if (!all)
        return false;
    g_autoptr(GPtrArray) rows = distinct_rows(all);
    struct answering answering = {.model = model,
                                  .source = source,
                                  .method = method ? *method : ponder_ask_options_default(),
                                  .rows = rows};
    return answer_all(&answering, options, err);
}
