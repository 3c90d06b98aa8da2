#include "support/test.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/cancel.h"
#include "model/hub.h"
#include "support/mock_http.h"

#define OLD "1111111111111111111111111111111111111111"
#define NEW "2222222222222222222222222222222222222222"
#define TOKEN "hf_test_token"
#define WEIGHTS "model.safetensors"
#define INDEX "model.safetensors.index.json"

/* A hub with the one model a/b, and a storage host that it sends large files to. */
struct fixture {
    void *scratch;
    mock_http *hub;
    mock_http *storage;
    GHashTable *files;
    const char *commit;
    const char *error_code;
    const char *etag;
    size_t cut_after_bytes;
    bool ignores_range;
    bool corrupts;
    bool hub_saw_token;
    bool storage_saw_token;
    size_t bytes_asked;
    uint64_t reported;
    ponder_error err;
};

static char *hash_of(const char *name, const char *text)
{
    if (g_str_has_suffix(name, ".safetensors"))
        return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autoptr(GString) blob = g_string_new(NULL);
    g_string_printf(blob, "blob %zu", strlen(text));
    g_string_append(g_string_append_c(blob, '\0'), text);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, blob->str, (gssize)blob->len);
}

static void serve_storage(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    struct fixture *f = data;
    f->storage_saw_token |= mock_header(request, "Authorization") != NULL;
    const char *range = f->ignores_range ? NULL : mock_header(request, "Range");
    size_t from = range ? strtoul(range + strlen("bytes="), NULL, 10) : 0;
    const char *text = g_hash_table_lookup(f->files, request->path + 1);
    mock_reply_text(reply, range ? 206 : 200, "%s", text + from);
    reply->body->str[0] ^= f->corrupts;
    reply->cut_after_bytes = f->cut_after_bytes;
    f->bytes_asked += reply->body->len;
}

static void serve_hub(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    struct fixture *f = data;
    f->hub_saw_token |= g_strcmp0(mock_header(request, "Authorization"), "Bearer " TOKEN) == 0;
    const char *name = strchr(request->path + strlen("/a/b/resolve/"), '/') + 1;
    const char *text = g_hash_table_lookup(f->files, name);
    mock_reply_header(reply, "X-Repo-Commit", f->commit);
    if (f->error_code || !text) {
        reply->status = f->error_code ? 401 : 404;
        mock_reply_header(reply, "X-Error-Code", f->error_code ? f->error_code : "EntryNotFound");
        return;
    }
    g_autofree char *hash = hash_of(name, text);
    g_autofree char *etag = g_strdup_printf("W/\"%s\"", f->etag ? f->etag : hash);
    if (!g_str_has_suffix(name, ".safetensors")) {
        mock_reply_text(reply, 200, "%s", text);
        mock_reply_header(reply, "ETag", etag);
        return;
    }
    g_autofree char *size = g_strdup_printf("%zu", strlen(text));
    g_autofree char *location = mock_http_url(f->storage, name - 1);
    reply->status = 302;
    mock_reply_header(reply, "Location", location);
    mock_reply_header(reply, "X-Linked-Etag", etag);
    mock_reply_header(reply, "X-Linked-Size", size);
}

static int setup(void **state)
{
    struct fixture *f = *state = g_new0(struct fixture, 1);
    scratch_setup(&f->scratch);
    f->commit = OLD;
    f->files = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(f->files, "config.json", "{}");
    g_hash_table_insert(f->files, "1_Pooling/config.json", "pooling");
    g_hash_table_insert(f->files, WEIGHTS, "0123456789abcdefghij");
    f->hub = mock_http_start(serve_hub, f);
    f->storage = mock_http_start(serve_storage, f);
    g_autofree char *endpoint = mock_http_url(f->hub, "/");
    g_setenv("HF_ENDPOINT", endpoint, TRUE);
    g_setenv("HF_HUB_CACHE", f->scratch, TRUE);
    g_setenv("HF_TOKEN", TOKEN "\n", TRUE);
    g_unsetenv("HF_HUB_OFFLINE");
    g_unsetenv("HF_HUB_DISABLE_IMPLICIT_TOKEN");
    return 0;
}

static int teardown(void **state)
{
    struct fixture *f = *state;
    mock_http_free(f->hub);
    mock_http_free(f->storage);
    g_hash_table_unref(f->files);
    scratch_teardown(&f->scratch);
    g_free(f);
    return 0;
}

static void note_progress(void *data, const char *task, uint64_t done, uint64_t total,
                          ponder_unit unit)
{
    if (g_str_equal(task, WEIGHTS) && done == total && unit == PONDER_UNIT_BYTES)
        ((struct fixture *)data)->reported = done;
}

