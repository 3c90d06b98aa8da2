/* The state of one question, which the parts of the search share. */
#pragma once

#include "ask/reader.h"
#include "ask/tools.h"

#define QUERY_BYTES 1000
/* Under a budget, this much is kept back for reading the pages in hand. */
#define READING_RESERVE_TOKENS 1200

/* One decomposition of the question. */
struct search {
    struct inquiry *inquiry;
    struct tools tools;
    double temperature;

    GPtrArray *dialogue; /* the calls that the model sees: the path, and its dead ends */
    unsigned withheld;   /* a bit for each tool that just misfired, until a call works */
    bool planned;        /* the model goes on from a plan that found no answer */
    int strays;          /* calls in a row that added nothing to the pages in hand */
    int steps;
    int backtracks;

    bool ended;
    ponder_stop stop;
    GPtrArray *evidence; /* the pages last read for an answer */
    char *absent_name;   /* in the question, and nowhere in the source */
    struct step *winner;
    GArray *citations; /* of ponder_citation: what the winner rests on */
};

struct inquiry {
    struct meter meter;
    ponder_trace *trace;
    const struct protocol *protocol;
    char *question;     /* as it stands in a prompt */
    char *query;        /* the same, short enough to search for */
    GString *respelled; /* tells the user of the names that were corrected in those two */
    int max_steps;
    bool examples, plans, backtracks;
    struct search *searches;
    size_t n_searches;
};

void search_settle(const struct search *search, struct step *step, enum step_state state);

/* Takes over `pages`, and reads them in a new step under `parent`, which it returns; or NULL, if
 * the search must stop. An accepted answer is the search's `winner`, unless it is `for_part`. */
struct step *search_read(struct search *search, const char *question, GPtrArray *pages,
                         struct step *parent, bool for_part);

struct inquiry *inquiry_new(ponder_model *model, ponder_source *source, const char *task,
                            const ponder_ask_options *options);

void inquiry_respell(struct inquiry *inquiry, const char *typed, const char *meant);

/* Takes over the inquiry, and gives the answer that most of its searches reached. Returns NULL and
 * fills `err` if the model or the source failed. */
ponder_ask_result *inquiry_conclude(struct inquiry *inquiry, ponder_error *err);
