/* Stored vectors, and an encoder on a server. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "model/encoder.h"
#include "support/mock_http.h"
#include "support/test.h"

static void the_stored_form_is_fixed(void **state)
{
    (void)state;
    uint8_t stored[7];
    vector_store((float[]){0, -0.5F, 0.001F}, 3, stored);
    assert_memory_equal(stored, "\x00\x81\x00\x04\x02\x01\x3c", sizeof stored);
    vector_store((float[]){0, 0, 0}, 3, stored);
    assert_memory_equal(stored, "\0\0\0\0\0\0\0", sizeof stored);
}

static void similarities_are_cosines_at_any_width(void **state)
{
    (void)state;
    static const size_t widths[] = {1, 63, 129, 384, 1000};
    const size_t n = 300;
    for (size_t w = 0; w < G_N_ELEMENTS(widths); w++) {
        size_t width = widths[w];
        g_autofree float *vectors = g_malloc(n * width * sizeof *vectors);
        g_autofree char *stored = g_malloc(n * vector_bytes(width));
        g_autofree float *found = g_new(float, n);
        for (size_t i = 0; i < n * width; i++)
            vectors[i] = (float)random_uniform(w, i) - 0.4F;
        for (size_t i = 0; i < n; i++)
            vector_store(vectors + i * width, width, stored + i * vector_bytes(width));
        vector_similarities(stored, stored, n, width, found);

        for (size_t i = 0; i < n; i++) {
            double dot = 0, first = 0, second = 0;
            for (size_t j = 0; j < width; j++) {
                dot += vectors[j] * vectors[i * width + j];
                first += vectors[j] * vectors[j];
                second += vectors[i * width + j] * vectors[i * width + j];
            }
            assert_float_equal(found[i], dot / sqrt(first * second), 0.005);
        }
    }
}

static void the_top_is_best_first_and_stable(void **state)
{
    (void)state;
    const float similarities[] = {0.1F, 0.9F, NAN, -1, 0.5F, 0.9F, 0.5F};
    size_t best[9];
    assert_int_equal(vector_top(similarities, 7, 3, best), 3);
    assert_memory_equal(best, ((size_t[]){1, 5, 4}), 3 * sizeof *best);
    assert_int_equal(vector_top(similarities, 7, 9, best), 6);
    assert_int_equal(best[5], 3);
    assert_int_equal(vector_top(similarities, 7, 0, best), 0);
}

/* After the request that measures the width, `fault` is the reply if it is set. */
struct server {
    int status;
    const char *fault;
    bool saw_wrong_request;
};

/* A text's vector is (its length, 1). The items come in reverse. */
static void serve(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    struct server *server = data;
    server->saw_wrong_request |=
        strcmp(request->path, "/v1/embeddings") != 0 ||
        g_strcmp0(json_get_string(request->json, "model"), "tiny") != 0 ||
        g_strcmp0(mock_header(request, "Authorization"), "Bearer k3y") != 0;
    if (server->fault && request->index > 0) {
        mock_reply_text(reply, server->status, "%s", server->fault);
        g_strdelimit(reply->body->str, "'", '"');
        return;
    }
    const json_t *input = json_object_get(request->json, "input");
    json_t *items = json_array();
    for (int i = (int)json_array_size(input) - 1; i >= 0; i--)
        json_array_append_new(items,
                              json_pack("{si s[if]}", "index", i, "embedding",
                                        (int)json_string_length(json_array_get(input, i)), 1.0));
    mock_reply_json(reply, 200, json_pack("{so}", "data", items));
}

static encoder *open_on(const mock_http *mock, const char *path, const char *name,
                        ponder_error *err)
{
    g_autofree char *url = mock_http_url(mock, path);
    ponder_encoder_options options = {.name = name, .url = url, .api_key = "k3y"};
    return encoder_open(&options, NULL, NULL, err);
}

static void a_server_embeds_in_batches_and_in_order(void **state)
{
    (void)state;
    g_autofree char *letters = g_strnfill(70, 'a');
    const char *texts[71];
    for (size_t i = 0; i <= 70; i++)
        texts[i] = letters + 70 - i;

    static const char *const paths[] = {"", "/v1/", "/v1/embeddings"};
    for (size_t p = 0; p < G_N_ELEMENTS(paths); p++) {
        struct server server = {0};
        g_autoptr(mock_http) mock = mock_http_start(serve, &server);
        ponder_error err;
        g_autoptr(encoder) model = open_on(mock, paths[p], "tiny", &err);
        assert_ok(model, &err);
        assert_string_equal(encoder_identity(model), "server:2:tiny");

        float vectors[71 * 2];
        assert_ok(encoder_embed(model, texts, 71, vectors, NULL, &err), &err);
        for (size_t i = 0; i <= 70; i++)
            assert_float_equal(vectors[2 * i + 1], 1 / hypot(MAX(i, 1), 1), 1e-6);
        assert_int_equal(mock_http_counts(mock).requests, 4);
        assert_false(server.saw_wrong_request);
    }
}

static void a_servers_faults_are_named(void **state)
{
    (void)state;
    struct {
        struct server server;
        const char *message;
    } cases[] = {
        {{401, .fault = "{'error': {'message': 'k3y is wrong'}}"}, "is wrong"},
        {{200, .fault = "{'error': 'input too long'}"}, "input too long"},
        {{200, .fault = "{'data': [{'embedding': [1, 2]}]}"}, "another number of vectors"},
        {{200, .fault = "{'data': [{'embedding': [1, 2]}, {'embedding': [1]}]}"}, "widths"},
        {{200, .fault = "{'data': [{'embedding': [1, null]}, {}]}"}, "not a list of numbers"},
        {{200, .fault = "{'data': [{'embedding': [1, 2]}, {'index': 0}]}"}, "wrong index"},
        {{200, .fault = "{'data': [{'index': -1}, {}]}"}, "wrong index"},
        {{200, .fault = "{'data': [{'embedding': [1, 2]}, {'embedding': [1e99, 2]}]}"}, "finite"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(mock_http) mock = mock_http_start(serve, &cases[i].server);
        ponder_error err;
        g_autoptr(encoder) model = open_on(mock, "/v1", "tiny", &err);
        float vectors[4];
        assert_false(encoder_embed(model, (const char *[]){"a", "b"}, 2, vectors, NULL, &err));
        assert_contains(err.message, cases[i].message);
        assert_null(strstr(err.message, "k3y"));
    }
}

static void a_server_needs_the_models_name(void **state)
{
    (void)state;
    g_autoptr(mock_http) mock = mock_http_start(serve, &(struct server){0});
    ponder_error err;
    assert_null(open_on(mock, "/v1", NULL, &err));
    assert_contains(err.message, "the name of its model");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_form_is_fixed),
        cmocka_unit_test(similarities_are_cosines_at_any_width),
        cmocka_unit_test(the_top_is_best_first_and_stable),
        cmocka_unit_test(a_server_embeds_in_batches_and_in_order),
        cmocka_unit_test(a_servers_faults_are_named),
        cmocka_unit_test(a_server_needs_the_models_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
