/* A profile's heaviest callchains, beside the baseline's. */
#pragma once

#include "model/query/compare.h"

struct chains_request {
    const struct profile *profile;
    const struct profile *old; /* the baseline's, or NULL */
    const char *filter;        /* part of some name in the chain; NULL or "" for all */
    uint64_t function_key;     /* chains that lead to it, with their totals; 0 for whole ones */
    size_t limit;              /* for each list */
    bool keeps_ties;           /* so that keys alone decide between equals, whatever their order */
};

/*
 * Heaviest first. All are under MATCH_BOTH but the whole chains that one side lacks by more than
 * chance. Free each list with vec_free().
 */
void chains_query(struct chain_pairs lists[MATCH_COUNT], const struct chains_request *request);
