/* The two MiniLM encoders against what encoder_reference.py recorded of sentence-transformers. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "engine/encoder/bert.h"
#include "model/encoder.h"
#include "model/hub.h"
#include "support/test.h"

#define WIDTH 384
#define N_TEXTS 7
#define SMALL_ENCODER "sentence-transformers/all-MiniLM-L6-v2"

enum { MULTILINGUAL, ENGLISH, VARIANT };

static json_t *read_reference(const char **texts)
{
    json_t *reference =
        json_read_file(TESTS_DIR "/data/encoder_reference.json", PONDER_ERROR_INPUT, NULL);
    assert_int_equal(json_array_size(json_object_get(reference, "texts")), N_TEXTS);
    for (size_t i = 0; i < N_TEXTS; i++)
        texts[i] = json_string_value(json_array_get(json_object_get(reference, "texts"), i));
    return reference;
}

static json_t *model_of(const json_t *reference, size_t model)
{
    return json_array_get(json_object_get(reference, "models"), model);
}

static encoder *open_encoder(const char *name, int threads)
{
    ponder_error err;
    ponder_encoder_options options = {.name = name, .threads = threads};
    encoder *model = encoder_open(&options, NULL, NULL, &err);
    assert_ok(model, &err);
    assert_int_equal(encoder_width(model), WIDTH);
    return model;
}

static char *downloaded_folder(const char *name)
{
    encoder_close(open_encoder(name, 0));
    g_autoptr(hub_repo) repo = hub_open(name, NULL, NULL, NULL);
    assert_true(hub_fetch(repo, "config.json", HUB_REQUIRED, NULL));
    return g_strdup(hub_folder(repo));
}

static void assert_agrees(const char *name, size_t which)
{
    const char *texts[N_TEXTS];
    g_autoptr(json_t) reference = read_reference(texts);
    g_autoptr(encoder) model = open_encoder(name, 0);
    float vectors[N_TEXTS * WIDTH];
    assert_true(encoder_embed(model, texts, N_TEXTS, vectors, NULL, NULL));

    const json_t *recorded = json_object_get(model_of(reference, which), "vectors");
    for (size_t i = 0; i < N_TEXTS; i++) {
        gsize size;
        g_autofree int8_t *theirs =
            (int8_t *)g_base64_decode(json_string_value(json_array_get(recorded, i)), &size);
        assert_int_equal(size, WIDTH);
        double dot = 0, squares = 0;
        for (size_t j = 0; j < WIDTH; j++) {
            dot += (double)theirs[j] * vectors[i * WIDTH + j];
            squares += theirs[j] * theirs[j];
        }
        assert_float_equal(dot / sqrt(squares), 1, 0.005);
    }
}

static void ids_are_those_of_the_reference(void **state)
{
    (void)state;
    const char *texts[N_TEXTS];
    g_autoptr(json_t) reference = read_reference(texts);
    for (size_t which = MULTILINGUAL; which <= ENGLISH; which++) {
        const json_t *model = model_of(reference, which);
        g_autofree char *folder = downloaded_folder(json_get_string(model, "name"));
        g_autoptr(engine_bert) bert = bert_open(folder, 1, NULL, NULL, NULL);
        for (size_t i = 0; i < N_TEXTS; i++) {
            int32_t ids[512];
            size_t n = vocabulary_encode(&bert->vocabulary, texts[i], ids, bert->config.max_tokens);
            g_autoptr(GString) line = g_string_new(NULL);
            for (size_t j = 0; j < n; j++)
                g_string_append_printf(line, "%s%d", j ? " " : "", ids[j]);
            assert_string_equal(
                line->str, json_string_value(json_array_get(json_object_get(model, "ids"), i)));
        }
    }
}

static void vectors_agree_with_the_reference_on_every_kernel(void **state)
{
    (void)state;
    g_autofree char *chosen = g_strdup(g_getenv("PONDER_KERNEL"));
    for (size_t i = 0; kernel_supported(i); i++) {
        g_setenv("PONDER_KERNEL", kernel_supported(i)->name, TRUE);
        assert_agrees(NULL, MULTILINGUAL);
        assert_agrees(SMALL_ENCODER, ENGLISH);
    }
    g_setenv("PONDER_KERNEL", chosen ? chosen : "", TRUE);
}

static void a_vector_does_not_depend_on_its_batch_or_the_threads(void **state)
{
    (void)state;
    const char *texts[300];
    G_GNUC_UNUSED g_autoptr(json_t) reference = read_reference(texts);
    for (size_t i = N_TEXTS; i < G_N_ELEMENTS(texts); i++)
        texts[i] = texts[i % 4];
    g_autofree float *batch = g_malloc(G_N_ELEMENTS(texts) * sizeof(float[WIDTH]));
    g_autoptr(encoder) lone = open_encoder(SMALL_ENCODER, 1);
    for (int threads = 1; threads <= 3; threads += 2) {
        g_autoptr(encoder) model = open_encoder(SMALL_ENCODER, threads);
        assert_true(encoder_embed(model, texts, G_N_ELEMENTS(texts), batch, NULL, NULL));
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
            float vector[WIDTH];
            assert_true(encoder_embed(lone, texts + i, 1, vector, NULL, NULL));
            assert_memory_equal(vector, batch + i * WIDTH, sizeof vector);
        }
    }
}

/* Users' bases record these. */
static void identities_never_change(void **state)
{
    (void)state;
    g_autoptr(encoder) multilingual = open_encoder(NULL, 0);
    assert_string_equal(encoder_name(multilingual), PONDER_DEFAULT_ENCODER);
    assert_string_equal(encoder_identity(multilingual), "bert:fb51df95e116a76f84eecf61abc5f1fd");
    g_autofree char *folder = downloaded_folder(SMALL_ENCODER);
    g_autoptr(encoder) english = open_encoder(folder, 0);
    assert_string_equal(encoder_identity(english), "bert:a8045f4f32b0239e0a0fdb55483e4832");
}

