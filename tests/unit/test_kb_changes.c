/* Changing a base, and what must survive. */
#include <signal.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/random.h"
#include "knowledge/kb.h"
#include "support/kb_tools.h"

static int append_row(void *data, int count, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < count; i++)
        g_string_append_printf(data, "%s;", values[i] ? values[i] : "");
    return 0;
}

static char *run_sql(void **state, const char *name, const char *sql)
{
    g_autofree char *path = scratch_path(state, name);
    sqlite3 *handle = NULL;
    GString *out = g_string_new(NULL);
    assert_int_equal(sqlite3_open(path, &handle), SQLITE_OK);
    assert_int_equal(sqlite3_exec(handle, sql, append_row, out, NULL), SQLITE_OK);
    sqlite3_close(handle);
    return g_string_free(out, FALSE);
}

static void adding_again_changes_nothing_and_a_change_replaces(void **state)
{
    base_add_text(state, "a.csv", "q,a\nOwl?,old\n");
    base_add_text(state, "b.txt", "other");
    ponder_kb_changes again = base_add(state, "./a.csv", NULL);
    assert_int_equal(again.files_unchanged, 1);
    assert_text(base_contents(state), "Owl? = old | b = other");

    base_add_text(state, "a.csv", "q,a\nOwl?,new\n");
    assert_text(base_contents(state), "b = other | Owl? = new");
    assert_text(base_search(state, "old", 5), "");

    g_free(scratch_write(state, "a.csv", ""));
    g_autofree char *message = base_add_error(state, "a.csv");
    assert_contains(message, "nothing to add");
    assert_text(base_contents(state), "b = other | Owl? = new");
}

static void a_folder_is_kept_in_step(void **state)
{
    g_autofree char *gone = scratch_write(state, "docs/sub/gone.txt", "1");
    g_free(scratch_write(state, "docs/kept.txt", "2"));
    base_add_text(state, "docs/.named.txt", "3");
    base_add_text(state, "docs2/near.txt", "4");
    base_add(state, "docs", NULL);
    assert_int_equal(unlink(gone), 0);
    g_free(scratch_write(state, "docs/new\xFF.txt", "5"));
    ponder_kb_changes changes = base_add(state, "docs/", NULL);
    assert_int_equal(changes.files_removed, 1);
    assert_int_equal(changes.files_unchanged, 1);
    assert_text(base_contents(state), ".named = 3 | near = 4 | kept = 2 | new� = 5");

    g_autofree char *base = scratch_path(state, "base");
    g_autofree char *docs = scratch_path(state, "docs");
    g_auto(command_result) removed = run_ponder("kb", "remove", base, docs);
    assert_string_equal(removed.out, "Removed what came from 3 files.\n");
    assert_text(base_contents(state), "near = 4");
    g_auto(command_result) twice = run_ponder("kb", "remove", base, docs);
    assert_refused(&twice, 2, "nothing in the base came from");
}

static void piped_inputs_never_replace_each_other(void **state)
{
    g_autofree char *base = scratch_path(state, "base");
    const char *script = "for t in one two one; do echo $t | \"$0\" kb add \"$1\" - || exit; done";
    g_auto(command_result) result =
        run_command((const char *[]){"sh", "-c", script, PONDER_COMMAND, base, NULL});
    assert_int_equal(result.status, 0);
    assert_text(base_contents(state), "standard input = two | standard input = one");
}

#define DERIVED_SQL                                                                                \
    "CREATE VIRTUAL TABLE temp.v USING fts5vocab (main, postings, row);"                           \
    "SELECT term, doc FROM v; SELECT * FROM terms; SELECT * FROM names; SELECT * FROM totals"

/* After any history, what is derived equals what indexing again derives; and nothing, at last. */
static void the_index_follows_random_changes(void **state)
{
    static const char *const words[] = {"owl", "Owls", "北京", "счёт", "C++", "the", "3.5", "(x)"};
    for (uint64_t step = 0; step < 12; step++) {
        g_autoptr(GString) table = g_string_new(step % 2 ? "q\ta" : "title\ttext");
        for (uint64_t i = 0; i < 60; i++)
            g_string_append_printf(table, "%c%s",
                                   i % 6 == 0   ? '\n'
                                   : i % 6 == 2 ? '\t'
                                                : ' ',
                                   words[random_bits(step, i) % G_N_ELEMENTS(words)]);
        g_autofree char *name = g_strdup_printf("in/%d.tsv", (int)(random_bits(9, step) % 4));
        base_add_text(state, name, table->str);
    }
    g_autofree char *derived = run_sql(state, "base", DERIVED_SQL);
    g_free(run_sql(state, "base",
                   "UPDATE settings SET value = 'old' WHERE name = 'analyzer';"
                   "DELETE FROM terms"));
    base_add(state, "in", NULL);
    assert_text(run_sql(state, "base", DERIVED_SQL), derived);

    g_autofree char *base = scratch_path(state, "base");
    g_autofree char *folder = scratch_path(state, "in");
    assert_true(ponder_kb_remove(base, folder, NULL, NULL, NULL));
    assert_text(run_sql(state, "base", DERIVED_SQL), "1;0;0;0;2;0;0;0;");
}

