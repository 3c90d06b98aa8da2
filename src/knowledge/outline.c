#include "knowledge/outline.h"

#include <string.h>
#include <unicode/ubrk.h>
#include <unicode/utext.h>

#include "base/error.h"
#include "base/text.h"

/* About 200 tokens in any script: little enough for a small model to read several. */
#define PASSAGE_BYTES 1000
#define PASSAGE_MIN_BYTES 300
/* A section that overshoots by less than this is not cut. */
#define PASSAGE_SLACK_BYTES 250
#define HEADING_MAX_BYTES 200
#define HEADING_LEVELS 9

struct outline {
    passage_handler handler;
    void *data;
    ponder_error failure;
    char *title;
    bool has_own_title;
    char *headings[HEADING_LEVELS];
    int level;     /* of the current section, or 0 */
    bool is_empty; /* it has given no passage yet */
    GString *pending;
    UBreakIterator *sentences; /* opened when first needed */
};

outline *outline_new(const char *name, passage_handler handler, void *data)
{
    outline *self = g_new0(outline, 1);
    self->handler = handler;
    self->data = data;
    self->title = g_strdup(name);
    self->pending = g_string_new(NULL);
    return self;
}

void outline_title(outline *self, const char *title)
{
    g_autofree char *line = text_one_line(title, HEADING_MAX_BYTES);
    if (!*line)
        return;
    g_free(self->title);
    self->title = g_steal_pointer(&line);
    self->has_own_title = true;
}

static char *section_title(const outline *self)
{
    const char *first = self->headings[0];
    bool leads = !first || (self->has_own_title && !strstr(self->title, first));
    GString *title = g_string_new(leads ? self->title : "");
    for (int i = 0; i < self->level; i++)
        if (self->headings[i])
            g_string_append_printf(title, "%s%s", title->len ? TITLE_SEPARATOR : "",
                                   self->headings[i]);
    return g_string_free(title, FALSE);
}

/* Without blanks at the ends of its lines, which editors leave and nobody sees. */
static char *tidy(const char *text, size_t length)
{
    char *copy = g_malloc(length + 1), *out = copy;
    for (size_t i = 0; i < length; i++) {
        while (text[i] == '\n' && out > copy && (out[-1] == ' ' || out[-1] == '\t'))
            out--;
        *out++ = text[i];
    }
    *out = '\0';
    return g_strstrip(copy);
}

static void emit(outline *self, const char *text, size_t length)
{
    g_autofree char *passage = tidy(text, length);
    if (!*passage || outline_failed(self))
        return;
    g_autofree char *title = section_title(self);
    self->handler(self->data, title, passage, &self->failure);
    self->is_empty = false;
}

/* The start of the last sentence that begins within PASSAGE_BYTES, or 0. */
static size_t last_sentence(outline *self, const char *text, size_t limit)
{
    /* ICU ends a sentence at every line end, but text files wrap theirs. */
    g_autofree char *line = g_strdelimit(g_strndup(text, limit + PASSAGE_SLACK_BYTES), "\n", ' ');
    UErrorCode status = U_ZERO_ERROR;
    if (!self->sentences)
        self->sentences = ubrk_open(UBRK_SENTENCE, "en@ss=standard", NULL, 0, &status);
    UText utext = UTEXT_INITIALIZER;
    utext_openUTF8(&utext, line, -1, &status);
    size_t last = 0;
    if (self->sentences) {
        ubrk_setUText(self->sentences, &utext, &status);
        for (int32_t at; (at = ubrk_next(self->sentences)) != UBRK_DONE && (size_t)at <= limit;)
            last = at;
    }
    utext_close(&utext);
    return last;
}

static size_t last_mark(const char *text, size_t limit, const char *mark)
{
    const char *found = g_strrstr_len(text, (gssize)limit, mark);
    return found ? found - text : 0;
}

/* Where to cut a text that is too long: at a paragraph, sentence, line, word or character. */
static size_t passage_length(outline *self, const char *text)
{
    size_t limit = g_utf8_find_prev_char(text, text + PASSAGE_BYTES + 1) - text;
    size_t length = last_mark(text, limit, "\n\n");
    if (length < PASSAGE_MIN_BYTES)
        length = last_sentence(self, text, limit);
    if (length < PASSAGE_MIN_BYTES)
        length = last_mark(text, limit, "\n");
    if (length < PASSAGE_MIN_BYTES)
        length = last_mark(text, limit, " ");
    return length < PASSAGE_MIN_BYTES ? limit : length;
}

void outline_text(outline *self, const char *text, size_t length)
{
    GString *pending = g_string_append_len(self->pending, text, (gssize)length);
    size_t done = strspn(pending->str, " \t\n");
    while (pending->len - done > PASSAGE_BYTES + PASSAGE_SLACK_BYTES) {
        size_t cut = passage_length(self, pending->str + done);
        emit(self, pending->str + done, cut);
        done += cut;
        done += strspn(pending->str + done, " \t\n");
    }
    g_string_erase(pending, 0, (gssize)done);
}

/* A heading with nothing under it becomes a passage, so that its words are not lost. */
static void end_section(outline *self, int next_level)
{
    emit(self, self->pending->str, self->pending->len);
    g_string_truncate(self->pending, 0);
    if (self->is_empty && self->level >= next_level)
        emit(self, self->headings[self->level - 1], strlen(self->headings[self->level - 1]));
}

void outline_heading(outline *self, int level, const char *heading)
{
    g_autofree char *line = text_one_line(heading, HEADING_MAX_BYTES);
    if (!*line)
        return;
    level = CLAMP(level, 1, HEADING_LEVELS);
    end_section(self, level);
    for (int i = level - 1; i < HEADING_LEVELS; i++)
        g_clear_pointer(&self->headings[i], g_free);
    self->headings[level - 1] = g_steal_pointer(&line);
    self->level = level;
    self->is_empty = true;
    /* A whole paragraph is sometimes styled as a heading; the title holds only its start. */
    if (strlen(heading) > HEADING_MAX_BYTES) {
        outline_text(self, heading, strlen(heading));
        outline_text(self, "\n\n", 2);
    }
}

void outline_refuse(outline *self, const char *reason)
{
    if (!outline_failed(self))
        error_set(&self->failure, PONDER_ERROR_INPUT, "\"%s\" %s", self->title, reason);
}

bool outline_failed(const outline *self)
{
    return self->failure.status != PONDER_OK;
}

bool outline_finish(outline *self, ponder_error *err)
{
    end_section(self, 1);
    return !outline_failed(self) || error_copy(err, &self->failure);
}

void outline_free(outline *self)
{
    if (!self)
        return;
    for (int i = 0; i < HEADING_LEVELS; i++)
        g_free(self->headings[i]);
    g_free(self->title);
    g_string_free(self->pending, TRUE);
    ubrk_close(self->sentences);
    g_free(self);
}
