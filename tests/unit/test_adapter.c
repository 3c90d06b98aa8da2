/* Opening a model with an adapter. */
#include "support/test.h"

#include <math.h>

#include "model/local/local.h"
#include "support/command_json.h"
#include "support/learning.h"
#include "support/logits.h"
#include "support/tiny_model.h"

static ponder_model_options with(const char *model, const char *adapter, int bits)
{
    return (ponder_model_options){.name = model, .adapter = adapter, .bits = bits, .threads = 1};
}

static ponder_model *open_with(const char *model, const char *adapter, int bits)
{
    ponder_model_options options = with(model, adapter, bits);
    return tiny_model_open(model, &options);
}

static void check_refusal(ponder_model_options options, const char *part)
{
    ponder_error err;
    assert_null(ponder_model_open(&options, &err));
    assert_contains(err.message, part);
}

/* The root mean square of the differences from PEFT's logits. */
static double gap_to_peft(const char *folder, const char *adapter, int bits)
{
    g_autoptr(ponder_model) model = open_with(folder, adapter, bits);
    g_autoptr(json_t) expected =
        json_read_file(TRAIN_FIXTURES "/peft/expected.json", PONDER_ERROR_INPUT, NULL);
    const json_t *prompt = json_object_get(expected, "prompt");
    const json_t *theirs = json_object_get(expected, "logits");
    g_autofree float *logits = logits_after(model, prompt);
    size_t n = json_array_size(theirs);
    double squares = 0;
    for (size_t i = 0; i < n; i++)
        squares += pow(logits[(json_array_size(prompt) - 1) * n + i] -
                           json_number_value(json_array_get(theirs, i)),
                       2);
    return sqrt(squares / (double)n);
}

static void an_adapter_of_peft_gives_its_logits(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    assert_float_equal(gap_to_peft(folder, TRAIN_FIXTURES "/peft", 16), 0, 0.003);
    assert_float_equal(gap_to_peft(folder, TRAIN_FIXTURES "/peft", 8), 0, 0.06);
    assert_true(gap_to_peft(folder, TRAIN_FIXTURES "/peft", 4) < 0.5);
    assert_true(gap_to_peft(folder, NULL, 8) > 0.7);
}

static void a_changed_adapter_is_merged_again(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    g_autofree char *adapter = train_fixture(state, "peft");
    assert_true(gap_to_peft(folder, adapter, 8) < 0.06);
    tiny_model_edit(adapter, ADAPTER_CONFIG, "use_rslora", "false");
    assert_true(gap_to_peft(folder, adapter, 8) > 0.2);
}

/* The loss of an example, from the logits that a search would get. */
static double loss_in_use(const ponder_model *model, struct example example)
{
    g_autoptr(json_t) ids = json_array();
    for (size_t i = 0; i < example.n; i++)
        json_array_append_new(ids, json_integer(example.tokens[i]));
    g_autofree float *logits = logits_after(model, ids);
    size_t size = local_of(model)->config.vocabulary;
    double loss = 0;
    for (size_t i = example.n_prompt; i < example.n; i++) {
        double total = 0;
        for (size_t token = 0; token < size; token++)
            total += exp((double)logits[(i - 1) * size + token]);
        loss += log(total) - logits[(i - 1) * size + example.tokens[i]];
    }
    return loss;
}

static void an_adapter_of_version_1_has_the_loss_in_use_that_it_has_in_training(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    ponder_model_options options = with(folder, TRAIN_FIXTURES "/adapter1", 16);
    g_auto(learning) it = learning_read(&options, DIALOGUES);
    learning_start(&it, &options, 0);
    double loss = learning_run(&it, 0, 1, false).loss;
    struct example first = g_array_index(it.data->examples, struct example, 0);
    g_autoptr(ponder_model) tuned = open_with(folder, options.adapter, 16);
    g_autoptr(ponder_model) plain = open_with(folder, NULL, 16);
    assert_float_equal(loss_in_use(tuned, first), loss, 0.02);
    assert_true(loss_in_use(plain, first) > loss + 10);
}

