#include "collect/counters/plan.h"

#include "base/clock.h"
#include "collect/abi/sys.h"

#include <stdio.h>

#define ALWAYS_COUNTED "page-faults,task-clock,context-switches,cpu-migrations"
#define COUNTERS_MOST 160 /* leaves ids for the sampled events and other screens */
#define SILENCE_NS (20 * NS_PER_MS)

void plan_init(struct plan *plan, const struct access *access)
{
    struct event_list always;

    *plan = (struct plan){.access = *access};
    pmus_find_cores(&plan->cores);
    vec_push(&plan->groups, (struct plan_group){.core = CORE_ANY});
    events_parse_known(&always, ALWAYS_COUNTED);
    plan_add(plan, &always, false, NULL);
    event_list_fini(&always);
}

void plan_fini(struct plan *plan)
{
    vec_each (group, &plan->groups)
        vec_free(&group->natives);
    vec_each (counter, &plan->counters) {
        free(counter->name);
        vec_free(&counter->terms);
    }
    vec_free(&plan->groups);
    vec_free(&plan->counters);
    vec_free(&plan->natives);
    vec_free(&plan->reserved);
    vec_free(&plan->cores.pmus);
}

static struct perf_event_attr for_counting(struct perf_event_attr attr)
{
    attr.sample_period = attr.sample_type = attr.branch_sample_type = 0;
    attr.sample_regs_user = attr.sample_stack_user = 0;
    attr.freq = attr.pinned = attr.exclusive = 0;
    attr.precise_ip = 0;
    return attr;
}

void plan_reserve(struct plan *plan, const struct perf_event_attr *attr, int core)
{
    vec_push(&plan->reserved, (struct native){.attr = for_counting(*attr), .core = core});
}

bool plan_group_is_on(const struct plan *plan, const struct plan_group *group, int cpu)
{
    return group->core == CORE_ANY || (size_t)group->core >= plan->cores.pmus.count ||
           pmu_has_cpu(&plan->cores.pmus.items[group->core], cpu);
}

/*
 * Tries the events as one group on ourselves, beside the sampled event. Opening is not enough: a
 * group may open and never run, as when the NMI watchdog holds a counter. Pinned, it runs at once
 * or not at all. That cannot be seen from the wrong kind of core, so hybrid CPUs find out later.
 */
static bool fits(const struct plan *plan, const size_t *natives, size_t count, int core)
{
    bool is_hybrid = plan->cores.pmus.count > 1;
    VEC(struct perf_event_attr) attrs = {0};
    VEC(int) fds = {0};
    uint64_t value;

    for (size_t i = 0; i < count; i++)
        vec_push(&attrs, plan->natives.items[natives[i]].attr);
    vec_each (reserved, &plan->reserved)
        if (reserved->core == core)
            vec_push(&attrs, reserved->attr);
    vec_each (attr, &attrs) {
        attr->pinned = attr->disabled = !fds.count && !is_hybrid;

        int fd = perf_sys->open(attr, 0, -1, fds.count ? fds.items[0] : -1, 0);

        if (fd < 0)
            break;
        vec_push(&fds, fd);
    }

    bool runs = fds.count && fds.count == attrs.count &&
                perf_sys->ioctl(fds.items[0], PERF_EVENT_IOC_ENABLE, 0) == 0 &&
                perf_sys->read(fds.items[0], &value, sizeof value) > 0;

    while (fds.count)
        perf_sys->close(fds.items[--fds.count]);
    vec_free(&fds);
    vec_free(&attrs);
    return runs;
}

static void join(struct plan *plan, size_t group, size_t native)
{
    vec_push(&plan->groups.items[group].natives, native);
    plan->natives.items[native].group = group;
}

/* Moves the wanted natives into a group if they fit there. */
static bool merge(struct plan *plan, size_t index, const size_t *natives, size_t count, int core)
{
    struct plan_group *group = &plan->groups.items[index];
    size_t before = group->natives.count;

    for (size_t i = 0; i < count; i++)
        join(plan, index, natives[i]);
    if (fits(plan, group->natives.items, group->natives.count, core))
        return true;
    group->natives.count = before;
    return false;
}

