/* Shows the engine's insides to the scripts that compare it with transformers.
 *
 *     engine_probe --tiny FAMILY FOLDER   writes one of the tests' tiny models
 *     engine_probe MODEL BITS             answers each line of JSON with another:
 *
 *     "text"                       its token ids
 *     [[role, text], ...]          the ids of the prompt; 0 is system, 1 user and 2 assistant
 *     {"ids": [...], "out": FILE}  true, once FILE has the float32 logits after each id */
#include <stdio.h>

#include "model/local/local.h"
#include "support/logits.h"
#include "support/tiny_model.h"

static json_t *answer(const ponder_model *model, const json_t *line)
{
    const json_t *ids = json_object_get(line, "ids");
    if (!ids)
        return ids_of(model, line);
    g_autofree float *logits = logits_after(model, ids);
    size_t bytes = json_array_size(ids) * local_of(model)->config.vocabulary * sizeof *logits;
    return json_boolean(g_file_set_contents(json_get_string(line, "out"), (const char *)logits,
                                            (gssize)bytes, NULL));
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "--tiny") == 0) {
        tiny_model_write(argv[2], argv[3], "BF16");
        return 0;
    }
    ponder_error err = {.message = "usage: engine_probe MODEL BITS, or --tiny FAMILY FOLDER"};
    ponder_model_options options = ponder_model_options_default();
    options.name = argv[1];
    options.bits = argc == 3 ? (int)g_ascii_strtoll(argv[2], NULL, 10) : 0;
    g_autoptr(ponder_model) model = argc == 3 ? ponder_model_open(&options, &err) : NULL;
    if (!model) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    for (json_t *next;
         (next = json_loadf(stdin, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL));) {
        g_autoptr(json_t) line = next, reply = answer(model, line);
        json_dumpf(reply, stdout, JSON_ENCODE_ANY);
        putchar('\n');
    }
    return 0;
}
