#include "model/remote_fleet.h"

#include <math.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/list.h"

#define DEFAULT_TIMEOUT_SECONDS 600
#define RETRIES 3
#define PATIENT_RETRIES 7
#define UNREACHABLE_SECONDS 30
#define MAX_AFFINITIES 65536

struct member {
    struct server server;
    int in_flight;
    uint64_t searches;
    double shunned_until;
};

struct fleet {
    struct server_settings settings;
    struct member *members;
    size_t n_members;
    struct server *first;
    atomic_bool has_worked;

    GMutex lock;
    GHashTable *homes; /* from an affinity to its member */
};

/* ---- Choosing a server ---- */

static bool is_better(const struct member *a, const struct member *b, double now)
{
    bool a_shunned = a->shunned_until > now;
    if (a_shunned != (b->shunned_until > now))
        return !a_shunned;
    /* Until a server is known, another thread may be writing its slots. */
    double a_load = (double)a->in_flight / (a->server.known ? a->server.slots : 1);
    double b_load = (double)b->in_flight / (b->server.known ? b->server.slots : 1);
    return a_load != b_load ? a_load < b_load : a->searches < b->searches;
}

/* A search stays where its prefix is cached. A new one, or one whose server has failed, goes to
 * the least loaded. Returns NULL if all have been tried. */
static struct member *take_member(struct fleet *fleet, uint64_t affinity, const bool *tried)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
    double now = clock_seconds();
    struct member *best = g_hash_table_lookup(fleet->homes, &affinity);
    if (!best || tried[best - fleet->members] || best->shunned_until > now) {
        best = NULL;
        for (size_t i = 0; i < fleet->n_members; i++)
            if (!tried[i] && (!best || is_better(&fleet->members[i], best, now)))
                best = &fleet->members[i];
        if (!best)
            return NULL;
        /* Nothing says when a search has ended. Forgetting costs a live one a prompt, once. */
        if (g_hash_table_size(fleet->homes) == MAX_AFFINITIES)
            g_hash_table_remove_all(fleet->homes);
        g_hash_table_insert(fleet->homes, g_memdup2(&affinity, sizeof affinity), best);
        best->searches++;
    }
    best->in_flight++;
    return best;
}

static void shun(struct member *member, const struct call *call)
{
    bool unreachable = call->error.status == PONDER_ERROR_NETWORK;
    member->shunned_until =
        clock_seconds() + (unreachable ? UNREACHABLE_SECONDS : call->wait_seconds);
}

static void release_member(struct fleet *fleet, struct member *member, bool ok,
                           const struct call *call)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fleet->lock);
    member->in_flight--;
    fleet->has_worked = fleet->has_worked || ok;
    if (ok)
        member->shunned_until = 0;
    else if (call->transient)
        shun(member, call);
}

static bool give_up(const struct call *call, size_t n_servers, ponder_error *err)
{
    if (call->wait_seconds > HTTP_MAX_RETRY_AFTER_SECONDS)
        return error_set(err, call->error.status, "%s; it asks for a wait of %.0f seconds",
                         call->error.message, call->wait_seconds);
    const char *others = n_servers > 1 ? ", and the other servers failed too" : "";
    if (call->error.status == PONDER_ERROR_NETWORK)
        return error_set(err, PONDER_ERROR_NETWORK, "%s%s; is the server running?",
                         call->error.message, others);
    return error_set(err, call->error.status, "%s; tried %d times%s", call->error.message,
                     call->attempt + 1, others);
}

/* A server that is busy or loading, or that has worked before, is worth more patience than one
 * that is gone or has only ever failed. */
static bool is_worth_retrying(const struct fleet *fleet, const struct call *call)
{
    bool busy = call->status == 429 || call->status == 503;
    bool patient = call->error.status != PONDER_ERROR_NETWORK && (busy || fleet->has_worked);
    return call->attempt < (patient ? PATIENT_RETRIES : RETRIES) &&
           call->wait_seconds <= HTTP_MAX_RETRY_AFTER_SECONDS;
}

bool fleet_run(struct fleet *fleet, uint64_t affinity, fleet_work *work, void *data,
               ponder_usage *usage, const ponder_cancel *cancel, ponder_error *err)
{
    for (int attempt = 0;; attempt++) {
        g_autofree bool *tried = g_new0(bool, fleet->n_members);
        struct call hopeful = {.wait_seconds = INFINITY}; /* the failure likeliest to pass soon */
        for (struct member *member; (member = take_member(fleet, affinity, tried));) {
            struct call call = {.cancel = cancel, .usage = usage, .attempt = attempt};
            bool ok = server_identify(&member->server, &call) && work(&member->server, data, &call);
            release_member(fleet, member, ok, &call);
            if (ok || !call.transient || call.error.status == PONDER_ERROR_CANCELLED)
                return ok || error_copy(err, &call.error);

            tried[member - fleet->members] = true;
            bool answered = call.error.status != PONDER_ERROR_NETWORK;
            bool had_answer = hopeful.error.status == PONDER_ERROR_MODEL;
            if (answered != had_answer ? answered : call.wait_seconds <= hopeful.wait_seconds)
                hopeful = call;
        }
        if (!is_worth_retrying(fleet, &hopeful))
            return give_up(&hopeful, fleet->n_members, err);
        if (!cancel_sleep(cancel, hopeful.wait_seconds, err))
            return false;
    }
}

