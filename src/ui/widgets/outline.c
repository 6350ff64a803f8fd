/* Lists of chains. */
#include "ui/widgets/outline.h"

#include "base/hash.h"

#include <stdarg.h>
#include <stdio.h>

void outline_truncate(struct outline *outline, size_t rows)
{
    while (outline->rows.count > rows)
        free(outline->rows.items[--outline->rows.count].heading);
}

void outline_fini(struct outline *outline)
{
    outline_truncate(outline, 0);
    vec_free(&outline->rows);
    vec_free(&outline->functions);
    map_fini(&outline->hot_lines);
}

void outline_add_heading(struct outline *outline, const char *format, ...)
{
    va_list arguments;
    char text[256];

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    vec_push(&outline->rows,
             (struct outline_row){.key = hash_text(format), .heading = xstrdup(text)});
}

static void add_chain(struct outline *outline, const struct profile *profile, uint32_t node,
                      struct sample_sum sum, struct sample_sum old_sum)
{
    struct outline_row row = {
        .kind = ROW_CHAIN,
        .key = profile->nodes.items[node].key,
        .first = outline->functions.count,
        .count = profile->nodes.items[node].depth,
        .sum = sum,
        .old_sum = old_sum,
    };

    for (; node; node = profile->nodes.items[node].parent)
        vec_push(&outline->functions, profile->nodes.items[node].function);
    vec_push(&outline->rows, row);
}

/* By node, whether it or a caller has the filter in its name. NULL if there is no filter. */
static bool *filter_nodes(const struct profile *profile, const char *filter)
{
    if (!*filter)
        return NULL;

    bool *passes = xcalloc(profile->nodes.count, sizeof *passes);
    uint8_t *verdicts = xcalloc(profile->catalog->functions.count, 1); /* 1 no, 2 yes */

    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];

        if (!verdicts[node->function])
            verdicts[node->function] =
                strcasestr(profile_function(profile, id)->name, filter) ? 2 : 1;
        passes[id] = passes[node->parent] || verdicts[node->function] == 2;
    }
    free(verdicts);
    return passes;
}

/* A node of the profile, or else of the baseline. */
struct candidate {
    uint64_t rank;
    uint64_t key;
    uint32_t node;
    struct sample_sum sum;
    struct sample_sum old_sum;
};

/* Keeps the `limit` highest, without sorting all the others. */
struct shortlist {
    VEC(struct candidate) best;
    size_t limit;
    uint64_t floor;
};

static int by_rank(const void *first, const void *second)
{
    const struct candidate *a = first;
    const struct candidate *b = second;

    return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->key, b->key);
}

static void shortlist_settle(struct shortlist *list)
{
    vec_sort(&list->best, by_rank);
    if (list->best.count > list->limit) {
        list->floor = list->best.items[list->limit].rank;
        list->best.count = list->limit;
    }
}

static void shortlist_offer(struct shortlist *list, struct candidate candidate)
{
    if (candidate.rank <= list->floor)
        return;
    vec_push(&list->best, candidate);
    if (list->best.count > 2 * list->limit)
        shortlist_settle(list);
}

static void add_shortlist(struct outline *outline, struct shortlist *list)
{
    shortlist_settle(list);
    vec_each (chain, &list->best)
        add_chain(outline, chain->sum.count ? outline->profile : outline->old, chain->node,
                  chain->sum, chain->old_sum);
    vec_free(&list->best);
}

/* Parked threads can outweigh all the rest, and are the least of anyone's worries. */
static uint64_t rank_of(const struct profile *profile, uint32_t node, uint64_t weight)
{
    return weight && profile_function(profile, node)->is_idle_fold ? 1 : weight;
}

/* Finds a baseline's node by its key. */
static struct map index_nodes(const struct profile *profile, uint64_t function_key)
{
    struct map nodes = {0};