static void link_or_change(void **state, const char *folder, const char *file, json_t *changes)
{
    g_autofree char *from = g_build_filename(folder, file, NULL);
    g_autofree char *to = scratch_write(state, file, "");
    if (changes) {
        g_autoptr(json_t) settings = json_read_file(from, PONDER_ERROR_INPUT, NULL);
        json_object_update(settings, changes);
        assert_int_equal(json_dump_file(settings, to, 0), 0);
    } else {
        assert_int_equal(unlink(to), 0);
        assert_int_equal(symlink(from, to), 0);
    }
}

/* It moves the cache, so it runs last. */
static void wider_heads_and_pooling_by_the_first_token_agree(void **state)
{
    const char *texts[N_TEXTS];
    g_autoptr(json_t) reference = read_reference(texts);
    const json_t *changes = json_object_get(model_of(reference, VARIANT), "changes");
    g_autofree char *folder = downloaded_folder(SMALL_ENCODER);
    static const char *const files[] = {"config.json",     "modules.json",
                                        BERT_POOLING_FILE, "sentence_bert_config.json",
                                        "tokenizer.json",  "model.safetensors"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        link_or_change(state, folder, files[i], json_object_get(changes, files[i]));
    g_setenv("XDG_CACHE_HOME", *state, TRUE);
    assert_agrees(*state, VARIANT);

    /* A compiled tokenizer that was cut short is made again. */
    g_autofree char *cache = scratch_path(state, "ponder/vocabularies");
    g_autoptr(GDir) listing = g_dir_open(cache, 0, NULL);
    g_autofree char *compiled = g_build_filename(cache, g_dir_read_name(listing), NULL);
    assert_int_equal(truncate(compiled, 10000), 0);
    assert_agrees(*state, VARIANT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_those_of_the_reference),
        cmocka_unit_test(vectors_agree_with_the_reference_on_every_kernel),
        cmocka_unit_test(a_vector_does_not_depend_on_its_batch_or_the_threads),
        cmocka_unit_test(identities_never_change),
        scratch_test(wider_heads_and_pooling_by_the_first_token_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
