/* The kinds of document that are read, by their extension. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "knowledge/ingest.h"

#define TEXT_STEP_BYTES 65536
/* cmark needs some tens of bytes of memory for each that it reads. */
#define MARKDOWN_MAX_BYTES ((size_t)32 << 20)

static bool read_text(input *in, outline *out, const ponder_cancel *cancel, ponder_error *err)
{
    const struct window *window = input_window(in);
    do {
        if (!input_fill(in, TEXT_STEP_BYTES, err) || !cancel_check(cancel, err))
            return false;
        g_autofree char *text = g_strdelimit(g_strndup(window->text, window->length), "\f", '\n');
        outline_text(out, text, window->length);
        input_consume(in, window->length);
    } while (!window->at_end && !outline_failed(out));
    return true;
}

static bool read_whole(input *in, size_t max_bytes, void (*read)(const char *, size_t, outline *),
                       outline *out, ponder_error *err)
{
    const struct window *window = input_window(in);
    if (!input_fill(in, max_bytes + 1, err))
        return false;
    if (window->length > max_bytes)
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s is larger than %zu MB; split it, or add it as plain text",
                         input_name(in), max_bytes >> 20);
    read(window->text, window->length, out);
    return true;
}

static bool read_markdown(input *in, outline *out, const ponder_cancel *cancel, ponder_error *err)
{
    return read_whole(in, MARKDOWN_MAX_BYTES, markdown_read, out, err) && cancel_check(cancel, err);
}

static bool read_html(input *in, outline *out, const ponder_cancel *cancel, ponder_error *err)
{
    return read_whole(in, DOCUMENT_MAX_BYTES, html_read, out, err) && cancel_check(cancel, err);
}

/* ---- PDF ---- */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static bool wait_for(GPid child, int *status, const ponder_cancel *cancel, ponder_error *err)
{
    while (waitpid(child, status, WNOHANG) == 0) {
        if (!cancel_sleep(cancel, 0.005, err)) {
            kill(child, SIGKILL);
            waitpid(child, status, 0);
            return false;
        }
    }
    return cancel_check(cancel, err);
}

/* The program sees no name of the user's, only its standard input. */
static bool run_pdftotext(const char *name, FILE *pdf, FILE *text, FILE *complaints,
                          const ponder_cancel *cancel, ponder_error *err)
{
    const char *argv[] = {"pdftotext", "-enc", "UTF-8", "-", "-", NULL};
    GPid child = 0;
    if (!g_spawn_async_with_fds(NULL, (char **)argv, NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &child,
                                fileno(pdf), fileno(text), fileno(complaints), NULL))
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s needs the program pdftotext; install poppler-utils", name);
    int status = 0;
    if (!wait_for(child, &status, cancel, err))
        return false;
    char reason[200] = "";
    rewind(complaints);
    if (status != 0)
        return error_set(err, PONDER_ERROR_INPUT, "pdftotext cannot read %s: %s", name,
                         fgets(reason, sizeof reason, complaints) ? reason : "it failed");
    return true;
}

static bool read_pdf(input *in, outline *out, const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(GBytes) bytes = input_bytes(in, DOCUMENT_MAX_BYTES, err);
    if (!bytes)
        return false;
    g_autoptr(FILE) pdf = tmpfile();
    g_autoptr(FILE) text = tmpfile();
    g_autoptr(FILE) complaints = tmpfile();
    size_t size = g_bytes_get_size(bytes);
    if (!pdf || !text || !complaints ||
        fwrite(g_bytes_get_data(bytes, NULL), 1, size, pdf) != size || fseek(pdf, 0, SEEK_SET) != 0)
        return error_set(err, PONDER_ERROR_STORE, "cannot write a temporary copy of %s: %s",
                         input_name(in), g_strerror(errno));
    if (!run_pdftotext(input_name(in), pdf, text, complaints, cancel, err))
        return false;

    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fileno(text), FALSE, NULL);
    if (!mapped)
        return error_set(err, PONDER_ERROR_STORE, "cannot read the text of %s", input_name(in));
    size = g_mapped_file_get_length(mapped);
    /* A font without a table of characters can give any bytes at all. */
    g_autofree char *valid =
        g_utf8_make_valid(size ? g_mapped_file_get_contents(mapped) : "", size);
    outline_text(out, g_strdelimit(valid, "\f", '\n'), strlen(valid));
    return true;
}

document_reader document_reader_for(const char *extension)
{
    static const struct {
        const char *extension;
        document_reader read;
    } readers[] = {
        {"", read_text},       {"txt", read_text},          {"text", read_text},
        {"rst", read_text},    {"adoc", read_text},         {"org", read_text},
        {"md", read_markdown}, {"markdown", read_markdown}, {"mdx", read_markdown},
        {"html", read_html},   {"htm", read_html},          {"xhtml", read_html},
        {"docx", docx_read},   {"pdf", read_pdf},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (strcmp(extension, readers[i].extension) == 0)
            return readers[i].read;
    return NULL;
}
