#include "collect/counters/inherit_group.h"

#include "base/clock.h"
#include "base/hash.h"

#include <math.h>

static bool open_groups(struct inherit_group *shared, const struct plan *plan,
                        struct group_place place)
{
    for (size_t index = 0; index < plan->groups.count; index++) {
        struct group group;

        if (place.cpu >= 0 && !plan_group_is_on(plan, &plan->groups.items[index], place.cpu))
            continue;
        if (group_open(&group, plan, index, &place) == 0)
            vec_push(&shared->groups, group);
        else if (index == SOFTWARE_GROUP)
            return false;
    }
    return true;
}

struct inherit_group *inherit_group_open(const struct plan *plan, int32_t pid,
                                         struct group_place place, const struct cpu_set *cpus)
{
    struct inherit_group *shared = xcalloc(1, sizeof *shared);
    bool is_open = true;

    *shared = (struct inherit_group){.pid = pid, .tid = place.tid};
    place.cpu = cpus ? cpu_set_next(cpus, -1) : -1;
    do
        is_open = open_groups(shared, plan, place);
    while (is_open && cpus && (place.cpu = cpu_set_next(cpus, place.cpu)) >= 0);
    shared->opened_ns = monotonic_ns();
    if (is_open)
        return shared;
    inherit_group_free(shared);
    return NULL;
}

void inherit_group_free(struct inherit_group *shared)
{
    vec_each (group, &shared->groups)
        group_close(group);
    vec_free(&shared->groups);
    vec_free(&shared->run_slices);
    map_fini(&shared->run_slice_indices);
    free(shared);
}

size_t inherit_group_descriptors(const struct inherit_group *shared)
{
    size_t count = 0;

    vec_each (group, &shared->groups)
        count += group->fds.count;
    return count;
}

void inherit_group_enable(const struct inherit_group *shared)
{
    vec_each (group, &shared->groups)
        group_enable(group);
}

void inherit_group_stop(const struct inherit_group *shared)
{
    vec_each (group, &shared->groups)
        group_stop(group);
}

void inherit_group_read(struct inherit_group *shared)
{
    vec_each (group, &shared->groups) {
        group_read(group);
        shared->is_unreadable |= group->snapshot->count != group->width;
    }
}

struct run_slice *inherit_group_run_slice(struct inherit_group *shared, struct task *task, int cpu)
{
    struct map_entry *entry =
        map_insert(&shared->run_slice_indices, hash_pair(task->key, (uint64_t)cpu));

    if (!entry->value) {
        vec_push(&shared->run_slices, (struct run_slice){.task = task, .cpu = cpu});
        entry->value = shared->run_slices.count;
    }
    return &shared->run_slices.items[entry->value - 1];
}

bool inherit_group_has_run(const struct inherit_group *shared)
{
    vec_each (group, &shared->groups)
        if (group->snapshot->count && group->snapshot->running_ns > group->last->running_ns)
            return true;
    return false;
}

/* The group's deltas as one account, for the caller to free. */
static struct account *take_totals(struct inherit_group *shared, const struct plan *plan)
{
    struct account *totals =
        xcalloc(1, sizeof *totals + plan->natives.count * sizeof(struct count_cell));
    size_t software_groups = 0;
    uint64_t enabled_ns = 0;

    vec_each (group, &shared->groups) {
        const struct group_values *delta = group_take_snapshot(group);

        if (delta && group->index == SOFTWARE_GROUP) {
            totals->run_ns += delta->running_ns;
            enabled_ns = delta->enabled_ns;
            software_groups++;
        }
        for (size_t i = 0; delta && i < group->natives.count; i++)
            count_cell_add(&totals->cells[group->natives.items[i]], delta->values[i],
                           delta->enabled_ns, delta->running_ns, false);
    }
    /*
     * An event that is bound to a CPU stays enabled while its thread runs on others. The software
     * groups, which never wait for the PMU, tell the time that there was to count.
     */
    if (software_groups > 1 || enabled_ns > totals->run_ns + NS_PER_MS)
        for (size_t native = 0; native < plan->natives.count; native++)
            if (totals->cells[native].enabled_ns)
                totals->cells[native].enabled_ns = (uint64_t)fmax(
                    (double)totals->cells[native].running_ns, (double)totals->run_ns * 0.999);
    return totals;
}

/* The part of a total that lies between two shares of it. Adjoining parts add up exactly. */
static uint64_t part_of(uint64_t total, double from, double to)
{
    return (uint64_t)(llround((double)total * to) - llround((double)total * from));
}

/*
 * What the records count of a native, or NULL if they do not. Too few faults are made up from the
 * kernel's totals, but too many could not be taken back from a process that has ended.
 */
static const uint64_t *recorded(const struct run_slice *slice, enum native_kind kind,
                                struct evidence evidence, bool is_shared)
{
    if (kind == NATIVE_FAULTS && (is_shared || (evidence.faults && evidence.is_complete)))
        return &slice->faults;
    if (kind == NATIVE_SWITCHES && evidence.switches)
        return &slice->switches;
    if (kind == NATIVE_MIGRATIONS && evidence.switches)
        return &slice->migrations;
    return NULL;
}

void inherit_group_settle(struct inherit_group *shared, struct counts *counts,
                          struct evidence evidence)
{
    const struct plan *plan = counts->counts_table->plan;
    struct account *totals = take_totals(shared, plan);
    bool is_shared = false;
    double all_ns = 0;
    double before_ns = 0;

    /* One is added to each run slice's time, so that none has no share at all. */
    vec_each (slice, &shared->run_slices) {
        all_ns += (double)slice->run_ns + 1;
        is_shared |= slice->task != shared->run_slices.items[0].task;
    }

    bool is_timed =
        evidence.switches && evidence.is_complete && all_ns > (double)shared->run_slices.count;

    vec_each (slice, &shared->run_slices) {
        struct account *account =
            counts_table_account(counts->counts_table, slice->task, slice->cpu);
        double from = before_ns / all_ns;
        double to = (before_ns += (double)slice->run_ns + 1) / all_ns;
        uint64_t run_ns =
            is_timed || !shared->groups.count ? slice->run_ns : part_of(totals->run_ns, from, to);

        counts_run(counts, account, run_ns, is_shared && !is_timed);
        for (size_t native = 0; native < plan->natives.count; native++) {
            enum native_kind kind = plan->natives.items[native].kind;
            const uint64_t *count = recorded(slice, kind, evidence, is_shared);
            const struct count_cell *total = &totals->cells[native];

            if (count) {
                count_cell_add(&account->cells[native], *count, run_ns + 1, run_ns + 1,
                               !evidence.is_complete ||
                                   (kind == NATIVE_FAULTS && !evidence.faults));
            } else if (total->enabled_ns) {
                /* Times are rounded up alike, so that a count is never left without any. */
                count_cell_add(&account->cells[native], part_of(total->value, from, to),
                               (uint64_t)ceil((double)total->enabled_ns * (to - from)),
                               (uint64_t)ceil((double)total->running_ns * (to - from)), is_shared);
                counts->has_guessed |= is_shared && total->value;
            }
        }
    }
    free(totals);
    vec_free(&shared->run_slices);
    map_fini(&shared->run_slice_indices);
}
