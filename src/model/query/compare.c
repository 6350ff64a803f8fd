#include "model/query/compare.h"

#include "base/clock.h"
#include "base/hash.h"
#include "model/query/keyed.h"

#include <math.h>
#include <stdio.h>

/* Thousands of rows are compared at once, so the usual two standard errors would flag dozens. */
#define STANDARD_ERRORS 4.0

#define UNKNOWN_LOAD UINT64_MAX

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

void baseline_init(struct baseline *baseline, const struct profile *old)
{
    *baseline = (struct baseline){0};
    for (uint32_t id = 1; id < old->nodes.count; id++) {
        const struct node *node = &old->nodes.items[id];
        const struct function *function = profile_function(old, id);
        const uint64_t keys[] = {function->key, function->name_key};

        for (size_t i = 0; i < LENGTH(keys); i++) {
            struct sample_sums *sums =
                keyed_item(&baseline->sums, &baseline->functions, keys[i], (struct sample_sums){0});

            sample_sum_add(&sums->self, node->self);
            if (!node->is_repeat)
                sample_sum_add(&sums->total, node->total);
        }
    }
}

void baseline_fini(struct baseline *baseline)
{
    map_fini(&baseline->functions);
    vec_free(&baseline->sums);
}

static uint64_t by_key_or_name(const struct map *map, uint64_t key, uint64_t name_key)
{
    const struct map_entry *entry = map_find(map, key);

    return entry ? entry->value : map_get(map, name_key);
}

struct sample_sums baseline_function(const struct baseline *baseline,
                                     const struct function *function)
{
    uint64_t place = by_key_or_name(&baseline->functions, function->key, function->name_key);

    return place ? baseline->sums.items[place - 1] : (struct sample_sums){0};
}

struct map old_loads_query(const struct task_table *now, const struct scope *baseline)
{
    struct task_table then;
    struct map present = {0};
    struct map loads = {0};

    tasks_query(&then, baseline, now->grouping);
    vec_each (row, &now->rows)
        map_insert(&present, row->key);
    vec_each (row, &then.rows) {
        double percent = percent_of(row->value[THREAD_RUN_NS], (int64_t)then.duration_ns);
        uint64_t key = map_find(&present, row->key)
                           ? row->key
                           : hash_text(task_name(&baseline->model->catalog, now->grouping, row));

        if (!map_find(&loads, key))
            map_insert(&loads, key)->value =
                isnan(percent) ? UNKNOWN_LOAD : (uint64_t)fmax(percent * 1e4, 0);
    }
    map_fini(&present);
    task_table_fini(&then);
    return loads;
}

double task_load_change(const struct map *old_loads, const struct catalog *catalog,
                        const struct task_table *now, const struct task_row *row)
{
    uint64_t name_key = hash_text(task_name(catalog, now->grouping, row));
    uint64_t old = by_key_or_name(old_loads, row->key, name_key);

    if (old == UNKNOWN_LOAD)
        return NAN;
    return percent_of(row->value[THREAD_RUN_NS], (int64_t)now->duration_ns) - (double)old / 1e4;
}

double cpu_load_change(const struct cpu_table *old, const struct cpu_row *row)
{
    vec_each (then, &old->rows)
        if (then->group == row->group)
            return cpu_figure(row->value, CPU_BUSY_NS) - cpu_figure(then->value, CPU_BUSY_NS);
    return NAN;
}

static void pair_up(struct chain_pairs *pairs, struct map *places, const struct profile *profile,
                    bool is_old, uint64_t function_key)
{
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        struct sample_sum sum = chain_sum(profile, id, function_key);

        if (!sum.weight)
            continue;

        uint64_t key = profile->nodes.items[id].key;
        struct chain_pair *pair =
            keyed_item(&pairs->rows, places, key, (struct chain_pair){.key = key});

        *(is_old ? &pair->old_node : &pair->new_node) = id;
        sample_sum_add(is_old ? &pair->old_sum : &pair->new_sum, sum);
    }
}

void chains_compare(struct chain_pairs *pairs, const struct profile *old, const struct profile *new,
                    uint64_t function_key)
{
    struct map places = {0};

    *pairs = (struct chain_pairs){0};
    pair_up(pairs, &places, new, false, function_key);
    pair_up(pairs, &places, old, true, function_key);
    map_fini(&places);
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
