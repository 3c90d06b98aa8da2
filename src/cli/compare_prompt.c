/* Asking a person which of two answers is better. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/text.h"
#include "cli/compare.h"

#define MAX_REPLY_BYTES 4096

static const struct {
    const char *key, *word;
    ponder_choice choice;
} KEYS[] = {
    {"1", "first", PONDER_CHOOSE_FIRST}, {"2", "second", PONDER_CHOOSE_SECOND},
    {"t", "tie", PONDER_CHOOSE_TIE},     {"s", "skip", PONDER_CHOOSE_SKIP},
    {"b", "back", PONDER_CHOOSE_BACK},   {"q", "quit", PONDER_CHOOSE_STOP},
};

/* Every line of the text stands behind a bar, so that none can pass for a heading. */
static void show(const char *heading, const char *text)
{
    g_autofree char *printable = text_printable(text);
    g_auto(GStrv) lines = g_strsplit(printable, "\n", -1);
    fprintf(stderr, "%s\n", heading);
    for (char **line = lines; *line; line++)
        fprintf(stderr, "  | %s\n", *line);
}

/* Returns NULL at the end of the input, after Ctrl-C, or for a line that no person typed. It takes
 * a byte at a time, so that what is typed ahead stays where poll() sees it. */
static char *read_reply(const struct cli *cli)
{
    g_autoptr(GString) line = g_string_new(NULL);
    while (cancel_state(cli->cancel) == CANCEL_NONE) {
        if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, CANCEL_POLL_MS) <= 0)
            continue;
        char c;
        bool at_end = read(STDIN_FILENO, &c, 1) != 1;
        if (at_end && line->len == 0)
            return NULL;
        if (at_end || c == '\n')
            return g_ascii_strdown(g_strstrip(line->str), -1);
        if (g_string_append_c(line, c)->len > MAX_REPLY_BYTES) {
            fprintf(stderr, "\nponder: a reply is longer than %d bytes", MAX_REPLY_BYTES);
            return NULL;
        }
    }
    return NULL;
}

ponder_choice compare_ask_person(void *cli, const ponder_blind_pair *pair)
{
    fprintf(stderr, "\n---- %zu of %zu judged ----\n", pair->judged, pair->total);
    show("Question", pair->question);
    if (pair->reference)
        show("Reference", pair->reference);
    show("Answer 1", pair->first);
    show("Answer 2", pair->second);
    for (;;) {
        fputs("Which is better? 1, 2, (t)ie, (s)kip, (b)ack or (q)uit: ", stderr);
        g_autofree char *reply = read_reply(cli);
        if (!reply) {
            fputc('\n', stderr);
            return PONDER_CHOOSE_STOP;
        }
        for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++)
            if (strcmp(reply, KEYS[i].key) == 0 || strcmp(reply, KEYS[i].word) == 0)
                return KEYS[i].choice;
    }
}
