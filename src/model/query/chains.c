#include "model/query/chains.h"

struct candidate {
    uint64_t rank;
    struct chain_pair chain;
};

/* Keeps the `limit` highest, without sorting all the others. */
struct shortlist {
    VEC(struct candidate) best;
    size_t limit;
    uint64_t floor; /* the rank and key of the best that was turned away */
    uint64_t floor_key;
    bool keeps_ties;
};

static int by_rank(const void *first, const void *second)
{
    const struct candidate *a = first;
    const struct candidate *b = second;

    return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->chain.key, b->chain.key);
}

static void settle(struct shortlist *list)
{
    vec_sort(&list->best, by_rank);
    if (list->best.count > list->limit) {
        list->floor = list->best.items[list->limit].rank;
        list->floor_key = list->best.items[list->limit].chain.key;
        list->best.count = list->limit;
    }
}

static void offer(struct shortlist *list, uint64_t rank, struct chain_pair chain)
{
    if (rank < list->floor ||
        (rank == list->floor && !(list->keeps_ties && chain.key < list->floor_key)))
        return;
    vec_push(&list->best, (struct candidate){rank, chain});
    if ((list->best.count - 1) / 2 >= list->limit)
        settle(list);
}

struct chain_search {
    const struct chains_request *request;
    bool *passes[2]; /* by the profile's node, and the baseline's; NULL without a filter */
    struct shortlist lists[MATCH_COUNT];
};

/* A rare chain is often absent by chance, which is no change. */
static bool is_significant(const struct chains_request *request, const struct chain_pair *chain)
{
    struct change change =
        change_between(request->old, chain->old_sum, request->profile, chain->new_sum);

    return change.share_differs || change.rate_differs;
}

static void consider(struct chain_search *search, const struct chain_pair *chain)
{
    const struct chains_request *request = search->request;
    const bool *passes = search->passes[!chain->new_node];
    enum match match = chain_match(chain);
    uint64_t rank = chain->new_node ? chain->new_sum.weight : chain->old_sum.weight;

    if (passes && !passes[chain->new_node ? chain->new_node : chain->old_node])
        return;
    if (match != MATCH_BOTH &&
        (!request->old || request->function_key || !is_significant(request, chain)))
        match = MATCH_BOTH;
    /* Parked threads can outweigh all the rest, and are the least of anyone's worries. */
    if (profile_function(request->profile, chain->new_node)->is_idle_fold)
        rank = 1;
    if (chain->new_node || match == MATCH_OLD_ONLY)
        offer(&search->lists[match], rank, *chain);
}

void chains_query(struct chain_pairs lists[MATCH_COUNT], const struct chains_request *request)
{
    const struct profile *profile = request->profile;
    struct chain_search search = {.request = request};
    struct chain_pairs pairs = {0};

    for (enum match match = 0; match < MATCH_COUNT; match++)
        search.lists[match] =
            (struct shortlist){.limit = request->limit, .keeps_ties = request->keeps_ties};
    if (request->filter && *request->filter) {
        search.passes[0] = profile_nodes_under(profile, request->filter);
        search.passes[1] = request->old ? profile_nodes_under(request->old, request->filter) : NULL;
    }
    if (request->old)
        chains_compare(&pairs, request->old, profile, request->function_key);
    vec_each (chain, &pairs.rows)
        consider(&search, chain);
    for (uint32_t id = 1; !request->old && id < profile->nodes.count; id++) {
        struct sample_sum sum = chain_sum(profile, id, request->function_key);

        if (sum.weight && sum.weight >= search.lists[MATCH_BOTH].floor)
            consider(&search, &(struct chain_pair){profile->nodes.items[id].key, .new_node = id,
                                                   .new_sum = sum});
    }
    for (enum match match = 0; match < MATCH_COUNT; match++) {
        settle(&search.lists[match]);
        lists[match] = (struct chain_pairs){0};
        vec_each (candidate, &search.lists[match].best)
            vec_push(&lists[match].rows, candidate->chain);
        vec_free(&search.lists[match].best);
    }
    vec_free(&pairs.rows);
    free(search.passes[0]);
    free(search.passes[1]);
}
