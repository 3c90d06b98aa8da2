#include "engine/kv_disk.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cancel.h"
#include "engine/cache_file.h"

#define KIND "prefixes"

struct source {
    const struct kv_sequence *sequence;
    size_t n_pages;
    size_t page_bytes;
};

static char *key_of(const struct kv_disk *disk, const int32_t *tokens, size_t n)
{
    return g_compute_hmac_for_data(G_CHECKSUM_SHA256, (const guchar *)disk->identity,
                                   strlen(disk->identity), (const guchar *)tokens,
                                   n * sizeof *tokens);
}

bool kv_disk_load(const struct kv_disk *disk, struct kv_cache *cache, struct kv_sequence *sequence,
                  const int32_t *tokens, size_t n)
{
    g_autofree char *folder = cache_folder(KIND), *key = key_of(disk, tokens, n);
    g_autofree char *path = g_build_filename(folder, key, NULL);
    int file = cache_file_open(path, key, n / PAGE_TOKENS * disk->page_bytes);
    if (file < 0)
        return false;

    futimens(file, NULL);
    for (size_t page = sequence->length / PAGE_TOKENS; sequence->length < n; page++) {
        size_t end = (page + 1) * PAGE_TOKENS;
        if (!kv_reserve(cache, sequence, end) ||
            pread(file, sequence->memory[page], disk->page_bytes,
                  (off_t)(CACHE_HEADER_BYTES + page * disk->page_bytes)) !=
                (ssize_t)disk->page_bytes)
            break;
        kv_commit(cache, sequence, tokens + sequence->length, end - sequence->length);
    }
    close(file);
    return sequence->length >= n;
}

static bool write_pages(void *data, int file, ponder_error *err)
{
    const struct source *source = data;
    for (size_t page = 0; page < source->n_pages; page++)
        if (!cache_file_write(file, source->sequence->memory[page], source->page_bytes, err))
            return false;
    return true;
}

void kv_disk_save(const struct kv_disk *disk, const struct kv_sequence *sequence,
                  const int32_t *tokens, size_t n)
{
    struct source source = {sequence, n / PAGE_TOKENS, disk->page_bytes};
    size_t bytes = source.n_pages * disk->page_bytes;
    if (CACHE_HEADER_BYTES + bytes > disk->limit_bytes)
        return;

    g_autofree char *folder = cache_folder(KIND), *key = key_of(disk, tokens, n);
    g_autofree char *path = g_build_filename(folder, key, NULL);
    int file = cache_file_open(path, key, bytes);
    if (file < 0) {
        cache_keep_at_most(folder, disk->limit_bytes - CACHE_HEADER_BYTES - bytes);
        /* If another process is saving the same pages, there is nothing to wait for. */
        g_autoptr(ponder_cancel) at_once = cancel_new_child(NULL, 1e-9);
        file = cache_file_make(path, key, bytes, write_pages, &source, at_once, NULL);
    }
    if (file >= 0)
        close(file);
}
