/* Hugging Face's cache, laid out as huggingface_hub does, so that each finds the other's files:
 *
 *     models--OWNER--NAME/refs/REVISION           the commit
 *                         blobs/HASH              the bytes
 *                         snapshots/COMMIT/FILE   a link to a blob
 *                         .no_exist/COMMIT/FILE   the commit has no such file
 *                         trees/COMMIT.json       all of the commit's files; we only read it
 *     .locks/models--OWNER--NAME/HASH.lock
 */
#include "model/hub.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/json.h"
#include "base/progress.h"
#include "model/hub_download.h"

#define WEIGHTS "model.safetensors"
#define SHARD_INDEX "model.safetensors.index.json"
#define DESCRIBE_RETRIES 2

struct hub_repo {
    char *name;
    char *folder; /* the user's, or the snapshot once its commit is known */

    /* The rest is unused for a folder of the user's. */
    char *id; /* owner/name */
    char *revision;
    char *storage;
    char *locks;
    char *commit;
    bool check_revision; /* ask the hub whether the revision has moved on */
    bool ref_is_stale;
    bool unreachable;
    char *token;
    struct hub_link link;
};

/* ---- The environment, as huggingface_hub reads it ---- */

static bool is_switched_on(const char *name)
{
    g_autofree char *value = g_ascii_strup(environment_get(name) ? environment_get(name) : "", -1);
    return g_strv_contains((const char *[]){"1", "ON", "YES", "TRUE", NULL}, value);
}

/* The path in the variable `name`, or else `leaf` in HF_HOME. */
static char *hub_path(const char *name, const char *leaf)
{
    const char *root = environment_get(name);
    const char *rest = root ? NULL : leaf;
    root = root ? root : environment_get("HF_HOME");
    if (root && g_str_has_prefix(root, "~/"))
        return g_build_filename(g_get_home_dir(), root + 2, rest, NULL);
    if (root)
        return g_build_filename(root, rest, NULL);
    return g_build_filename(g_get_user_cache_dir(), "huggingface", leaf, NULL);
}

