/* Queries for the table of functions, and for the places inside one. */
#pragma once

#include "model/query/profile.h"

enum function_grouping {
    BY_FUNCTION,
    BY_LIBRARY,
    BY_LINE, /* innermost frames only, so total is self; needs request.source_lines */
    FUNCTION_GROUPING_COUNT,
};

struct function_row {
    uint64_t key;      /* the function's key, its library_key, or one of function and line */
    uint32_t function; /* BY_LIBRARY: one of the library's */
    uint32_t line;
    const char *source; /* BY_LINE: NULL where unknown */
    struct sample_sum self;
    struct sample_sum total; /* a sample counts once, however often the row is on its stack */

    /* Set by functions_find_runs(). */
    int64_t longest_run_ns; /* MISSING where the span has no detail */
    uint32_t long_runs;     /* how many runs were at least half as long */
    bool is_stall; /* it comes in rare long runs, and is the function that best explains them */
};

struct function_table {
    VEC(struct function_row) rows; /* by self, then total */
};

/* `profile` is the scope's. Shares are profile_percent(). Free with vec_free(). */
void functions_query(struct function_table *table, const struct scope *scope,
                     const struct profile *profile, enum function_grouping grouping);

/*
 * For a table BY_FUNCTION: each function's longest run, the longest unbroken stretch of one
 * thread's samples with it on the stack.
 */
void functions_find_runs(struct function_table *table, const struct scope *scope);

/* The stall in focus with the longest run: its function and runs only. Zeros if there is none. */
struct function_row worst_stall_query(const struct scope *scope);

/* Where one function's own samples fell, in the file and bounds that hold most of them. */
struct hot_spots {
    uint32_t frame;     /* the heaviest, or else any frame of the function; 0 if it has none */
    struct map weights; /* by frame offset */
    uint64_t weight;    /* their sum */
};

/* Free with map_fini(). */
void hot_spots_query(struct hot_spots *spots, const struct scope *scope, uint64_t function_key);

/* A file whose innermost frames lack symbols. Its advice is in the catalog. */
struct unnamed_file {
    uint32_t file;
    double percent; /* of all weight in focus */
};

struct unnamed_files {
    VEC(struct unnamed_file) files; /* heaviest first */
};

void unnamed_files_query(struct unnamed_files *unnamed, const struct scope *scope);
