#include "ask/reader.h"

#include <string.h>

#include "ask/alike.h"
#include "ask/compute.h"
#include "ask/subjects.h"
#include "ask/wanted.h"
#include "base/usage.h"

#define ANSWER_TOKENS 96
#define REASON_TOKENS 64
#define REPLY_TOKENS (ANSWER_TOKENS + REASON_TOKENS + 16)
#define TITLE_BYTES 200

#define YES_OR_NO_QUESTION "^(is|are|was|were|do|does|did|has|have) (?!.* or )"

static model_prompt reading_prompt(const struct preamble *preamble, const char *question,
                                   const GPtrArray *pages, bool examples)
{
    g_autoptr(GString) passages = g_string_new(NULL);
    for (size_t i = 0; pages && i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        g_autofree char *title = prompt_quote(page->title, TITLE_BYTES);
        g_autofree char *text = prompt_quote(page->text, PAGE_BYTES);
        g_string_append_printf(passages, READING_PAGE("%s", "%s"), title, text);
    }
    model_prompt prompt = prompt_start(preamble, examples);
    prompt_add(&prompt, ROLE_USER, READING_PROMPT("%s", "%s"), passages->str, question);
    return prompt;
}

bool reader_check_room(struct meter *meter, const struct protocol *protocol, const char *question)
{
    const int64_t needed = REPLY_TOKENS + PAGE_BYTES / 3;
    g_auto(model_prompt) prompt = reading_prompt(&protocol->reading, question, NULL, false);
    int64_t room = meter_room(meter, &prompt);
    return room >= needed || meter_refuse_long(meter, "question", room, needed);
}

/* The examples give way first, then the pages: to the context, and to what is left of a budget. */
static bool fit_prompt(const struct reading *reading, const struct preamble *preamble,
                       model_prompt *prompt)
{
    struct meter *meter = reading->meter;
    ponder_stop lack = PONDER_STOP_CONTEXT;
    for (bool examples = reading->examples; reading->pages->len > 0; examples = false) {
        *prompt = reading_prompt(preamble, reading->question, reading->pages, examples);
        int64_t room = meter_room(meter, prompt);
        int64_t length = (int64_t)model_context_tokens(meter->model) - room;
        if (room >= REPLY_TOKENS && meter_tokens_left(meter) >= length + REASON_TOKENS)
            return true;
        prompt_clear(prompt);
        lack = room >= REPLY_TOKENS ? PONDER_STOP_BUDGET : PONDER_STOP_CONTEXT;
        if (!examples && reading->pages->len == 1)
            break;
        if (!examples)
            g_ptr_array_remove_index(reading->pages, reading->pages->len - 1);
    }
    return meter_stop(meter, lack);
}

static bool ask_model(const struct reading *reading, const struct preamble *preamble,
                      const struct segment *segments, size_t n_segments, struct reply *reply)
{
    g_auto(model_prompt) prompt = {0};
    if (!fit_prompt(reading, preamble, &prompt))
        return false;
    struct request request = prompt_request(&prompt, segments, n_segments);
    bool ok = meter_run(reading->meter, &request, reply, 1);
    usage_add(&reading->step->usage, &reply->usage);
    return ok;
}

/* Takes off Markdown, and a full stop unless it ends initials such as "U.S." */
static char *tidy_answer(const char *text)
{
    g_autoptr(GRegex) markdown =
        g_regex_new("^\\s*(\\*\\*|`)|(\\*\\*|`)(?=[.。]?\\s*$)", 0, 0, NULL);
    char *answer = g_strstrip(g_regex_replace_literal(markdown, text, -1, 0, "", 0, NULL));
    size_t length = strlen(answer);
    bool abbreviated = length >= 3 && (answer[length - 3] == '.' || answer[length - 3] == ' ') &&
                       g_ascii_isupper(answer[length - 2]);
    if (length > 0 && answer[length - 1] == '.' && !abbreviated)
        answer[length - 1] = '\0';
    else if (g_str_has_suffix(answer, "。"))
        answer[length - strlen("。")] = '\0';
    return answer;
}

/* Accepts the answer in the step, or not. */
static void check_answer(const struct reading *reading)
{
    struct step *step = reading->step;
    char *date = compute_whole_date(reading, step->answer);
    if (date) {
        g_free(step->answer);
        step->answer = date;
    }
    bool supported = g_ascii_strcasecmp(step->answer, reading->protocol->no_answer) != 0 &&
                     evidence_supports(reading->words, reading->pages, step->answer) &&
                     wanted_fits(reading->words, reading->pages, reading->question, step->answer);
    step->state = supported ? STEP_DONE : STEP_REJECTED;
    if (supported)
        evidence_cite(reading->words, reading->pages, reading->question, step->answer,
                      reading->citations);
}

/* A model that answered from memory, or in words of its own, chooses among the names or dates in
 * the pages. It may still say that they do not hold the answer. */
static bool choose_answer(const struct reading *reading)
{
    g_auto(GStrv) candidates = wanted_candidates(reading->words, reading->pages, reading->question);
    if (!candidates[0])
        return true;
    g_auto(GStrv) choices = prompt_choices(candidates, reading->protocol->no_answer);
    const struct segment segments[] = {
        {.kind = SEGMENT_LITERAL, .literal = ANSWER_LABEL},
        {.kind = SEGMENT_CHOICE, .choices = (const char *const *)choices},
    };
    struct reply reply = {0};
    bool ok =
        ask_model(reading, &reading->protocol->reading, segments, G_N_ELEMENTS(segments), &reply);
    if (ok && candidates[reply.parts[1].choice]) {
        g_free(reading->step->answer);
        reading->step->answer = g_strdup(candidates[reply.parts[1].choice]);
        g_clear_pointer(&reading->step->text, g_free); /* the reason was for another answer */
        check_answer(reading);
    }
    reply_clear(&reply);
    return ok;
}

