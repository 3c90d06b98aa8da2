#include "support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" is not in \"%s\"\n", part, text ? text : "(null)");
    _fail(file, line);
}

void check_ok(bool ok, const ponder_error *err, const char *file, int line)
{
    if (ok)
        return;
    print_error("%s\n", err->message);
    _fail(file, line);
}

int scratch_setup(void **state)
{
    *state = g_dir_make_tmp("ponder-test-XXXXXX", NULL);
    return *state ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

int scratch_teardown(void **state)
{
    g_autofree char *folder = *state;
    return nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

char *scratch_path(void **state, const char *name)
{
    return g_build_filename(*state, name, NULL);
}

char *scratch_write(void **state, const char *name, const char *text)
{
    char *path = scratch_path(state, name);
    g_autofree char *folder = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    assert_true(
        g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL));
    return path;
}

command_result run_command(const char *const *argv)
{
    command_result result = {0};
    int wait_status = 0;
    assert_true(g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                             &result.out, &result.err, &wait_status, NULL));
    assert_true(WIFEXITED(wait_status));
    result.status = WEXITSTATUS(wait_status);
    return result;
}

void command_result_clear(command_result *result)
{
    g_free(result->out);
    g_free(result->err);
}

void check_refused(const command_result *result, int status, const char *part, const char *file,
                   int line)
{
    check_contains(result->err, part, file, line);
    _assert_int_equal(result->status, status, file, line);
    _assert_string_equal(result->out, "", file, line);
    _assert_string_equal(strchr(result->err, '\n'), "\n", file, line);
}
