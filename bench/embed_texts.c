/* What bench/encoder.py drives: embed_texts MODEL THREADS TEXTS.json VECTORS.f32
 *
 * Embeds a JSON array of texts, writes the vectors, and prints its timings as JSON. */
#include <stdio.h>
#include <stdlib.h>

#include "base/cancel.h"
#include "base/json.h"
#include "base/random.h"
#include "model/encoder.h"

#define QUERIES 100
#define STORED_VECTORS 50000

static void check(bool ok, const ponder_error *err)
{
    if (ok)
        return;
    fprintf(stderr, "embed_texts: %s\n", err->message);
    exit(1);
}

/* The seconds that each of the first texts takes as a query: alone, and with a scan after it. */
static void time_queries(encoder *model, const char **texts, size_t n, const float *vectors,
                         json_t *report)
{
    size_t width = encoder_width(model), bytes = vector_bytes(width);
    g_autofree char *stored = g_malloc(STORED_VECTORS * bytes);
    for (size_t i = 0; i < STORED_VECTORS; i++)
        vector_store(vectors + random_bits(1, i) % n * width, width, stored + i * bytes);

    g_autofree float *vector = g_new(float, width);
    g_autofree char *query = g_malloc(bytes);
    g_autofree float *similarities = g_new(float, STORED_VECTORS);
    json_t *embedding = json_array(), *searching = json_array();
    for (size_t i = 0; i < MIN(n, QUERIES); i++) {
        ponder_error err;
        double start = clock_seconds();
        check(encoder_embed(model, texts + i, 1, vector, NULL, &err), &err);
        json_array_append_new(embedding, json_real(clock_seconds() - start));
        size_t best[10];
        vector_store(vector, width, query);
        vector_similarities(query, stored, STORED_VECTORS, width, similarities);
        vector_top(similarities, STORED_VECTORS, G_N_ELEMENTS(best), best);
        json_array_append_new(searching, json_real(clock_seconds() - start));
    }
    json_object_set_new(report, "query_seconds", embedding);
    json_object_set_new(report, "search_seconds", searching);
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: embed_texts MODEL THREADS TEXTS.json VECTORS.f32\n", stderr);
        return 2;
    }
    ponder_error err;
    g_autoptr(json_t) input = json_read_file(argv[3], PONDER_ERROR_INPUT, &err);
    check(input, &err);
    size_t n = json_array_size(input);
    g_autofree const char **texts = g_new(const char *, n);
    for (size_t i = 0; i < n; i++)
        texts[i] = json_string_value(json_array_get(input, i));

    double start = clock_seconds();
    ponder_encoder_options options = {.name = argv[1], .threads = (int)strtol(argv[2], NULL, 10)};
    g_autoptr(encoder) model = encoder_open(&options, NULL, NULL, &err);
    check(model, &err);
    size_t bytes = n * encoder_width(model) * sizeof(float);
    g_autofree float *vectors = g_malloc(bytes);
    check(encoder_embed(model, texts, 1, vectors, NULL, &err), &err);
    double opened = clock_seconds();
    check(encoder_embed(model, texts, n, vectors, NULL, &err), &err);

    g_autoptr(json_t) report = json_pack("{sf sf}", "first_vector_seconds", opened - start,
                                         "batch_seconds", clock_seconds() - opened);
    time_queries(model, texts, n, vectors, report);
    json_dumpf(report, stdout, 0);
    return !g_file_set_contents(argv[4], (const char *)vectors, (gssize)bytes, NULL);
}
