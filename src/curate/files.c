/* The files that a run writes beside the base. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/records.h"
#include "base/sheet.h"
#include "curate/ballot.h"
#include "curate/outputs.h"
#include "jobs/runner.h"
#include "knowledge/curated.h"

#define HELD_HEADER                                                                                \
    SHEET_START "question,answer," CURATED_HELD_COLUMN ",frequency,candidate_1,votes_1,"           \
                "candidate_2,votes_2,candidate_3,votes_3,spellings" SHEET_ROW_END
#define DROPPED_HEADER SHEET_START "question,reason,frequency" SHEET_ROW_END
/* The odd spacing tells a split of ours from a data set that must not be replaced. */
#define SPLIT_START "[ \n"

static bool is_free(const char *path)
{
    struct stat info;
    return lstat(path, &info) != 0 || (S_ISREG(info.st_mode) && info.st_size == 0);
}

/* ---- Naming the CSV files ---- */

/* "faq.kb" has "faq.held.csv". */
static char *wanted_path(const struct run *run, const char *given, const char *word)
{
    const char *dot = strrchr(run->kb_path, '.');
    bool has_extension = dot && dot > run->kb_path && dot[-1] != '/' && !strchr(dot, '/');
    int stem = has_extension ? (int)(dot - run->kb_path) : (int)strlen(run->kb_path);
    return given ? g_strdup(given) : g_strdup_printf("%.*s.%s.csv", stem, run->kb_path, word);
}

static char *numbered(const char *path, int number)
{
    int stem = (int)strlen(path) - (g_str_has_suffix(path, ".csv") ? 4 : 0);
    return number == 1 ? g_strdup(path)
                       : g_strdup_printf("%.*s-%d%s", stem, path, number, path + stem);
}

static bool has_answers(const char *path)
{
    struct records_options options = {.columns = (const char *const[]){"answer", NULL}};
    g_autoptr(records) reader = records_open(path, &options, NULL);
    while (reader && records_next(reader))
        if (records_text(reader, 0) && *records_text(reader, 0))
            return true;
    return !reader || !records_finish(reader, NULL);
}

/* The base knows a file by its path, so adding a new one under the name of one that was added
 * before would replace the answers that a person gave then, even if that file is gone. */
static bool may_write(const struct run *run, const char *path, const char *header)
{
    bool takes_answers = strcmp(header, HELD_HEADER) == 0;
    return (is_free(path) ||
            (file_starts_with(path, header) && !(takes_answers && has_answers(path)))) &&
           !curated_has_origin(run->kb_path, path);
}

/* With no rows, it only empties an earlier list of its own, which would now mislead. */
static bool write_sheet(const struct run *run, const char *given, const char *word,
                        const char *header, const GString *sheet, char **written, ponder_error *err)
{
    g_autofree char *wanted = wanted_path(run, given, word);
    if (sheet->len == strlen(header))
        return (!given && is_free(wanted)) || !may_write(run, wanted, header) ||
               file_write(wanted, sheet->str, err);
    for (int number = 1; !*written; number++) {
        g_autofree char *path = numbered(wanted, number);
        *written = may_write(run, path, header) ? g_steal_pointer(&path) : NULL;
    }
    return file_write(*written, sheet->str, err);
}

/* ---- Their rows ---- */

static void add_votes(GString *sheet, const json_t *candidate)
{
    g_autofree char *votes = g_strdup_printf(
        "%" JSON_INTEGER_FORMAT " in the log and %" JSON_INTEGER_FORMAT " from the model",
        json_integer_value(json_object_get(candidate, "log")),
        json_integer_value(json_object_get(candidate, "model")));
    sheet_add_text(sheet, candidate ? votes : "");
}

static void add_held(GString *sheet, const struct question *question, const struct outcome *outcome)
{
    sheet_add_text(sheet, question->shown.text);
    sheet_add_text(sheet, "");
    sheet_add_text(sheet, outcome_held_because(outcome));
    sheet_add_number(sheet, question->shown.frequency);
    if (outcome->withdrawn) {
        sheet_add_text(sheet, outcome->withdrawn);
        sheet_add_text(sheet, "stored until now");
    }
    for (size_t i = 0; i < CANDIDATES_LISTED - (outcome->withdrawn != NULL); i++) {
        const json_t *candidate = json_array_get(json_object_get(outcome->result, "candidates"), i);
        const char *answer = json_get_string(candidate, "answer");
        sheet_add_text(sheet, answer ? answer : "");
        add_votes(sheet, candidate);
    }
    g_autoptr(GString) spellings = g_string_new(NULL);
    for (const char *const *text = question->shown.spellings; *text; text++) {
        g_autofree char *line = g_strdelimit(g_strdup(*text), "\n", ' ');
        g_string_append_printf(spellings, "%s%s", spellings->len ? "\n" : "", line);
    }
    sheet_add_text(sheet, spellings->str);
    sheet_end_row(sheet);
}

static void add_dropped(GString *sheet, const struct dropped *dropped)
{
    sheet_add_text(sheet, dropped->text);
    sheet_add_text(sheet, dropped->reason);
    sheet_add_number(sheet, dropped->frequency);
    sheet_end_row(sheet);
}

