#include "support/curating.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"

#define WIDTH 256

static bool embed_words(void *data, const char *const *texts, size_t n, float *vectors,
                        const ponder_cancel *cancel, ponder_error *err)
{
    (void)cancel, (void)err;
    memset(vectors, 0, n * WIDTH * sizeof *vectors);
    g_auto(words) text = {0};
    for (size_t i = 0; i < n; i++) {
        words_read(&text, data, texts[i]);
        for (size_t at = 0; at < text.list->len; at++) {
            g_autofree char *word = words_text(&text, at, 1);
            for (size_t j = 0; j < WIDTH; j++)
                vectors[i * WIDTH + j] += (float)(random_uniform(g_str_hash(word), j) - 0.5);
        }
    }
    return true;
}

static encoder *open_word_encoder(const ponder_encoder_options *options,
                                  const ponder_progress *progress, const ponder_cancel *cancel,
                                  ponder_error *err)
{
    (void)options, (void)progress, (void)cancel, (void)err;
    static const struct encoder_backend backend = {embed_words, g_free};
    return encoder_new(&backend, simplified_table_new(), "words", "words", WIDTH);
}

ponder_log *log_of_file(void **state, const char *name, const char *text, size_t top,
                        ponder_error *err)
{
    g_autofree char *path = scratch_write(state, name, text);
    return log_read((const char *[]){path, NULL}, &(ponder_log_options){.top = top},
                    open_word_encoder, err);
}

ponder_log *log_of(void **state, const char *lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(GStrv) list = g_strsplit(lines, "\n", -1);
    for (char **line = list; *line; line++) {
        char *star = NULL;
        long count = strtol(*line, &star, 10);
        g_auto(GStrv) cells = g_strsplit(*star == '*' ? star + 1 : *line, "\t", 2);
        g_autoptr(json_t) row =
            json_pack("{ss? ss?}", "q", cells[0], "a", cells[0] ? cells[1] : NULL);
        g_autofree char *json = json_dumps(row, 0);
        for (long i = 0; i < (*star == '*' ? count : 1); i++)
            g_string_append_printf(text, "%s\n", json);
    }
    ponder_error err = {0};
    ponder_log *log = log_of_file(state, "log.jsonl", text->str, 1000, &err);
    assert_ok(log, &err);
    return log;
}

char *log_contents(const ponder_log *log)
{
    GString *text = g_string_new(NULL);
    for (size_t rank = 0; rank < log->questions->len; rank++) {
        const struct question *question = log->questions->pdata[rank];
        g_string_append_printf(text, "%s%d %s", rank ? " | " : "", (int)question->shown.frequency,
                               question->shown.text);
        for (size_t i = 0; i < question->answers->len; i++) {
            g_autofree char *answer = log_answer_text(
                log, &g_array_index(question->answers, struct logged_answer, i), NULL);
            g_string_append_printf(text, "%s%s", i ? ", " : " = ", answer);
        }
    }
    return g_string_free(text, FALSE);
}
