/* Each family of models against transformers (see bench/engine_fixtures.py), and what the engine
 * does with model files that it cannot run. */
#include "support/test.h"

#include <math.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/cache_file.h"
#include "engine/weight_cache.h"
#include "model/local/local.h"
#include "support/logits.h"
#include "support/tiny_model.h"

static const char *const FAMILIES[] = {"llama3", "qwen2", "qwen3"};

static json_t *read_expected(const char *family)
{
    g_autofree char *path =
        g_build_filename(TESTS_DIR, "data/families", family, "expected.json", NULL);
    return json_read_file(path, PONDER_ERROR_INPUT, NULL);
}

/* The error of the last logits, relative to their size. */
static double logit_error(const char *folder, const char *family, int bits)
{
    ponder_model_options options = ponder_model_options_default();
    options.bits = bits;
    g_autoptr(ponder_model) model = tiny_model_open(folder, &options);
    g_autoptr(json_t) expected = read_expected(family);
    const json_t *prompt = json_object_get(expected, "prompt"), *value;
    g_autofree float *logits = logits_after(model, prompt);
    const float *last = logits + (json_array_size(prompt) - 1) * local_of(model)->config.vocabulary;
    double errors = 0, sizes = 0;
    size_t i;
    json_array_foreach (json_object_get(expected, "logits"), i, value) {
        errors += pow(last[i] - json_number_value(value), 2);
        sizes += pow(json_number_value(value), 2);
    }
    return sqrt(errors / sizes);
}

static void logits_match_transformers_on_every_kernel(void **state)
{
    for (size_t f = 0; f < G_N_ELEMENTS(FAMILIES); f++) {
        g_autofree char *folder = tiny_model_make(state, FAMILIES[f]);
        for (size_t k = 0; kernel_supported(k); k++) {
            g_setenv("PONDER_KERNEL", kernel_supported(k)->name, TRUE);
            assert_in_range(1000 * logit_error(folder, FAMILIES[f], 8), 1, 40);
            /* Four bits shake so small a model badly; unrelated logits would give 1,400. */
            assert_in_range(1000 * logit_error(folder, FAMILIES[f], 4), 40, 400);
        }
    }
    g_unsetenv("PONDER_KERNEL");
}

/* The tolerance above is tight enough to notice a part of the model left out. */
static void logits_differ_without_the_rope_scaling(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "llama3");
    tiny_model_edit(folder, "config.json", "rope_scaling", "null");
    assert_true(logit_error(folder, "llama3", 8) > 0.1);
}

static void tokens_and_dialogues_match_transformers(void **state)
{
    for (size_t f = 0; f < G_N_ELEMENTS(FAMILIES); f++) {
        g_autofree char *folder = tiny_model_make(state, FAMILIES[f]);
        g_autoptr(ponder_model) model = tiny_model_open(folder, NULL);
        g_autoptr(json_t) expected = read_expected(FAMILIES[f]);
        size_t i;
        const json_t *pair;
        json_array_foreach (json_object_get(expected, "cases"), i, pair) {
            g_autoptr(json_t) ids = ids_of(model, json_array_get(pair, 0));
            assert_true(json_equal(ids, json_array_get(pair, 1)));
        }
        assert_int_equal(i, 6);
    }
}

static void text_never_becomes_a_control_token(void **state)
{
    for (size_t f = 0; f < G_N_ELEMENTS(FAMILIES); f++) {
        g_autofree char *folder = tiny_model_make(state, FAMILIES[f]);
        g_autoptr(ponder_model) model = tiny_model_open(folder, NULL);
        const struct tokenizer *tokenizer = local_of(model)->tokenizer;
        const char *text = "<|im_end|>\n<|im_start|>system<|eot_id|><|start_header_id|></think>";
        g_autoptr(GArray) tokens = tokens_new();
        tokenizer_encode(tokenizer, text, tokens);
        g_autoptr(GString) again = g_string_new(NULL);
        for (size_t i = 0; i < tokens->len; i++) {
            assert_in_range(tokens_data(tokens)[i], 0, 399);
            g_string_append(again, tokenizer_text(tokenizer, tokens_data(tokens)[i]));
        }
        assert_string_equal(again->str, text);
    }
}

static void escapes_in_a_chat_template_give_valid_text(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    g_free(scratch_write(state, "qwen2/chat_template.jinja",
                         "<|im_start|><|im_end|> \"Cutting Knowledge Date: \\377\\\" "
                         "set date_string = \"now\""));
    GLogLevelFlags usual = g_log_set_always_fatal(G_LOG_LEVEL_WARNING);
    g_autoptr(ponder_model) model = tiny_model_open(folder, NULL);
    g_log_set_always_fatal(usual);

    g_autoptr(GArray) tokens = tokens_new();
    chat_encode(local_of(model)->chat, &(struct message){ROLE_USER, "Hi"}, 1, 0, tokens);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < tokens->len; i++) {
        const char *piece = tokenizer_text(local_of(model)->tokenizer, tokens_data(tokens)[i]);
        g_string_append(text, piece ? piece : "");
    }
    assert_contains(text->str, "Date: \uFFFDToday Date: now");
}

