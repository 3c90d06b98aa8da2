/* One OpenSearch index: reaching it, and the layout of those that ponder makes.
 *
 * OpenSearch has no transactions, so every `kb add` takes the next run number and stamps it on
 * what it writes. The document `state` lists the runs that have not committed, and every query
 * leaves those out. Besides its passages and pairs, each origin has a document with its digest. */
#pragma once

#include "base/http.h"
#include "base/json.h"

#define OPENSEARCH_LAYOUT_VERSION 1
#define OPENSEARCH_STATE_ID "state"

typedef struct {
    http_client *client;
    char *url;     /* with the credentials */
    char *display; /* without them */
    char *token;   /* the credentials as the Authorization header has them, or NULL */
    char *name;    /* of the index behind an alias, once described */
    bool ours;     /* it has ponder's layout, once described */
} opensearch_index;

/* Checks `url` and reads the environment. Nothing is sent. */
bool opensearch_index_init(opensearch_index *index, const char *url, ponder_error *err);
void opensearch_index_clear(opensearch_index *index);

struct opensearch_call {
    const char *method; /* NULL for POST */
    const char *path;   /* after the index's name, with any query */
    json_t *body;       /* taken over; may be NULL */
    const char *lines;  /* a body of JSON Lines instead */
    bool slow;          /* it may take long, and nothing is heard meanwhile */
    /* An error of this type is a reply like any other. */
    const char *tolerated;
};

/* Returns the reply. One that covers only part of the index is a failure. */
json_t *opensearch_send(const opensearch_index *index, struct opensearch_call call,
                        const ponder_cancel *cancel, ponder_error *err);

/* Returns the index's fields and sets `name` and `ours`, first creating it if it is missing and
 * `create` is set. A layout from a newer version is refused. */
json_t *opensearch_describe(opensearch_index *index, bool create, const ponder_cancel *cancel,
                            ponder_error *err);

/* A query for the committed documents that match `query`, which it takes over. */
json_t *opensearch_committed(const opensearch_index *index, json_t *query);

/* A query for the documents whose `field` is exactly `value`. */
json_t *opensearch_term(const char *field, const char *value);

/* The array of hits in the reply to a search. */
json_t *opensearch_hits(const json_t *reply);

/* What a page is looked up by: titles may be longer than a term may be. */
char *opensearch_key(const char *text);
