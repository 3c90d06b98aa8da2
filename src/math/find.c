#include "math/find.h"

#include <string.h>

#include "math/span.h"

enum {
    MAX_BOXES = 64,   /* that make one answer */
    MAX_BOX_GAP = 80, /* bytes between two such */
    MAX_GAP_WORDS = 4,
    MAX_PHRASES = 8, /* tried from the end, until one is followed by an answer */
    PHRASE_LOOK_BACK_BYTES = 65536,
    LOOK_BACK_BYTES = 16384, /* for a last number */
    WORKING_BYTES = 1024,    /* after a phrase, in which to notice that the solution goes on */
    UNIT_BYTES = 40,
};

/* The length of the first of the prefixes that matches. Their ASCII letters match capitals too. */
static size_t prefix_length(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        const char *prefix = *prefixes;
        size_t i = 0;
        while (prefix[i] && (text[i] == prefix[i] || (text[i] >= 'A' && text[i] <= 'Z' &&
                                                      text[i] - 'A' + 'a' == prefix[i])))
            i++;
        if (!prefix[i])
            return i;
    }
    return 0;
}

#define STARTS_WITH(text, ...) prefix_length(text, (const char *const[]){__VA_ARGS__, NULL})

/* The box of a text that was cut off in the middle of a number, as in \boxed{12, or NULL. */
static char *cut_off_box(char *text)
{
    char *p = text + strlen(text);
    while (p > text && (g_ascii_isdigit(p[-1]) || strchr(".,-", p[-1])))
        p--;
    size_t length = strlen("\\boxed{");
    return (size_t)(p - text) >= length && STARTS_WITH(p - length, "\\boxed{") ? p - length : NULL;
}

char *find_visible_text(const char *text)
{
    size_t length = strnlen(text, PONDER_CHECK_MAX_BYTES + 1);
    if (length > PONDER_CHECK_MAX_BYTES)
        return NULL;
    char *visible = g_memdup2(text, length + 1);
    char *opened = NULL, *shown = visible;
    for (char *p = visible; (p = strpbrk(p, "<[")); p++) {
        if (p[1] != '/' && p[1] != '|' && (p[1] | 0x20) != 't')
            continue;
        size_t close =
            STARTS_WITH(p, "</think>", "</thinking>", "[/think]", "<|channel|>final<|message|>");
        if (close) { /* a chat template may have opened the block in the prompt */
            char *from = opened ? opened : shown;
            memset(from, ' ', p + close - from);
            opened = NULL;
            shown = p + close;
        } else if (!opened &&
                   STARTS_WITH(p, "<think>", "<thinking>", "[think]", "<|channel|>analysis")) {
            opened = p;
        } else if (!opened && STARTS_WITH(p, "<|im_end|>", "<|im_start|>user", "<|eot_id|>",
                                          "<|endoftext|>")) {
            opened = p;
            break;
        }
    }
    if (opened || (opened = cut_off_box(visible)))
        *opened = '\0';
    return visible;
}

static unsigned readings_of(const char *text)
{
    return tokens_prose_readings(text, strlen(text));
}

/* In Russian 3,4 is one number. The answer must keep that meaning once it is out of its text. */
static char *with_decimal_points(char *answer, unsigned readings)
{
    if (!answer || !(readings & READ_RUSSIAN) || strlen(answer) > MAX_ANSWER_BYTES)
        return answer;
    g_auto(token_list) tokens = tokens_read(answer, strlen(answer), readings & ~READ_PROSE);
    for (const struct token *t = tokens.at; t->kind != T_END; t++) {
        const char *comma = token_decimal_comma(t, answer);
        if (comma)
            answer[comma - answer] = '.';
    }
    return answer;
}

/* ---- Boxes ---- */

struct box {
    const char *start, *content, *content_end, *end;
};

