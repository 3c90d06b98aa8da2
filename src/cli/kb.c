/* ponder kb: building, searching and looking into a knowledge base. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/http_url.h"
#include "base/text.h"
#include "cli/source_flags.h"
#include "front/results.h"

#define NOTES_SHOWN 20
#define PREVIEW_BYTES 400
#define HITS_MAX 10000

static bool check_is_file(const char *target, const char *action, ponder_error *err)
{
    return !http_url_is_meant(target) ||
           error_set(err, PONDER_ERROR_INPUT,
                     "kb %s works on a base file, not on an OpenSearch index", action);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#define COUNTED "%" G_GUINT64_FORMAT

/* ---- add ---- */

struct notes {
    struct cli *cli;
    json_t *all; /* with --json */
    size_t count;
};

/* What was left out is shown even under --quiet, which only hides progress. */
static void show_note(void *data, const char *message)
{
    struct notes *notes = data;
    if (notes->all)
        json_array_append_new(notes->all, json_string(message));
    if (notes->count++ < NOTES_SHOWN) {
        cli_progress_end(notes->cli);
        fprintf(stderr, "ponder: %s\n", message);
    }
}

static bool parse_embed(const char *text, ponder_embed *embed, ponder_error *err)
{
    static const char *const names[] = {
        [PONDER_EMBED_NONE] = "none", [PONDER_EMBED_PAIRS] = "pairs", [PONDER_EMBED_ALL] = "all"};
    for (*embed = PONDER_EMBED_ALL; *embed != PONDER_EMBED_AS_BEFORE; --*embed)
        if (g_strcmp0(text, names[*embed]) == 0)
            return true;
    return !text ||
           error_set(err, PONDER_ERROR_INPUT, "--embed takes none, pairs or all, not \"%s\"", text);
}

static void print_changes(const struct cli *cli, const ponder_kb_changes *c, json_t *notes)
{
    if (cli->json) {
        g_autoptr(json_t) result =
            json_pack("{sI sI sI sI sI sI sI sO}", "documents", (json_int_t)c->documents,
                      "passages", (json_int_t)c->passages, "pairs", (json_int_t)c->pairs,
                      "files_read", (json_int_t)c->files_read, "files_unchanged",
                      (json_int_t)c->files_unchanged, "files_removed", (json_int_t)c->files_removed,
                      "skipped", (json_int_t)c->skipped, "notes", notes);
        cli_print_json(result);
        return;
    }
    cli_print("Added " COUNTED " passage%s and " COUNTED " pair%s from " COUNTED " file%s",
              c->passages, plural(c->passages), c->pairs, plural(c->pairs), c->files_read,
              plural(c->files_read));
    if (c->files_unchanged)
        cli_print("; " COUNTED " unchanged", c->files_unchanged);
    if (c->files_removed)
        cli_print("; " COUNTED " gone and removed", c->files_removed);
    if (c->skipped)
        cli_print("; " COUNTED " skipped", c->skipped);
    cli_print(".\n");
}

