#include "collect/counters/placement.h"

#include "collect/abi/sys.h"
#include "collect/events/topdown.h"

#include <sched.h>
#include <sys/param.h>

#define ENDLESS_PERIOD (UINT64_C(1) << 40)

/* Moves this thread to one kind of core, within the CPUs that it had if it can. */
static bool move_to(const struct pmu *pmu, struct cpu_set *before)
{
    struct cpu_set both;

    if (sched_getaffinity(0, sizeof before->words, (cpu_set_t *)before->words) < 0)
        return false;
    for (size_t i = 0; i < LENGTH(both.words); i++)
        both.words[i] = before->words[i] & pmu->cpus.words[i];
    if (!cpu_set_count(&both))
        both = pmu->cpus;
    return sched_setaffinity(0, sizeof both.words, (cpu_set_t *)both.words) == 0;
}

/* A stand-in for the sampled event, which takes the same counter and no samples. Or -errno. */
static int open_reserved(const struct plan *plan, int core)
{
    vec_each (reserved, &plan->reserved) {
        struct perf_event_attr attr = reserved->attr;

        attr.pinned = 1;
        attr.freq = 0;
        attr.sample_period = attr.precise_ip ? ENDLESS_PERIOD : 0;
        if (reserved->core == core)
            return perf_sys->open(&attr, 0, -1, -1, 0);
    }
    return -1;
}

/*
 * Tries the events as one group on ourselves, beside the sampled event. Opening is not enough: a
 * group may open and never run, as when the NMI watchdog holds a counter. Pinned, it runs at once
 * or not at all. Where we may not run on its kind of core, that is found out later.
 */
static bool runs(const struct plan *plan, const struct native *all, const size_t *natives,
                 size_t count)
{
    int core = count ? all[natives[0]].core : CORE_ANY;
    bool is_hybrid = plan->cores.pmus.count > 1 && core != CORE_ANY;
    struct cpu_set before = {0};
    bool has_moved = is_hybrid && move_to(&plan->cores.pmus.items[core], &before);
    int reserved = open_reserved(plan, core);
    VEC(int) fds = {0};
    uint64_t value;

    for (size_t i = 0; i < count; i++) {
        struct perf_event_attr attr = all[natives[i]].attr;

        attr.pinned = attr.disabled = !i && has_moved == is_hybrid;

        int fd = perf_sys->open(&attr, 0, -1, i ? fds.items[0] : -1, 0);

        if (fd < 0)
            break;
        vec_push(&fds, fd);
    }

    bool has_run = fds.count && fds.count == count &&
                   perf_sys->ioctl(fds.items[0], PERF_EVENT_IOC_ENABLE, 0) == 0 &&
                   perf_sys->read(fds.items[0], &value, sizeof value) > 0;

    while (fds.count)
        perf_sys->close(fds.items[--fds.count]);
    vec_free(&fds);
    if (reserved >= 0)
        perf_sys->close(reserved);
    if (has_moved)
        sched_setaffinity(0, sizeof before.words, (cpu_set_t *)before.words);
    return has_run;
}

bool placement_fits_alone(const struct plan *plan, const struct native *native)
{
    return runs(plan, native, &(size_t){0}, 1);
}

static enum topdown_role role_of(const struct plan *plan, size_t native)
{
    return topdown_role(&plan->natives.items[native].attr);
}

/* Keeps `slots` first, and its metrics next. */
static void insert(const struct plan *plan, struct plan_group *group, size_t native)
{
    size_t at = group->natives.count;

    vec_push(&group->natives, native);
    for (; at && role_of(plan, group->natives.items[at - 1]) > role_of(plan, native); at--)
        group->natives.items[at] = group->natives.items[at - 1];
    group->natives.items[at] = native;
}

void placement_join(struct plan *plan, size_t group, size_t native)
{
    insert(plan, &plan->groups.items[group], native);
    plan->natives.items[native].group = group;
}

/* How many at the start must stay together. */
static size_t inseparable(const struct plan *plan, const size_t *natives, size_t count)
{
    size_t least = 1;

    while (least < count && role_of(plan, natives[least]) == TOPDOWN_METRIC)
        least++;
    return least;
}

/* Moves the wanted natives into a group if they fit there. */
static bool merge(struct plan *plan, size_t index, const struct plan_group *wanted)
{
    const struct plan_group *group = &plan->groups.items[index];
    struct plan_group both = {0};

    if (index == SOFTWARE_GROUP || group->core != wanted->core ||
        group->is_pinned != wanted->is_pinned)
        return false;
    vec_each (native, &group->natives)
        insert(plan, &both, *native);
    vec_each (native, &wanted->natives)
        insert(plan, &both, *native);

    bool fits = runs(plan, plan->natives.items, both.natives.items, both.natives.count);

    vec_each (native, &wanted->natives)
        if (fits)
            placement_join(plan, index, *native);
    vec_free(&both.natives);
    return fits;
}

