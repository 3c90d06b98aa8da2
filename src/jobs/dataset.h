/* Questions with their gold answers, read from the files that benchmarks and users have. */
#pragma once

#include "base/json.h"

#define DATASET_MAX_QUESTIONS 1000000

/* The lists are JSON arrays of strings, never NULL. */
struct question {
    char *key; /* "file:row", with rows counted from 1; unique in the data set */
    size_t row;
    char *id; /* the file's own, or NULL */
    char *text;
    json_t *answers; /* any one is right; a maths problem has exactly one */
    bool unanswerable;
    json_t *titles; /* of the gold passages */
    json_t *ids;    /* of the same, where titles may repeat; otherwise empty */
    json_t *parts;  /* the simpler questions that the file breaks it into */
    json_t *groups; /* an object, such as {"level": "2"} */
};

struct ponder_dataset {
    ponder_eval_task task;
    GPtrArray *questions;
    json_t *paragraphs; /* with `own_paragraphs`, an array of {id, title, text}; otherwise NULL */
};

static inline const struct question *dataset_question(const ponder_dataset *dataset, size_t index)
{
    return dataset->questions->pdata[index];
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_dataset, ponder_dataset_free)
