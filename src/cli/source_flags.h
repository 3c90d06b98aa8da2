/* The flags that choose sources of facts. */
#pragma once

#include "cli/cli.h"

typedef struct {
    char **kb_paths;
    char **wikis;
    char **opensearch_urls;
    gboolean no_links;
    gboolean no_meaning;
    char *encoder;
    char *encoder_url;
} source_flags;

/* Resets `flags` to the defaults and returns the group that fills them. */
GOptionGroup *source_flags_group(source_flags *flags);

/* Adds to `group` only the flags that say how a base is searched. */
void source_flags_add_ranking(source_flags *flags, GOptionGroup *group);

/* The encoder that the flags and the environment name. Its strings are borrowed. */
ponder_encoder_options source_flags_encoder(const source_flags *flags);

/* Whether any source was named. */
bool source_flags_given(const source_flags *flags);

/* Opens all the sources that the flags name, as one. It is an error if they name none. */
ponder_source *source_flags_open(const source_flags *flags, struct cli *cli, ponder_error *err);

/* A text that changes when the sources do, and holds no secret. */
char *source_flags_identity(const source_flags *flags);

void source_flags_clear(source_flags *flags);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(source_flags, source_flags_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_source, ponder_source_close)
