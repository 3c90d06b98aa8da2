/* The text of a PDF file, as the program pdftotext reads it. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/temporary.h"
#include "knowledge/ingest.h"

struct conversion {
    const char *name;
    FILE *pdf, *complaints;
    GString *text;
};

static bool take_text(void *data, const void *block, size_t length, ponder_error *err)
{
    struct conversion *self = data;
    if (self->text->len + length > DOCUMENT_MAX_BYTES)
        return error_set(err, PONDER_ERROR_INPUT, "%s has more than %zu MB of text; split it",
                         self->name, DOCUMENT_MAX_BYTES >> 20);
    g_string_append_len(self->text, block, (gssize)length);
    return true;
}

/* The program sees no name of the user's, only its standard input. Its text comes down a pipe,
 * since it does not report a write that a full disk cuts short. */
static bool convert(struct conversion *self, const ponder_cancel *cancel, ponder_error *err)
{
    const char *argv[] = {"pdftotext", "-enc", "UTF-8", "-", "-", NULL};
    GPid child = 0;
    int output = -1;
    if (!g_spawn_async_with_pipes_and_fds(NULL, argv, NULL,
                                          G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                                          NULL, fileno(self->pdf), -1, fileno(self->complaints),
                                          NULL, NULL, 0, &child, NULL, &output, NULL, NULL))
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s needs the program pdftotext; install poppler-utils", self->name);
    g_autofree char *path = g_strdup_printf("/dev/fd/%d", output);
    bool has_all = input_each_raw_block(path, take_text, self, cancel, err);
    close(output);
    if (!has_all)
        kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    if (!has_all || !cancel_check(cancel, err))
        return false;

    char reason[200] = "";
    rewind(self->complaints);
    return status == 0 ||
           error_set(err, PONDER_ERROR_INPUT, "pdftotext cannot read %s: %s", self->name,
                     fgets(reason, sizeof reason, self->complaints) ? reason : "it failed");
}

bool pdf_read(input *in, outline *out, const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(GBytes) bytes = input_bytes(in, DOCUMENT_MAX_BYTES, err);
    g_autoptr(FILE) pdf = bytes ? temporary_open(err) : NULL;
    g_autoptr(FILE) complaints = pdf ? temporary_open(err) : NULL;
    if (!complaints ||
        !temporary_write(pdf, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), err))
        return false;
    rewind(pdf);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!convert(&(struct conversion){input_name(in), pdf, complaints, text}, cancel, err))
        return false;

    /* A font without a table of characters can give any bytes at all. */
    g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)text->len);
    outline_text(out, g_strdelimit(valid, "\f", '\n'), strlen(valid));
    return true;
}
