/* Everything that `ask` says to a model. */
#pragma once

#include "model/prompt.h"

#define QUESTION_LABEL "## Target question: "
#define ANALYSIS_LABEL "##Analysis:"
#define FUNCTION_LABEL "\n##Function:"
#define PARAM_LABEL "\n##Param:"
#define RETURN_LABEL "##Function_Return: "

/* One turn of the model, from its analysis, tool and param. */
#define TURN(analysis, tool, param)                                                                \
    ANALYSIS_LABEL " " analysis FUNCTION_LABEL " " tool PARAM_LABEL " " param

/* What replaces the result of a call that led nowhere. */
#define NOTICE(tool, param) "Calling " tool " with " param " found nothing useful."

/* The instruction and examples for a source that holds these kinds of entry. */
const struct preamble *dialogue_preamble(ponder_kind kinds);

/* Reading a short answer from pages. The reply is ANSWER_LABEL, the answer or NO_ANSWER,
 * REASON_LABEL and a sentence. */
extern const struct preamble READING;

#define READING_PAGE(title, text) title ": " text "\n"
#define READING_PROMPT(pages, question) pages "\nQuestion: " question
#define ANSWER_LABEL "Answer:"
#define REASON_LABEL "\nBecause:"
#define NO_ANSWER "unknown"

/* Makes text from a user, a document or a model fit to stand inside a message: one line of at most
 * `max_bytes`, in which nothing looks like the start of a turn, a call or a result. */
char *prompt_quote(const char *text, size_t max_bytes);