/* Keeps one PMU's natives together where they fit, in the first group that has room. */
static void place(struct plan *plan, const struct plan_group *wanted)
{
    const size_t *natives = wanted->natives.items;
    size_t count = wanted->natives.count;

    for (size_t index = SOFTWARE_GROUP + 1; index < plan->groups.count; index++) {
        const struct plan_group *group = &plan->groups.items[index];

        if (group->core == wanted->core && group->is_pinned == wanted->is_pinned &&
            merge(plan, index, natives, count, wanted->core))
            return;
    }
    for (size_t taken; count; natives += taken, count -= taken) {
        for (taken = count; taken > 1 && !fits(plan, natives, taken, wanted->core);)
            taken--;
        plan->has_split |= taken < count;
        vec_push(&plan->groups,
                 (struct plan_group){.core = wanted->core, .is_pinned = wanted->is_pinned});
        for (size_t i = 0; i < taken; i++)
            join(plan, plan->groups.count - 1, natives[i]);
    }
}

static enum native_kind kind_of(const struct perf_event_attr *attr)
{
    static const enum native_kind kinds[] = {
        [PERF_COUNT_SW_CPU_CLOCK] = NATIVE_CLOCK,
        [PERF_COUNT_SW_TASK_CLOCK] = NATIVE_CLOCK,
        [PERF_COUNT_SW_PAGE_FAULTS] = NATIVE_FAULTS,
        [PERF_COUNT_SW_CONTEXT_SWITCHES] = NATIVE_SWITCHES,
        [PERF_COUNT_SW_CPU_MIGRATIONS] = NATIVE_MIGRATIONS,
    };

    return attr->type == PERF_TYPE_SOFTWARE && attr->config < LENGTH(kinds) ? kinds[attr->config]
                                                                            : NATIVE_PLAIN;
}

/* Finds an equal native from `first` on, or adds this one. */
static size_t share(struct plan *plan, size_t first, const struct native *native)
{
    for (size_t i = first; i < plan->natives.count; i++)
        if (plan->natives.items[i].core == native->core &&
            memcmp((const char *)&plan->natives.items[i].attr, (const char *)&native->attr,
                   sizeof native->attr) == 0)
            return i;
    vec_push(&plan->natives, *native);
    return plan->natives.count - 1;
}

/* Adds the event's terms for one core PMU: all of them, or none and the refusal. */
static int add_terms(struct plan *plan, struct plan_counter *counter, const struct event *event,
                     int core, size_t first_native, struct error *error)
{
    size_t natives_before = plan->natives.count;
    size_t terms_before = counter->terms.count;

    vec_each (part, &event->parts) {
        if (part->core != core)
            continue;

        struct native native = {.attr = for_counting(access_attr(&plan->access, event, part)),
                                .kind = kind_of(&part->attr),
                                .core = core};
        int result = native.kind && !event->has_levels ? 0 : access_settle(&native.attr);

        if (result < 0) {
            plan->natives.count = natives_before;
            counter->terms.count = terms_before;
            if (error)
                advice_error(error, &(struct refusal){.error = result,
                                                      .event = event->name,
                                                      .attr = &native.attr,
                                                      .cpu = -1});
            return result;
        }
        counter->is_generic = native.attr.type == PERF_TYPE_HARDWARE;
        vec_push(&counter->terms,
                 (struct plan_term){share(plan, first_native, &native), part->weight, part->joins});
    }
    return 0;
}

static const struct plan_counter *find(const struct plan *plan, const char *name)
{
    vec_each (counter, &plan->counters)
        if (strcmp(counter->name, name) == 0)
            return counter;
    return NULL;
}

static bool add_event(struct plan *plan, const struct event *event, size_t first_native,
                      struct error *error)
{
    struct plan_counter counter = {.is_time = event->is_time, .is_hardware = event->is_hardware};
    size_t cores = 0;

    for (int core = CORE_ANY; core < (int)plan->cores.pmus.count; core++) {
        size_t before = counter.terms.count;

        add_terms(plan, &counter, event, core, first_native, error);
        cores += core != CORE_ANY && counter.terms.count > before;
    }
    if (!counter.terms.count) {
        vec_free(&counter.terms);
        return false;
    }
    counter.name = xstrdup(event->name);
    counter.is_partial = cores && cores < plan->cores.pmus.count;
    vec_push(&plan->counters, counter);
    return true;
}

