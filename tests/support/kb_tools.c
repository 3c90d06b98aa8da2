#include "support/kb_tools.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "base/records.h"
#include "base/text.h"

static void add_saved_file(const char *base, const json_t *row, const char *embed)
{
    const char *name = json_get_string(row, "file"), *encoding = json_get_string(row, "encoding");
    g_autofree char *file = g_build_filename(TESTS_DIR, "data/kb", name, NULL);
    if (encoding) {
        g_auto(command_result) refused = run_ponder("kb", "add", base, file);
        assert_refused(&refused, 2, "--encoding");
        assert_contains(refused.err, name);
    }
    g_auto(command_result) added = run_ponder("kb", "add", base, file, "--embed", embed,
                                              encoding ? "--encoding" : NULL, encoding);
    assert_int_equal(added.status, 0);
    g_auto(command_result) counted = run_ponder("kb", "stats", base, "--json");
    g_autoptr(json_t) stats = json_loads(counted.out, 0, NULL);
    const char *pairs = json_get_string(row, "pairs");
    assert_int_equal(json_integer_value(json_object_get(stats, "pairs")),
                     pairs ? g_ascii_strtoll(pairs, NULL, 10) : 0);
    assert_int_equal(json_integer_value(json_object_get(stats, "documents")), !pairs);
}

void assert_saved_files_are_found(void **state, const char *embed)
{
    ponder_error err = {0};
    struct records_options options = {0};
    g_autoptr(records) rows = records_open(TESTS_DIR "/data/kb/expected.jsonl", &options, &err);
    assert_ok(rows, &err);
    size_t count = 0;
    for (; records_next(rows); count++) {
        const json_t *row = records_object(rows);
        g_autofree char *base = scratch_path(state, json_get_string(row, "file"));
        if (!g_file_test(base, G_FILE_TEST_EXISTS))
            add_saved_file(base, row, embed);
        g_auto(command_result) found =
            run_ponder("kb", "search", base, "--json", "--", json_get_string(row, "query"));
        g_autoptr(json_t) result = json_loads(found.out, 0, NULL);
        const json_t *top = json_array_get(json_object_get(result, "hits"), 0);
        assert_non_null(top);
        g_autofree char *both =
            g_strjoin(" ", json_get_string(top, "title"), json_get_string(top, "text"), NULL);
        g_autofree char *line = text_one_line(both, 10000);
        assert_contains(line, json_get_string(row, "top_contains"));
    }
    assert_ok(records_finish(rows, &err), &err);
    assert_int_equal(count, 36);
}

static void pack_member(void **state, struct archive *archive, const char *name,
                        const char *content)
{
    g_autofree char *bytes = NULL;
    size_t size = strlen(content);
    if (*content == '@') {
        g_autofree char *path = scratch_path(state, content + 1);
        assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    }
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, (la_int64_t)size);
    assert_int_equal(archive_write_header(archive, entry), ARCHIVE_OK);
    assert_int_equal(archive_write_data(archive, bytes ? bytes : content, size), size);
    archive_entry_free(entry);
}

char *scratch_pack(void **state, const char *name, const char *const *members)
{
    static const char *const filters[][2] = {
        {".gz", "gzip"}, {".bz2", "bzip2"}, {".xz", "xz"}, {".zst", "zstd"}};
    struct archive *archive = archive_write_new();
    bool is_zip = g_str_has_suffix(name, ".zip") || g_str_has_suffix(name, ".docx");
    archive_write_set_format_by_name(archive, is_zip                 ? "zip"
                                              : strstr(name, ".tar") ? "ustar"
                                                                     : "raw");
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
        if (g_str_has_suffix(name, filters[i][0]))
            archive_write_add_filter_by_name(archive, filters[i][1]);
    char *path = scratch_path(state, name);
    assert_int_equal(archive_write_open_filename(archive, path), ARCHIVE_OK);
    for (; *members; members += 2)
        pack_member(state, archive, members[0], members[1]);
    assert_int_equal(archive_write_free(archive), ARCHIVE_OK);
    return path;
}

void base_of_format_1(void **state)
{
    bool found = false;
    g_autoptr(input) in =
        input_open(TESTS_DIR "/data/kb/format1.kb.gz", &(struct input_options){0}, NULL);
    assert_true(in && input_next(in, &found, NULL) && found);
    g_autoptr(GBytes) bytes = input_bytes(in, 1 << 20, NULL);
    g_autofree char *path = scratch_path(state, "base");
    assert_true(g_file_set_contents(path, g_bytes_get_data(bytes, NULL),
                                    (gssize)g_bytes_get_size(bytes), NULL));
}

static void collect_note(void *data, const char *message)
{
    if (data)
        g_string_append_printf(data, "%s\n", message);
}

static bool try_add(void **state, const char *name, GString *notes, ponder_kb_changes *changes,
                    ponder_error *err)
{
    g_autofree char *base = scratch_path(state, "base");
    g_autofree char *path = scratch_path(state, name);
    ponder_kb_add_options options = {
        .embed = PONDER_EMBED_NONE, .note = collect_note, .note_data = notes};
    return ponder_kb_add(base, (const char *[]){path, NULL}, &options, changes, err);
}

ponder_kb_changes base_add(void **state, const char *name, GString *notes)
{
    ponder_error err = {0};
    ponder_kb_changes changes;
    assert_ok(try_add(state, name, notes, &changes, &err), &err);
    return changes;
}

ponder_kb_changes base_add_text(void **state, const char *name, const char *text)
{
    g_free(scratch_write(state, name, text));
    return base_add(state, name, NULL);
}

char *base_add_error(void **state, const char *name)
{
    ponder_error err = {0};
    assert_false(try_add(state, name, NULL, NULL, &err));
    assert_int_equal(err.status, PONDER_ERROR_INPUT);
    return g_strdup(err.message);
}

static bool collect_entry(void *data, const char *json)
{
    GString *all = data;
    g_autoptr(json_t) entry = json_loads(json, 0, NULL);
    bool is_pair = json_object_get(entry, "question") != NULL;
    g_string_append_printf(all, "%s%s = %s", all->len ? " | " : "",
                           json_get_string(entry, is_pair ? "question" : "title"),
                           json_get_string(entry, is_pair ? "answer" : "text"));
    return true;
}

char *base_contents(void **state)
{
    ponder_error err = {0};
    g_autofree char *base = scratch_path(state, "base");
    GString *all = g_string_new(NULL);
    assert_ok(ponder_kb_export(base, collect_entry, all, NULL, &err), &err);
    return g_string_free(all, FALSE);
}

char *titles_of(ponder_hits *hits)
{
    assert_non_null(hits);
    GString *titles = g_string_new(NULL);
    for (size_t i = 0; i < ponder_hits_count(hits); i++)
        g_string_append_printf(titles, "%s%s", i ? " | " : "", ponder_hits_get(hits, i)->title);
    ponder_hits_free(hits);
    return g_string_free(titles, FALSE);
}

char *base_search(void **state, const char *query, size_t limit)
{
    ponder_error err = {0};
    g_autofree char *base = scratch_path(state, "base");
    g_autoptr(ponder_source) source = ponder_kb_open(base, NULL, &err);
    assert_ok(source, &err);
    ponder_hits *hits = ponder_source_search(source, query, PONDER_ANY_KIND, limit, NULL, &err);
    assert_ok(hits, &err);
    return titles_of(hits);
}

void check_text(char *made, const char *expected, const char *file, int line)
{
    _assert_string_equal(made, expected, file, line);
    g_free(made);
}
