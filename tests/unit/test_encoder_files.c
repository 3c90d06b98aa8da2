/* Reading an encoder's settings and tokenizer. In the JSON here, apostrophes stand for quotes. */
#include <string.h>

#include "base/json.h"
#include "base/random.h"
#include "engine/encoder/bert_config.h"
#include "engine/encoder/vocabulary.h"
#include "support/test.h"

#define MODULE(type, path) "{'type': 'sentence_transformers.models." type "', 'path': '" path "'}"
#define MODULES MODULE("Transformer", "") "," MODULE("Pooling", "1_Pooling")

static const char *const SETTINGS[][2] = {
    {"config.json", "{'model_type': 'bert', 'hidden_size': 128, 'intermediate_size': 256,"
                    " 'num_hidden_layers': 2, 'num_attention_heads': 4, 'vocab_size': 10,"
                    " 'type_vocab_size': 2, 'max_position_embeddings': 512}"},
    {"modules.json", "[" MODULES "]"},
    {BERT_POOLING_FILE, "{'pooling_mode_mean_tokens': true, 'pooling_mode_cls_token': false}"},
    {"tokenizer_config.json", "{'model_max_length': 1000000000000000019884624838656}"},
    {"sentence_bert_config.json", "{}"},
    {"config_sentence_transformers.json", "{'prompts': {'query': ''}}"},
};

#define FRAME                                                                                      \
    "'added_tokens': [{'id': 0, 'special': true}, {'id': 1, 'special': true}],"                    \
    "'post_processor': {'type': 'TemplateProcessing', 'special_tokens': {'e': {'ids': [0]}},"      \
    "    'single': [{'SpecialToken': {'id': 'e'}}, {}, {'SpecialToken': {'id': 'e'}}]}"

static const char WORDPIECE[] =
    "{" FRAME ", 'normalizer': {'type': 'BertNormalizer', 'lowercase': true, 'clean_text': true},"
    " 'pre_tokenizer': {'type': 'BertPreTokenizer'},"
    " 'model': {'type': 'WordPiece', 'unk_token': 'unk', 'continuing_subword_prefix': '##',"
    "     'max_input_chars_per_word': 5,"
    "     'vocab': {'end': 0, 'unk': 1, 'a': 2, 'ab': 3, '##b': 4, '##c': 5, '!': 6}}}";

/* Its normaliser's table is empty. */
static const char UNIGRAM[] =
    "{" FRAME ", 'normalizer': {'type': 'Precompiled', 'precompiled_charsmap': 'BAAAAAAAAAAA'},"
    " 'pre_tokenizer': {'type': 'Sequence', 'pretokenizers': [{'type': 'WhitespaceSplit'},"
    "     {'type': 'Metaspace', 'replacement': '\u2581'}]},"
    " 'model': {'type': 'Unigram', 'unk_id': 1, 'vocab': [['end', 0], ['unk', 0], ['\u2581', -1],"
    "     ['a', -2], ['\u2581ab', -5], ['bc', -2], ['c', -3]]}}";

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_loads(quoted, 0, NULL);
    assert_non_null(value);
    return value;
}

/* `change` is merged into an object, and replaces an array. */
static json_t *changed(const char *text, const char *change)
{
    g_autoptr(json_t) value = parse(text);
    g_autoptr(json_t) update = parse(change);
    return json_incref(json_object_update_recursive(value, update) == 0 ? value : update);
}

static bool read_changed(void **state, const char *file, const char *change,
                         struct bert_config *config, ponder_error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SETTINGS); i++) {
        g_autofree char *text = g_strdelimit(g_strdup(SETTINGS[i][1]), "'", '"');
        g_autofree char *path = scratch_write(state, SETTINGS[i][0], "");
        assert_true(g_file_set_contents(path, text, -1, NULL));
        if (strcmp(file, SETTINGS[i][0]) == 0) {
            g_autoptr(json_t) value = changed(strstr(file, "tokenizer") ? "{}" : text, change);
            assert_int_equal(json_dump_file(value, path, 0), 0);
        }
    }
    return bert_config_read(config, *state, err);
}

static void settings_are_read_in_their_older_and_newer_forms(void **state)
{
    struct bert_config config;
    ponder_error err;
    assert_ok(read_changed(state, "", "", &config, &err), &err);
    assert_int_equal(config.max_tokens, 512);
    assert_int_equal(config.pooling, BERT_POOL_MEAN);
    assert_true(
        read_changed(state, "tokenizer_config.json", "{'model_max_length': 99}", &config, NULL));
    assert_int_equal(config.max_tokens, 99);
    assert_true(
        read_changed(state, "sentence_bert_config.json", "{'max_seq_length': 77}", &config, NULL));
    assert_int_equal(config.max_tokens, 77);
    assert_true(read_changed(state, BERT_POOLING_FILE,
                             "{'pooling_mode_mean_tokens': false, 'pooling_mode': 'cls'}", &config,
                             NULL));
    assert_int_equal(config.pooling, BERT_POOL_FIRST);
}

