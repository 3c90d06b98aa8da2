#include "ask/reader.h"

#include <string.h>

#include "ask/prompts.h"

#define ANSWER_TOKENS 96
#define REASON_TOKENS 64
#define REPLY_TOKENS (ANSWER_TOKENS + REASON_TOKENS + 16)
#define TITLE_BYTES 200

static model_prompt reading_prompt(const char *question, const GPtrArray *pages, bool examples)
{
    g_autoptr(GString) passages = g_string_new(NULL);
    for (size_t i = 0; pages && i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        g_autofree char *title = prompt_quote(page->title, TITLE_BYTES);
        g_autofree char *text = prompt_quote(page->text, PAGE_BYTES);
        g_string_append_printf(passages, READING_PAGE("%s", "%s"), title, text);
    }
    model_prompt prompt = prompt_start(&READING, examples);
    prompt_add(&prompt, ROLE_USER, READING_PROMPT("%s", "%s"), passages->str, question);
    return prompt;
}

bool reader_check_room(struct meter *meter, const char *question)
{
    const int64_t needed = REPLY_TOKENS + PAGE_BYTES / 3;
    g_auto(model_prompt) prompt = reading_prompt(question, NULL, false);
    int64_t room = meter_room(meter, &prompt);
    return room >= needed || meter_refuse_long(meter, "question", room, needed);
}

/* The examples give way first, then the pages. */
static bool fit_prompt(const struct meter *meter, const char *question, GPtrArray *pages,
                       model_prompt *prompt)
{
    for (bool examples = true; pages->len > 0; examples = false) {
        *prompt = reading_prompt(question, pages, examples);
        if (meter_room(meter, prompt) >= REPLY_TOKENS)
            return true;
        prompt_clear(prompt);
        if (!examples)
            g_ptr_array_remove_index(pages, pages->len - 1);
    }
    return false;
}

/* Takes off a full stop, unless it ends initials such as "U.S." */
static char *tidy_answer(const char *text)
{
    char *answer = g_strstrip(g_strdup(text));
    size_t length = strlen(answer);
    bool abbreviated = length >= 3 && (answer[length - 3] == '.' || answer[length - 3] == ' ') &&
                       g_ascii_isupper(answer[length - 2]);
    if (length > 0 && answer[length - 1] == '.' && !abbreviated)
        answer[length - 1] = '\0';
    return answer;
}

bool reader_run(struct meter *meter, analyzer *words, const char *question, GPtrArray *pages,
                struct step *step)
{
    g_auto(model_prompt) prompt = {0};
    if (!fit_prompt(meter, question, pages, &prompt))
        return meter_stop(meter, PONDER_STOP_CONTEXT);

    const char *const line_end[] = {"\n", NULL};
    const struct segment segments[] = {
        {.kind = SEGMENT_LITERAL, .literal = ANSWER_LABEL},
        {.kind = SEGMENT_TEXT, .stops = line_end, .max_tokens = ANSWER_TOKENS},
        {.kind = SEGMENT_LITERAL, .literal = REASON_LABEL},
        {.kind = SEGMENT_TEXT, .stops = line_end, .max_tokens = REASON_TOKENS},
    };
    struct request request = prompt_request(&prompt, segments, G_N_ELEMENTS(segments));
    struct reply reply;
    bool ok = meter_run(meter, &request, &reply, 1);
    step->usage = reply.usage;
    if (ok && reply.parts[1].cut_off) {
        step->state = STEP_CUT_OFF;
    } else if (ok) {
        step->answer = tidy_answer(reply.parts[1].text);
        step->text =
            g_strconcat(g_strstrip(reply.parts[3].text), reply.parts[3].cut_off ? "…" : NULL, NULL);
        bool supported = g_ascii_strcasecmp(step->answer, NO_ANSWER) != 0 &&
                         evidence_supports(words, pages, question, step->answer);
        step->state = supported ? STEP_DONE : STEP_REJECTED;
    }
    reply_clear(&reply);
    return ok;
}
