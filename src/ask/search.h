/* The state of one question, which ask.c, dialogue.c and result.c share. */
#pragma once

#include "ask/reader.h"
#include "ask/tools.h"

#define QUERY_BYTES 1000

/* One decomposition of the question. */
struct search {
    struct inquiry *inquiry;
    struct tools tools;
    double temperature;

    GPtrArray *dialogue; /* the calls that the model sees: the path, and its dead ends */
    unsigned withheld;   /* a bit for each tool that just misfired, until a call works */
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
    char *question; /* as it stands in a prompt */
    char *query;    /* the same, short enough to search for */
    int max_steps;
    bool examples, plans, backtracks;
    struct search *searches;
    size_t n_searches;
};

struct inquiry *inquiry_new(ponder_model *model, ponder_source *source, const char *task,
                            const ponder_ask_options *options);

/* Takes over the inquiry, and gives the answer that most of its searches reached. Returns NULL and
 * fills `err` if the model or the source failed. */
ponder_ask_result *inquiry_conclude(struct inquiry *inquiry, ponder_error *err);