static int add_group(struct plan *plan, const struct event_group *group, bool allows_hardware,
                     struct error *error)
{
    size_t first = plan->natives.count;
    VEC(size_t) hardware = {0};
    bool is_pinned = false;
    int result = 0;

    vec_each (event, &group->events) {
        size_t added = plan->natives.count;

        if (find(plan, event->name) || plan->counters.count == COUNTERS_MOST)
            continue;
        if (event->is_hardware && !allows_hardware) {
            if (error)
                result = error_usage(error, "'%s' is a hardware event: leave out it or --software",
                                     event->name);
        } else if (!add_event(plan, event, first, result ? NULL : error) && error) {
            result = -1;
        }
        is_pinned |= event->parts.items[0].attr.pinned;
        for (; added < plan->natives.count; added++) {
            if (event->is_hardware)
                vec_push(&hardware, added);
            else
                join(plan, SOFTWARE_GROUP, added);
        }
    }
    for (int core = CORE_ANY; core < (int)plan->cores.pmus.count; core++) {
        struct plan_group wanted = {.core = core, .is_pinned = is_pinned};

        vec_each (native, &hardware)
            if (plan->natives.items[*native].core == core)
                vec_push(&wanted.natives, *native);
        if (wanted.natives.count)
            place(plan, &wanted);
        vec_free(&wanted.natives);
    }
    vec_free(&hardware);
    return result;
}

int plan_add(struct plan *plan, const struct event_list *list, bool allows_hardware,
             struct error *error)
{
    vec_each (group, &list->groups)
        if (add_group(plan, group, allows_hardware, error) < 0)
            return -1;
    return 0;
}

static bool has_starved(const struct plan *plan, size_t group)
{
    vec_each (counter, &plan->counters)
        vec_each (term, &counter->terms)
            if (counter->is_starved && plan->natives.items[term->native].group == group)
                return true;
    return false;
}

bool plan_split_starved(struct plan *plan)
{
    size_t count = plan->groups.count;

    for (size_t index = SOFTWARE_GROUP + 1; index < count; index++) {
        struct plan_group whole = plan->groups.items[index];
        size_t kept = (whole.natives.count + 1) / 2;

        if (kept == whole.natives.count || !has_starved(plan, index))
            continue;
        plan->groups.items[index].natives.count = kept;
        vec_push(&plan->groups, (struct plan_group){.core = whole.core});
        for (size_t i = kept; i < whole.natives.count; i++)
            join(plan, plan->groups.count - 1, whole.natives.items[i]);
        plan->has_split = true;
    }
    return plan->groups.count > count;
}

bool counter_is_silent(const struct plan_counter *counter)
{
    return counter->is_hardware && !counter->has_counted && counter->silent_ns >= SILENCE_NS;
}

bool plan_is_dead(const struct plan *plan, const char *name)
{
    const struct plan_counter *counter = find(plan, name);

    return counter && counter->is_generic && counter_is_silent(counter);
}

static bool is_starved(const struct plan_counter *counter)
{
    return counter->is_starved;
}

/* Writes a line that names the counters of which something holds, if there are any. */
static void write_line(FILE *out, const struct plan *plan,
                       bool (*holds)(const struct plan_counter *), const char *remark)
{
    const char *before = ftell(out) ? "\n" : "";
    size_t named = 0;

    vec_each (counter, &plan->counters)
        if (holds(counter))
            fprintf(out, "%s%s", named++ ? ", " : before, counter->name);
    if (named)
        fputs(remark, out);
}

char *plan_notice(const struct plan *plan)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&text, &size));

    write_line(out, plan, counter_is_silent,
               " stayed at zero on a busy CPU: this PMU may not really count that");
    write_line(out, plan, is_starved,
               " got no time on the PMU: the NMI watchdog (kernel.nmi_watchdog) or another "
               "profiler holds the counters");
    if (plan->has_split)
        fprintf(out,
                "%sa group was too large for the PMU and was split, so its events are multiplexed",
                ftell(out) ? "\n" : "");
    fclose(out);
    if (size)
        return text;
    free(text);
    return NULL;
}
