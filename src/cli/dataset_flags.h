/* The flags that choose questions from a data set. */
#pragma once

#include "cli/source_flags.h"

typedef struct {
    char *limit, *skip, *last; /* a number, or one for each file */
    char *columns, *group_column;
    char *encoding;
} dataset_flags;

/* Resets `flags` to the defaults and returns the group that fills them. */
GOptionGroup *dataset_flags_group(dataset_flags *flags);

/* Reads the files in `paths`, which ends with NULL. `options` says what they are for. */
ponder_dataset *dataset_flags_read(const dataset_flags *flags, char *const *paths,
                                   ponder_dataset_options options, struct cli *cli,
                                   ponder_error *err);

/* Opens the sources that the flags name, or if they name none a base of the paragraphs that the
 * data set was read with. */
ponder_source *dataset_open_source(const ponder_dataset *dataset, const source_flags *sources,
                                   struct cli *cli, ponder_error *err);

/* How many questions to run at once, given --timeout and --concurrency. */
int dataset_default_parallel(double timeout_seconds, int concurrency);

void dataset_flags_clear(dataset_flags *flags);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dataset_flags, dataset_flags_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_dataset, ponder_dataset_free)