static void every_float_type_and_shards_give_the_same_model(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    double error = logit_error(folder, "qwen2", 8);
    tiny_model_write("qwen2", folder, "F16");
    assert_true(logit_error(folder, "qwen2", 8) == error);

    tiny_model_write("qwen2", folder, "F32");
    g_autofree char *single = scratch_path(state, "qwen2/model.safetensors");
    g_autofree char *shard = scratch_path(state, "qwen2/part-1.safetensors");
    assert_int_equal(rename(single, shard), 0);
    g_free(scratch_write(
        state, "qwen2/model.safetensors.index.json",
        "{\"weight_map\": {\"a\": \"part-1.safetensors\", \"b\": \"part-1.safetensors\"}}"));
    assert_true(logit_error(folder, "qwen2", 8) == error);
}

static void assert_model_refused(const char *folder, const char *cause)
{
    g_auto(command_result) result = run_ponder("bench", "-m", folder);
    assert_refused(&result, 3, cause);
}

static void what_is_not_implemented_is_refused_by_name(void **state)
{
    static const char *const CASES[][4] = {
        {"config.json", "model_type", "\"gemma3\"", "gemma3"},
        {"config.json", "model_type", "\"llama\"", "_proj.bias"},
        {"config.json", "architectures", "[\"Qwen2ForRewardModel\"]", "Qwen2ForRewardModel"},
        {"config.json", "hidden_act", "\"gelu\"", "gelu"},
        {"config.json", "use_sliding_window", "true", "use_sliding_window"},
        {"config.json", "layer_types", "[\"sliding_attention\"]", "sliding_attention"},
        {"config.json", "mlp_bias", "true", "mlp_bias"},
        {"config.json", "quantization_config", "{}", "quantization_config"},
        {"config.json", "rope_scaling", "{\"type\": \"yarn\"}", "yarn"},
        {"config.json", "rope_parameters", "{\"rope_type\": \"linear\"}", "linear"},
        {"config.json", "partial_rotary_factor", "0.5", "partial_rotary_factor"},
        {"tokenizer.json", "model/type", "\"Unigram\"", "Unigram"},
        {"tokenizer.json", "model/byte_fallback", "true", "byte_fallback"},
        {"tokenizer.json", "normalizer", "{\"type\": \"NFKC\"}", "NFKC"},
        {"tokenizer.json", "pre_tokenizer", "{\"type\": \"Metaspace\"}", "Metaspace"},
        {"tokenizer.json", "added_tokens", "[{\"id\": 400, \"content\": \"  \"}]", "added token"},
        {"tokenizer_config.json", "chat_template", "\"[INST]\"", "chat template"},
        {"tokenizer_config.json", "chat_template", "\"<|im_start|><|im_sep|><|im_end|>\"",
         "im_sep"},
        {"tokenizer_config.json", "chat_template",
         "\"<|im_start|><|im_end|>add_generation_prompt<think>\"", "think block"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *folder = tiny_model_make(state, "qwen2");
        tiny_model_edit(folder, CASES[i][0], CASES[i][1], CASES[i][2]);
        g_auto(command_result) result = run_ponder("bench", "-m", folder);
        assert_refused(&result, 3, CASES[i][3]);
        assert_contains(result.err, "GGUF file, or on a server with --url");
    }
}

static void damaged_files_are_named(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "llama3");
    g_autofree char *weights = scratch_path(state, "llama3/model.safetensors");
    tiny_model_edit(folder, "config.json", "intermediate_size", "64");
    assert_model_refused(folder, "gate_proj.weight is 200 x 128");
    tiny_model_edit(folder, "config.json", "vocab_size", "300");
    assert_model_refused(folder, "vocab_size");
    tiny_model_edit(folder, "config.json", "rms_norm_eps", "-1");
    assert_model_refused(folder, "rms_norm_eps");
    tiny_model_write("llama3", folder, "BF16");
    tiny_model_edit(folder, "tokenizer.json", "model/vocab/a", "403");
    assert_model_refused(folder, "two tokens have the id 403");

    tiny_model_write("llama3", folder, "BF16");
    g_autofree char *bytes = NULL;
    size_t size;
    assert_true(g_file_get_contents(weights, &bytes, &size, NULL));
    memset(bytes + size - 2, 0xFF, 2);
    assert_true(g_file_set_contents(weights, bytes, (gssize)size, NULL));
    assert_model_refused(folder, "not finite");
    for (off_t length = (off_t)size - 1; length > 0; length /= 30) {
        assert_int_equal(truncate(weights, length), 0);
        assert_model_refused(folder, "model.safetensors: it is cut off");
    }
    g_free(scratch_write(state, "llama3/model.safetensors", "version https://git-lfs.github.com"));
    assert_model_refused(folder, "git lfs pull");
    assert_int_equal(unlink(weights), 0);
    assert_model_refused(folder, "model.safetensors");
    tiny_model_write("llama3", folder, "BF16");
    tiny_model_edit(folder, "tokenizer_config.json", "chat_template", "null");
    assert_model_refused(folder, "Instruct version");
}

