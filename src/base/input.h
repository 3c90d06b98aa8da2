/* Reading an input file as bytes or as text, whatever it is packed in.
 *
 * A file has members: a tar or zip archive has one for each file in it, any other file has one.
 * gzip, bzip2, xz and zstd are undone both around an archive and inside it. */
#pragma once

#include <glib.h>

#include "ponder.h"

/* For one thread at a time. Every failure is a PONDER_ERROR_INPUT that names the member. */
typedef struct input input;

struct input_options {
    const char *name;         /* what messages call the file; NULL for its path */
    const char *encoding;     /* of its text; NULL for UTF-8 */
    ponder_progress progress; /* hears of the bytes read, before they are unpacked */
    const ponder_cancel *cancel;
    bool is_container; /* look inside even an office document */
};

/* Opens `path`, or standard input for "-". No member is current yet. */
input *input_open(const char *path, const struct input_options *options, ponder_error *err);

/* The same for a file in memory, which must outlive the input. `options` must give a name. */
input *input_open_memory(const void *bytes, size_t size, const struct input_options *options,
                         ponder_error *err);

/* Moves to the next member, or sets `*found` to false. Hidden files are not members. */
bool input_next(input *in, bool *found, ponder_error *err);

/* Such as "notes.zip/faq.csv.gz". */
const char *input_name(const input *in);

/* The member's extension in lower case, not counting that of its compression: "csv". */
const char *input_extension(const input *in);

/* Whether the member is a file in an archive. */
bool input_in_archive(const input *in);

/* Reads all the member's bytes, and fails if there are more than `max_bytes`. */
GBytes *input_bytes(input *in, size_t max_bytes, ponder_error *err);

/* A window on the member's text: valid UTF-8 with no NUL, no byte-order mark, and "\n" for every
 * kind of line end. A NUL follows it. It starts out empty. */
struct window {
    const char *text;
    size_t length;
    size_t line; /* of text[0], from 1 */
    bool at_end; /* nothing follows the window */
};

/* Stays valid, and up to date, as long as the input. */
const struct window *input_window(const input *in);

/* Widens the window to at least `length` bytes, or to the end. Its text may move. */
bool input_fill(input *in, size_t length, ponder_error *err);

/* Drops `length` bytes from the front of the window. */
void input_consume(input *in, size_t length);

/* Consumes white space, after which the window is empty only at the end of the text. */
bool input_skip_spaces(input *in, ponder_error *err);

/* Consumes the next line and sets `*line` to a copy without its end, or to NULL at the end of the
 * text. Fails if it is much longer than `max_bytes`. */
bool input_line(input *in, size_t max_bytes, char **line, ponder_error *err);

/* Fills `err` with "<member>, line <n>: <message>" and returns false. */
bool input_fail(const input *in, size_t line, ponder_error *err, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

void input_close(input *in);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(input, input_close)

/* The text of a file, or of standard input for "-". It stops somewhere past `max_bytes`, which
 * leaves the refusal to the caller. */
char *input_read_start(const char *path, const struct input_options *options, size_t max_bytes,
                       ponder_error *err);

/* The same, but it fails past `max_bytes`. */
char *input_read_text(const char *path, size_t max_bytes, ponder_error *err);

/* Gives `visit` the bytes of `path`, or of standard input for "-", just as they are. */
bool input_each_raw_block(const char *path,
                          bool (*visit)(void *data, const void *block, size_t length,
                                        ponder_error *err),
                          void *data, const ponder_cancel *cancel, ponder_error *err);

/* The extension of a file's name, as input_extension() gives it. */
char *input_extension_of(const char *name);

/* Whether a path in a folder or an archive is one that file managers do not show. */
bool input_is_hidden(const char *relative_path);