static bool is_generic(const struct native *native, uint32_t id)
{
    return native->attr.type == PERF_TYPE_HARDWARE && (uint32_t)native->attr.config == id;
}

/* Moves what a screen's ratios are over to the front. False if the group has no such event. */
static bool lead_with_base(const struct plan *plan, struct plan_group *group)
{
    static const uint32_t bases[] = {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES};
    size_t *first = group->natives.items;

    for (size_t i = 0; i < LENGTH(bases); i++) {
        vec_each (native, &group->natives) {
            size_t base = *native;

            if (is_generic(&plan->natives.items[base], bases[i]) &&
                role_of(plan, *first) == TOPDOWN_NONE) {
                memmove(first + 1, first, (size_t)(native - first) * sizeof *first);
                *first = base;
                return true;
            }
        }
    }
    return false;
}

/* Has each count of the native multiplied by base / copy, or divided where it is a divisor. */
static void scale_by_base(struct plan *plan, size_t native, size_t base, size_t copy)
{
    vec_each (counter, &plan->counters) {
        typeof(counter->terms) terms = {0};

        vec_each (term, &counter->terms) {
            bool divides = term->joins == PART_DIVIDES;

            vec_push(&terms, *term);
            if (term->native != native)
                continue;
            vec_push(&terms, (struct plan_term){divides ? copy : base, 1, PART_MULTIPLIES});
            vec_push(&terms, (struct plan_term){divides ? base : copy, 1, PART_DIVIDES});
        }
        vec_free(&counter->terms);
        counter->terms = terms;
    }
}

/* Makes a group of as many as run together, and gives how many. */
static size_t add_group(struct plan *plan, const struct plan_group *like, const size_t *natives,
                        size_t count, size_t least)
{
    while (count > least && !runs(plan, plan->natives.items, natives, count))
        count--;
    vec_push(&plan->groups, (struct plan_group){.core = like->core, .is_pinned = like->is_pinned});
    for (size_t i = 0; i < count; i++)
        placement_join(plan, plan->groups.count - 1, natives[i]);
    return count;
}

/*
 * Where a screen's group is split, each part gets a copy of the base, and is scaled by that and not
 * by time. So the two sides of a ratio are still from the same moments.
 */
static void add_groups(struct plan *plan, struct plan_group *wanted)
{
    bool has_base = wanted->is_of_screen && lead_with_base(plan, wanted);
    size_t *natives = wanted->natives.items;
    size_t count = wanted->natives.count;

    for (size_t at = 0, taken; at < count; at += taken) {
        size_t base = wanted->natives.items[0];

        plan->has_split |= at > 0;
        if (has_base && at > 1) {
            struct native copy = plan->natives.items[base];

            vec_push(&plan->natives, copy);
            natives[--at] = plan->natives.count - 1;
            taken = add_group(plan, wanted, natives + at, count - at, 2);
            for (size_t i = 1; i < taken; i++)
                scale_by_base(plan, natives[at + i], base, natives[at]);
        } else {
            taken = add_group(plan, wanted, natives + at, count - at,
                              inseparable(plan, natives + at, count - at));
            has_base &= taken > 1;
        }
    }
}

void placement_add(struct plan *plan, const struct plan_group *wanted, size_t home)
{
    struct plan_group sorted = {
        .core = wanted->core, .is_of_screen = wanted->is_of_screen, .is_pinned = wanted->is_pinned};

    vec_each (native, &wanted->natives)
        insert(plan, &sorted, *native);

    bool is_placed = merge(plan, home, &sorted);

    for (size_t index = 0; !is_placed && index < plan->groups.count; index++)
        is_placed = index != home && merge(plan, index, &sorted);
    if (!is_placed)
        add_groups(plan, &sorted);
    vec_free(&sorted.natives);
}

void placement_halve(struct plan *plan, size_t group)
{
    struct plan_group whole = plan->groups.items[group];
    size_t least = inseparable(plan, whole.natives.items, whole.natives.count);
    size_t kept = MAX((whole.natives.count + 1) / 2, least);

    if (kept == whole.natives.count)
        return;
    plan->groups.items[group].natives.count = kept;
    vec_push(&plan->groups, (struct plan_group){.core = whole.core});
    for (size_t i = kept; i < whole.natives.count; i++)
        placement_join(plan, plan->groups.count - 1, whole.natives.items[i]);
    plan->has_split = true;
}