/* A small model that answers first says yes to nearly anything, so for such a question the facts
 * come first. Elsewhere they lead it astray as often as they help. */
static bool copy_answer(const struct reading *reading)
{
    bool facts_first = matches(YES_OR_NO_QUESTION, reading->question);
    bool with_reason = facts_first || !reading->no_reason;
    const char *const line_end[] = {"\n", NULL};
    const struct segment segments[] = {
        {.kind = SEGMENT_LITERAL, .literal = facts_first ? FACTS_LABEL : ANSWER_LABEL},
        {.kind = SEGMENT_TEXT, .stops = line_end, .max_tokens = ANSWER_TOKENS},
        {.kind = SEGMENT_LITERAL, .literal = facts_first ? "\n" ANSWER_LABEL : REASON_LABEL},
        {.kind = SEGMENT_TEXT, .stops = line_end, .max_tokens = REASON_TOKENS},
    };
    struct reply reply = {0};
    bool ok = ask_model(reading, facts_first ? &JUDGING : &reading->protocol->reading, segments,
                        with_reason ? G_N_ELEMENTS(segments) : 2, &reply);
    const struct part *answer = ok ? &reply.parts[facts_first ? 3 : 1] : NULL;
    if (answer && answer->cut_off) {
        reading->step->state = STEP_CUT_OFF;
    } else if (answer) {
        const struct part *reason = with_reason ? &reply.parts[facts_first ? 1 : 3] : NULL;
        reading->step->answer = tidy_answer(answer->text);
        if (reason)
            reading->step->text =
                g_strconcat(g_strstrip(reason->text), reason->cut_off ? "…" : NULL, NULL);
        check_answer(reading);
    }
    reply_clear(&reply);
    return ok;
}

/* Fills in the step of a reading that the model has no part in. */
static bool refuse(const struct reading *reading)
{
    reading->step->answer = g_strdup(reading->protocol->no_answer);
    reading->step->state = STEP_REJECTED;
    return true;
}

static GStrv choices_of(const GArray *values)
{
    g_autofree char **texts = g_new0(char *, values->len + 1);
    for (size_t i = 0; i < values->len; i++)
        texts[i] = value_at(values, i)->text;
    return prompt_choices(texts, NO_VALUE);
}

/* The model picks two of the values that stand in the pages, and we subtract them. */
static bool subtract_values(const struct reading *reading, const GArray *firsts,
                            const GArray *seconds)
{
    if (seconds->len == 0)
        return refuse(reading);
    if (seconds->len == 1)
        return compute_difference(reading, value_at(firsts, 0), value_at(seconds, 0)) ||
               refuse(reading);
    g_auto(GStrv) first_choices = choices_of(firsts);
    g_auto(GStrv) second_choices = choices_of(seconds);
    const struct segment segments[] = {
        {.kind = SEGMENT_LITERAL, .literal = FIRST_VALUE_LABEL},
        {.kind = SEGMENT_CHOICE, .choices = (const char *const *)first_choices},
        {.kind = SEGMENT_LITERAL, .literal = SECOND_VALUE_LABEL},
        {.kind = SEGMENT_CHOICE, .choices = (const char *const *)second_choices},
    };
    struct reply reply = {0};
    bool ok = ask_model(reading, &SUBTRACTING, segments, G_N_ELEMENTS(segments), &reply);
    if (ok) {
        size_t first = reply.parts[1].choice;
        size_t second = reply.parts[3].choice;
        if (first == firsts->len || second == seconds->len ||
            !compute_difference(reading, value_at(firsts, first), value_at(seconds, second)))
            refuse(reading);
    }
    reply_clear(&reply);
    return ok;
}

static void drop_other_questions(const struct reading *reading)
{
    for (size_t i = 0; i < reading->pages->len;) {
        const struct page *page = reading->pages->pdata[i++];
        if (page->kind == PONDER_PAIRS &&
            evidence_differs(reading->words, page, reading->pages, reading->question)) {
            g_ptr_array_remove_index(reading->pages, i - 1);
            i = 0; /* another may have rested on it */
        }
    }
}

bool reader_run(const struct reading *reading)
{
    drop_other_questions(reading);
    if (compute_order(reading) || alike_confirm(reading))
        return true;
    g_autofree char *topic = compute_topic(reading->question);
    if (!evidence_covers(reading->words, reading->pages, topic) ||
        !subjects_bear_on(reading->words, reading->pages, topic))
        return refuse(reading);
    g_autoptr(GArray) firsts = NULL;
    g_autoptr(GArray) seconds = NULL;
    if (compute_operands(reading, &firsts, &seconds))
        return subtract_values(reading, firsts, seconds);
    if (!copy_answer(reading))
        return false;
    bool refuted = reading->step->state == STEP_REJECTED &&
                   g_ascii_strcasecmp(reading->step->answer, reading->protocol->no_answer) != 0;
    return !refuted || !reading->examples || choose_answer(reading);
}
