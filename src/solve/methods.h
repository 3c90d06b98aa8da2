/* The two tree searches. Each runs to its end, or until the meter stops it. */
#pragma once

#include "solve/search.h"

struct verdict paper_solve(solve_search *search);
struct verdict tree_solve(solve_search *search);
