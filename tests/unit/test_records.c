#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "base/records.h"
#include "support/kb_tools.h"

static const char *const columns[] = {"question|q|问题", "answer|a|答案", NULL};

/* "question=answer@line;" for each record, then any error without the file's folder. */
static char *read_path(const char *path, struct records_options options)
{
    options.columns = columns;
    options.headerless_columns = 2;
    ponder_error err = {0};
    GString *out = g_string_new(NULL);
    g_autoptr(records) reader = records_open(path, &options, &err);
    while (reader && records_next(reader)) {
        const char *question = records_text(reader, 0), *answer = records_text(reader, 1);
        g_string_append_printf(out, "%s=%s@%zu;", question ? question : "-", answer ? answer : "-",
                               records_line(reader));
    }
    if (!reader || !records_finish(reader, &err)) {
        const char *name = strstr(err.message, strrchr(path, '/'));
        g_string_append(out, name ? name + 1 : err.message);
    }
    return g_string_free(out, FALSE);
}

static char *read_text(void **state, const char *name, const char *text)
{
    g_autofree char *path = scratch_write(state, name, text);
    return read_path(path, (struct records_options){0});
}

static void assert_starts(char *made, const char *start)
{
    if (strlen(made) > strlen(start))
        made[strlen(start)] = '\0';
    assert_text(made, start);
}

