#include "model/query/compare.h"

#include "base/clock.h"

#include <math.h>
#include <stdio.h>

/* Thousands of rows are compared at once, so the usual two standard errors would flag dozens. */
#define STANDARD_ERRORS 4.0

/* Two proportions, with the sample counts as their sizes. */
static bool shares_differ(double old_share, double old_count, double new_share, double new_count)
{
    double pooled = (old_share * old_count + new_share * new_count) / (old_count + new_count);
    double inverse = 1 / old_count + 1 / new_count;

    return fabs(new_share - old_share) - inverse / 2 >
           STANDARD_ERRORS * sqrt(pooled * (1 - pooled) * inverse);
}

/* Two Poisson rates, of samples that each weigh what they do on average. */
static bool rates_differ(struct sample_sum old, double old_s, struct sample_sum new, double new_s)
{
    double weight = (double)old.weight + (double)new.weight;
    double each = weight / ((double)old.count + (double)new.count);
    double inverse = 1 / old_s + 1 / new_s;

    return fabs((double)new.weight / new_s - (double)old.weight / old_s) - each * inverse / 2 >
           STANDARD_ERRORS * sqrt(each * weight / (old_s + new_s) * inverse);
}

struct change change_between(const struct profile *old, struct sample_sum old_sum,
                             const struct profile *new, struct sample_sum new_sum)
{
    double old_s = (double)old->duration_ns / (double)NS_PER_S;
    double new_s = (double)new->duration_ns / (double)NS_PER_S;
    struct change change = {
        .old_percent = profile_percent(old, old_sum.weight),
        .new_percent = profile_percent(new, new_sum.weight),
        .old_rate = (double)old_sum.weight / old_s,
        .new_rate = (double)new_sum.weight / new_s,
        .rate_differs = rates_differ(old_sum, old_s, new_sum, new_s),
    };

    change.share_differs =
        shares_differ(change.old_percent / 100, (double)old->nodes.items[0].total.count,
                      change.new_percent / 100, (double)new->nodes.items[0].total.count);
    return change;
}

static struct sample_sums *sums_under(struct baseline *baseline, struct map *map, uint64_t key)
{
    struct map_entry *entry = map_insert(map, key);

    if (!entry->value) {
        vec_push(&baseline->sums, (struct sample_sums){0});
        entry->value = baseline->sums.count;
    }
    return &baseline->sums.items[entry->value - 1];
}

void baseline_init(struct baseline *baseline, const struct profile *old)
{
    *baseline = (struct baseline){.profile = old};
    for (uint32_t id = 0; id < old->nodes.count; id++) {
        const struct node *node = &old->nodes.items[id];
        const struct function *function = profile_function(old, id);
        struct sample_sums *sums = sums_under(baseline, &baseline->nodes, node->key);
        const uint64_t keys[] = {function->key, function->name_key};

        sample_sum_add(&sums->self, node->self);
        sample_sum_add(&sums->total, node->total);
        for (size_t i = 0; id && i < LENGTH(keys); i++) {
            sums = sums_under(baseline, &baseline->functions, keys[i]);
            sample_sum_add(&sums->self, node->self);
            if (!node->is_repeat)
                sample_sum_add(&sums->total, node->total);
        }
    }
}

void baseline_fini(struct baseline *baseline)
{
    map_fini(&baseline->nodes);
    map_fini(&baseline->functions);
    vec_free(&baseline->sums);
}

static struct sample_sums sums_at(const struct baseline *baseline, uint64_t place)
{
    return place ? baseline->sums.items[place - 1] : (struct sample_sums){0};
}

struct sample_sums baseline_node(const struct baseline *baseline, uint64_t node_key)
{
    return sums_at(baseline, map_get(&baseline->nodes, node_key));
}

struct sample_sums baseline_function(const struct baseline *baseline,
                                     const struct function *function)
{
    uint64_t same_file = map_get(&baseline->functions, function->key);

    return sums_at(baseline,
                   same_file ? same_file : map_get(&baseline->functions, function->name_key));
}