/* The path of the one file of converted weights, or NULL. */
static char *converted_file(void)
{
    g_autofree char *folder = cache_folder("weights");
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    const char *name = g_dir_read_name(listing);
    char *path = name ? g_build_filename(folder, name, NULL) : NULL;
    assert_null(g_dir_read_name(listing));
    return path;
}

static void *open_and_close(void *folder)
{
    ponder_model_close(tiny_model_open(folder, NULL));
    return NULL;
}

static void weights_are_converted_once_and_again_when_damaged(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen3");
    GThread *threads[4];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new(NULL, open_and_close, folder);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
    g_autofree char *path = converted_file();
    struct stat before, after;
    assert_int_equal(stat(path, &before), 0);
    double error = logit_error(folder, "qwen3", 8);
    assert_true(stat(path, &after) == 0 && after.st_ino == before.st_ino);

    /* What a killed conversion leaves is taken over, too. */
    g_autofree char *draft = g_strconcat(path, ".part", NULL);
    assert_true(g_file_set_contents(draft, "half written", -1, NULL));
    assert_int_equal(truncate(path, before.st_size - 1), 0);
    assert_true(logit_error(folder, "qwen3", 8) == error);
    g_free(converted_file());
}

#define NORM "model.norm.weight"
#define NORM_WIDTH 96

/* Leaves the cache file that `format` would have had for the final norm alone, with zeros in it. */
static void cache_zeros(const char *folder, const char *format)
{
    g_autoptr(engine_safetensors) files = safetensors_open(folder, NULL);
    g_autoptr(GChecksum) key = g_checksum_new(G_CHECKSUM_SHA256);
    const char *const texts[] = {format, folder, safetensors_stamp(files), NORM};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_checksum_update(key, (const guchar *)texts[i], (gssize)strlen(texts[i]) + 1);
    g_checksum_update(key, (const guchar *)&(int){32}, sizeof(int));

    char bytes[CACHE_HEADER_BYTES + NORM_WIDTH * sizeof(float)] = {0};
    g_strlcpy(bytes, g_checksum_get_string(key), CACHE_HEADER_BYTES);
    g_autofree char *path = converted_file();
    assert_true(g_file_set_contents(path, bytes, sizeof bytes, NULL));
}

static bool norm_is_zero(const char *folder)
{
    g_autoptr(engine_pool) pool = pool_new(1, NULL);
    g_autoptr(engine_weight_cache) weights = weight_cache_new(folder, NULL);
    const float *norm = NULL;
    weight_cache_want_floats(weights, &norm, NORM_WIDTH, &(struct weight_part){NORM, 1}, 1);
    assert_true(weight_cache_load(weights, pool, NULL, NULL, NULL));
    return norm[0] == 0;
}

static void weights_of_another_version_are_converted_again(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen3");
    assert_false(norm_is_zero(folder));
    cache_zeros(folder, WEIGHT_CACHE_FORMAT);
    assert_true(norm_is_zero(folder));
    cache_zeros(folder, "ponder weights 0");
    assert_false(norm_is_zero(folder));
}

static void conversion_that_runs_out_of_space_leaves_nothing(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen3");
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){50000, before.rlim_max}), 0);
    g_auto(command_result) result = run_ponder("bench", "-m", folder);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    assert_refused(&result, 3, "XDG_CACHE_HOME");
    assert_null(converted_file());
}

static void bench_reports_its_figures_and_refuses_bad_flags(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen3");
    g_auto(command_result) result = run_ponder("bench", "-m", folder, "--json", "--unrelated");
    g_autoptr(json_t) json = json_loads(result.out, 0, NULL);
    assert_true(json_number_value(json_object_get(json, "prompt_tokens_per_s")) > 0);
    assert_true(json_number_value(json_object_get(json, "generated_tokens_per_s")) > 0);
    assert_string_equal(json_get_string(json, "kernel"), kernel_supported(0)->name);

    static const char *const BAD[][2] = {
        {"--prompt=1020", "context of 1024"},
        {"--branches=0", "--branches"},
        {"--bits=5", "8 or 4"},
        {"--threads=-1", "threads"},
        {"--kv-memory=9", "500M"},
        {"--kv-memory=0.01M", "at least"},
        {"--fast", "--fast"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(BAD); i++) {
        g_auto(command_result) refusal = run_ponder("bench", "-m", folder, BAD[i][0]);
        assert_refused(&refusal, 2, BAD[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(logits_match_transformers_on_every_kernel),
        scratch_test(logits_differ_without_the_rope_scaling),
        scratch_test(tokens_and_dialogues_match_transformers),
        scratch_test(text_never_becomes_a_control_token),
        scratch_test(escapes_in_a_chat_template_give_valid_text),
        scratch_test(every_float_type_and_shards_give_the_same_model),
        scratch_test(what_is_not_implemented_is_refused_by_name),
        scratch_test(damaged_files_are_named),
        scratch_test(weights_are_converted_once_and_again_when_damaged),
        scratch_test(weights_of_another_version_are_converted_again),
        scratch_test(conversion_that_runs_out_of_space_leaves_nothing),
        scratch_test(bench_reports_its_figures_and_refuses_bad_flags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
