/* Two whole runs compared: by callchain, and by function. */
#pragma once

#include "base/error.h"
#include "model/query/compare.h"

#include <stdio.h>

enum diff_side_id {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT,
};

struct diff_side {
    char *name;
    struct model model; /* for the caller to fill */
    struct profile profile;
    struct baseline sums;
};

void diff_side_init(struct diff_side *side, const char *path);
void diff_side_fini(struct diff_side *side);

/* The first three are those of enum match. */
enum diff_section {
    SECTION_MATCHED,
    SECTION_OLD_ONLY,
    SECTION_NEW_ONLY,
    SECTION_RARE,      /* on one side only, but so seldom that the other may have missed them */
    SECTION_FUNCTIONS, /* by their own weight, over all chains */
    SECTION_COUNT,
};

struct diff_row {
    const struct profile *profile; /* either side that has it */
    uint32_t node;
    struct sample_sum sum[SIDE_COUNT];
    struct change change;
    bool cost_differs; /* over the whole run, by more than sampling noise explains */
};

struct diff {
    const struct diff_side *sides;
    bool costs_compare; /* both sides are in one unit; otherwise only shares do */
    struct diff_row whole;
    VEC(struct diff_row) sections[SECTION_COUNT]; /* heaviest first */
};

void diff_as_text(FILE *out, const struct diff *diff);
void diff_as_json(FILE *out, const struct diff *diff);

/* Compares the sides and writes to standard output, with what they lack on standard error. */
int diff_write(struct diff_side sides[SIDE_COUNT], const struct focus *focus,
               void (*write)(FILE *out, const struct diff *diff), struct error *error);
