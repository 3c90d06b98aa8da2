/* An OpenAI-compatible server on loopback, with a toy model and the faults of real servers.
 *
 * The model counts, tells a story, picks from a list, and otherwise says `says`. A token is a word
 * with the space before it, or any other character. It refuses five stops, and `n`. */
#pragma once

#include "support/mock_http.h"

enum mock_fault {
    MOCK_NO_PREFILL = 1 << 0, /* a last message of the assistant's is taken as finished */
    MOCK_REFUSES_PREFILL = 1 << 1,
    MOCK_ECHOES_PREFILL = 1 << 2,
    MOCK_NO_LOGPROBS = 1 << 3,
    MOCK_REFUSES_EXTRAS = 1 << 4, /* max_tokens, logprobs, stop, seed and response_format */
    MOCK_IGNORES_MAX_TOKENS = 1 << 5,
    MOCK_REASONING_FIELD = 1 << 6, /* 40 tokens of it come first; content is null until they end */
    MOCK_THINK_TAGS = 1 << 7,
    MOCK_TRUNCATES = 1 << 8,
    MOCK_FIXED_USAGE = 1 << 9,
    MOCK_STREAMS = 1 << 10,   /* whether it is asked to or not */
    MOCK_ONLY_CHAT = 1 << 11, /* any other path is a 500, and it counts no tokens */
    MOCK_OLLAMA = 1 << 12,    /* Ollama's own API: it truncates and thinks unless told not to */
};

#define MOCK_CONTEXT_TOKENS 2000

struct mock_chat {
    unsigned faults;
    const char *says; /* NULL for a sentence about Paris */
    double delay_seconds;

    /* After `healthy` completions, the next `n_failures` get `failure` with `failure_status`, or
     * with a status of 0 a closed connection. */
    int healthy;
    int n_failures;
    int failure_status;
    const char *failure;

    int completions; /* that were asked for, the failed ones too */
};

/* A mock_handler whose data is a struct mock_chat. */
void mock_chat_serve(void *data, const struct mock_request *request, struct mock_reply *reply);