/* Reads the box at `start`. One that is never closed ends with its line. */
static struct box read_box(const char *start, const char *limit)
{
    const char *p = start + strcspn(start, "xX") + 1;
    p += STARTS_WITH(p, "ed");
    p += strspn(p, " ");
    if (*p != '{') { /* \boxed 5 */
        const char *end = p + MIN(strcspn(p, " $\\\n"), (size_t)(limit - p));
        return (struct box){start, p, g_ascii_isdigit(*p) ? end : p, end};
    }
    const char *content = ++p, *line_end = NULL;
    for (int depth = 1; p < limit; p++) {
        if (*p == '\\' && p + 1 < limit)
            p++;
        else if (*p == '\n' && !line_end)
            line_end = p;
        else if ((depth += (*p == '{') - (*p == '}')) == 0)
            return (struct box){start, content, p, p + 1};
    }
    return (struct box){start, content, line_end ? line_end : limit, line_end ? line_end : limit};
}

/* No box starts before this, or at all if it is NULL. It spares the slower search backwards. */
static const char *first_box(const char *text)
{
    const char *name = strstr(text, "box");
    return name ? name - MIN((size_t)(name - text), strlen("\\f")) : NULL;
}

/* The last box before `limit` that is not empty; its `start` is NULL if there is none. */
static struct box last_box(const char *text, const char *limit)
{
    for (const char *p = limit; p > text;) {
        if (*--p != '\\' || (p[1] != 'b' && p[1] != 'f') || !STARTS_WITH(p, "\\boxed", "\\fbox"))
            continue;
        struct box box = read_box(p, limit);
        if (box.content + strspn(box.content, " \n") < box.content_end)
            return box;
        limit = p;
    }
    return (struct box){0};
}

/* Whether two boxes are parts of one answer, rather than an attempt and its correction. */
static bool joins_boxes(const char *gap, size_t length)
{
    if (length > MAX_BOX_GAP)
        return false;
    g_auto(token_list) tokens = tokens_read(gap, length, 0);
    int words = 0;
    bool after_and = false;
    for (const struct token *t = tokens.at; t->kind != T_END; t++) {
        if (t->kind == T_STOP || t->kind == T_IMPLIES || token_is(t, T_WORD, ROLE_NOT))
            return false;
        words += token_is_word(t);
        after_and = t->kind == T_CONJUNCTION || (after_and && !token_is_word(t));
    }
    return after_and ? words <= MAX_GAP_WORDS : words == 0 && !g_strstr_len(gap, length, "\n\n");
}

/* A box may hold a whole sentence, such as \text{She has 9 apples}. */
static char *content_of(struct box box, unsigned readings)
{
    char *content = g_strstrip(g_strndup(box.content, box.content_end - box.content));
    char *sentence = content + STARTS_WITH(content, "\\text{");
    size_t phrase = STARTS_WITH(sentence, "the answer is", "the final answer is", "answer:");
    if (phrase) {
        memmove(sentence, sentence + phrase, strlen(sentence + phrase) + 1);
        return content;
    }
    size_t length = strcspn(sentence, "{}\\");
    if (length > MAX_BOX_GAP || !g_ascii_isupper(*sentence) || !g_ascii_islower(sentence[1]) ||
        sentence[length + (sentence[length] == '}')])
        return content;
    bool weak;
    g_autofree char *result = span_last(sentence, length, readings, &weak);
    if (weak)
        return content;
    g_free(content);
    return g_steal_pointer(&result);
}

static char *boxed_answer(const char *text, struct box box, unsigned readings)
{
    char *answer = content_of(box, readings);
    g_autofree char *unit =
        span_leading_unit(box.end, MIN(strcspn(box.end, ".,\n"), UNIT_BYTES), readings);
    for (int i = 1; i < MAX_BOXES && strlen(answer) <= MAX_ANSWER_BYTES; i++) {
        const char *from = box.start - MIN(box.start - text, MAX_BOX_GAP + MAX_ANSWER_BYTES);
        struct box earlier = last_box(from, box.start);
        if (!earlier.start || !joins_boxes(earlier.end, box.start - earlier.end))
            break;
        g_autofree char *item = content_of(earlier, readings);
        g_autofree char *rest = answer;
        answer = strcmp(item, rest) == 0 ? g_strdup(rest) : g_strconcat(item, ", ", rest, NULL);
        box = earlier;
    }
    if (!unit || !*answer || !g_ascii_isdigit(answer[strlen(answer) - 1]))
        return answer;
    g_autofree char *amount = answer;
    return g_strconcat(amount, " ", unit, NULL);
}

