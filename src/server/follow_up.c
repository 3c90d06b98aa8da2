#include "server/follow_up.h"

#include <string.h>

#include "base/text.h"
#include "base/usage.h"

#define MAX_TURNS 4
#define PROBLEM_BYTES 2000
#define QUESTION_BYTES 500
#define ANSWER_BYTES 200
#define RESTATED_TOKENS 96

/* A name or a number. The capital of a first word says nothing. */
#define NAME "(?<=.)\\b\\p{Lu}\\w+|\\d+"
/* Longer than "there" and the other words that a restatement is meant to replace. */
#define LONG_WORD "\\w{6,}"

#define RESTATING(turns, question) turns "Next question: " question
#define TURN(question, answer) "Question: " question "\nAnswer: " answer "\n"

/* The people and places in the examples are invented. */
static const ponder_message EXAMPLES[] = {
    {PONDER_ROLE_SYSTEM,
     "Rewrite the next question so that it can be understood alone: put names in place of words "
     "such as he, she, it and there. If it is clear already, repeat it. Never answer it."},
    {PONDER_ROLE_USER,
     RESTATING(TURN("Who wrote Salt Harbour?", "Mira Tolland"), "When was she born?")},
    {PONDER_ROLE_ASSISTANT, "When was Mira Tolland born?"},
    {PONDER_ROLE_USER,
     RESTATING(TURN("Where is the Orrin Bridge?", "Keldmouth"), "How do I reset my password?")},
    {PONDER_ROLE_ASSISTANT, "How do I reset my password?"},
    {PONDER_ROLE_USER,
     RESTATING(TURN("When was the film Grey Orchard released?", "1987"), "Who directed it?")},
    {PONDER_ROLE_ASSISTANT, "Who directed the film Grey Orchard?"},
    {PONDER_ROLE_USER, RESTATING(TURN("How long is the river Venn?", "90 km"), "And the Askel?")},
    {PONDER_ROLE_ASSISTANT, "How long is the river Askel?"},
    {PONDER_ROLE_USER,
     RESTATING(TURN("Who founded Brill Motors?", "Anton Hask") TURN("Where did he die?", "Lorne"),
               "How many people live there?")},
    {PONDER_ROLE_ASSISTANT, "How many people live in Lorne?"},
};

struct turn {
    char *task;
    char *answer; /* NULL if there was no reply */
};

static void turn_clear(void *data)
{
    struct turn *turn = data;
    g_free(turn->task);
    g_free(turn->answer);
}

/* The short answer in a reply of ours, or else the start of the reply. */
static char *answer_in(const char *reply)
{
    g_autoptr(GRegex) line = g_regex_new(
        "^Answer: (.*?)(?: \\((?:partial|\\d+ of \\d+ solutions[^)]*)\\))?$(?!(?s:.)*?^Answer: )",
        G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *found =
        g_regex_match(line, reply, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return text_one_line(found ? found : reply, ANSWER_BYTES);
}

/* The last few turns, oldest first, each task on one line. */
static GArray *recent_turns(const GArray *messages, size_t task_bytes)
{
    GArray *turns = g_array_new(FALSE, FALSE, sizeof(struct turn));
    g_array_set_clear_func(turns, turn_clear);
    const char *reply = NULL;
    for (size_t i = messages->len; i-- > 0 && turns->len < MAX_TURNS;) {
        const ponder_message *message = &g_array_index(messages, ponder_message, i);
        if (message->role == PONDER_ROLE_ASSISTANT)
            reply = message->text;
        if (message->role != PONDER_ROLE_USER)
            continue;
        struct turn turn = {text_one_line(message->text, task_bytes),
                            reply ? answer_in(reply) : NULL};
        g_array_prepend_val(turns, turn);
        reply = NULL;
    }
    return turns;
}

char *follow_up_problem(const GArray *earlier, const char *problem)
{
    g_autoptr(GArray) turns = recent_turns(earlier, PROBLEM_BYTES);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < turns->len; i++) {
        const struct turn *turn = &g_array_index(turns, struct turn, i);
        g_string_append_printf(text, "Earlier: %s\n", turn->task);
        if (turn->answer)
            g_string_append_printf(text, "That came to %s.\n", turn->answer);
    }
    g_string_append_printf(text, "%s%s", turns->len ? "\nNow solve only this: " : "", problem);
    return g_string_free(text, FALSE);
}

/* Whether all that `pattern` captures in `text` also stands in `other`, in any letter case. */
static bool words_are_in(const char *pattern, const char *text, const char *other)
{
    g_autofree char *folded = g_utf8_casefold(other, -1);
    g_auto(GStrv) pieces = g_regex_split_simple(pattern, text, 0, 0);
    for (size_t i = 0; pieces[i] && pieces[i + 1]; i += 2) {
        g_autofree char *word = g_utf8_casefold(pieces[i + 1], -1);
        if (!strstr(folded, word))
            return false;
    }
    return true;
}

static ponder_chat_result *restate(ponder_model *model, const char *prompt,
                                   const ponder_cancel *cancel, ponder_error *err)
{
    ponder_message messages[G_N_ELEMENTS(EXAMPLES) + 1];
    memcpy(messages, EXAMPLES, sizeof EXAMPLES);
    messages[G_N_ELEMENTS(EXAMPLES)] = (ponder_message){PONDER_ROLE_USER, prompt};
    const ponder_chat_options options = {.max_tokens = RESTATED_TOKENS,
                                         .top_p = 1,
                                         .stops = (const char *[]){"\n", NULL},
                                         .cancel = cancel};
    return ponder_chat(model, messages, G_N_ELEMENTS(messages), &options, err);
}

char *follow_up_question(ponder_model *model, const GArray *earlier, const char *question,
                         const ponder_cancel *cancel, ponder_usage *usage, ponder_error *err)
{
    g_autoptr(GArray) turns = recent_turns(earlier, QUESTION_BYTES);
    if (turns->len == 0 || strlen(question) > QUESTION_BYTES)
        return g_strdup(question);

    g_autoptr(GString) history = g_string_new(NULL);
    const struct turn *turn = NULL;
    for (size_t i = 0; i < turns->len; i++) {
        turn = &g_array_index(turns, struct turn, i);
        g_string_append_printf(history, TURN("%s", "%s"), turn->task,
                               turn->answer ? turn->answer : "none");
    }
    g_autofree char *line = text_one_line(question, SIZE_MAX);
    g_autofree char *prompt = g_strdup_printf(RESTATING("%s", "%s"), history->str, line);
    ponder_chat_result *reply = restate(model, prompt, cancel, err);
    if (!reply)
        return NULL;
    usage_add(usage, &reply->usage);
    char *restated = text_one_line(reply->cut_off ? "" : reply->text, SIZE_MAX);
    ponder_chat_result_free(reply);

    /* A restatement that loses a key word or makes up a name would be another question. */
    if (*restated && words_are_in("(" NAME "|" LONG_WORD ")", line, restated) &&
        words_are_in("(" NAME ")", restated, prompt))
        return restated;
    g_free(restated);
    return g_strdup_printf("%s (This follows: %s %s)", question, turn->task,
                           turn->answer ? turn->answer : "");
}
