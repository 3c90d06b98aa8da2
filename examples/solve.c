/* Solves a maths problem: solve PROBLEM [MODEL]
 *
 *     cc solve.c $(pkg-config --cflags --libs ponder) -o solve */
#include <ponder.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: solve PROBLEM [MODEL]\n", stderr);
        return 2;
    }
    ponder_error err;
    ponder_model_options model_options = ponder_model_options_default();
    model_options.name = argv[2]; /* NULL for the default model */
    ponder_model *model = ponder_model_open(&model_options, &err);

    ponder_solve_options options = ponder_solve_options_default();
    options.samples = 4;
    options.max_tokens = 256;
    ponder_solve_result *result = model ? ponder_solve(model, argv[1], &options, &err) : NULL;

    if (!result)
        fprintf(stderr, "%s\n", err.message);
    else if (!result->answer)
        puts("No answer.");
    else
        printf("%s\n\nAnswer: %s\n", result->solution, result->answer);

    int status = result ? 0 : 1;
    ponder_solve_result_free(result);
    ponder_model_close(model);
    return status;
}