static char *read_stripped(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static char *find_token(void)
{
    if (is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
        return NULL;
    if (environment_get("HF_TOKEN"))
        return g_strstrip(g_strdup(environment_get("HF_TOKEN")));
    g_autofree char *path = hub_path("HF_TOKEN_PATH", "token");
    return read_stripped(path);
}

/* ---- Names ---- */

/* Whether the path stays inside the folder that it is joined to. */
static bool is_inner_path(const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    const char *const *list = (const char *const *)steps;
    return *path && !g_strv_contains(list, "") && !g_strv_contains(list, ".") &&
           !g_strv_contains(list, "..");
}

static bool is_repo_id(const char *id)
{
    const char *slash = strchr(id, '/');
    return slash && !strchr(slash + 1, '/') && *id != '.' && is_inner_path(id) &&
           !strstr(id, "--") &&
           strspn(id, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_./") == strlen(id);
}

static void pin(hub_repo *repo, const char *commit)
{
    g_free(repo->commit);
    g_free(repo->folder);
    repo->commit = g_strdup(commit);
    repo->folder = g_build_filename(repo->storage, "snapshots", commit, NULL);
}

static void locate(hub_repo *repo)
{
    g_autofree char *cache =
        hub_path(environment_get("HF_HUB_CACHE") ? "HF_HUB_CACHE" : "HUGGINGFACE_HUB_CACHE", "hub");
    g_autoptr(GString) leaf = g_string_new(repo->id);
    g_string_replace(g_string_prepend(leaf, "models/"), "/", "--", 0);
    repo->storage = g_build_filename(cache, leaf->str, NULL);
    repo->locks = g_build_filename(cache, ".locks", leaf->str, NULL);

    g_autofree char *ref = g_build_filename(repo->storage, "refs", repo->revision, NULL);
    g_autofree char *commit = read_stripped(ref);
    if (hub_is_hex(repo->revision, COMMIT_DIGITS)) {
        pin(repo, repo->revision);
        repo->check_revision = false;
    } else if (hub_is_hex(commit, COMMIT_DIGITS)) {
        pin(repo, commit);
    }
}

hub_repo *hub_open(const char *name, const ponder_progress *progress, const ponder_cancel *cancel,
                   ponder_error *err)
{
    g_autoptr(hub_repo) repo = g_new0(hub_repo, 1);
    repo->name = g_strdup(name);
    repo->link = (struct hub_link){.progress = progress, .cancel = cancel};
    if (g_file_test(name, G_FILE_TEST_IS_DIR)) {
        repo->folder = g_strdup(name);
        return g_steal_pointer(&repo);
    }
    if (g_file_test(name, G_FILE_TEST_EXISTS)) {
        error_set(err, PONDER_ERROR_MODEL, "%s is a file; give the folder that holds the model",
                  name);
        return NULL;
    }

    const char *at = strchr(name, '@');
    repo->id = g_strndup(name, strcspn(name, "@"));
    repo->revision = g_strdup(at ? at + 1 : "main");
    repo->check_revision = at != NULL;
    if (!is_repo_id(repo->id) || !is_inner_path(repo->revision)) {
        error_set(err, PONDER_ERROR_MODEL,
                  "\"%s\" is neither a folder nor a Hugging Face name such as owner/name; a "
                  "server's model needs the server's URL too",
                  name);
        return NULL;
    }
    locate(repo);
    return g_steal_pointer(&repo);
}

void hub_close(hub_repo *repo)
{
    if (!repo)
        return;
    http_client_free(repo->link.client);
    g_free(repo->name);
    g_free(repo->folder);
    g_free(repo->id);
    g_free(repo->revision);
    g_free(repo->storage);
    g_free(repo->locks);
    g_free(repo->commit);
    g_free(repo->token);
    g_free(repo);
}

const char *hub_folder(const hub_repo *repo)
{
    return repo->folder;
}

/* ---- The cache ---- */

static bool has_file(const hub_repo *repo, const char *file)
{
    g_autofree char *path = repo->folder ? g_build_filename(repo->folder, file, NULL) : NULL;
    return path && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool has_weights(const hub_repo *repo)
{
    return has_file(repo, WEIGHTS) || has_file(repo, SHARD_INDEX);
}

static char *absence_path(const hub_repo *repo, const char *file)
{
    return g_build_filename(repo->storage, ".no_exist", repo->commit, file, NULL);
}

static bool is_known_absent(const hub_repo *repo, const char *file)
{
    if (!repo->commit)
        return false;
    g_autofree char *marker = absence_path(repo, file);
    if (g_file_test(marker, G_FILE_TEST_EXISTS))
        return true;
    g_autofree char *path = g_strdup_printf("%s/trees/%s.json", repo->storage, repo->commit);
    g_autoptr(json_t) tree = json_load_file(path, 0, NULL);
    const json_t *files = json_object_get(tree, "files");
    return json_integer_value(json_object_get(tree, "format_version")) == 1 &&
           json_object_size(files) > 0 && !json_object_get(files, file);
}

static bool make_parent(const char *path, ponder_error *err)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return g_mkdir_with_parents(parent, 0777) == 0 || hub_cannot_write(parent, errno, err);
}

static bool write_small(const char *path, const char *text, ponder_error *err)
{
    return make_parent(path, err) &&
           (g_file_set_contents(path, text, -1, NULL) || hub_cannot_write(path, errno, err));
}

static bool write_ref(hub_repo *repo, ponder_error *err)
{
    g_autofree char *path = g_build_filename(repo->storage, "refs", repo->revision, NULL);
    repo->ref_is_stale = false;
    return write_small(path, repo->commit, err);
}

/* Returns a descriptor that holds the lock, or -1. */
static int lock_blob(const hub_repo *repo, const char *hash, ponder_error *err)
{
    g_autofree char *path = g_strdup_printf("%s/%s.lock", repo->locks, hash);
    if (!make_parent(path, err))
        return -1;
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0664);
    if (fd < 0) {
        hub_cannot_write(path, errno, err);
        return -1;
    }
    /* On a file system without locks, the hash still keeps a mixed download from being used. */
    while (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        progress_report(repo->link.progress, "another is downloading", 0, 1, PONDER_UNIT_ITEMS);
        if (!cancel_sleep(repo->link.cancel, 0.1, err)) {
            close(fd);
            return -1;
        }
    }
    return fd;
}

static bool link_blob(const hub_repo *repo, const char *file, const char *hash, const char *blob,
                      ponder_error *err)
{
    g_autoptr(GString) target = g_string_new("../../");
    for (const char *slash = file; (slash = strchr(slash, '/')); slash++)
        g_string_append(target, "../");
    g_string_append_printf(target, "blobs/%s", hash);

    g_autofree char *path = g_build_filename(repo->folder, file, NULL);
    if (!make_parent(path, err))
        return false;
    unlink(path);
    /* Where there are no links, as on exFAT, huggingface_hub also moves the file itself. */
    return symlink(target->str, path) == 0 || rename(blob, path) == 0 ||
           hub_cannot_write(path, errno, err);
}

/* ---- The hub ---- */

static char *file_url(const hub_repo *repo, const char *revision, const char *file)
{
    const char *endpoint =
        environment_get("HF_ENDPOINT") ? environment_get("HF_ENDPOINT") : "https://huggingface.co";
    g_autofree char *at = g_uri_escape_string(revision, NULL, FALSE);
    g_autofree char *path = g_uri_escape_string(file, "/", FALSE);
    return g_build_path("/", endpoint, repo->id, "resolve", at, path, NULL);
}

static bool describe(hub_repo *repo, const char *revision, const char *file, struct hub_file *found,
                     ponder_error *err)
{
    if (is_switched_on("HF_HUB_OFFLINE"))
        return error_set(err, PONDER_ERROR_MODEL,
                         "%s is not in the cache at %s, and HF_HUB_OFFLINE forbids downloading it",
                         file, repo->storage);
    if (!repo->link.client) {
        repo->link.client = http_client_new();
        repo->link.token = repo->token = find_token();
    }
    g_autofree char *url = file_url(repo, revision, file);
    return hub_describe(&repo->link, url, has_weights(repo) ? 0 : DESCRIBE_RETRIES, found, err);
}

/* With the weights in the cache, a question that the hub leaves unanswered does not stop us. */
static bool can_do_without_hub(hub_repo *repo, const ponder_error *failure)
{
    repo->unreachable = has_weights(repo) && failure->status != PONDER_ERROR_CANCELLED;
    return repo->unreachable;
}

/* Moves to the revision's newest commit. The ref follows only when the weights are in, so that an
 * update that breaks off leaves the old model in use. */
static bool update(hub_repo *repo, const char *file, ponder_error *err)
{
    repo->check_revision = false;
    struct hub_file found = {0};
    ponder_error failure = {0};
    if (!describe(repo, repo->revision, file, &found, &failure))
        return can_do_without_hub(repo, &failure) || error_copy(err, &failure);
    repo->check_revision = !*found.commit;
    if (*found.commit && !g_str_equal(found.commit, repo->commit)) {
        pin(repo, found.commit);
        repo->ref_is_stale = true;
    }
    return true;
}

static bool store(hub_repo *repo, const char *file, const struct hub_file *found, ponder_error *err)
{
    g_autofree char *blob = g_build_filename(repo->storage, "blobs", found->hash, NULL);
    g_autofree char *url = file_url(repo, repo->commit, file);
    int lock = make_parent(blob, err) ? lock_blob(repo, found->hash, err) : -1;
    if (lock < 0)
        return false;
    bool ok = has_file(repo, file) || ((g_file_test(blob, G_FILE_TEST_IS_REGULAR) ||
                                        hub_download(&repo->link, url, found, blob, file, err)) &&
                                       link_blob(repo, file, found->hash, blob, err));
    close(lock);
    return ok;
}

static bool fetch(hub_repo *repo, const char *file, enum hub_need need, ponder_error *err)
{
    if (repo->check_revision && repo->commit && !update(repo, file, err))
        return false;
    bool optional = need == HUB_OPTIONAL;
    if (has_file(repo, file) || (optional && (repo->unreachable || is_known_absent(repo, file))))
        return true;

    struct hub_file found = {0};
    ponder_error failure = {0};
    if (!describe(repo, repo->commit ? repo->commit : repo->revision, file, &found, &failure))
        return (optional && can_do_without_hub(repo, &failure)) || error_copy(err, &failure);
    if (!repo->commit && *found.commit) {
        repo->check_revision = false;
        pin(repo, found.commit);
        if (!write_ref(repo, err))
            return false;
    }
    if (found.exists)
        return store(repo, file, &found, err);
    if (optional && repo->commit) {
        /* A cache that is shared read-only still works; it only costs this question each time. */
        g_autofree char *marker = absence_path(repo, file);
        write_small(marker, "", NULL);
    }
    return true;
}

bool hub_fetch(hub_repo *repo, const char *file, enum hub_need need, ponder_error *err)
{
    if (!is_inner_path(file))
        return error_set(err, PONDER_ERROR_MODEL, "%s names a file outside itself: %s", repo->name,
                         file);
    if (repo->id && !fetch(repo, file, need, err))
        return error_prefix(err, "%s", repo->name);
    if (need == HUB_OPTIONAL || has_file(repo, file))
        return true;
    if (!repo->folder)
        return error_set(err, PONDER_ERROR_MODEL,
                         "%s: there is no such folder, and no such model with a %s on Hugging "
                         "Face; check the name",
                         repo->name, file);
    return error_set(err, PONDER_ERROR_MODEL, "%s has no %s", repo->name, file);
}

static bool fetch_shards(hub_repo *repo, ponder_error *err)
{
    g_autofree char *path = g_build_filename(repo->folder, SHARD_INDEX, NULL);
    g_autoptr(json_t) index = json_read_file(path, PONDER_ERROR_MODEL, err);
    if (!index)
        return false;
    json_t *map = json_object_get(index, "weight_map");
    if (json_object_size(map) == 0)
        return error_set(err, PONDER_ERROR_MODEL, "%s lists no shards", path);

    const char *tensor = NULL;
    json_t *shard = NULL;
    json_object_foreach (map, tensor, shard) {
        if (!json_is_string(shard))
            return error_set(err, PONDER_ERROR_MODEL, "%s names no shard for %s", path, tensor);
        if (!hub_fetch(repo, json_string_value(shard), HUB_REQUIRED, err))
            return false;
    }
    return true;
}

bool hub_fetch_weights(hub_repo *repo, ponder_error *err)
{
    if (!has_weights(repo) && !hub_fetch(repo, WEIGHTS, HUB_OPTIONAL, err))
        return false;
    if (!has_weights(repo) && !hub_fetch(repo, SHARD_INDEX, HUB_OPTIONAL, err))
        return false;
    if (!has_weights(repo))
        return error_set(err, PONDER_ERROR_MODEL,
                         "%s has no " WEIGHTS ", and weights in other formats are not read",
                         repo->name);
    if (!has_file(repo, WEIGHTS) && !fetch_shards(repo, err))
        return false;
    return !repo->ref_is_stale || write_ref(repo, err);
}
