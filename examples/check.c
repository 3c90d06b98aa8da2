/* Grades a solution against the right answer, with no model: check GOLD SOLUTION
 *
 *     cc check.c $(pkg-config --cflags --libs ponder) -o check */
#include <ponder.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: check GOLD SOLUTION\n", stderr);
        return 2;
    }
    ponder_error err;
    ponder_verdict verdict = ponder_check(argv[1], argv[2], &err);
    if (verdict == PONDER_UNDECIDED)
        fprintf(stderr, "%s\n", err.message);
    else
        puts(verdict == PONDER_EQUAL ? "equal" : "different");
    return verdict == PONDER_EQUAL ? 0 : 1;
}