/* A chain's own samples on both sides. Chains of the same names in different files are one. */
struct pairing {
    uint64_t key;
    uint32_t node[2];
    struct sample_sum sum[2];
};

struct pairings {
    VEC(struct pairing) all;
    struct map by_key;
};

static void pair_up(struct pairings *pairings, const struct profile *profile, int side)
{
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct node *node = &profile->nodes.items[id];

        if (!node->self.weight)
            continue;

        struct map_entry *entry = map_insert(&pairings->by_key, node->key);

        if (!entry->value) {
            vec_push(&pairings->all, (struct pairing){.key = node->key});
            entry->value = pairings->all.count;
        }
        pairings->all.items[entry->value - 1].node[side] = id;
        sample_sum_add(&pairings->all.items[entry->value - 1].sum[side], node->self);
    }
}

static int by_match_then_weight(const void *first, const void *second)
{
    const struct chain_change *a = first;
    const struct chain_change *b = second;
    double a_percent = fmax(a->change.old_percent, a->change.new_percent);
    double b_percent = fmax(b->change.old_percent, b->change.new_percent);

    if (a->match != b->match)
        return COMPARE(a->match, b->match);
    return a_percent != b_percent ? COMPARE(b_percent, a_percent) : COMPARE(a->key, b->key);
}

void chains_compare(struct chain_changes *changes, const struct profile *old,
                    const struct profile *new)
{
    struct pairings pairings = {0};

    *changes = (struct chain_changes){0};
    pair_up(&pairings, old, 0);
    pair_up(&pairings, new, 1);
    vec_each (pairing, &pairings.all) {
        enum match one_side = pairing->node[0] ? MATCH_OLD_ONLY : MATCH_NEW_ONLY;

        vec_push(&changes->rows,
                 (struct chain_change){
                     .match = pairing->node[0] && pairing->node[1] ? MATCH_BOTH : one_side,
                     .old_node = pairing->node[0],
                     .new_node = pairing->node[1],
                     .key = pairing->key,
                     .change = change_between(old, pairing->sum[0], new, pairing->sum[1]),
                 });
    }
    vec_sort(&changes->rows, by_match_then_weight);
    vec_free(&pairings.all);
    map_fini(&pairings.by_key);
}

/* The busiest thread of a span that is in focus, by `process_name` too unless that is NULL. */
static const struct thread *busiest(const struct catalog *catalog, struct span span,
                                    const struct focus *focus, const char *process_name)
{
    const struct thread *found = NULL;
    int64_t found_ns = MISSING;

    span_each (interval, span) {
        vec_each (row, &interval->tables[ENTITY_THREAD].rows) {
            const struct thread *thread = &catalog->threads.items[row->id];

            if ((!found || row->value[THREAD_RUN_NS] > found_ns) &&
                (!process_name ||
                 strcmp(catalog->processes.items[thread->process].name, process_name) == 0) &&
                focus_has_thread(focus, catalog, row->id)) {
                found = thread;
                found_ns = row->value[THREAD_RUN_NS];
            }
        }
    }
    return found;
}

struct focus focus_for_baseline(const struct scope *scope)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct span baseline = model_baseline(scope->model);
    struct focus focus = *scope->focus;

    /* Weights of different events do not compare. */
    if (!focus.event[0] && scope_unit(scope).counter)
        snprintf(focus.event, sizeof focus.event, "%s",
                 catalog->counters.items[scope_unit(scope).counter].name);
    if (!(focus.thread_key || focus.process_key || focus.tree_key) ||
        busiest(catalog, baseline, &focus, NULL))
        return focus;

    const struct thread *now = busiest(catalog, scope->span, &focus, NULL);

    if (!now)
        return focus;
    if (focus.thread_key)
        snprintf(focus.comm, sizeof focus.comm, "%s", now->comm);
    focus.thread_key = focus.process_key = focus.tree_key = 0;

    const struct thread *then =
        busiest(catalog, baseline, &focus, catalog->processes.items[now->process].name);

    if (!then)
        return *scope->focus;
    focus.process_key = catalog->processes.items[then->process].key;
    return focus;
}