static int kb_add(struct cli *cli, int argc, char **argv)
{
    g_autofree char *encoding = NULL, *columns = NULL, *embed = NULL;
    g_auto(GStrv) exclude = NULL;
    g_auto(source_flags) encoder = {0};
    int threads = 0;
    const GOptionEntry flags[] = {
        {"encoding", 0, 0, G_OPTION_ARG_FILENAME, &encoding,
         "The encoding of text files and tables (UTF-8)", "NAME"},
        {"columns", 0, 0, G_OPTION_ARG_FILENAME, &columns,
         "Which column is the question, answer, title, text, id or url", "ROLE=NAME,..."},
        {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &exclude,
         "Leave these names out of folders and archives; may be repeated", "GLOB"},
        {"embed", 0, 0, G_OPTION_ARG_FILENAME, &embed,
         "What is also found by meaning (pairs, or as last time)", "none|pairs|all"},
        {"encoder", 0, 0, G_OPTION_ARG_FILENAME, &encoder.encoder,
         "A sentence-transformers model, or a server's", "MODEL"},
        {"encoder-url", 0, 0, G_OPTION_ARG_FILENAME, &encoder.encoder_url,
         "An OpenAI-compatible server of embeddings", "URL"},
        {"threads", 0, 0, G_OPTION_ARG_INT, &threads, "Threads for the encoder (all)", "N"},
        {0},
    };
    struct syntax syntax = {"kb add FILE INPUT...",
                            "Adds files and folders (- is standard input) to the base FILE, or to "
                            "the OpenSearch index at a URL.",
                            2,
                            INT_MAX,
                            flags,
                            NULL};
    ponder_error err = {0};
    ponder_kb_add_options options = {.note = show_note, .cancel = cli->cancel};
    if (!cli_parse(cli, &syntax, &argc, argv, &err) || !parse_embed(embed, &options.embed, &err) ||
        !cli_check_range("--threads", threads, 0, 1024, &err))
        return cli_fail(cli, &err);

    g_autoptr(json_t) all_notes = cli->json ? json_array() : NULL;
    struct notes notes = {cli, all_notes, 0};
    options.encoding = encoding;
    options.columns = columns;
    options.exclude = (const char *const *)exclude;
    options.encoder = source_flags_encoder(&encoder);
    options.encoder.threads = threads;
    options.note_data = &notes;
    options.progress = cli_progress(cli);
    ponder_kb_changes changes;
    argv[argc] = NULL;
    if (!ponder_kb_add(argv[1], (const char *const *)argv + 2, &options, &changes, &err))
        return cli_fail(cli, &err);
    if (notes.count > NOTES_SHOWN)
        fprintf(stderr, "ponder: and %zu more; --json lists all\n", notes.count - NOTES_SHOWN);
    print_changes(cli, &changes, all_notes);
    return EXIT_DONE;
}

/* ---- search ---- */

static void print_hits_as_json(const ponder_hits *hits)
{
    g_autoptr(json_t) result = result_hits_json(hits);
    cli_print_json(result);
}

static void print_hits(const ponder_hits *hits)
{
    for (size_t i = 0; i < ponder_hits_count(hits); i++) {
        const ponder_hit *hit = ponder_hits_get(hits, i);
        g_autofree char *title = text_one_line(hit->title, PREVIEW_BYTES);
        g_autofree char *text = text_one_line(hit->text, 4 * PREVIEW_BYTES);
        g_autofree char *origin = text_one_line(hit->origin, PREVIEW_BYTES);
        cli_print("%s%zu. %s\n   %s\n   %.2f  %s\n", i ? "\n" : "", i + 1, title, text, hit->score,
                  origin);
    }
    if (ponder_hits_count(hits) == 0)
        fputs("ponder: nothing matches\n", stderr);
}

static int kb_search(struct cli *cli, int argc, char **argv)
{
    int limit = 5;
    const GOptionEntry flags[] = {
        {"limit", 'k', 0, G_OPTION_ARG_INT, &limit, "How many hits to show (5)", "N"},
        {0},
    };
    g_auto(source_flags) sources = {0};
    GOptionGroup *ranking =
        g_option_group_new("ranking", "Ranking:", "Show ranking flags", NULL, NULL);
    source_flags_add_ranking(&sources, ranking);
    struct syntax syntax = {"kb search FILE QUERY",
                            "Finds the passages and pairs that best match QUERY, in the base FILE "
                            "or the OpenSearch index at a URL.",
                            2,
                            2,
                            flags,
                            (GOptionGroup *[]){ranking, NULL}};
    ponder_error err = {0};
    if (!cli_parse(cli, &syntax, &argc, argv, &err) ||
        !cli_check_range("-k", limit, 1, HITS_MAX, &err))
        return cli_fail(cli, &err);
    if (!g_utf8_validate(argv[2], -1, NULL) || !argv[2][strspn(argv[2], " \t\n")]) {
        error_set(&err, PONDER_ERROR_INPUT, "the query is empty or not UTF-8");
        return cli_fail(cli, &err);
    }

    *(http_url_is_meant(argv[1]) ? &sources.opensearch_urls : &sources.kb_paths) =
        g_strdupv((char *[]){argv[1], NULL});
    g_autoptr(ponder_source) source = source_flags_open(&sources, cli, &err);
    ponder_hits *hits =
        source ? ponder_source_search(source, argv[2], PONDER_ANY_KIND, limit, cli->cancel, &err)
               : NULL;
    if (!hits)
        return cli_fail(cli, &err);
    (cli->json ? print_hits_as_json : print_hits)(hits);
    bool found = ponder_hits_count(hits) > 0;
    ponder_hits_free(hits);
    return found ? EXIT_DONE : EXIT_NO_ANSWER;
}

