/* A question's gold passages: reading them, and telling how many a search has found. */
#pragma once

#include "jobs/dataset.h"

/* The most gold passages of one question. Reading stops just past it. */
#define EVIDENCE_MAX_PASSAGES 10000

/* The paragraphs that question files carry, each kept once. */
struct pool {
    json_t *paragraphs; /* an array of {id, title, text}, or NULL to keep none */
    GHashTable *ids;    /* title and text -> id, borrowed from `paragraphs` */
};

/* Takes in one paragraph, and adds it to the gold passages of `gold_for` if that is not NULL. */
void evidence_add(struct pool *pool, const char *title, const char *text,
                  struct question *gold_for);

/* Takes the paragraphs, gold passages and decomposition of a record in the layout of HotpotQA,
 * 2WikiMultihopQA, MuSiQue or SQuAD, as their authors or Hugging Face publish them. */
void evidence_read(struct pool *pool, const json_t *record, struct question *question);

/* The number of gold passages. */
size_t evidence_count(const struct question *question);

/* Which of the gold passages an entry is a part of, or -1. */
int evidence_match(const struct question *question, const char *id, const char *title);

/* The share of the gold passages (there must be some) that have a part among the first `depth` of
 * `entries`, an array of {id, title}. */
double evidence_recall(const struct question *question, const json_t *entries, size_t depth);