/* ---- Phrases ---- */

static const char *after_markup(const char *p)
{
    for (int i = 0; i < 8 && *p && strchr(" *_}\"", *p); i++)
        p++;
    return p;
}

static bool starts_line(const char *text, const char *p)
{
    for (int i = 0; i < 16 && p > text && strchr(" *#", p[-1]); i++)
        p--;
    return p == text || p[-1] == '\n';
}

static const char *last_line_of(const char *text)
{
    const char *p = text + strlen(text);
    while (p > text && g_ascii_isspace(p[-1]))
        p--;
    while (p > text && p[-1] != '\n')
        p--;
    return p;
}

static bool is_called_final(const char *text, const char *word)
{
    return (size_t)(word - text) >= strlen("final ") &&
           STARTS_WITH(word - strlen("final "), "final ");
}

/* The end of "answer is", "Answer:", "answer to the problem is" or a heading "Final Answer". */
static const char *after_english(const char *text, const char *word)
{
    const char *p = after_markup(word + strlen("answer") + (word[strlen("answer")] == 's'));
    if (word > text && word[-1] == '<' && *p == '>')
        return p + 1;
    size_t about = STARTS_WITH(p, "to the question ", "to the problem ", "to this question ",
                               "to this problem ");
    size_t verb = STARTS_WITH(p + about, "is", "are", "should be", "would be", "will be", "must be",
                              "seems to be");
    if (verb && !g_ascii_isalpha(p[about + verb]))
        return p + about + verb;
    bool is_heading =
        starts_line(text, word - (is_called_final(text, word) ? strlen("final ") : 0));
    return *p == ':' || *p == '=' ||
                   (is_heading && (*p == '\n' || *p == '\r' || *p == '\\' || *p == '$'))
               ? p
               : NULL;
}

/* "#### 72" ends a solution; "#### 2. Add the rest" is a heading within one. */
static const char *after_hashes(const char *p, bool on_last_line)
{
    p += strspn(p, "#");
    p += strspn(p, " ");
    size_t digits = strspn(p, "0123456789");
    bool is_heading = g_ascii_isalpha(*p) || *p == '*' || (*p & 0x80) ||
                      (digits && p[digits] && strchr(".):", p[digits]) && p[digits + 1] == ' ');
    return is_heading && !on_last_line ? NULL : p;
}

/* The end of the phrase at `p` that announces an answer, or NULL. */
static const char *after_phrase(const char *text, const char *p, bool on_last_line)
{
    size_t length;
    if (STARTS_WITH(p, "answer"))
        return after_english(text, p);
    if ((length = STARTS_WITH(p, "correct option is", "correct choice is", "<|begin_of_box|>")))
        return p + length;
    if (STARTS_WITH(p, "####") && (p == text || p[-1] != '#'))
        return after_hashes(p, on_last_line);
    if (p[0] == 'A' && p[1] == ':')
        return starts_line(text, p) && on_last_line ? p + 1 : NULL;
    if ((length = STARTS_WITH(p, "Ответ", "ответ", "ОТВЕТ"))) {
        p = after_markup(p + length);
        p += STARTS_WITH(p, "—", "–", "- ", "равен", "будет");
        return g_unichar_isalpha(g_utf8_get_char_validated(p, -1)) || *p == '.' || *p == ',' ? NULL
                                                                                             : p;
    }
    if ((length = STARTS_WITH(p, "答案", "答", "故选"))) {
        const char *next = after_markup(p + length);
        size_t verb = STARTS_WITH(next, "是", "为", "為", "就是", "应该是", "应为", "：", ":");
        return verb || STARTS_WITH(p, "故选") ? next + verb : NULL;
    }
    return NULL;
}

/* "Check the answer: 15 * 4 = 60" states nothing. */
static bool is_in_check(const char *text, const char *phrase)
{
    const char *start = phrase;
    while (start > text && phrase - start < 24 && !strchr(".,:\n", start[-1]))
        start--;
    for (const char *p = start; p < phrase; p++)
        if (STARTS_WITH(p, "check", "verify", "if the ", "Провер", "провер", "验"))
            return true;
    return false;
}

