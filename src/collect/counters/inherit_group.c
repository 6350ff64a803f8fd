#include "collect/counters/inherit_group.h"

#include "base/clock.h"
#include "base/hash.h"

#include <math.h>

static bool open_groups(struct family *family, const struct plan *plan, struct group_place place)
{
    for (size_t index = 0; index < plan->groups.count; index++) {
        struct group group;

        if (place.cpu >= 0 && !plan_group_is_on(plan, &plan->groups.items[index], place.cpu))
            continue;
        if (group_open(&group, plan, index, &place) == 0)
            vec_push(&family->groups, group);
        else if (index == SOFTWARE_GROUP)
            return false;
    }
    return true;
}

struct family *family_open(const struct plan *plan, int32_t pid, struct group_place place,
                           const struct cpu_set *cpus)
{
    struct family *family = xcalloc(1, sizeof *family);
    bool is_open = true;

    *family = (struct family){.pid = pid, .tid = place.tid};
    place.cpu = cpus ? cpu_set_next(cpus, -1) : -1;
    do
        is_open = open_groups(family, plan, place);
    while (is_open && cpus && (place.cpu = cpu_set_next(cpus, place.cpu)) >= 0);
    family->opened_ns = monotonic_ns();
    if (is_open)
        return family;
    family_free(family);
    return NULL;
}

void family_free(struct family *family)
{
    vec_each (group, &family->groups)
        group_close(group);
    vec_free(&family->groups);
    vec_free(&family->stints);
    map_fini(&family->stint_places);
    free(family);
}

size_t family_descriptors(const struct family *family)
{
    size_t count = 0;

    vec_each (group, &family->groups)
        count += group->fds.count;
    return count;
}

void family_enable(const struct family *family)
{
    vec_each (group, &family->groups)
        group_enable(group);
}

void family_read(struct family *family)
{
    vec_each (group, &family->groups) {
        group_read(group);
        family->is_unreadable |= group->snapshot->count != group->width;
    }
}

struct stint *family_stint(struct family *family, struct task *task, int cpu)
{
    struct map_entry *entry =
        map_insert(&family->stint_places, hash_pair(task->key, (uint64_t)cpu));

    if (!entry->value) {
        vec_push(&family->stints, (struct stint){.task = task, .cpu = cpu});
        entry->value = family->stints.count;
    }
    return &family->stints.items[entry->value - 1];
}

bool family_has_run(const struct family *family)
{
    vec_each (group, &family->groups)
        if (group->snapshot->count && group->snapshot->running_ns > group->last->running_ns)
            return true;
    return false;
}

/* The family's deltas as one account, for the caller to free. */
static struct account *take_totals(struct family *family, const struct plan *plan)
{
    struct account *totals = xcalloc(1, sizeof *totals + plan->natives.count * sizeof(struct cell));
    size_t software_groups = 0;
    uint64_t enabled_ns = 0;

    vec_each (group, &family->groups) {
        const struct group_values *delta = group_take_snapshot(group);

        if (delta && group->index == SOFTWARE_GROUP) {
            totals->run_ns += delta->running_ns;
            enabled_ns = delta->enabled_ns;
            software_groups++;
        }
        for (size_t i = 0; delta && i < group->natives.count; i++)
            cell_add(&totals->cells[group->natives.items[i]], delta->values[i], delta->enabled_ns,
                     delta->running_ns, false);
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

/* What the records count of a native, or NULL if they do not. */
static const uint64_t *recorded(const struct stint *stint, enum native_kind kind,
                                struct evidence evidence)
{
    if (kind == NATIVE_FAULTS && evidence.faults && evidence.is_complete)
        return &stint->faults;
    if (kind == NATIVE_SWITCHES && evidence.switches)
        return &stint->switches;
    if (kind == NATIVE_MIGRATIONS && evidence.switches)
        return &stint->migrations;
    return NULL;
}

void family_settle(struct family *family, struct counts *counts, struct evidence evidence)
{
    const struct plan *plan = counts->ledger->plan;
    struct account *totals = take_totals(family, plan);
    bool is_shared = false;
    double all_ns = 0;
    double before_ns = 0;

    /* One is added to each stint's time, so that none has no share at all. */
    vec_each (stint, &family->stints) {
        all_ns += (double)stint->run_ns + 1;
        is_shared |= stint->task != family->stints.items[0].task;
    }

    bool is_timed =
        evidence.switches && evidence.is_complete && all_ns > (double)family->stints.count;

    vec_each (stint, &family->stints) {
        struct account *account = ledger_account(counts->ledger, stint->task, stint->cpu);
        double from = before_ns / all_ns;
        double to = (before_ns += (double)stint->run_ns + 1) / all_ns;
        uint64_t run_ns =
            is_timed || !family->groups.count ? stint->run_ns : part_of(totals->run_ns, from, to);

        counts_run(counts, account, run_ns, is_shared && !is_timed);
        for (size_t native = 0; native < plan->natives.count; native++) {
            const uint64_t *count = recorded(stint, plan->natives.items[native].kind, evidence);
            const struct cell *total = &totals->cells[native];

            if (count) {
                cell_add(&account->cells[native], *count, run_ns + 1, run_ns + 1,
                         !evidence.is_complete);
            } else if (total->enabled_ns) {
                /* Times are rounded up alike, so that a count is never left without any. */
                cell_add(&account->cells[native], part_of(total->value, from, to),
                         (uint64_t)ceil((double)total->enabled_ns * (to - from)),
                         (uint64_t)ceil((double)total->running_ns * (to - from)), is_shared);
                counts->has_guessed |= is_shared && total->value;
            }
        }
    }
    free(totals);
    vec_free(&family->stints);
    map_fini(&family->stint_places);
}