/* In a model of its own, so that whatever is cached comes from the disk. */
static ponder_usage usage_of_a_reply(ponder_model_options options, char **text)
{
    g_autoptr(ponder_model) model = tiny_model_open(options.name, &options);
    assert_int_equal(model_is_tuned(model), options.adapter != NULL);
    g_autofree char *instructions = g_strnfill(200, '!');
    const struct message messages[] = {{ROLE_SYSTEM, instructions}, {ROLE_USER, "Go on."}};
    const struct segment segment = {.kind = SEGMENT_TEXT, .max_tokens = 12};
    const struct request request = {messages, 2, 1, &segment, .n_segments = 1, .temperature = 3};
    struct reply reply;
    assert_true(model_run(model, &request, &reply, 1, NULL, NULL));
    ponder_usage usage = reply.usage;
    *text = g_strdup(reply.text);
    reply_clear(&reply);
    return usage;
}

static void adapters_share_no_saved_pages_and_no_replies(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    g_autofree char *cache = scratch_path(state, "replies.jsonl");
    const char *const adapters[] = {NULL, TRAIN_FIXTURES "/peft", TRAIN_FIXTURES "/adapter1"};
    g_auto(GStrv) texts = g_new0(char *, G_N_ELEMENTS(adapters) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(adapters); i++) {
        ponder_model_options options = with(folder, adapters[i], 8);
        options.cache_path = cache;
        assert_int_equal(usage_of_a_reply(options, &texts[i]).cached_tokens, 0);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_string_not_equal(texts[i], texts[earlier]);

        g_autofree char *again = NULL;
        assert_true(usage_of_a_reply(with(folder, adapters[i], 8), &again).cached_tokens > 100);
        assert_string_equal(again, texts[i]);
    }
}

static void the_id_of_the_weights_depends_on_them_alone(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    g_autofree char *copy = scratch_path(state, "copy");
    tiny_model_write("qwen2", copy, "F32");
    g_autoptr(ponder_model) plain = open_with(folder, NULL, 8);
    g_autoptr(ponder_model) narrow = open_with(copy, NULL, 4);
    g_autoptr(ponder_model) tuned = open_with(copy, TRAIN_FIXTURES "/adapter1", 8);
    assert_string_equal(model_weights_id(plain), model_weights_id(narrow));
    assert_string_not_equal(model_weights_id(plain), model_weights_id(tuned));
}

/* A model of the same shape, as a base model is to its Instruct version. */
static char *make_sibling(void **state, const char *name)
{
    char *folder = scratch_path(state, name);
    tiny_model_write("qwen2", folder, "BF16");
    patch_file(folder, "model.safetensors", "1.mlp.gate_proj", "X.mlp.gate_proj");
    patch_file(folder, "model.safetensors", "0.mlp.gate_proj", "1.mlp.gate_proj");
    patch_file(folder, "model.safetensors", "X.mlp.gate_proj", "0.mlp.gate_proj");
    return folder;
}

static void an_adapter_for_another_model_is_refused(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    g_autofree char *wider = tiny_model_make(state, "llama3");
    g_autofree char *sibling = make_sibling(state, "qwen2-base");
    g_autofree char *namesake = make_sibling(state, "elsewhere/qwen2");
    check_refusal(with(wider, TRAIN_FIXTURES "/adapter1", 8), "is 1 x 120, not 1 x 128");
    check_refusal(with(namesake, TRAIN_FIXTURES "/adapter1", 8), "made for another model");
    check_refusal(with(sibling, TRAIN_FIXTURES "/peft", 8), "another model, tiny/qwen2");

    /* When the model that PEFT names is at hand, its weights decide, and it is the default. */
    g_autofree char *adapter = train_fixture(state, "peft");
    g_autofree char *quoted = g_strdup_printf("\"%s\"", folder);
    g_autofree char *copy = scratch_path(state, "copy");
    tiny_model_edit(adapter, ADAPTER_CONFIG, "base_model_name_or_path", quoted);
    tiny_model_write("qwen2", copy, "F16");
    check_refusal(with(namesake, adapter, 8), "made for another model");
    assert_true(gap_to_peft(copy, adapter, 8) < 0.06);
    g_autoptr(json_t) diagnosis =
        command_json(run_ponder("doctor", "--adapter", adapter, "--json"));
    g_autofree char *printed = json_dumps(diagnosis, 0);
    assert_contains(printed, "/qwen2+peft");
}

