/* A log once it is read: its questions in groups, and their answers on disk. */
#pragma once

#include <stdio.h>

#include "curate/lexicon.h"
#include "curate/vocabulary.h"
#include "knowledge/vectors.h"

/* Of more different answers to one question than this, an even sample votes. */
#define GROUP_MAX_ANSWERS 32
#define GROUP_MAX_SPELLINGS 20

/* One way in which a question was typed. */
struct variant {
    const char *text;
    uint64_t count;
    struct group *group; /* that of its key */
};

struct logged_answer {
    struct variant *variant;
    uint64_t hash, offset; /* of its text, in the spool */
    uint32_t length, count;
};

/* The variants with one key, and later the groups that were merged into it. */
struct group {
    const char *key;
    uint64_t count;
    const struct variant *best;
    struct group *merged_into;
    struct question *question; /* if it is among the top */
};

/* A group that is kept. */
struct question {
    ponder_log_question shown;
    size_t rank;
    char *gist;
    GPtrArray *spellings; /* borrowed texts, ending with NULL */
    GArray *answers;      /* of struct logged_answer: different ones, the commonest first */
};

struct dropped {
    const char *text;
    const char *reason;
    uint64_t frequency;
};

struct ponder_log {
    lexicon *known;
    vocabulary *vocabulary;
    struct meaning meaning;
    struct encoder_request encoder; /* for the base; it owns the strings */

    GStringChunk *strings;
    GHashTable *variants; /* text -> struct variant */
    GHashTable *by_key;   /* key -> struct group */
    GPtrArray *groups;    /* owns them all */
    GHashTable *synonyms;
    GHashTable *by_gist; /* gist -> the candidates that have it, the commonest first */

    /* A log's answers may be gigabytes, of which only those to the top questions are needed. */
    FILE *spool;
    GArray *answers; /* of struct logged_answer */

    uint64_t asked, n_groups;
    GPtrArray *questions; /* of struct question, by rank */
    GArray *dropped;      /* of struct dropped: those that would have ranked among them */
};

/* As ponder_log_read(). */
ponder_log *log_read(const char *const *paths, const ponder_log_options *options,
                     encoder_opener open, ponder_error *err);

/* Merges the groups, and fills `questions` and `dropped`. */
bool log_rank(ponder_log *log, const ponder_log_options *options, ponder_error *err);

void log_merge(ponder_log *log, struct group *group, struct group *into);

/* Sets `*found` to the kept question that `text` is a wording of, or to NULL. */
bool log_find(const ponder_log *log, const char *text, const struct question **found,
              const ponder_cancel *cancel, ponder_error *err);

/* The text of an answer. Any thread may ask. */
char *log_answer_text(const ponder_log *log, const struct logged_answer *answer, ponder_error *err);

/* The group that this one has ended up in. */
static inline struct group *group_root(struct group *group)
{
    while (group->merged_into)
        group = group->merged_into;
    return group;
}

/* Orders variants by how well they would stand for their question: the best first. */
int variant_compare(const struct variant *a, const struct variant *b);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_log, ponder_log_free)
