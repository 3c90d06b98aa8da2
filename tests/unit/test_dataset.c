/* Each layout is imitated with invented questions. */
#include "support/test.h"

#include <string.h>

#include "base/random.h"
#include "jobs/dataset.h"
#include "jobs/evidence.h"

static ponder_dataset *try_read(void **state, const char *name, const char *text,
                                ponder_dataset_options options, ponder_error *err)
{
    g_autofree char *path = scratch_write(state, name, text);
    return ponder_dataset_read(&(ponder_dataset_file){.path = path}, 1, &options, err);
}

static ponder_dataset *read_as(void **state, const char *name, const char *text,
                               ponder_dataset_options options)
{
    ponder_error err;
    ponder_dataset *dataset = try_read(state, name, text, options, &err);
    assert_ok(dataset, &err);
    return dataset;
}

static void assert_json(const json_t *value, const char *expected)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT);
    assert_string_equal(g_strdelimit(text, "\"", '\''), expected);
}

static void maths_layouts_give_the_problem_and_its_answer(void **state)
{
    static const char *const cases[][4] = {
        {"gsm8k.jsonl", "{\"question\": \"Q?\", \"answer\": \"2 * 3 = <<2*3=6>>6\\n#### 1,200\"}",
         "Q?", "['1,200']"},
        {"hard.jsonl", "{\"input\": \"Q?\", \"target\": -12345678901234567890.5}", "Q?",
         "['-12345678901234567890.5']"},
        {"math.jsonl", "{\"problem\": \"Q?\", \"solution\": \"So 7.\", \"answer\": \"[2, 5]\"}",
         "Q?", "['[2, 5]']"},
        {"aime.jsonl",
         "{\"problem\": \"Q?\", \"reference_solution\": \"5\", \"expected_answer\": \"73\"}", "Q?",
         "['73']"},
        {"olympiad.jsonl",
         "{\"context\": \"Let x = 1.\", \"question\": \"Q?\", \"solution\": [\"No.\"], "
         "\"final_answer\": [\"2\", \"2\", \"3\"]}",
         "Let x = 1.\n\nQ?", "['2, 2, 3']"},
        {"odyssey.jsonl",
         "{\"Problem_1\": {\"question\": \"Q?\\n\\\\end{problem}\\n\\\\noindent\", "
         "\"answer\": \"$4$ \\\\\\\\\\n\\\\noindent\"}}",
         "Q?", "['$4$']"},
        {"mgsm.tsv", "Сколько будет 2 + 2?\t4\nИ ещё, 1,000 + 1,125?\t2,125\n",
         "Сколько будет 2 + 2?", "['4']"},
        {"excel.csv", "\xef\xbb\xbfQuestion;Answer\r\n\"Q;\r\nthen?\";0,5\r\n;\r\n", "Q;\nthen?",
         "['0,5']"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ponder_dataset) dataset = read_as(
            state, cases[i][0], cases[i][1], (ponder_dataset_options){.task = PONDER_EVAL_SOLVE});
        assert_string_equal(dataset_question(dataset, 0)->text, cases[i][2]);
        assert_json(dataset_question(dataset, 0)->answers, cases[i][3]);
    }
}

static void question_layouts_give_answers_and_gold_titles(void **state)
{
    static const char *const cases[][4] = {
        {"pooled.jsonl",
         "{\"question\": \"Q?\", \"answer\": \"X\", \"answer_aliases\": [\"Y\", \"X\"], "
         "\"gold_titles\": [\"T|U\", \"V\"]}",
         "['X','Y']", "['T|U','V']"},
        {"hotpot.json",
         "[{\"question\": \"Q?\", \"answer\": \"X\", \"supporting_facts\": [[\"T\", 0], "
         "[\"T\", 1], [\"U\", 0]], \"context\": [[\"T\", [\"One.\"]]]}]",
         "['X']", "['T','U']"},
        {"hub.jsonl",
         "{\"question\": \"Q?\", \"answer\": true, \"supporting_facts\": {\"title\": [\"T\"], "
         "\"sent_id\": [0]}}",
         "['yes']", "['T']"},
        {"musique.jsonl",
         "{\"question\": \"Q?\", \"answer\": 1987, \"paragraphs\": [{\"title\": \"T\", "
         "\"is_supporting\": false}, {\"title\": \"U\", \"is_supporting\": true}]}",
         "['1987']", "['U']"},
        {"squad.json",
         "{\"version\": \"1\", \"data\": [{\"title\": \"T\", \"paragraphs\": [{\"context\": "
         "\"C\", \"qas\": [{\"question\": \"Q?\", \"answers\": [{\"text\": \"X\"}, "
         "{\"text\": \"Y\"}]}]}]}]}",
         "['X','Y']", "['T']"},
        {"pairs.json", "[{\"q\": \"Q?\", \"a\": \"X\"}]", "['X']", "[]"},
        {"own.csv", "question,answer,gold titles\nQ?,X|Y,T | U\n", "['X|Y']", "['T','U']"},
        {"pandas.csv", "question,answers,gold_titles\nQ?,\"['X', 'Y']\",['T']\n", "['X','Y']",
         "['T']"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ponder_dataset) dataset = read_as(
            state, cases[i][0], cases[i][1], (ponder_dataset_options){.task = PONDER_EVAL_ASK});
        assert_int_equal(dataset->questions->len, 1);
        assert_string_equal(dataset_question(dataset, 0)->text, "Q?");
        assert_json(dataset_question(dataset, 0)->answers, cases[i][2]);
        assert_json(dataset_question(dataset, 0)->titles, cases[i][3]);
    }
}