static void what_is_more_than_lora_is_refused_by_name(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    const char *const settings[][2] = {
        {"use_dora", "true"},
        {"modules_to_save", "[\"lm_head\"]"},
        {"bias", "\"all\""},
        {"lora_bias", "true"},
        {"fan_in_fan_out", "true"},
        {"alpha_pattern", "{\"v_proj\": 8}"},
        {"init_lora_weights", "\"pissa\""},
        {"alora_invocation_tokens", "[7]"},
        {"a_variant_of_next_year", "{\"on\": true}"},
        {"peft_type", "\"IA3\""},
        {"lora_alpha", "null"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autofree char *adapter = train_fixture(state, "peft");
        tiny_model_edit(adapter, ADAPTER_CONFIG, settings[i][0], settings[i][1]);
        check_refusal(with(folder, adapter, 8), settings[i][0]);
    }
}

static void damaged_and_newer_files_are_refused(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    const char *const patches[][3] = {
        {"\"ponder_adapter\":\"1\"", "\"ponder_adapter\":\"2\"", "a newer ponder"},
        {"up_proj.lora_B", "up_proj.lora_C", "only one factor"},
        {"\"F32\"", "\"I32\"", "has type I32"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patches); i++) {
        g_autofree char *adapter = train_fixture(state, "adapter1");
        patch_file(adapter, ADAPTER_WEIGHTS, patches[i][0], patches[i][1]);
        check_refusal(with(folder, adapter, 8), patches[i][2]);
    }

    g_autofree char *adapter = train_fixture(state, "adapter1");
    g_autofree char *weights = g_build_filename(adapter, ADAPTER_WEIGHTS, NULL);
    FILE *file = fopen(weights, "r+");
    assert_true(fseek(file, -4, SEEK_END) == 0 && fwrite(&(float){NAN}, 4, 1, file) == 1);
    fclose(file);
    check_refusal(with(folder, adapter, 8), "lora_B.weight is damaged");
    patch_file(adapter, ADAPTER_WEIGHTS, "1.mlp.up_proj.lora_A", "2.mlp.up_proj.lora_A");
    patch_file(adapter, ADAPTER_WEIGHTS, "1.mlp.up_proj.lora_B", "2.mlp.up_proj.lora_B");
    check_refusal(with(folder, adapter, 8), "in this model's 2 layers");
    check_refusal(with(folder, folder, 8), "has no adapter_config.json");
    check_refusal(with(folder, weights, 8), "is not a folder");
}

static void only_the_engine_takes_an_adapter(void **state)
{
    g_autofree char *gguf = scratch_write(state, "model.gguf", "GGUF");
    ponder_model_options options = with(gguf, TRAIN_FIXTURES "/peft", 8);
    check_refusal(options, "not a GGUF file");
    /* It is refused before any request, so this need not even be an address. */
    options.urls = (const char *const[]){"a server", NULL};
    check_refusal(options, "load the adapter in the server");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(an_adapter_of_peft_gives_its_logits),
        scratch_test(a_changed_adapter_is_merged_again),
        scratch_test(an_adapter_of_version_1_has_the_loss_in_use_that_it_has_in_training),
        scratch_test(adapters_share_no_saved_pages_and_no_replies),
        scratch_test(the_id_of_the_weights_depends_on_them_alone),
        scratch_test(an_adapter_for_another_model_is_refused),
        scratch_test(what_is_more_than_lora_is_refused_by_name),
        scratch_test(damaged_and_newer_files_are_refused),
        scratch_test(only_the_engine_takes_an_adapter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