/* ---- remove, export and stats ---- */

static int kb_remove(struct cli *cli, int argc, char **argv)
{
    struct syntax syntax = {"kb remove FILE SOURCE",
                            "Removes all that came from the file or folder SOURCE.",
                            2,
                            2,
                            NULL,
                            NULL};
    ponder_error err = {0};
    uint64_t removed = 0;
    if (!cli_parse(cli, &syntax, &argc, argv, &err) ||
        !ponder_kb_remove(argv[1], argv[2], &removed, cli->cancel, &err))
        return cli_fail(cli, &err);
    g_autoptr(json_t) result = json_pack("{sI}", "files_removed", (json_int_t)removed);
    if (cli->json)
        cli_print_json(result);
    else
        cli_print("Removed what came from " COUNTED " file%s.\n", removed, plural(removed));
    return EXIT_DONE;
}

static int kb_export(struct cli *cli, int argc, char **argv)
{
    struct syntax syntax = {"kb export FILE",
                            "Prints every entry as JSON Lines, which `kb add` reads.",
                            1,
                            1,
                            NULL,
                            NULL};
    ponder_error err = {0};
    if (!cli_parse(cli, &syntax, &argc, argv, &err) || !check_is_file(argv[1], "export", &err) ||
        !ponder_kb_export(argv[1], cli_write_line, stdout, cli->cancel, &err))
        return ferror(stdout) ? EXIT_FAILED : cli_fail(cli, &err); /* main() reports the former */
    return EXIT_DONE;
}

static void collect_source(void *data, const char *name, uint64_t entries)
{
    json_array_append_new(data,
                          json_pack("{ss sI}", "source", name, "entries", (json_int_t)entries));
}

static void print_stats(const ponder_kb_stats *stats, const json_t *sources)
{
    g_autofree char *size = g_format_size(stats->bytes);
    cli_print("documents  " COUNTED "\npassages   " COUNTED "\npairs      " COUNTED
              "\nvectors    " COUNTED "%s%s\nsources    " COUNTED "\nsize       %s\n",
              stats->documents, stats->passages, stats->pairs, stats->vectors,
              *stats->encoder ? ", from " : "", stats->encoder, stats->sources, size);
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        cli_print("%s%9" JSON_INTEGER_FORMAT "  %s\n", i ? "" : "\n",
                  json_integer_value(json_object_get(source, "entries")),
                  json_get_string(source, "source"));
    }
}

static int kb_stats(struct cli *cli, int argc, char **argv)
{
    gboolean lists = FALSE;
    const GOptionEntry flags[] = {
        {"sources", 0, 0, G_OPTION_ARG_NONE, &lists, "List the files that were added", NULL},
        {0},
    };
    struct syntax syntax = {"kb stats FILE", "Counts what the base holds.", 1, 1, flags, NULL};
    ponder_error err = {0};
    ponder_kb_stats stats;
    g_autoptr(json_t) sources = json_array();
    if (!cli_parse(cli, &syntax, &argc, argv, &err) || !check_is_file(argv[1], "stats", &err) ||
        !ponder_kb_read_stats(argv[1], &stats, lists ? collect_source : NULL, sources, &err))
        return cli_fail(cli, &err);
    g_autoptr(json_t) result =
        json_pack("{sI sI sI sI ss? sI sI sO*}", "documents", (json_int_t)stats.documents,
                  "passages", (json_int_t)stats.passages, "pairs", (json_int_t)stats.pairs,
                  "vectors", (json_int_t)stats.vectors, "encoder",
                  *stats.encoder ? stats.encoder : NULL, "sources", (json_int_t)stats.sources,
                  "bytes", (json_int_t)stats.bytes, "files", lists ? sources : NULL);
    if (cli->json)
        cli_print_json(result);
    else
        print_stats(&stats, sources);
    return EXIT_DONE;
}

int command_kb(struct cli *cli, int argc, char **argv)
{
    static const struct cli_action actions[] = {
        {"add", kb_add, "Add files and folders to a base, or make one"},
        {"search", kb_search, "Find passages and pairs"},
        {"remove", kb_remove, "Remove what came from a file or folder"},
        {"export", kb_export, "Print every entry as JSON Lines"},
        {"stats", kb_stats, "Count what a base holds"},
        {0},
    };
    return cli_run_action(cli, actions, argc, argv);
}