/* The line that holds what follows a phrase, with any displayed formula that starts on it. */
static size_t clause_length(const char *start)
{
    const char *p = start + strspn(start, " *:\r\n");
    p += STARTS_WITH(p, "：");
    p += strspn(p, " *\r\n");
    size_t most = strnlen(p, MAX_ANSWER_BYTES);
    const char *end = memchr(p, '\n', most);
    if (end && STARTS_WITH(p, "\\[", "$$", "\\begin"))
        end = g_strstr_len(p, most, "\n\n");
    for (end = end ? end : p + most; p < end && !(*p == '<' && (p[1] == '/' || p[1] == '|'));)
        p++;
    return p - start;
}

/* Only these bytes start a phrase, which keeps the scan quick. */
static bool may_start_phrase(const char *p)
{
    return ((*p | 0x20) == 'a' && ((p[1] | 0x20) == 'n' || p[1] == ':')) ||
           (*p == '#' && p[1] == '#') || *p == '<' || (*p == 'c' && p[1] == 'o') || *p == '\xD0' ||
           *p == '\xE7' || *p == '\xE6';
}

/* The answer after the last phrase from `from` on that has one; with `direct`, right after it. */
static char *phrased_answer(const char *text, const char *from, unsigned readings, bool direct)
{
    const char *last_line = last_line_of(text);
    size_t length_left = strlen(from);
    const char *earliest = from + length_left - MIN(length_left, PHRASE_LOOK_BACK_BYTES);
    int tried = 0;
    for (const char *p = from + length_left; p > earliest && tried < MAX_PHRASES;) {
        const char *rest = may_start_phrase(--p) ? after_phrase(text, p, p >= last_line) : NULL;
        tried += rest != NULL;
        if (!rest || is_in_check(text, p))
            continue;
        size_t length = clause_length(rest), sentence_length = 0;
        g_autofree char *answer = length < 2 * MAX_ANSWER_BYTES
                                      ? span_after_phrase(rest, length, readings, &sentence_length)
                                      : NULL;
        if (!answer || (direct && sentence_length > 0))
            continue;
        /* "Answer:" may also head a whole solution, whose first sentence is not its result. */
        const char *after = rest + sentence_length;
        if (sentence_length == 0 || is_called_final(text, p) ||
            !span_has_working(after, strnlen(after, WORKING_BYTES), readings))
            return g_steal_pointer(&answer);
    }
    return NULL;
}

static char *stated_answer(const char *text)
{
    unsigned readings = readings_of(text);
    const char *boxes = first_box(text);
    struct box box = boxes ? last_box(boxes, text + strlen(text)) : (struct box){0};
    char *answer = phrased_answer(text, box.start ? box.end : text, readings, box.start != NULL);
    if (!answer && box.start)
        answer = boxed_answer(boxes, box, readings);
    return with_decimal_points(answer, readings);
}

/* The first line that poses a problem, or NULL. */
static const char *first_question(const char *text)
{
    for (const char *line = text + strspn(text, " "); line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if ((*line == 'Q' || *line == 'P') && STARTS_WITH(line, "question:", "q:", "problem:"))
            return line;
    }
    return NULL;
}

char *find_stated_answer(const char *text)
{
    /* A model that has answered may run on, and make up the next problem. */
    const char *question = first_question(text);
    g_autofree char *own = question ? g_strndup(text, question - text) : NULL;
    char *answer = own ? stated_answer(own) : NULL;
    return answer ? answer : stated_answer(text);
}

char *find_last_result(const char *text)
{
    unsigned readings = readings_of(text);
    const char *end = text + strlen(text), *earliest = end - MIN(end - text, LOOK_BACK_BYTES);
    g_autofree char *best = NULL;
    for (bool weak = true; weak && end > earliest;) {
        const char *paragraph = end - 1;
        while (paragraph > earliest && !(paragraph[0] == '\n' && paragraph[-1] == '\n'))
            paragraph--;
        g_autofree char *answer = span_last(paragraph, end - paragraph, readings, &weak);
        if (!weak || !best) {
            g_free(best);
            best = g_steal_pointer(&answer);
        }
        end = paragraph;
    }
    return with_decimal_points(g_steal_pointer(&best), readings);
}