static char *output_of(command_result result)
{
    assert_int_equal(result.status, 0);
    g_free(result.err);
    return result.out;
}

static void an_export_adds_back_to_an_equal_base(void **state)
{
    base_add_text(state, "a.md", "# A\n## One\nx\n## Two\ny");
    base_add_text(state, "b.jsonl",
                  "{\"id\":1.0,\"title\":\"T\",\"text\":\"\",\"url\":\"https://example.org\"}\n"
                  "{\"question\":\" Hi\\r\",\"answer\":\"=1\",\"added_from\":\"log\",\"details\":"
                  "{\"frequency\":3,\"model\":\"m\",\"spellings\":[\"hullo\"]}}");
    assert_text(base_search(state, "hullo", 5), " Hi\r");
    g_autofree char *base = scratch_path(state, "base");
    g_autofree char *copy = scratch_path(state, "copy");
    g_autofree char *exported = output_of(run_ponder("kb", "export", base));
    assert_contains(exported, "\"frequency\": 3,");
    g_autofree char *file = scratch_write(state, "export.jsonl", exported);
    g_free(output_of(run_ponder("kb", "add", copy, file, "--embed", "none")));
    assert_text(output_of(run_ponder("kb", "export", copy)), exported);
    g_autofree char *stats = output_of(run_ponder("kb", "stats", base, "--sources"));
    assert_contains(stats, "documents  2\npassages   3\npairs      1\n");
    assert_text(output_of(run_ponder("kb", "stats", copy, "--sources")), stats);

    base_add(state, "export.jsonl", NULL);
    assert_text(output_of(run_ponder("kb", "export", base)), exported);
}

static void a_bad_file_undoes_the_whole_add(void **state)
{
    base_add_text(state, "in/a.txt", "old");
    g_free(scratch_write(state, "in/a.txt", "new"));
    g_free(scratch_write(state, "in/b.jsonl", "{\"text\":\"fine\"}\n{oops"));
    g_autofree char *message = base_add_error(state, "in");
    assert_contains(message, "b.jsonl, line 2");
    assert_text(base_contents(state), "a = old");

    g_autofree char *base = scratch_path(state, "base");
    g_autofree char *folder = scratch_path(state, "in");
    g_free(output_of(run_ponder("kb", "add", base, folder, "--exclude", "*.jsonl")));
    assert_text(base_contents(state), "a = new");
}

/* Replaces a.txt, with more than SQLite's cache holds so that pages reach the disk uncommitted. */
static struct sink *start_large_write(void **state, const ponder_kb_add_options *options,
                                      ponder_error *err)
{
    g_autofree char *base = scratch_path(state, "base");
    g_autofree char *origin = scratch_path(state, "a.txt");
    g_autofree char *filler = g_strnfill(1 << 20, 'x');
    struct sink *sink = kb_sink_open(base, options, encoder_open, err);
    struct entry entry = {.kind = PONDER_PASSAGES, .id = filler, .title = "new", .text = "owl"};
    bool unchanged = false, ok = sink && sink->methods->begin(sink, origin, NULL, &unchanged, err);
    for (int i = 0; ok && i < 70; i++)
        ok = sink->methods->put(sink, &entry, err);
    if (ok && sink->methods->end(sink, err))
        return sink;
    if (sink)
        sink->methods->close(sink);
    return NULL;
}

static void *search_owl(void *base)
{
    return ponder_source_search(base, "owl", PONDER_ANY_KIND, 1, NULL, NULL);
}

static void readers_work_during_a_write_and_writers_wait(void **state)
{
    base_add_text(state, "a.txt", "owl");
    g_autofree char *path = scratch_path(state, "base");
    g_autoptr(ponder_source) base = ponder_kb_open(path, NULL, NULL);
    assert_text(titles_of(search_owl(base)), "a");

    ponder_error err = {0};
    ponder_kb_add_options options = {0};
    struct sink *sink = start_large_write(state, &options, &err);
    assert_ok(sink, &err);
    GThread *threads[4];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new(NULL, search_owl, base);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        assert_text(titles_of(g_thread_join(threads[i])), "a");
    g_autofree char *shown = output_of(run_ponder("kb", "search", path, "owl"));
    assert_contains(shown, "1. a\n");
    g_autoptr(ponder_cancel) soon = cancel_new_child(NULL, 0.1);
    assert_false(ponder_kb_remove(path, "a.txt", NULL, soon, &err));
    assert_int_equal(err.status, PONDER_ERROR_CANCELLED);

    assert_ok(sink->methods->commit(sink, &err), &err);
    sink->methods->close(sink);
    assert_text(titles_of(search_owl(base)), "new");
}

