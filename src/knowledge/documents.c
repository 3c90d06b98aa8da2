/* The kinds of document that are read, by their extension. */
#include <string.h>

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
        {"docx", docx_read},   {"pdf", pdf_read},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        if (strcmp(extension, readers[i].extension) == 0)
            return readers[i].read;
    return NULL;
}
