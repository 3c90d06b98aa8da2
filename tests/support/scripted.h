/* A model that says what a test tells it to, and remembers what it was asked.
 *
 * A scripted reply is plain text, laid over the request's segments as a forced model would write
 * it. A literal may be spelled out or left out. A choice takes the longest option that comes
 * next, and the call fails if none does. Free text runs to its first stop. For a scoring request
 * the reply is the likely label. A token is four bytes. */
#pragma once

#include "model/model.h"

#define SCRIPTED_CONTEXT_TOKENS 8192

/* Free text that ends with this ran into its token limit. */
#define SCRIPTED_CUT_OFF "<cut off>"

/* Gives the replies in order. A call after the last fails with PONDER_ERROR_MODEL. */
#define scripted_model(...) scripted_model_new((const char *[]){__VA_ARGS__, NULL})
ponder_model *scripted_model_new(const char *const *replies);

/* Returns the reply to one request for the model to free, or NULL to make the call fail. `prompt`
 * is as in struct scripted_call. Calls never overlap. */
typedef char *(*scripted_function)(void *data, const struct request *request, const char *prompt);

ponder_model *scripted_model_from(scripted_function function, void *data);

void scripted_set_context(ponder_model *model, size_t tokens);

/* Has the model show hidden states, as the engine does. A line's state is one number: how often
 * the line says "surely", less how often it says "maybe". */
void scripted_show_states(ponder_model *model);

/* Requests `cancel` once `calls` requests have been answered. */
void scripted_cancel_after(ponder_model *model, size_t calls, ponder_cancel *cancel);

struct scripted_call {
    char *prompt;  /* each message as "role: text\n" */
    char *fixed;   /* the start of `prompt` that its fixed messages make up */
    char *choices; /* every option that was offered, each as "[option]" */
    size_t batch;  /* requests that came together have the same number */
    double temperature;
    uint64_t seed;
    uint64_t affinity;
};

size_t scripted_count(const ponder_model *model);
const struct scripted_call *scripted_call(const ponder_model *model, size_t index);
