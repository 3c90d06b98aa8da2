/* An encoder on a server with OpenAI's /embeddings. */
#include "model/encoder_open.h"

#include <string.h>

#include "base/error.h"
#include "base/http.h"
#include "base/json.h"

/* The most that Hugging Face's text-embeddings-inference takes by default. */
#define TEXTS_PER_REQUEST 32
#define RETRIES 3
/* A server may have to load the model first. */
#define SILENCE_SECONDS 300.0

struct server {
    http_client *client;
    char *url;
    char *api_key;
    char *name;
    size_t width;
};

static void server_close(void *data)
{
    struct server *self = data;
    http_client_free(self->client);
    g_free(self->url);
    g_free(self->api_key);
    g_free(self->name);
    g_free(self);
}

static bool malformed(const struct server *self, const char *fault, ponder_error *err)
{
    g_autofree char *url = http_url_display(self->url);
    return error_set(err, PONDER_ERROR_MODEL, "%s answered with %s", url, fault);
}

/* Returns the reply's `data`, an array of `n`. */
static json_t *request_vectors(const struct server *self, const char *const *texts, size_t n,
                               const ponder_cancel *cancel, ponder_error *err)
{
    json_t *input = json_array();
    for (size_t i = 0; i < n; i++) {
        /* OpenAI refuses an empty string. */
        g_autofree char *valid = g_utf8_make_valid(*texts[i] ? texts[i] : " ", -1);
        json_array_append_new(input, json_string(valid));
    }
    g_autoptr(json_t) body = json_pack("{ss so}", "model", self->name, "input", input);
    g_autofree char *text = json_dumps(body, JSON_COMPACT);
    struct http_request request = {.url = self->url,
                                   .body = text,
                                   .bearer = self->api_key,
                                   .silence_seconds = SILENCE_SECONDS,
                                   .retries = RETRIES};
    g_auto(http_response) response = {0};
    if (!http_send(self->client, &request, &response, cancel, err))
        return NULL;

    g_autoptr(json_t) reply = json_loadb(response.body->str, response.body->len, 0, NULL);
    json_t *data = json_object_get(reply, "data");
    if (response.status != 200 || !json_is_array(data))
        http_refusal(&request, &response, PONDER_ERROR_MODEL, err);
    else if (json_array_size(data) != n)
        malformed(self, "another number of vectors than it was sent texts", err);
    else
        return json_incref(data);
    return NULL;
}

/* The items may come in any order; each says which text it is for. */
static bool read_vectors(const struct server *self, const json_t *data, float *vectors,
                         ponder_error *err)
{
    bool seen[TEXTS_PER_REQUEST] = {false};
    for (size_t i = 0; i < json_array_size(data); i++) {
        const json_t *item = json_array_get(data, i);
        const json_t *index = json_object_get(item, "index");
        size_t row = json_is_integer(index) ? (size_t)json_integer_value(index) : i;
        if (row >= json_array_size(data) || seen[row])
            return malformed(self, "a wrong index", err);
        seen[row] = true;

        const json_t *numbers = json_object_get(item, "embedding");
        if (json_array_size(numbers) != self->width)
            return malformed(self, "vectors of different widths", err);
        for (size_t j = 0; j < self->width; j++) {
            if (!json_is_number(json_array_get(numbers, j)))
                return malformed(self, "a vector that is not a list of numbers", err);
            vectors[row * self->width + j] = (float)json_number_value(json_array_get(numbers, j));
        }
    }
    return true;
}

static bool server_embed(void *data, const char *const *texts, size_t n, float *vectors,
                         const ponder_cancel *cancel, ponder_error *err)
{
    const struct server *self = data;
    for (size_t done = 0; done < n; done += TEXTS_PER_REQUEST) {
        g_autoptr(json_t) reply =
            request_vectors(self, texts + done, MIN(n - done, TEXTS_PER_REQUEST), cancel, err);
        if (!reply || !read_vectors(self, reply, vectors + done * self->width, err))
            return false;
    }
    return true;
}

static bool measure_width(struct server *self, const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(json_t) data = request_vectors(self, (const char *[]){"width"}, 1, cancel, err);
    if (!data)
        return false;
    const json_t *numbers = json_object_get(json_array_get(data, 0), "embedding");
    self->width = json_array_size(numbers);
    return (json_is_number(json_array_get(numbers, 0)) && self->width <= VECTOR_MAX_WIDTH) ||
           malformed(self, "no vector of 1 to " G_STRINGIFY(VECTOR_MAX_WIDTH) " numbers", err);
}

static char *endpoint(const char *url)
{
    g_autofree char *path = http_url_path(url);
    if (g_str_has_suffix(path, "/embeddings"))
        return http_url_with_path(url, path);
    g_autofree char *full = g_strconcat(*path ? path : "/v1", "/embeddings", NULL);
    return http_url_with_path(url, full);
}

encoder *encoder_open_remote(const ponder_encoder_options *options, const ponder_cancel *cancel,
                             ponder_error *err)
{
    static const struct encoder_backend backend = {server_embed, server_close};
    if (!http_url_check(options->url, err))
        return NULL;
    if (!options->name || !g_utf8_validate(options->name, -1, NULL)) {
        error_set(err, PONDER_ERROR_INPUT, "an encoder on a server needs the name of its model");
        return NULL;
    }

    struct server *self = g_new(struct server, 1);
    *self = (struct server){http_client_new(), endpoint(options->url), g_strdup(options->api_key),
                            g_strdup(options->name), 0};
    if (!measure_width(self, cancel, err)) {
        server_close(self);
        return NULL;
    }
    g_autofree char *identity = g_strdup_printf("server:%zu:%s", self->width, self->name);
    return encoder_new(&backend, self, self->name, identity, self->width);
}
