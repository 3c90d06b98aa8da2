/* Times replies with and without drafts from prompt look-up, and checks that they are the same.
 *
 *     engine_drafts [MODEL]
 */
#include <stdio.h>

#include "model/local/local.h"

#define PROBLEM                                                                                    \
    "A baker makes 14 trays of 12 rolls, sells 150 rolls, and shares the rest among 6 friends. "   \
    "How many rolls does each friend get?"

static const struct {
    const char *name;
    const char *prompt;
} TASKS[] = {
    {"A first solution", "Solve step by step. " PROBLEM},
    {"A rewrite",
     PROBLEM "\n\nDraft: The baker makes 14 trays of 12 rolls, which is 14 * 12 = 158 rolls in "
             "all. After selling 150 rolls, 158 - 150 = 8 rolls are left. These are shared among "
             "6 friends, so each friend gets 8 / 6 rolls.\n\nThe product is wrong: it is 168. "
             "Write the draft again with that put right."},
    {"An answer from a passage",
     "The town library lends up to twelve books at a time, for three weeks each. A loan can be "
     "renewed twice, online or at the desk, unless another reader has reserved the book. Late "
     "books cost ten cents a day, up to the price of the book.\n\nWhat are the rules for renewing "
     "and for late books? Quote the passage."},
    {"A story, with nothing to copy", "Write a story about a lighthouse."},
};

static bool write_reply(ponder_model *model, const char *prompt, bool may_guess,
                        struct reply *reply, ponder_error *err)
{
    local_of(model)->may_guess = may_guess;
    const struct request request = {.messages = &(struct message){ROLE_USER, prompt},
                                    .n_messages = 1,
                                    .segments = &(struct segment){SEGMENT_TEXT, .max_tokens = 96},
                                    .n_segments = 1,
                                    .temperature = 0.7,
                                    .seed = 1};
    return model_run(model, &request, reply, 1, NULL, err);
}

static double speed(const struct reply *reply)
{
    return (double)reply->usage.completion_tokens / reply->usage.seconds;
}

int main(int argc, char **argv)
{
    ponder_error err = {.message = "drafts changed a reply"};
    ponder_model_options options = ponder_model_options_default();
    options.name = argc > 1 ? argv[1] : NULL;
    g_autoptr(ponder_model) model = ponder_model_open(&options, &err);
    bool ok = model != NULL;
    puts("| Reply | Tokens/s without drafts | With | Ratio |\n|---|---|---|---|");
    for (size_t i = 0; ok && i < G_N_ELEMENTS(TASKS); i++) {
        struct reply replies[3] = {0}; /* the first reads the prompt, and is not timed */
        for (size_t run = 0; ok && run < 3; run++)
            ok = write_reply(model, TASKS[i].prompt, run != 1, &replies[run], &err);
        ok = ok && strcmp(replies[1].text, replies[2].text) == 0;
        if (ok)
            printf("| %s | %.0f | %.0f | %.2f |\n", TASKS[i].name, speed(&replies[1]),
                   speed(&replies[2]), speed(&replies[2]) / speed(&replies[1]));
        for (size_t run = 0; run < 3; run++)
            reply_clear(&replies[run]);
    }
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    return !ok;
}
