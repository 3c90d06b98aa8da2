/* What every test program includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "ponder.h"

/* The model of the tests under real/. */
#define SMALL_MODEL "HuggingFaceTB/SmolLM2-135M-Instruct"

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

/* Fails with the error's own message unless `call` is true or not NULL. */
#define assert_ok(call, err) check_ok((call) ? true : false, err, __FILE__, __LINE__)
void check_ok(bool ok, const ponder_error *err, const char *file, int line);

/* A cmocka setup and teardown that make `*state` the path of an empty folder. */
int scratch_setup(void **state);
int scratch_teardown(void **state);
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)

/* The path of `name` in the scratch folder. */
char *scratch_path(void **state, const char *name);

/* Writes a file in the scratch folder, making its folders, and returns its path. */
char *scratch_write(void **state, const char *name, const char *text);

typedef struct {
    int status;
    char *out;
    char *err;
} command_result;

/* Runs the built command to its end with the given arguments, in this process's environment. */
#define run_ponder(...) run_command((const char *[]){PONDER_COMMAND, __VA_ARGS__, NULL})
command_result run_command(const char *const *argv);

void command_result_clear(command_result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(command_result, command_result_clear)

/* The command must have ended with `status`, no output, and one line of error that has `part`. */
#define assert_refused(result, status, part) check_refused(result, status, part, __FILE__, __LINE__)
void check_refused(const command_result *result, int status, const char *part, const char *file,
                   int line);
