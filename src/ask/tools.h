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
    ponder_hits *list;       /* of a search */
    const ponder_hit *entry; /* that was opened, and its page */
    struct page *page;
    bool is_lead;      /* the search made it for the model, outside the dialogue */
    bool is_stray;     /* its page added nothing to those in hand */
    bool insufficient; /* the evidence up to this page has been read, and gave no answer */
};

static inline bool call_is_empty(const struct call *call)
{
    return call->list ? ponder_hits_count(call->list) == 0 : !*call->page->text;
}

/* A call stands until it is found empty or taken back. */
static inline bool call_stands(const struct call *call)
{
    return call->step->state != STEP_DEAD_END;
}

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

/* One-shot retrieval: of the best entries of any kind, those to read together, as an array of
 * borrowed struct page. */
GPtrArray *tools_retrieve(struct tools *tools, const char *question, struct step *step,
                          ponder_error *err);

/* Makes `step` the call that opens a pair, and quotes its whole answer. */
ponder_citation tools_take_pair(struct tools *tools, const ponder_hit *pair, struct step *step);

/* The last call that made this search, in whatever case, spacing or punctuation; or NULL. */
struct call *tools_find_search(const struct tools *tools, enum tool tool, const char *query);

/* The last call that opened the page of this entry, or NULL. */
struct call *tools_find_page(const struct tools *tools, const ponder_hit *entry);

bool tools_read(const struct tools *tools, const ponder_hit *entry);

/* Adds what these tools came across to an array of ponder_retrieved, which borrows from them. */
void tools_merge_retrieved(const struct tools *tools, GArray *retrieved);