/* ---- Opening ---- */

struct greeting {
    struct server *server;
    struct call call;
    GThread *thread;
};

static void *greet(void *data)
{
    struct greeting *greeting = data;
    server_identify(greeting->server, &greeting->call);
    return NULL;
}

/* Greets all the servers at once. If none answers, `failure` is the one likeliest to pass. */
static bool greet_all(struct fleet *fleet, struct call *failure)
{
    g_autofree struct greeting *greetings = g_new(struct greeting, fleet->n_members);
    for (size_t i = 0; i < fleet->n_members; i++) {
        greetings[i] = (struct greeting){&fleet->members[i].server, *failure, NULL};
        greetings[i].thread = g_thread_new("ponder-greet", greet, &greetings[i]);
    }
    for (size_t i = 0; i < fleet->n_members; i++)
        g_thread_join(greetings[i].thread);

    failure->error.status = PONDER_OK;
    for (size_t i = 0; i < fleet->n_members; i++) {
        const struct call *call = &greetings[i].call;
        if (greetings[i].server->known) {
            fleet->first = fleet->first ? fleet->first : greetings[i].server;
            continue;
        }
        if (!call->transient || failure->error.status != PONDER_ERROR_MODEL)
            *failure = *call;
        /* A wrong key or URL will not mend itself, and is better heard of now. */
        if (!call->transient)
            return false;
        shun(&fleet->members[i], call);
    }
    return fleet->first != NULL;
}

/* With no name given, the servers must agree; one that comes up later is asked for the same. */
static bool settle_model(struct fleet *fleet, ponder_error *err)
{
    for (size_t i = 0; i < fleet->n_members; i++) {
        const struct server *other = &fleet->members[i].server;
        if (other->known && !g_str_equal(other->model, fleet->first->model))
            return error_set(
                err, PONDER_ERROR_INPUT,
                "%s serves %s, but %s serves %s; if they are the same, name it with -m",
                fleet->first->shown, fleet->first->model, other->shown, other->model);
    }
    g_free(fleet->settings.model);
    fleet->settings.model = g_strdup(fleet->first->model);
    return true;
}

static bool meet_servers(struct fleet *fleet, const ponder_cancel *cancel, ponder_error *err)
{
    for (int attempt = 0;; attempt++) {
        struct call failure = {.cancel = cancel, .attempt = attempt};
        if (greet_all(fleet, &failure))
            return settle_model(fleet, err);
        if (!failure.transient)
            return error_copy(err, &failure.error);
        if (failure.error.status == PONDER_ERROR_NETWORK || !is_worth_retrying(fleet, &failure))
            return give_up(&failure, fleet->n_members, err);
        if (!cancel_sleep(cancel, failure.wait_seconds, err))
            return false;
    }
}

struct fleet *fleet_open(const ponder_model_options *options, ponder_error *err)
{
    size_t n = list_length(options->urls);
    g_auto(GStrv) urls = g_new0(char *, n + 1);
    for (size_t i = 0; i < n; i++) {
        urls[i] = server_base_url(options->urls[i], err);
        if (!urls[i])
            return NULL;
    }

    struct fleet *fleet = g_new0(struct fleet, 1);
    fleet->settings = (struct server_settings){
        .client = http_client_new(),
        .api_key = options->api_key && *options->api_key ? g_strdup(options->api_key) : NULL,
        .model = options->name ? g_utf8_make_valid(options->name, -1) : NULL,
        .context_tokens = (size_t)options->context_tokens,
        .timeout_seconds = options->request_timeout_seconds > 0 ? options->request_timeout_seconds
                                                                : DEFAULT_TIMEOUT_SECONDS,
    };
    g_mutex_init(&fleet->lock);
    fleet->homes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    fleet->n_members = n;
    fleet->members = g_new0(struct member, n);
    for (size_t i = 0; i < n; i++)
        server_init(&fleet->members[i].server, urls[i], &fleet->settings);

    if (meet_servers(fleet, options->cancel, err))
        return fleet;
    fleet_close(fleet);
    return NULL;
}

void fleet_close(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->n_members; i++)
        server_clear(&fleet->members[i].server);
    http_client_free(fleet->settings.client);
    g_free(fleet->settings.api_key);
    g_free(fleet->settings.model);
    g_hash_table_unref(fleet->homes);
    g_mutex_clear(&fleet->lock);
    g_free(fleet->members);
    g_free(fleet);
}

const char *fleet_name(const struct fleet *fleet)
{
    return fleet->members[0].server.shown;
}

struct server *fleet_first(struct fleet *fleet)
{
    return fleet->first;
}

size_t fleet_context_tokens(const struct fleet *fleet)
{
    size_t least = 0;
    for (size_t i = 0; i < fleet->n_members; i++) {
        const struct server *server = &fleet->members[i].server;
        if (server->known && server->context_tokens && (!least || server->context_tokens < least))
            least = server->context_tokens;
    }
    return least;
}

int fleet_slots(const struct fleet *fleet)
{
    int64_t slots = 0;
    for (size_t i = 0; i < fleet->n_members; i++)
        slots += fleet->members[i].server.known ? fleet->members[i].server.slots : 0;
    return (int)MIN(slots, G_MAXINT);
}
