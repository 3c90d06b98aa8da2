#include "engine/splitter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "engine/config.h"

/* What the ByteLevel step means by use_regex: GPT-2's rule. */
#define BYTE_LEVEL_WORDS                                                                           \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"
#define MAX_STEPS 8

/* Every step is a pattern that makes a word of each match, and of each gap between matches. */
struct splitter {
    bool composes; /* NFC */
    bool byte_level;
    pcre2_code *steps[MAX_STEPS];
    size_t n_steps;
    pcre2_match_context *unlimited;
};

struct walk {
    const struct splitter *splitter;
    pcre2_match_data *match;
    splitter_word *word;
    void *data;
};

static bool add_pattern(struct splitter *splitter, const char *pattern, ponder_error *err)
{
    /* PCRE2's \s has one character more than the tokenizers library's: U+180E. */
    g_autoptr(GString) exact = g_string_new(pattern);
    g_string_replace(exact, "\\s", "\\p{White_Space}", 0);
    g_string_replace(exact, "\\S", "\\P{White_Space}", 0);

    int problem;
    PCRE2_SIZE where;
    pcre2_code *code = NULL;
    if (splitter->n_steps < MAX_STEPS)
        code =
            pcre2_compile((PCRE2_SPTR)exact->str, exact->len,
                          PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &problem, &where, NULL);
    if (!code)
        return unsupported(err, "the pre_tokenizer pattern %s", pattern);
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    splitter->steps[splitter->n_steps++] = code;
    return true;
}

static bool add_step(struct splitter *splitter, const json_t *step, ponder_error *err)
{
    const char *type = json_get_string(step, "type");
    if (!type || splitter->byte_level)
        return unsupported(err, "a pre_tokenizer that does not end in ByteLevel");

    if (strcmp(type, "Sequence") == 0) {
        size_t i;
        const json_t *inner;
        json_array_foreach (json_object_get(step, "pretokenizers"), i, inner)
            if (!add_step(splitter, inner, err))
                return false;
        return true;
    }
    if (strcmp(type, "Digits") == 0) {
        bool singly = json_is_true(json_object_get(step, "individual_digits"));
        return add_pattern(splitter, singly ? "\\p{N}" : "\\p{N}+", err);
    }
    if (strcmp(type, "Split") == 0) {
        const char *pattern = json_get_string(json_object_get(step, "pattern"), "Regex");
        if (!pattern || g_strcmp0(json_get_string(step, "behavior"), "Isolated") != 0)
            return unsupported(err, "a Split pre_tokenizer other than an Isolated Regex");
        return add_pattern(splitter, pattern, err);
    }
    if (strcmp(type, "ByteLevel") != 0)
        return unsupported(err, "the pre_tokenizer %s", type);
    if (json_is_true(json_object_get(step, "add_prefix_space")))
        return unsupported(err, "add_prefix_space");
    splitter->byte_level = true;
    return json_is_false(json_object_get(step, "use_regex")) ||
           add_pattern(splitter, BYTE_LEVEL_WORDS, err);
}

static bool add_normalizer(struct splitter *splitter, const json_t *step, ponder_error *err)
{
    const char *type = json_get_string(step, "type");
    if (g_strcmp0(type, "NFC") == 0)
        splitter->composes = true;
    else if (type && strcmp(type, "Sequence") != 0)
        return unsupported(err, "the normalizer %s", type);

    size_t i;
    const json_t *inner;
    json_array_foreach (json_object_get(step, "normalizers"), i, inner)
        if (!add_normalizer(splitter, inner, err))
            return false;
    return true;
}

struct splitter *splitter_new(const json_t *tokenizer, ponder_error *err)
{
    g_autoptr(engine_splitter) splitter = g_new0(struct splitter, 1);
    splitter->unlimited = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(splitter->unlimited, UINT32_MAX);
    if (!add_normalizer(splitter, json_object_get(tokenizer, "normalizer"), err) ||
        !add_step(splitter, json_object_get(tokenizer, "pre_tokenizer"), err))
        return NULL;
    if (!splitter->byte_level) {
        unsupported(err, "a pre_tokenizer that does not end in ByteLevel");
        return NULL;
    }
    return g_steal_pointer(&splitter);
}

void splitter_free(struct splitter *splitter)
{
    if (!splitter)
        return;
    for (size_t i = 0; i < splitter->n_steps; i++)
        pcre2_code_free(splitter->steps[i]);
    pcre2_match_context_free(splitter->unlimited);
    g_free(splitter);
}

static void split(const struct walk *walk, size_t step, const char *text, size_t length)
{
    if (length == 0)
        return;
    if (step == walk->splitter->n_steps) {
        walk->word(walk->data, text, length);
        return;
    }
    size_t done = 0;
    while (done < length && pcre2_match(walk->splitter->steps[step], (PCRE2_SPTR)text, length, done,
                                        PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, walk->match,
                                        walk->splitter->unlimited) >= 0) {
        const PCRE2_SIZE *found = pcre2_get_ovector_pointer(walk->match);
        size_t start = found[0], end = found[1];
        split(walk, step + 1, text + done, start - done);
        split(walk, step + 1, text + start, end - start);
        done = end;
    }
    split(walk, step + 1, text + done, length - done);
}

void splitter_run(const struct splitter *splitter, const char *text, splitter_word *word,
                  void *data)
{
    g_autofree char *composed =
        splitter->composes ? g_utf8_normalize(text, -1, G_NORMALIZE_NFC) : NULL;
    if (composed)
        text = composed;
    struct walk walk = {splitter, pcre2_match_data_create(1, NULL), word, data};
    split(&walk, 0, text, strlen(text));
    pcre2_match_data_free(walk.match);
}
