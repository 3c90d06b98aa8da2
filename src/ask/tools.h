/* D&Q's retrievers over a source, and the record of all that they have come across. */
#pragma once

#include "ask/evidence.h"
#include "base/trace.h"

#define LIST_LENGTH 5

enum tool {
    TOOL_QUESTIONS, /* these two search, and list what they find */
    TOOL_ARTICLES,
    TOOL_ANSWER, /* these two open an entry of such a list */
    TOOL_PAGE,
    TOOL_SUCCESS, /* these two are Finish */
    TOOL_FAILED,
};

const char *tool_name(enum tool tool);

/* A call of a retriever. Its step has the text of the turn and of the result. */
struct call {
    enum tool tool;
    struct step *step;
    ponder_hits *list; /* of a search */
    struct page *page; /* of an opened entry */
    bool is_lead;      /* the search opened it for the model, outside the dialogue */
    bool insufficient; /* the evidence up to this page has been read, and gave no answer */
};

struct tools {
    ponder_source *source;
    const ponder_cancel *cancel;
    analyzer *words;
    GPtrArray *calls;  /* every struct call, in order */
    GArray *retrieved; /* of ponder_retrieved */
    ponder_kind searched;
    GStringChunk *strings;
};

struct tools tools_start(ponder_source *source, const ponder_cancel *cancel);
void tools_clear(struct tools *tools);

/* How an entry is named in a list, and in the call that opens it. */
char *tools_label(const ponder_hit *entry);

/* These fill in the step's `result` and `entries`, and return NULL if the source fails. */
struct call *tools_search(struct tools *tools, enum tool tool, const char *query, struct step *step,
                          ponder_error *err);
struct call *tools_open(struct tools *tools, const ponder_hit *entry, const char *topic,
                        struct step *step, ponder_error *err);

/* One-shot retrieval: the best entries of any kind, as an array of borrowed struct page. */
GPtrArray *tools_retrieve(struct tools *tools, const char *question, struct step *step,
                          ponder_error *err);

/* Makes `step` the call that opens a pair, and quotes its whole answer. */
ponder_citation tools_take_pair(struct tools *tools, const ponder_hit *pair, struct step *step);

/* Whether this search was made before, in whatever case, spacing or punctuation. */
bool tools_searched(const struct tools *tools, enum tool tool, const char *query);

bool tools_read(const struct tools *tools, const ponder_hit *entry);

/* Adds what these tools came across to an array of ponder_retrieved, which borrows from them. */
void tools_merge_retrieved(const struct tools *tools, GArray *retrieved);
