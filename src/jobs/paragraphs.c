/* A base of the paragraphs that a data set carries, which lasts as long as its source is open. */
#include <glib/gstdio.h>

#include "base/error.h"
#include "jobs/dataset.h"
#include "knowledge/source.h"

struct temporary {
    ponder_source source;
    ponder_source *base;
    char *folder;
};

static ponder_source *base_of(ponder_source *source)
{
    return ((struct temporary *)source)->base;
}

static ponder_kind temporary_kinds(ponder_source *source)
{
    return source_kinds(base_of(source));
}

static ponder_hits *temporary_search(ponder_source *source, const char *query, ponder_kind kinds,
                                     size_t limit, const ponder_cancel *cancel, ponder_error *err)
{
    return ponder_source_search(base_of(source), query, kinds, limit, cancel, err);
}

static ponder_hits *temporary_page(ponder_source *source, const char *title, const char *near_id,
                                   const ponder_cancel *cancel, ponder_error *err)
{
    return source_page(base_of(source), title, near_id, cancel, err);
}

static void temporary_close(ponder_source *source)
{
    struct temporary *self = (struct temporary *)source;
    ponder_source_close(self->base);
    g_autoptr(GDir) folder = g_dir_open(self->folder, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(self->folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(self->folder);
    g_free(self->folder);
    g_free(self);
}

static ponder_source *build_base(const char *folder, const json_t *paragraphs,
                                 const ponder_kb_options *options, ponder_error *err)
{
    g_autofree char *input = g_build_filename(folder, "paragraphs.json", NULL);
    g_autofree char *path = g_build_filename(folder, "paragraphs.db", NULL);
    if (json_dump_file(paragraphs, input, JSON_COMPACT) != 0) {
        error_set(err, PONDER_ERROR_STORE, "cannot write %s; set TMPDIR to a folder with room",
                  input);
        return NULL;
    }
    ponder_kb_add_options how = {
        .embed = PONDER_EMBED_NONE, .progress = options->progress, .cancel = options->cancel};
    if (!ponder_kb_add(path, (const char *[]){input, NULL}, &how, NULL, err))
        return NULL;
    return ponder_kb_open(path, options, err);
}

ponder_source *ponder_dataset_source(const ponder_dataset *dataset,
                                     const ponder_kb_options *options, ponder_error *err)
{
    static const struct source_methods methods = {.kinds = temporary_kinds,
                                                  .search = temporary_search,
                                                  .page = temporary_page,
                                                  .close = temporary_close};
    if (!dataset->paragraphs) {
        error_set(err, PONDER_ERROR_INPUT, "the data set was read without its own paragraphs");
        return NULL;
    }
    g_autoptr(GError) problem = NULL;
    char *folder = g_dir_make_tmp("ponder-XXXXXX", &problem);
    if (!folder) {
        error_set(err, PONDER_ERROR_STORE, "%s", problem->message);
        return NULL;
    }
    struct temporary *self = g_new(struct temporary, 1);
    *self = (struct temporary){
        {&methods}, build_base(folder, dataset->paragraphs, options, err), folder};
    if (self->base)
        return &self->source;
    temporary_close(&self->source);
    return NULL;
}
