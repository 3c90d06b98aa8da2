#include "server/metrics.h"

#include <inttypes.h>
#include <math.h>

#include "base/usage.h"

static const double BUCKET_SECONDS[] = {0.01, 0.1, 0.3, 1, 3, 10, 30, 100, 300, INFINITY};

struct tally {
    const char *route;
    unsigned status;
    uint64_t count;
};

struct metrics {
    GMutex lock;
    GArray *tallies;
    ponder_usage usage;
    uint64_t buckets[G_N_ELEMENTS(BUCKET_SECONDS)];
    double seconds;
};

struct metrics *metrics_new(void)
{
    struct metrics *metrics = g_new0(struct metrics, 1);
    g_mutex_init(&metrics->lock);
    metrics->tallies = g_array_new(FALSE, FALSE, sizeof(struct tally));
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    g_mutex_clear(&metrics->lock);
    g_array_unref(metrics->tallies);
    g_free(metrics);
}

static struct tally *tally_of(GArray *tallies, const char *route, unsigned status)
{
    for (size_t i = 0; i < tallies->len; i++) {
        struct tally *tally = &g_array_index(tallies, struct tally, i);
        if (tally->status == status && g_str_equal(tally->route, route))
            return tally;
    }
    g_array_append_vals(tallies, &(struct tally){route, status, 0}, 1);
    return &g_array_index(tallies, struct tally, tallies->len - 1);
}

void metrics_count(struct metrics *metrics, const char *route, unsigned status, double seconds,
                   const ponder_usage *usage)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&metrics->lock);
    tally_of(metrics->tallies, route, status)->count++;
    if (!usage)
        return;
    usage_add(&metrics->usage, usage);
    metrics->seconds += seconds;
    for (size_t i = 0; i < G_N_ELEMENTS(BUCKET_SECONDS); i++)
        metrics->buckets[i] += seconds <= BUCKET_SECONDS[i];
}

static void describe(GString *text, const char *name, const char *type, const char *help)
{
    g_string_append_printf(text, "# HELP ponder_%s %s\n# TYPE ponder_%s %s\n", name, help, name,
                           type);
}

static void add_value(GString *text, const char *name, const char *type, const char *help,
                      uint64_t value)
{
    describe(text, name, type, help);
    g_string_append_printf(text, "ponder_%s %" PRIu64 "\n", name, value);
}

static void add_requests(GString *text, const GArray *tallies)
{
    describe(text, "requests_total", "counter", "Requests that ended; 499 is a client that left.");
    for (size_t i = 0; i < tallies->len; i++) {
        const struct tally *tally = &g_array_index(tallies, struct tally, i);
        g_string_append_printf(text,
                               "ponder_requests_total{route=\"%s\",status=\"%u\"} %" PRIu64 "\n",
                               tally->route, tally->status, tally->count);
    }
}

static void add_durations(GString *text, const struct metrics *metrics)
{
    describe(text, "request_seconds", "histogram", "Time of the requests that use the model.");
    size_t last = G_N_ELEMENTS(BUCKET_SECONDS) - 1;
    for (size_t i = 0; i < last; i++)
        g_string_append_printf(text, "ponder_request_seconds_bucket{le=\"%g\"} %" PRIu64 "\n",
                               BUCKET_SECONDS[i], metrics->buckets[i]);
    g_string_append_printf(text,
                           "ponder_request_seconds_bucket{le=\"+Inf\"} %" PRIu64 "\n"
                           "ponder_request_seconds_sum %.6f\n"
                           "ponder_request_seconds_count %" PRIu64 "\n",
                           metrics->buckets[last], metrics->seconds, metrics->buckets[last]);
}

char *metrics_text(struct metrics *metrics, struct gate *gate)
{
    guint running, waiting;
    gate_count(gate, &running, &waiting);
    GString *text = g_string_new(NULL);
    add_value(text, "requests_running", "gauge", "Requests that are using the model.", running);
    add_value(text, "requests_waiting", "gauge", "Requests in the queue.", waiting);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&metrics->lock);
    const ponder_usage *usage = &metrics->usage;
    add_requests(text, metrics->tallies);
    add_durations(text, metrics);
    add_value(text, "model_calls_total", "counter", "Calls of the model.", usage->calls);
    add_value(text, "prompt_tokens_total", "counter", "Tokens read, the cached ones included.",
              usage->prompt_tokens);
    add_value(text, "cached_tokens_total", "counter", "Tokens read from a cache.",
              usage->cached_tokens);
    add_value(text, "completion_tokens_total", "counter", "Tokens written.",
              usage->completion_tokens);
    return g_string_free(text, FALSE);
}
