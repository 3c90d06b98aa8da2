/* Adding to and removing from a target, which is a base or an OpenSearch index. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/http_url.h"
#include "knowledge/curated.h"
#include "knowledge/ingest.h"
#include "knowledge/kb.h"
#include "knowledge/opensearch.h"

typedef struct sink sink;

static void sink_close(sink *self)
{
    self->methods->close(self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sink, sink_close)

bool ponder_kb_add(const char *target, const char *const *inputs,
                   const ponder_kb_add_options *options, ponder_kb_changes *changes,
                   ponder_error *err)
{
    options = options ? options : &(const ponder_kb_add_options){0};
    changes = changes ? changes : &(ponder_kb_changes){0};
    *changes = (ponder_kb_changes){0};
    /* A mistyped name should not leave an empty base behind. */
    for (const char *const *path = inputs; *path; path++)
        if (strcmp(*path, "-") != 0 && access(*path, R_OK) != 0)
            return error_set(err, PONDER_ERROR_INPUT, "cannot read %s: %s", *path,
                             g_strerror(errno));
    if (options->embed > PONDER_EMBED_ALL)
        return error_set(err, PONDER_ERROR_INPUT, "`embed` is not one of its values");
    if (http_url_is_meant(target) && (options->embed > PONDER_EMBED_NONE || options->encoder.name))
        return error_set(err, PONDER_ERROR_INPUT,
                         "an OpenSearch index holds no vectors; leave out --embed and --encoder");

    g_autoptr(sink) out = http_url_is_meant(target)
                              ? opensearch_sink_open(target, options->cancel, err)
                              : kb_sink_open(target, options, encoder_open, err);
    g_autofree char *own_path = http_url_is_meant(target) ? NULL : ingest_origin(target);
    return out && ingest_all(out, inputs, own_path, options, changes, err);
}

bool ponder_kb_remove(const char *target, const char *source, uint64_t *files_removed,
                      const ponder_cancel *cancel, ponder_error *err)
{
    if (!*source)
        return error_set(err, PONDER_ERROR_INPUT, "name the file or folder to remove");
    uint64_t removed = 0;
    bool is_no_path = g_str_has_prefix(source, "stdin:") ||
                      (strcmp(source, CURATED_ORIGIN) == 0 && access(source, F_OK) != 0);
    g_autofree char *origin = is_no_path ? g_strdup(source) : ingest_origin(source);
    if (!(http_url_is_meant(target) ? opensearch_remove : kb_remove)(target, origin, &removed,
                                                                     cancel, err))
        return false;
    if (files_removed)
        *files_removed = removed;
    return removed > 0 || error_set(err, PONDER_ERROR_INPUT,
                                    "nothing in the base came from %s; `ponder kb stats BASE "
                                    "--sources` lists what did",
                                    origin);
}