static void a_setting_that_is_not_built_is_refused_by_name(void **state)
{
    static const char *const cases[][3] = {
        {"config.json", "{'model_type': 'mpnet'}", "model_type \"mpnet\""},
        {"config.json", "{'hidden_act': 'relu'}", "hidden_act \"relu\""},
        {"config.json", "{'position_embedding_type': 'alibi'}", "position_embedding_type"},
        {"config.json", "{'is_decoder': true}", "is_decoder"},
        {"config.json", "{'hidden_size': 312}", "hidden_size 312"},
        {"config.json", "{'num_attention_heads': 8}", "num_attention_heads 8"},
        {"config.json", "{'num_hidden_layers': -1}", "num_hidden_layers"},
        {"modules.json", "[" MODULES "," MODULE("Dense", "2_Dense") "]", "models.Dense"},
        {BERT_POOLING_FILE, "{'pooling_mode_max_tokens': true}", "pooling_mode_max_tokens"},
        {BERT_POOLING_FILE, "{'pooling_mode_cls_token': true}", "pooling_mode_cls_token"},
        {"sentence_bert_config.json", "{'do_lower_case': true}", "do_lower_case"},
        {"sentence_bert_config.json", "{'max_seq_length': 1}", "max_seq_length"},
        {"config_sentence_transformers.json", "{'prompts': {'query': 'Q: '}}", "prompts"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct bert_config config;
        ponder_error err;
        assert_false(read_changed(state, cases[i][0], cases[i][1], &config, &err));
        assert_contains(err.message, cases[i][0]);
        assert_contains(err.message, cases[i][2]);
    }
}

static GBytes *compile(const char *text, struct vocabulary *vocabulary)
{
    g_autoptr(json_t) tokenizer = parse(text);
    ponder_error err;
    GBytes *block = vocabulary_compile(tokenizer, &err);
    assert_ok(block, &err);
    assert_true(
        vocabulary_view(vocabulary, g_bytes_get_data(block, NULL), g_bytes_get_size(block)));
    return block;
}

static void texts_are_cut_into_pieces(void **state)
{
    (void)state;
    /* Each id is one digit. */
    static const char *const cases[][3] = {
        {WORDPIECE,
         "\u00c1bc!a\x01"
         "b",
         "035630"},
        {WORDPIECE, "abx abbbbb a", "01120"},
        {WORDPIECE, "end \xff", "010"},
        {WORDPIECE, "a a a a abbbb", "02222340"},
        {WORDPIECE, "a a a a a abbbx", "02222210"},
        {UNIGRAM, "abc ab", "023540"},
        {UNIGRAM, " xyza\u2581c\n", "0213260"},
        {UNIGRAM, "end", "0210"},
        {UNIGRAM, "", "00"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct vocabulary vocabulary;
        G_GNUC_UNUSED g_autoptr(GBytes) block = compile(cases[i][0], &vocabulary);
        int32_t ids[8];
        char digits[9] = {0};
        for (size_t j = vocabulary_encode(&vocabulary, cases[i][1], ids, 8); j-- > 0;)
            digits[j] = (char)('0' + ids[j]);
        assert_string_equal(digits, cases[i][2]);
    }
}

static void any_bytes_give_ids_in_range(void **state)
{
    (void)state;
    for (int kind = 0; kind < 2; kind++) {
        struct vocabulary vocabulary;
        G_GNUC_UNUSED g_autoptr(GBytes) block = compile(kind ? UNIGRAM : WORDPIECE, &vocabulary);
        for (uint64_t seed = 0; seed < 500; seed++) {
            char text[41] = {0};
            for (size_t i = 0; i < 40; i++)
                text[i] = (char)(random_bits(seed, i) % 255 + 1);
            int32_t ids[16];
            size_t n = vocabulary_encode(&vocabulary, text, ids, 16);
            for (size_t i = 1; i + 1 < n; i++)
                assert_in_range(ids[i], 1, 6);
        }
    }
}

static void a_tokenizer_that_is_not_built_or_is_damaged_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {WORDPIECE, "{'model': {'type': 'BPE'}}", "BPE"},
        {WORDPIECE, "{'normalizer': {'type': 'NFKC'}}", "NFKC"},
        {WORDPIECE, "{'pre_tokenizer': null}", "pre_tokenizer"},
        {WORDPIECE, "{'model': {'vocab': {'z': 99}}}", "a piece of its vocab"},
        {WORDPIECE, "{'model': {'unk_token': 'z'}}", "unk_token"},
        {WORDPIECE, "{'added_tokens': [{'id': 2, 'special': false}]}", "added_tokens"},
        {WORDPIECE, "{'post_processor': {'single': [{}]}}", "post_processor"},
        {UNIGRAM, "{'model': {'byte_fallback': true}}", "byte_fallback"},
        {UNIGRAM, "{'model': {'unk_id': 7}}", "unk_id"},
        {UNIGRAM, "{'normalizer': {'precompiled_charsmap': '/////w=='}}", "precompiled_charsmap"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) tokenizer = changed(cases[i][0], cases[i][1]);
        ponder_error err;
        assert_null(vocabulary_compile(tokenizer, &err));
        assert_contains(err.message, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(settings_are_read_in_their_older_and_newer_forms),
        scratch_test(a_setting_that_is_not_built_is_refused_by_name),
        cmocka_unit_test(texts_are_cut_into_pieces),
        cmocka_unit_test(any_bytes_give_ids_in_range),
        cmocka_unit_test(a_tokenizer_that_is_not_built_or_is_damaged_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
