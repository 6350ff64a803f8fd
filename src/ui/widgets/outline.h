/* Callchains and call trees as a list of rows, for the Chains view and the lower pane. */
#pragma once

#include "model/query/compare.h"
#include "ui/widgets/canvas.h"

enum row_kind {
    ROW_HEADING,
    ROW_CHAIN,    /* innermost function first */
    ROW_FUNCTION, /* the one whose callers and callees follow */
    ROW_CALLEE,   /* a branch of a tree: functions that call each other in turn, and little else */
    ROW_CALLER,
    ROW_OTHERS, /* a branch's many light children together; it has no functions */
};

/* What the user has done to a branch. */
enum fold {
    FOLD_BY_WEIGHT,
    FOLD_CLOSED,
    FOLD_OPEN,
    FOLD_SPLIT, /* open, with a row for each of its functions */
};

struct outline_row {
    enum row_kind kind;
    uint64_t key;
    char *heading;
    size_t first; /* its functions, in the outline's list */
    size_t count;
    uint32_t caller; /* the function above a branch, or 0 */
    struct sample_sum sum;
    struct sample_sum old_sum;
    int depth;    /* of a branch: how many rows lie above it in its tree */
    int indent;   /* how many of those forked */
    bool is_fork; /* it has siblings */
    bool is_last;
    bool is_closed;
    bool has_children;
};

/* Zeroed and given its profiles, it is empty. It lasts as long as they do. */
struct outline {
    const struct profile *profile;
    const struct profile *old; /* the baseline's, or NULL */
    const struct map *folds;   /* enum fold by row key; NULL if the user cannot open rows */
    struct map hot_lines;      /* see hot_lines_query() */
    VEC(struct outline_row) rows;
    VEC(uint32_t) functions;
};

void outline_fini(struct outline *outline);
void outline_truncate(struct outline *outline, size_t rows);
void outline_add_heading(struct outline *outline, const char *text);

/* See chains_query(). With a baseline, whole chains are in sections: new only, old only, matched.
 */
void outline_add_chains(struct outline *outline, uint64_t function_key, const char *filter,
                        size_t limit);

/*
 * A tree of ROW_CALLEE or ROW_CALLER, opened along its heavy paths: from a function, or for a key
 * of 0 from the outermost or innermost frames.
 */
void outline_add_tree(struct outline *outline, enum row_kind kind, uint64_t function_key);

/* A ROW_FUNCTION, with its total. */
void outline_add_function(struct outline *outline, uint64_t function_key);

/* Keeps a tree's heaviest branches, in so many rows. A merged row has its last function's share. */
void outline_prune(struct outline *outline, size_t limit);

static inline const struct function *outline_function(const struct outline *outline,
                                                      const struct outline_row *row, size_t index)
{
    return &outline->profile->catalog->functions
                .items[outline->functions.items[row->first + index]];
}

/* The titles of the figures, and then `title`. */
void outline_draw_header(const struct outline *outline, struct pen pen, const char *title);

/* Rows from `top` on. Names that hold `search` stand out. */
void outline_draw(const struct outline *outline, struct canvas *canvas, struct rect area,
                  size_t top, const char *search);
