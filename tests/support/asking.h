/* What the tests of `ask` share. */
#pragma once

#include "ask/prompts.h"
#include "base/results.h"
#include "support/kb_tools.h"
#include "support/scripted.h"

/* Replies for a scripted model. */
#define SEARCH(query) TURN("Hm.", "ArticleRetriever", query)
#define OPEN(title) TURN("Hm.", "PageRetriever", title)
#define FINISH(how) TURN("Hm.", "Finish", how)
#define FIND(name) ANSWER_LABEL " " name
#define READ(answer) "Answer: " answer "\nBecause: It says so."

/* Lines for a base. */
#define PASSAGE(title, text) "{\"title\": \"" title "\", \"text\": \"" text "\"}\n"
#define PAIR(question, answer) "{\"question\": \"" question "\", \"answer\": \"" answer "\"}\n"

/* Puts `entries` in the scratch base, in place of those of the last call, and asks it with links
 * off. The search must not fail. */
ponder_ask_result *ask_base(void **state, const char *entries, ponder_model *model,
                            const char *question, const ponder_ask_options *options);

/* The same with no plan, so that the model takes every turn. */
ponder_ask_result *ask_in_turns(void **state, const char *entries, ponder_model *model,
                                const char *question, const ponder_ask_options *options);

/* The prompt of a call, after its fixed messages. */
const char *dialogue(const ponder_model *model, size_t call);
