#include "engine/cpus.h"

#include <glib.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The number that is word `index` of a file, or 0. */
static double read_number(const char *folder, const char *name, unsigned index)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    return index < g_strv_length(words) ? g_ascii_strtod(words[index], NULL) : 0;
}

/* No limit is written "max" in version 2 of control groups, and -1 in version 1. */
static size_t group_quota(const char *folder, bool version_2)
{
    double quota = read_number(folder, version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    double period = read_number(folder, version_2 ? "cpu.max" : "cpu.cfs_period_us", version_2);
    return quota > 0 && period > 0 ? (size_t)ceil(quota / period) : SIZE_MAX;
}

size_t cpus_quota(const char *root)
{
    g_autofree char *path = g_build_filename(root, "proc/self/cgroup", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return SIZE_MAX;

    size_t tightest = SIZE_MAX;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3); /* number:controllers:group */
        if (g_strv_length(fields) != 3)
            continue;
        bool version_2 = !*fields[1];
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (!version_2 && !g_strv_contains((const char *const *)controllers, "cpu"))
            continue;

        /* A container sees its own group at the top, whatever path the file gives. */
        for (char *end = strchr(fields[2], '\0'); end; end = strrchr(fields[2], '/')) {
            *end = '\0';
            g_autofree char *folder =
                g_build_filename(root, "sys/fs/cgroup", version_2 ? "" : "cpu", fields[2], NULL);
            size_t quota = group_quota(folder, version_2);
            tightest = MIN(tightest, quota);
        }
    }
    return tightest;
}

size_t cpus_allowed(void)
{
    size_t count = g_get_num_processors();
#ifdef __linux__
    cpu_set_t mask;
    if (sched_getaffinity(0, sizeof mask, &mask) == 0)
        count = CPU_COUNT(&mask);
#endif
    size_t quota = cpus_quota("/");
    return MIN(count, quota);
}
