/* Adds a file or folder to a base, and answers a question from it: ask BASE INPUT QUESTION [MODEL]
 *
 *     cc ask.c $(pkg-config --cflags --libs ponder) -o ask */
#include <ponder.h>
#include <stdio.h>

static ponder_source *open_base(const char *path, const char *input, ponder_error *err)
{
    const char *const inputs[] = {input, NULL};
    if (!ponder_kb_add(path, inputs, NULL, NULL, err))
        return NULL;
    ponder_kb_options options = ponder_kb_options_default();
    return ponder_kb_open(path, &options, err);
}

static void print_result(const ponder_ask_result *result)
{
    if (result->answer)
        printf("Answer: %s\n", result->answer);
    else
        puts("No answer.");
    for (size_t i = 0; i < result->n_sources; i++)
        printf("[%zu] %s: \"%s\"\n", i + 1, result->sources[i].title, result->sources[i].quote);
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: ask BASE INPUT QUESTION [MODEL]\n", stderr);
        return 2;
    }
    ponder_error err;
    ponder_source *base = open_base(argv[1], argv[2], &err);
    ponder_model_options options = ponder_model_options_default();
    options.name = argv[4]; /* NULL for the default model */
    ponder_model *model = base ? ponder_model_open(&options, &err) : NULL;
    ponder_ask_result *result = model ? ponder_ask(model, base, argv[3], NULL, &err) : NULL;

    if (result)
        print_result(result);
    else
        fprintf(stderr, "%s\n", err.message);

    int status = result ? 0 : 1;
    ponder_ask_result_free(result);
    ponder_model_close(model);
    ponder_source_close(base);
    return status;
}
