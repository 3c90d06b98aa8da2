/* How many processors this process may keep busy. */
#pragma once

#include <stddef.h>

/* The smaller of its affinity mask and its control group's quota; at least 1. */
size_t cpus_allowed(void);

/* The tightest CPU quota, rounded up, of the process's control groups and their ancestors, or
 * SIZE_MAX. `root` is the folder that holds proc/ and sys/. */
size_t cpus_quota(const char *root);
