/* A function's source lines and instructions, with the weight that fell on each. */
#pragma once

#include "model/query/functions.h"

enum side {
    SIDE_NOW,
    SIDE_BASELINE,
    SIDE_COUNT,
};

struct listing_row {
    uint64_t key;
    const struct source_line *line;        /* NULL for an instruction without one */
    const struct instruction *instruction; /* NULL among the source rows */
    bool is_heading;                       /* names the file of the lines that follow */
    bool has_code;
    uint64_t weight[SIDE_COUNT];
};

struct listing_rows {
    VEC(struct listing_row) rows;
};

/* It lasts until the model's next update. */
struct listing {
    const struct function *function; /* the blank one if the catalog has lost it */
    struct catalog_frame place;      /* its file and bounds */
    bool can_be_read;                /* there is machine code to ask the collector for */
    const struct annotation *answer; /* the collector's, or NULL */
    struct annotation *sampled;      /* in its stead: just the places that were sampled */

    struct listing_rows source; /* empty if there is none to show */
    struct listing_rows code;
    uint64_t weight[SIDE_COUNT]; /* the baseline's is 0 unless it ran this same build */
    const char *stale_path;      /* a source file that is newer than the binary, or NULL */
};

/* The baseline's span may be empty. */
void listing_query(struct listing *listing, const struct scope *scope, const struct scope *baseline,
                   uint64_t function_key);

/* Also for a zeroed one. */
void listing_fini(struct listing *listing);
