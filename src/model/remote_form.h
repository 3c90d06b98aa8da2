/* Telling a server what shape a reply must have: as a pattern that it enforces, or in words. */
#pragma once

#include "model/remote_server.h"

/* A grammar or a regular expression, as the server needs, for `start` and then the segments. It
 * leaves all from the first free text onwards open. */
char *remote_pattern(const struct server *server, const char *start, const struct segment *segments,
                     size_t n);

/* A request's messages with an instruction added. */
typedef struct {
    struct message *messages;
    size_t n_messages;
    char *text;
} instructed;

void instructed_clear(instructed *prompt);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(instructed, instructed_clear)

/* Asks for a whole reply: `start`, and then the segments. */
instructed instruct_form(const struct request *request, const char *start,
                         const struct segment *segments, size_t n);

/* Shows `written` as the reply so far, and asks for the segments that follow it. */
instructed instruct_rest(const struct request *request, const char *written,
                         const struct segment *segments, size_t n);

/* The same for one choice, alone or as the JSON that a query's `choices` ask for. */
instructed instruct_choice(const struct request *request, const char *written,
                           const char *const *choices, bool as_json);