    for (uint32_t id = 1; profile && id < profile->nodes.count; id++)
        if (function_key ? profile_function(profile, id)->key == function_key
                         : profile->nodes.items[id].self.weight > 0)
            map_insert(&nodes, profile->nodes.items[id].key)->value = id;
    return nodes;
}

/* A rare chain is often absent by chance, which is no change. */
static bool is_significant(const struct outline *outline, struct sample_sum old,
                           struct sample_sum new)
{
    struct change change = change_between(outline->old, old, outline->profile, new);

    return change.share_differs || change.rate_differs;
}

static void add_compared(struct outline *outline, const char *filter, size_t limit)
{
    static const struct {
        enum match match;
        const char *title;
    } sections[] = {
        {MATCH_NEW_ONLY, "New only"}, {MATCH_OLD_ONLY, "Old only"}, {MATCH_BOTH, "Matched"}};
    const struct profile *old = outline->old;
    const struct profile *new = outline->profile;
    struct shortlist lists[] = {{.limit = limit}, {.limit = limit}, {.limit = limit}};
    struct map old_nodes = index_nodes(old, 0);
    bool *passes = filter_nodes(new, filter);

    for (uint32_t id = 1; id < new->nodes.count; id++) {
        const struct node *node = &new->nodes.items[id];
        struct map_entry *then = node->self.weight ? map_find(&old_nodes, node->key) : NULL;
        struct sample_sum old_sum =
            then ? old->nodes.items[then->value].self : (struct sample_sum){0};

        if (then)
            then->value = 0;
        if (node->self.weight && (!passes || passes[id]))
            shortlist_offer(
                &lists[!then && is_significant(outline, old_sum, node->self) ? MATCH_NEW_ONLY
                                                                             : MATCH_BOTH],
                (struct candidate){rank_of(new, id, node->self.weight), node->key, id, node->self,
                                   old_sum});
    }
    free(passes);
    passes = filter_nodes(old, filter);
    map_each (entry, &old_nodes) {
        struct sample_sum sum = old->nodes.items[entry->value].self;

        if (entry->value && (!passes || passes[entry->value]) &&
            is_significant(outline, sum, (struct sample_sum){0}))
            shortlist_offer(
                &lists[MATCH_OLD_ONLY],
                (struct candidate){sum.weight, entry->key, (uint32_t)entry->value, .old_sum = sum});
    }
    for (size_t i = 0; i < LENGTH(sections); i++) {
        if (lists[sections[i].match].best.count) {
            outline_add_heading(outline, "%s", sections[i].title);
            vec_last(&outline->rows)->key += i;
        }
        add_shortlist(outline, &lists[sections[i].match]);
    }
    free(passes);
    map_fini(&old_nodes);
}

void outline_add_chains(struct outline *outline, const char *filter, size_t limit)
{
    const struct profile *profile = outline->profile;
    struct shortlist list = {.limit = limit};

    if (outline->old) {
        add_compared(outline, filter, limit);
        return;
    }

    bool *passes = filter_nodes(profile, filter);

    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];

        if (node->self.weight > list.floor && (!passes || passes[id]))
            shortlist_offer(&list, (struct candidate){rank_of(profile, id, node->self.weight),
                                                      node->key, id, .sum = node->self});
    }
    add_shortlist(outline, &list);
    free(passes);
}

void outline_add_chains_to(struct outline *outline, uint64_t function_key, size_t limit)
{
    const struct profile *profile = outline->profile;
    uint32_t function = catalog_find_function(profile->catalog, function_key);
    struct shortlist list = {.limit = limit};
    struct map old_nodes = index_nodes(outline->old, function_key);

    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];

        if (node->function != function || node->is_repeat)
            continue;

        uint64_t then = map_get(&old_nodes, node->key);

        shortlist_offer(&list, (struct candidate){node->total.weight, node->key, id, node->total,
                                                  then ? outline->old->nodes.items[then].total
                                                       : (struct sample_sum){0}});
    }
    add_shortlist(outline, &list);
    map_fini(&old_nodes);
}
