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

/* The reply of a reading is ANSWER_LABEL, the answer, REASON_LABEL and a sentence. */
#define READING_PAGE(title, text) title ": " text "\n"
#define READING_PROMPT(pages, question) pages "\nQuestion: " question
#define ANSWER_LABEL "Answer:"
#define REASON_LABEL "\nBecause:"

/* For a yes or no it is FACTS_LABEL and those, and then the answer on a line of its own. */
#define FACTS_LABEL "Facts:"

/* The reply that picks a part of a question is PART_LABEL and that part. */
#define DECOMPOSING_PROMPT(question) "Question: " question
#define PART_LABEL "First I need:"
#define NO_PART "nothing"
#define PART_QUESTION(part) "What is the name of " part "?"

/* The reply that picks two values to subtract is each of these with a value. */
#define FIRST_VALUE_LABEL "First value:"
#define SECOND_VALUE_LABEL "\nSecond value:"
#define NO_VALUE "missing"

/* What differs between languages. The labels of a turn and the tools' names do not. */
struct protocol {
    struct preamble for_passages, for_pairs, for_both;
    struct preamble reading;
    const char *question_label;
    const char *notice[3]; /* around the tool and the param */
    const char *looks_up;  /* the analysis of a call that the search made for the model */
    const char *no_answer; /* what a reading says when the pages do not hold it */

    /* For the user. */
    const char *stored, *not_found, *stopped, *absent, *read_as, *tried;
};

/* Chinese for a question that is mostly in Chinese, and otherwise English. */
const struct protocol *protocol_for(const char *question);

/* The instruction and examples for a source that holds these kinds of entry. */
const struct preamble *dialogue_preamble(const struct protocol *protocol, ponder_kind kinds);

/* Reading for a yes or no, picking a part of a question, and picking the values of a subtraction.
 */
extern const struct preamble JUDGING, DECOMPOSING, SUBTRACTING;

/* Makes text from a user, a document or a model fit to stand inside a message: one line, from its
 * first `max_bytes`, in which nothing looks like the start of a turn, a call or a result. */
char *prompt_quote(const char *text, size_t max_bytes);

/* The choices of a segment: each of `texts` and then `last`, after a space. */
GStrv prompt_choices(char **texts, const char *last);