static void paragraphs_are_pooled_once_each(void **state)
{
    g_autoptr(ponder_dataset) dataset = read_as(
        state, "own.jsonl",
        "{\"question\": \"Q?\", \"answer\": \"X\", \"context\": [[\"T\", [\"One.\", \" Two.\"]]]}\n"
        "{\"question\": \"R?\", \"answer\": \"X\", \"context\": {\"title\": [\"T\"], "
        "\"sentences\": [[\"One.\", \"Two.\"]]}}\n"
        "{\"question\": \"S?\", \"answer\": \"X\", \"title\": \"T\", \"context\": \"Three.\"}\n",
        (ponder_dataset_options){.task = PONDER_EVAL_ASK, .own_paragraphs = true});
    assert_json(dataset->paragraphs, "[{'id':'0','title':'T','text':'One. Two.'},"
                                     "{'id':'1','title':'T','text':'Three.'}]");
    assert_json(dataset_question(dataset, 2)->ids, "['1']");
}

static double recall(const ponder_dataset *dataset, size_t row, const char *id, const char *title)
{
    g_autoptr(json_t) entries =
        json_pack("[{ss ss} {ss ss}]", "id", id, "title", title, "id", id, "title", title);
    return evidence_recall(dataset_question(dataset, row), entries, SIZE_MAX);
}

static void ids_tell_apart_passages_with_one_title(void **state)
{
    g_autoptr(ponder_dataset) dataset =
        read_as(state, "gold.jsonl",
                "{\"question\": \"Q?\", \"gold_titles\": [\"T\", \"T\"], \"gold_ids\": [1.0, 8]}\n"
                "{\"question\": \"R?\", \"gold_titles\": [\"Salt &amp; Sand\", \"U\"]}\n",
                (ponder_dataset_options){.task = PONDER_EVAL_SEARCH});
    assert_true(recall(dataset, 0, "1", "T") == 0.5);
    assert_true(recall(dataset, 1, "5", "Salt & Sand") == 0.5);
    assert_true(recall(dataset, 0, "18", "T") == 0);
    assert_true(recall(dataset, 0, "1", "Another file's first") == 0);
    assert_true(recall(dataset, 1, "5", "Salt &amp; Sand") == 0.5);
}

static void rows_are_chosen_file_by_file(void **state)
{
    const char *text = "question,answer\na?,1\nb?,2\nc?,3\nd?,4\ne?,5\n";
    g_autofree char *one = scratch_write(state, "one.csv", text);
    g_autofree char *two = scratch_write(state, "two.csv", text);
    ponder_dataset_file files[] = {{one, .skip = 1, .limit = 2}, {two, .last = 2, .limit = 9}};
    ponder_dataset_options options = ponder_dataset_options_default(PONDER_EVAL_SOLVE);
    g_autoptr(ponder_dataset) dataset = ponder_dataset_read(files, 2, &options, NULL);

    const char *keys[] = {"one.csv:2", "one.csv:3", "two.csv:4", "two.csv:5"};
    assert_int_equal(dataset->questions->len, 4);
    for (size_t i = 0; i < 4; i++)
        assert_string_equal(dataset_question(dataset, i)->key, keys[i]);
    assert_json(dataset_question(dataset, 2)->groups, "{'file':'two.csv'}");

    ponder_error err;
    assert_null(ponder_dataset_read(&(ponder_dataset_file){one, .skip = 5}, 1, &options, &err));
    assert_contains(err.message, "leaves none");
}

