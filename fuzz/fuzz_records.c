/* Any bytes, read as a table in any packing, give valid records or an error. */
#include <stdint.h>
#include <stdlib.h>

#include "base/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_member(input *in)
{
    static const char *const columns[] = {"question|q", "answer|a", "text", NULL};
    struct records_options options = {.columns = columns, .headerless_columns = 2};
    g_autoptr(records) reader = records_open_member(in, &options, NULL);
    size_t line = 1;
    while (reader && records_next(reader)) {
        /* Jansson refuses to write text that is not UTF-8. */
        g_autofree char *json = json_dumps(records_object(reader), 0);
        if (!json || records_line(reader) < line)
            abort();
        line = records_line(reader);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"table", "table.json"};
    static const char *const encodings[] = {NULL, NULL, "utf-16", "gbk"};
    if (size == 0)
        return 0;
    struct input_options options = {.name = names[data[0] & 1],
                                    .encoding = encodings[data[0] >> 6]};
    g_autoptr(input) in = input_open_memory(data + 1, size - 1, &options, NULL);
    for (bool found = false; in && input_next(in, &found, NULL) && found;)
        read_member(in);
    return 0;
}