static bool write_sheets(struct run *run, ponder_error *err)
{
    g_autoptr(GString) held = g_string_new(HELD_HEADER), dropped = g_string_new(DROPPED_HEADER);
    for (size_t i = 0; i < run->log->dropped->len; i++)
        add_dropped(dropped, &g_array_index(run->log->dropped, struct dropped, i));
    for (size_t rank = 0; rank < run->log->questions->len; rank++) {
        const struct question *question = run->log->questions->pdata[rank];
        if (outcome_held_because(&run->outcomes[rank]))
            add_held(held, question, &run->outcomes[rank]);
        if (outcome_is(&run->outcomes[rank], "unclear"))
            add_dropped(dropped, &(struct dropped){question->shown.text,
                                                   "ungrammatical or unclear (model-labelled)",
                                                   question->shown.frequency});
    }
    return write_sheet(run, run->options->held_path, "held", HELD_HEADER, held,
                       &run->result->held_path, err) &&
           write_sheet(run, run->options->dropped_path, "dropped", DROPPED_HEADER, dropped,
                       &run->result->dropped_path, err);
}

/* ---- The split ---- */

static char *split_path(const struct run *run, bool is_test)
{
    return g_build_filename(run->options->split_folder, is_test ? "test.json" : "train.json", NULL);
}

static const char *split_answer(const struct run *run, size_t rank)
{
    const struct outcome *outcome = &run->outcomes[rank];
    return outcome->by_person ? outcome->by_person : outcome_answer(outcome);
}

/* By its gist, so that questions which were nearly merged fall on one side too. */
static uint64_t lot_of(const struct run *run, size_t rank)
{
    return job_seed(run->options->seed,
                    ((struct question *)run->log->questions->pdata[rank])->gist);
}

static int compare_lots(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* The questions whose lots are below this make up the test set. Of two or more, each side has one.
 */
static uint64_t test_limit(const struct run *run)
{
    g_autoptr(GArray) lots = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (size_t rank = 0; rank < run->log->questions->len; rank++)
        if (split_answer(run, rank))
            g_array_append_vals(lots, &(uint64_t){lot_of(run, rank)}, 1);
    g_array_sort(lots, compare_lots);
    long count = lround(run->options->test_share * lots->len);
    return lots->len < 2 ? 0 : g_array_index(lots, uint64_t, CLAMP(count, 1, (long)lots->len - 1));
}

static bool write_split(const struct run *run, ponder_error *err)
{
    if (g_mkdir_with_parents(run->options->split_folder, 0777) != 0)
        return error_set(err, PONDER_ERROR_STORE, "cannot make %s: %s", run->options->split_folder,
                         g_strerror(errno));
    uint64_t limit = test_limit(run);
    for (int is_test = 0; is_test <= 1; is_test++) {
        g_autoptr(GString) text = g_string_new(SPLIT_START);
        for (size_t rank = 0; rank < run->log->questions->len; rank++) {
            if (!split_answer(run, rank) || (lot_of(run, rank) < limit) != is_test)
                continue;
            g_autoptr(json_t) row = json_pack("{ss ss}", "q", ponder_log_get(run->log, rank)->text,
                                              "a", split_answer(run, rank));
            g_autofree char *line = json_dumps(row, 0);
            g_string_append_printf(text, "%s%s", text->len > strlen(SPLIT_START) ? ",\n" : "",
                                   line);
        }
        g_autofree char *path = split_path(run, is_test);
        if (!file_write(path, g_string_append(text, "\n]\n")->str, err))
            return false;
    }
    return true;
}

/* ---- Both ---- */

static bool check_folder_of(const char *path, ponder_error *err)
{
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return error_set(err, PONDER_ERROR_INPUT, "%s is not a plain file", path);
    return access(folder, W_OK) == 0 ||
           error_set(err, PONDER_ERROR_STORE, "cannot write %s: %s", path, g_strerror(errno));
}

static bool check_split(const struct run *run, ponder_error *err)
{
    g_autofree char *folder = g_canonicalize_filename(run->options->split_folder, NULL);
    while (!g_file_test(folder, G_FILE_TEST_EXISTS)) {
        g_autofree char *missing = folder;
        folder = g_path_get_dirname(missing);
    }
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR) || access(folder, W_OK) != 0)
        return error_set(err, PONDER_ERROR_INPUT,
                         "the split needs a folder that can be written, and %s is not one", folder);
    for (int is_test = 0; is_test <= 1; is_test++) {
        g_autofree char *path = split_path(run, is_test);
        if (!is_free(path) && !file_starts_with(path, SPLIT_START))
            return error_set(err, PONDER_ERROR_INPUT,
                             "%s exists and is not a split of ponder's, so it was left alone; name "
                             "another folder",
                             path);
    }
    return true;
}

bool files_check(const struct run *run, ponder_error *err)
{
    g_autofree char *held = wanted_path(run, run->options->held_path, "held");
    g_autofree char *dropped = wanted_path(run, run->options->dropped_path, "dropped");
    return check_folder_of(held, err) && check_folder_of(dropped, err) &&
           (!run->options->split_folder || check_split(run, err));
}

bool files_write(struct run *run, ponder_error *err)
{
    return write_sheets(run, err) &&
           (!run->options->split_folder || (check_split(run, err) && write_split(run, err)));
}