static void columns_can_be_named(void **state)
{
    ponder_dataset_options options = {.columns = "question=Aufgabe,answer=Lösung",
                                      .group_column = "Klasse"};
    g_autoptr(ponder_dataset) dataset =
        read_as(state, "own.csv", "Klasse,Aufgabe,answer,Lösung\n5b,Q?,1,2\n", options);
    assert_json(dataset_question(dataset, 0)->answers, "['2']");
    assert_json(dataset_question(dataset, 0)->groups, "{'Klasse':'5b'}");
}

static void what_cannot_be_scored_is_refused_by_line(void **state)
{
    static const struct {
        const char *text;
        ponder_dataset_options options;
        const char *message;
    } cases[] = {
        {"question,answer\nQ?,1\nR?,\n", {0}, "line 3: the answer is empty"},
        {"question,answer\nQ?,-1\nR?,2-Jan\n",
         {0},
         "line 3: the answer \"2-Jan\" is a spreadsheet's"},
        {"question,answer\nQ?,#DIV/0!\n", {0}, "is a spreadsheet's"},
        {"question,answer\n ,1\n", {0}, "line 2: the question is empty"},
        {"{\"question\": \"Q?\", \"result\": 1}", {0}, "answer=NAME (this record has question, r"},
        {"Task,Result\nQ?,1\n", {0}, "--columns"},
        {"question,answer\n", {0}, "holds no questions"},
        {"question,answer\nQ?,1\n", {.group_column = "grade"}, "no column \"grade\""},
        {"question,answer\nQ?,1\n", {.columns = "answer=glod"}, "there is no answer"},
        {"question,answer\nQ?,1\n", {PONDER_EVAL_ASK, .own_paragraphs = true}, "--kb"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ponder_error err;
        g_autofree char *name = g_strdup_printf("%zu.txt", i);
        assert_null(try_read(state, name, cases[i].text, cases[i].options, &err));
        assert_int_equal(err.status, PONDER_ERROR_INPUT);
        assert_contains(err.message, cases[i].message);
    }
}

/* A value of any shape, made of the words that the layouts use. */
static json_t *random_value(uint64_t seed, int depth)
{
    static const char *const WORDS[] = {
        "question", "answer",      "answers",       "context",        "paragraphs",
        "qas",      "title",       "text",          "sentences",      "supporting_facts",
        "gold_ids", "gold_titles", "is_supporting", "paragraph_text", "level",
        "",         "['a'",        "####"};
    uint64_t kind = depth == 0 ? 0 : random_bits(seed, 0) % (depth < 5 ? 6 : 8);
    if (depth >= 5 || kind >= 3)
        return kind == 5   ? json_boolean(seed & 1)
               : kind == 6 ? json_null()
                           : json_string(WORDS[random_bits(seed, 1) % G_N_ELEMENTS(WORDS)]);
    json_t *value = kind == 0 ? json_object() : json_array();
    for (uint64_t i = 0; i < random_bits(seed, 2) % (kind == 0 ? 16 : 3); i++) {
        json_t *member = random_value(random_bits(seed, 10 + i), depth + 1);
        if (kind == 0)
            json_object_set_new(value, WORDS[random_bits(seed, 50 + i) % G_N_ELEMENTS(WORDS)],
                                member);
        else
            json_array_append_new(value, member);
    }
    return value;
}

static void any_shape_of_record_is_read_whole_or_refused(void **state)
{
    g_autofree char *path = scratch_path(state, "random.json");
    int n_read = 0;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        g_autoptr(json_t) record = random_value(seed, 0);
        assert_int_equal(json_dump_file(record, path, 0), 0);
        ponder_dataset_options options = {.task = seed % 3, .own_paragraphs = seed % 4 == 0};
        ponder_error err = {0};
        g_autoptr(ponder_dataset) dataset =
            ponder_dataset_read(&(ponder_dataset_file){.path = path}, 1, &options, &err);
        assert_int_equal(err.status, dataset ? PONDER_OK : PONDER_ERROR_INPUT);
        if (!dataset)
            continue;
        n_read++;
        assert_true(*dataset_question(dataset, 0)->text);
        if (evidence_count(dataset_question(dataset, 0)) > 0)
            assert_true(recall(dataset, 0, "text", "title") <= 1);
    }
    assert_true(n_read > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(maths_layouts_give_the_problem_and_its_answer),
        scratch_test(question_layouts_give_answers_and_gold_titles),
        scratch_test(paragraphs_are_pooled_once_each),
        scratch_test(ids_tell_apart_passages_with_one_title),
        scratch_test(rows_are_chosen_file_by_file),
        scratch_test(columns_can_be_named),
        scratch_test(what_cannot_be_scored_is_refused_by_line),
        scratch_test(any_shape_of_record_is_read_whole_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