static void assert_base_is_whole(void **state)
{
    assert_text(base_search(state, "owl", 5), "a");
    assert_text(run_sql(state, "base", "PRAGMA integrity_check"), "ok;");
    base_add_text(state, "b.txt", "more");
    assert_text(base_contents(state), "a = owl | b = more");
    g_autofree char *log = scratch_path(state, "base-wal");
    assert_false(g_file_test(log, G_FILE_TEST_EXISTS));
}

static void a_killed_add_leaves_the_earlier_content(void **state)
{
    base_add_text(state, "a.txt", "owl");
    pid_t child = fork();
    if (child == 0) {
        if (start_large_write(state, &(ponder_kb_add_options){0}, NULL))
            raise(SIGKILL);
        _exit(1);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_base_is_whole(state);
}

static void a_full_disk_leaves_the_earlier_content(void **state)
{
    base_add_text(state, "a.txt", "owl");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max});
    ponder_error err = {0};
    struct sink *sink = start_large_write(state, &(ponder_kb_add_options){0}, &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_null(sink);
    assert_int_equal(err.status, PONDER_ERROR_STORE);
    assert_contains(err.message, "cannot write");
    assert_base_is_whole(state);
}

static char *digest_of(const char *path)
{
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return g_compute_checksum_for_data(G_CHECKSUM_SHA1, (const guchar *)bytes, size);
}

static void foreign_and_newer_files_are_refused_untouched(void **state)
{
    base_add_text(state, "a.txt", "owl");
    g_free(run_sql(state, "base", "PRAGMA user_version = 2"));
    g_free(run_sql(state, "foreign", "PRAGMA journal_mode = WAL; CREATE TABLE t (x)"));
    g_autofree char *input = scratch_path(state, "a.txt");
    static const char *const names[] = {"base", "foreign", "a.txt"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = scratch_path(state, names[i]);
        g_autofree char *before = digest_of(path);
        for (const char *const *action = (const char *[]){"add", "search", "remove", NULL}; *action;
             action++) {
            g_auto(command_result) result = run_ponder("kb", *action, path, input);
            assert_refused(&result, i ? 2 : 3,
                           i ? "is not a ponder knowledge base" : "newer ponder");
        }
        assert_text(digest_of(path), before);
    }
}

static void a_base_of_format_1_is_searched_and_changed(void **state)
{
    base_of_format_1(state);
    g_autofree char *path = scratch_path(state, "base");
    static const char *const found[][2] = {{"Vell Mill", "Vell Mill (film) | Orsa Quill"},
                                           {"北京 счета", "Orsa Quill | Orsa Quill"},
                                           {"dogz", "Are dogs allowed?"}};
    g_autoptr(ponder_source) base =
        ponder_kb_open(path, &(ponder_kb_options){.follow_links = true}, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(found); i++)
        assert_text(
            titles_of(ponder_source_search(base, found[i][0], PONDER_ANY_KIND, 2, NULL, NULL)),
            found[i][1]);
    base_add_text(state, "a.txt", "owl");
    assert_text(titles_of(search_owl(base)), "a");
    g_autofree char *stats = output_of(run_ponder("kb", "stats", path));
    assert_contains(stats, "documents  3\npassages   4\npairs      2\nvectors    2");
}

static void mistakes_make_no_base(void **state)
{
    g_autofree char *base = scratch_path(state, "base");
    g_auto(command_result) search = run_ponder("kb", "search", base, "owl");
    assert_refused(&search, 2, "there is no base");
    g_auto(command_result) missing = run_ponder("kb", "add", base, "no-such-file.txt");
    assert_refused(&missing, 2, "cannot read no-such-file.txt");
    g_auto(command_result) flag = run_ponder("kb", "add", base, "-", "--embed", "some");
    assert_refused(&flag, 2, "--embed takes");
    g_auto(command_result) action = run_ponder("kb", "find");
    assert_refused(&action, 2, "kb takes add");
    assert_false(g_file_test(base, G_FILE_TEST_EXISTS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(adding_again_changes_nothing_and_a_change_replaces),
        scratch_test(a_folder_is_kept_in_step),
        scratch_test(piped_inputs_never_replace_each_other),
        scratch_test(the_index_follows_random_changes),
        scratch_test(an_export_adds_back_to_an_equal_base),
        scratch_test(a_bad_file_undoes_the_whole_add),
        scratch_test(readers_work_during_a_write_and_writers_wait),
        scratch_test(a_killed_add_leaves_the_earlier_content),
        scratch_test(a_full_disk_leaves_the_earlier_content),
        scratch_test(foreign_and_newer_files_are_refused_untouched),
        scratch_test(a_base_of_format_1_is_searched_and_changed),
        scratch_test(mistakes_make_no_base),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