static void tables_read_as_people_save_them(void **state)
{
    static const char *const cases[][2] = {
        {"question,answer\nWhy?,So\n", "Why?=So@2;"},
        {"\xEF\xBB\xBFQuestion;ANSWER\r\nWhy, then?;1,5\r\n", "Why, then?=1,5@2;"},
        {"answer\tquestion\rSo\tWhy?\r", "Why?=So@2;"},
        {"Questions, 2024\n,\n\n Question: , Answer* ,\nWhy?,So,\n,,\n", "Why?=So@5;"},
        {"sep=;\n问题;答案\n为何？;因为\n", "为何？=因为@3;"},
        {"q,a\n\"One\r\ntwo\",\"say \"\"hi\"\"\"\nNext?,x", "One\ntwo=say \"hi\"@2;Next?=x@4;"},
        {"q\ta\n\"Low\" means?\t5\" disks\nNext?\t\"x\"\n",
         "\"Low\" means?=5\" disks@2;Next?=x@3;"},
        {",q,a\n0,Why?,So\n1,Short?\n", "Why?=So@2;Short?=-@3;"},
        {"q,a\nWhy?,So\n\xEF\xBB\xBFq,a\nHow?,Thus\n", "Why?=So@2;How?=Thus@4;"},
        {"How many, all told?\t2,125\nBest grade?\tA\n",
         "How many, all told?=2,125@1;Best grade?=A@2;"},
        {"question\nWhy?\n", "Why?=-@2;"},
        {"", ""},
        {"\n,\n", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_text(read_text(state, "t.csv", cases[i][0]), cases[i][1]);
}

static void ambiguous_tables_are_refused_by_line(void **state)
{
    static const char *const cases[][2] = {
        {"q,a\nWhy?,So\nHow?,this, and that\n", "Why?=So@2;t.csv, line 3: this row has 3 cells"},
        {"q,a\nWhy?,\"So\nHow?,Thus\n", "t.csv, line 2: cell 2 opens a quote"},
        {"q,a\nWhy?,\"So\nHow?,\"Thus\" it is\n", "t.csv, line 2: cell 2 opens a quote"},
        {"Frage,Antwort\nWarum?,Darum\n", "t.csv, line 1: no header names a known column"},
        {"q,answer,Answer\nWhy?,x,y\n", "t.csv, line 1: two columns are called \"Answer\""},
        {"q,a\nWhy?,So\nCaf\xE9?,x\n", "t.csv, line 3: this is not UTF-8 text; name its encoding"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_starts(read_text(state, "t.csv", cases[i][0]), cases[i][1]);
}

static void json_comes_in_lines_lists_and_wrappers(void **state)
{
    static const char *const cases[][2] = {
        {"{\"q\":\"x\",\"a\":\"y\"}\n\n{\"Q\":\"z\"}", "x=y@1;z=-@3;"},
        {"[\n {\"q\": \"x}\\\"\",\n  \"a\": true},\n {\"q\": \"z\", \"a\": null}\n]",
         "x}\"=true@2;z=-@4;"},
        {"{\"version\":1,\"data\":[{\"q\":\"x\"},{\"q\":\"z\"}]}", "x=-@1;z=-@1;"},
        {"{\"P1\":{\"q\":\"x\"}}\n{\"P2\":{\"q\":\"z\"}}", "x=-@1;z=-@2;"},
        {"{\"q\":\"x\",\"steps\":[{\"q\":\"inner\"}]}", "x=-@1;"},
        {"{\"q\":\"short\",\"question\":\"long\"}", "long=-@1;"},
        {"{\"q\":1.50,\"a\":-123456789012345678901234567890e-2}",
         "1.50=-123456789012345678901234567890e-2@1;"},
        {"{\"q\":\"x\",\"a\":NaN}", "x=-@1;"},
        {"[]", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_text(read_text(state, "t.json", cases[i][0]), cases[i][1]);
    assert_text(read_text(state, "no_extension", cases[0][0]), cases[0][1]);
}

static void broken_json_is_refused_by_line(void **state)
{
    static const char *const cases[][2] = {
        {"{\"q\":\"x\"}\n{\"q\":\"y\"\n{\"q\":\"z\"}\n",
         "x=-@1;t.json, line 2: the record that starts"},
        {"[{\"q\":\"x\"},\n{\"q\":\n oops}]", "x=-@1;t.json, line 3: this is not valid JSON"},
        {"[{\"q\":\"x\"},\n", "x=-@1;t.json, line 2: the file ends before"},
        {"{\"q\":\"x\",\"q\":\"y\"}", "t.json, line 1: this is not valid JSON: duplicate"},
        {"[1]", "t.json, line 1: a record must be a JSON object"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_starts(read_text(state, "t.json", cases[i][0]), cases[i][1]);
}

static void long_strings_are_read_as_short_ones_are(void **state)
{
    static const char *const cases[][2] = {
        {"{\"q\":\"#\\n\\\\n\\\"\\té\",\"n\":0,\"a\": \"y#\"}", "#\n\\n\"\té=y#@1;"},
        {"{\"a\":\"#\\u00e9\\/\",\"q\":\"#\\\\\"}", "#\\=#é/@1;"},
        {"{\"data\":[{\"q\":\"#\",\"a\":7}],\"note\":\"#\"}", "#=7@1;"},
        {"{\"q\":\"#\\v\"}", "t.json, line 1: this is not valid JSON: invalid escape"},
        {"{\"q\":\"#\t\"}", "t.json, line 1: this is not valid JSON: control character"},
        {"{\"q\":\"#\"e5}", "t.json, line 1: this is not valid JSON"},
        {"{\"q\":\"#\",\n\"q\":\"#\"}", "t.json, line 2: this is not valid JSON: duplicate"},
        {"{\"q\":\"#\"", "t.json, line 1: the record that starts here is cut off"},
    };
    for (size_t length = 1; length <= 100000; length *= 10) {
        g_autofree char *filler = g_strnfill(length, 'x');
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
            g_autoptr(GString) text = g_string_new(cases[i][0]);
            g_autoptr(GString) expected = g_string_new(cases[i][1]);
            g_string_replace(text, "#", filler, 0);
            g_string_replace(expected, "#", filler, 0);
            assert_starts(read_text(state, "t.json", text->str), expected->str);
        }
    }
}

static void columns_can_be_named_or_numbered(void **state)
{
    g_autofree char *named = scratch_write(state, "n.csv", "Frage,answer,Antwort\nx,no,y\n");
    g_autofree char *bare = scratch_write(state, "b.csv", "7,yes,why\n");
    struct records_options options = {.mapping = "question=frage,answer=Antwort"};
    assert_text(read_path(named, options), "x=y@2;");
    options.mapping = "question=Frage,answer=mistyped";
    assert_text(read_path(named, options), "x=-@2;");
    options.mapping = "question=3,answer=2";
    assert_text(read_path(bare, options), "why=yes@1;");
    options.mapping = "reply=2";
    assert_starts(read_path(bare, options), "--columns takes ROLE=NAME");
}

static void other_encodings_are_read_when_named(void **state)
{
    static const char *const encodings[] = {"UTF-16", "GBK"};
    for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
        size_t size = 0;
        g_autofree char *bytes = g_convert("问题\t答案\r\n北京？\t首都\r\n", -1, encodings[i],
                                           "UTF-8", NULL, &size, NULL);
        g_autofree char *path = scratch_path(state, "t.tsv");
        assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
        assert_text(read_path(path, (struct records_options){.encoding = encodings[i]}),
                    "北京？=首都@2;");
        g_autofree char *refusal = read_path(path, (struct records_options){0});
        assert_contains(refusal, "--encoding");
        assert_starts(read_path(path, (struct records_options){.encoding = "klingon"}),
                      "--encoding takes");
    }
}

static void compressed_files_read_and_cut_ones_fail(void **state)
{
    static const char *const names[] = {"t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.csv.zst", "t.zip"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path =
            scratch_pack(state, names[i], (const char *[]){"t.csv", "q,a\nWhy?,So\n", NULL});
        assert_text(read_path(path, (struct records_options){0}), "Why?=So@2;");
        assert_int_equal(truncate(path, 20), 0);
        g_autofree char *message = read_path(path, (struct records_options){0});
        assert_contains(message, names[i]);
        assert_null(strstr(message, "Why?=So"));
    }
}

/* Long enough for rows, quotes, characters and line ends to straddle the blocks that are read. */
static void random_tables_come_back_whole(void **state)
{
    static const char *const pieces[] = {"a", "é", "北", "😀", ",", "\"", "\n", "\\", "{", " b"};
    g_autoptr(GString) csv = g_string_new("q,a\r\n");
    g_autoptr(GString) json = g_string_new("[");
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (uint64_t row = 0; row < 5000; row++) {
        g_autoptr(GString) text = g_string_new("<");
        for (uint64_t i = random_bits(1, row) % 300; i > 0; i--)
            g_string_append(text, pieces[random_bits(row, i) % G_N_ELEMENTS(pieces)]);
        g_ptr_array_add(texts, g_strdup(g_string_append_c(text, '>')->str));
        g_autoptr(json_t) record = json_pack("{si ss}", "q", 1, "a", text->str);
        g_autofree char *line = json_dumps(record, 0);
        g_string_append_printf(json, "%s%s", row ? "," : "", line);
        g_string_replace(text, "\"", "\"\"", 0);
        g_string_replace(text, "\n", "\r\n", 0);
        g_string_append_printf(csv, "1,\"%s\"\r\n", text->str);
    }
    const char *const files[] = {csv->str, g_string_append_c(json, ']')->str};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        assert_true(strlen(files[i]) > 1 << 20);
        g_autofree char *path = scratch_write(state, "table", files[i]);
        struct records_options options = {.columns = columns};
        g_autoptr(records) reader = records_open(path, &options, NULL);
        for (size_t row = 0; row < texts->len; row++) {
            assert_true(records_next(reader));
            assert_string_equal(records_text(reader, 1), texts->pdata[row]);
        }
        assert_false(records_next(reader));
        assert_true(records_finish(reader, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(tables_read_as_people_save_them),
        scratch_test(ambiguous_tables_are_refused_by_line),
        scratch_test(json_comes_in_lines_lists_and_wrappers),
        scratch_test(broken_json_is_refused_by_line),
        scratch_test(long_strings_are_read_as_short_ones_are),
        scratch_test(columns_can_be_named_or_numbered),
        scratch_test(other_encodings_are_read_when_named),
        scratch_test(compressed_files_read_and_cut_ones_fail),
        scratch_test(random_tables_come_back_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