static bool fetch_model(struct fixture *f, const char *name, const ponder_cancel *cancel)
{
    ponder_progress progress = {note_progress, f};
    g_autoptr(hub_repo) repo = hub_open(name, &progress, cancel, &f->err);
    return repo && hub_fetch(repo, "config.json", HUB_REQUIRED, &f->err) &&
           hub_fetch(repo, "1_Pooling/config.json", HUB_OPTIONAL, &f->err) &&
           hub_fetch(repo, "chat_template.jinja", HUB_OPTIONAL, &f->err) &&
           hub_fetch_weights(repo, &f->err);
}

static void assert_stored(struct fixture *f, const char *file, const char *expected)
{
    g_autofree char *path = g_build_filename(f->scratch, "models--a--b", file, NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    assert_string_equal(text ? text : "(missing)", expected);
}

static void leave_partial(struct fixture *f, const char *text)
{
    g_autofree char *hash = hash_of(WEIGHTS, g_hash_table_lookup(f->files, WEIGHTS));
    g_autofree char *name = g_strdup_printf("models--a--b/blobs/%s.incomplete", hash);
    g_free(scratch_write(&f->scratch, name, text));
}

static void download_has_the_hubs_layout_and_is_used_without_a_request(void **state)
{
    struct fixture *f = *state;
    assert_ok(fetch_model(f, "a/b", NULL), &f->err);
    assert_stored(f, "refs/main", OLD);
    assert_stored(f, "blobs/9e26dfeeb6e641a33dae4961196235bdb965b21b", "{}");
    assert_stored(f, "snapshots/" OLD "/1_Pooling/config.json", "pooling");
    assert_stored(f, ".no_exist/" OLD "/chat_template.jinja", "");
    assert_int_equal(f->reported, 20);
    assert_true(f->hub_saw_token);
    assert_false(f->storage_saw_token);

    int requests = mock_http_counts(f->hub).requests;
    assert_ok(fetch_model(f, "a/b", NULL), &f->err);
    assert_ok(fetch_model(f, "a/b@" OLD, NULL), &f->err);
    assert_int_equal(mock_http_counts(f->hub).requests, requests);
}

static void another_tools_cache_is_used_as_it_is(void **state)
{
    struct fixture *f = *state;
    g_free(scratch_write(&f->scratch, "models--a--b/refs/main", OLD));
    g_free(scratch_write(&f->scratch, "models--a--b/snapshots/" OLD "/config.json", "{}"));
    g_free(scratch_write(&f->scratch, "models--a--b/snapshots/" OLD "/" WEIGHTS, "w"));
    g_autofree char *tree = scratch_write(&f->scratch, "models--a--b/trees/" OLD ".json",
                                          "{\"format_version\":1,\"files\":{\"config.json\":{}}}");
    assert_ok(fetch_model(f, "a/b", NULL), &f->err);
    assert_int_equal(mock_http_counts(f->hub).requests, 0);

    unlink(tree);
    mock_http_kill(f->hub);
    assert_ok(fetch_model(f, "a/b", NULL), &f->err);
    assert_ok(fetch_model(f, "a/b@main", NULL), &f->err);
}

static void broken_connections_resume(void **state)
{
    struct fixture *f = *state;
    leave_partial(f, "01234");
    f->cut_after_bytes = 10;
    assert_ok(fetch_model(f, "a/b", NULL), &f->err);
    assert_stored(f, "snapshots/" OLD "/" WEIGHTS, "0123456789abcdefghij");
    assert_int_equal(f->bytes_asked, 15 + 5);
}

static void ignored_range_starts_over(void **state)
{
    struct fixture *f = *state;
    leave_partial(f, "01234");
    f->ignores_range = true;
    assert_ok(fetch_model(f, "a/b", NULL), &f->err);
    assert_stored(f, "snapshots/" OLD "/" WEIGHTS, "0123456789abcdefghij");
    assert_int_equal(f->bytes_asked, 20);
}

static void damage_never_enters_the_cache(void **state)
{
    struct fixture *f = *state;
    f->corrupts = true;
    assert_false(fetch_model(f, "a/b", NULL));
    assert_contains(f->err.message, "damaged");
    assert_stored(f, "snapshots/" OLD "/" WEIGHTS, "(missing)");

    f->corrupts = false;
    leave_partial(f, "wrong");
    assert_ok(fetch_model(f, "a/b", NULL), &f->err);
    assert_stored(f, "snapshots/" OLD "/" WEIGHTS, "0123456789abcdefghij");
}

static void update_takes_effect_only_when_whole(void **state)
{
    struct fixture *f = *state;
    assert_ok(fetch_model(f, "a/b", NULL), &f->err);
    f->commit = NEW;
    g_hash_table_insert(f->files, WEIGHTS, "newer");
    f->corrupts = true;
    assert_false(fetch_model(f, "a/b@main", NULL));
    assert_stored(f, "refs/main", OLD);
    f->corrupts = false;
    assert_ok(fetch_model(f, "a/b@main", NULL), &f->err);
    assert_stored(f, "refs/main", NEW);
    assert_stored(f, "snapshots/" NEW "/" WEIGHTS, "newer");
}

static void each_shard_is_fetched_once(void **state)
{
    struct fixture *f = *state;
    g_hash_table_remove(f->files, WEIGHTS);
    g_hash_table_insert(f->files, "1.safetensors", "one");
    g_hash_table_insert(f->files, "2.safetensors", "two");
    g_hash_table_insert(f->files, INDEX,
                        "{\"weight_map\":{\"a\":\"1.safetensors\",\"b\":\"2.safetensors\","
                        "\"c\":\"1.safetensors\"}}");
    assert_ok(fetch_model(f, "a/b", NULL), &f->err);
    assert_stored(f, "snapshots/" OLD "/2.safetensors", "two");
    assert_int_equal(f->bytes_asked, 6);
}

static void the_hub_cannot_choose_a_path(void **state)
{
    struct fixture *f = *state;
    f->etag = "../../outside";
    assert_false(fetch_model(f, "a/b", NULL));
    assert_contains(f->err.message, "no valid commit, hash and size");
    f->etag = NULL;
    f->commit = "../outside";
    assert_false(fetch_model(f, "a/b", NULL));
    assert_contains(f->err.message, "no valid commit, hash and size");

    f->commit = OLD;
    g_hash_table_remove(f->files, WEIGHTS);
    g_hash_table_insert(f->files, INDEX, "{\"weight_map\":{\"a\":\"../../x.safetensors\"}}");
    assert_false(fetch_model(f, "a/b", NULL));
    assert_contains(f->err.message, "outside itself");
}

static void a_held_lock_is_waited_for(void **state)
{
    struct fixture *f = *state;
    g_autofree char *path = scratch_write(
        &f->scratch, ".locks/models--a--b/9e26dfeeb6e641a33dae4961196235bdb965b21b.lock", "");
    int fd = open(path, O_RDWR);
    assert_int_equal(flock(fd, LOCK_EX), 0);
    g_autoptr(ponder_cancel) cancel = cancel_new_child(NULL, 0.2);
    assert_false(fetch_model(f, "a/b", cancel));
    assert_int_equal(f->err.status, PONDER_ERROR_CANCELLED);
    close(fd);
    assert_ok(fetch_model(f, "a/b", NULL), &f->err);
}

static void each_refusal_names_its_cause(void **state)
{
    struct fixture *f = *state;
    const char *not_names[] = {"llama3:8b", "../b", "/no/such/folder", "a/b@../c", "a/b/c", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(not_names); i++) {
        assert_false(fetch_model(f, not_names[i], NULL));
        assert_contains(f->err.message, "neither a folder nor");
    }
    assert_false(fetch_model(f, f->scratch, NULL));
    assert_contains(f->err.message, "has no config.json");
    g_setenv("HF_HUB_OFFLINE", "yes", TRUE);
    assert_false(fetch_model(f, "a/b", NULL));
    assert_contains(f->err.message, "HF_HUB_OFFLINE");
    assert_int_equal(mock_http_counts(f->hub).requests, 0);

    g_unsetenv("HF_HUB_OFFLINE");
    f->error_code = "GatedRepo";
    assert_false(fetch_model(f, "a/b", NULL));
    assert_contains(f->err.message, "gated");
    f->error_code = "RepoNotFound";
    assert_false(fetch_model(f, "a/b", NULL));
    assert_contains(f->err.message, "no such model");
}

int main(void)
{
#define hub_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)
    const struct CMUnitTest tests[] = {
        hub_test(download_has_the_hubs_layout_and_is_used_without_a_request),
        hub_test(another_tools_cache_is_used_as_it_is),
        hub_test(broken_connections_resume),
        hub_test(ignored_range_starts_over),
        hub_test(damage_never_enters_the_cache),
        hub_test(update_takes_effect_only_when_whole),
        hub_test(each_shard_is_fetched_once),
        hub_test(the_hub_cannot_choose_a_path),
        hub_test(a_held_lock_is_waited_for),
        hub_test(each_refusal_names_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
