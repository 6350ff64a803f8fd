#include "collect/counters/plan.h"

#include "base/clock.h"
#include "collect/counters/placement.h"
#include "collect/events/topdown.h"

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
    vec_push(&plan->reserved, (struct native){.attr = *attr, .core = core});
}

bool plan_group_is_on(const struct plan *plan, const struct plan_group *group, int cpu)
{
    return group->core == CORE_ANY || (size_t)group->core >= plan->cores.pmus.count ||
           pmu_has_cpu(&plan->cores.pmus.items[group->core], cpu);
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

static bool are_equal(const struct native *a, const struct native *b)
{
    return a->core == b->core &&
           memcmp((const char *)&a->attr, (const char *)&b->attr, sizeof a->attr) == 0;
}

/* Finds an equal native from `first` on, or adds this one. */
static size_t share(struct plan *plan, size_t first, const struct native *native)
{
    for (size_t i = first; i < plan->natives.count; i++)
        if (are_equal(&plan->natives.items[i], native))
            return i;
    vec_push(&plan->natives, *native);
    return plan->natives.count - 1;
}

static size_t share_slots(struct plan *plan, struct native metric)
{
    metric.attr = topdown_leader(metric.attr);
    return share(plan, 0, &metric);
}

/* Only one counter can count it, and the sampled event has that. */
static bool is_left_to_samples(const struct plan *plan, const struct native *native)
{
    vec_each (reserved, &plan->reserved)
        if (are_equal(native, &(struct native){.attr = for_counting(reserved->attr),
                                               .core = reserved->core}))
            return !placement_fits_alone(plan, native);
    return false;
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
        enum topdown_role role = topdown_role(&native.attr);
        int result = native.kind && !event->has_levels ? 0 : access_settle(&native.attr);

        if (is_left_to_samples(plan, &native)) {
            native.kind = NATIVE_SAMPLED;
        } else if (result < 0) {
            plan->natives.count = natives_before;
            counter->terms.count = terms_before;
            if (error)
                advice_error(error, &(struct refusal){.error = result,
                                                      .event = event->name,
                                                      .attr = &native.attr,
                                                      .cpu = -1});
            return result;
        }
        if (role == TOPDOWN_METRIC)
            share_slots(plan, native);
        counter->is_generic = native.attr.type == PERF_TYPE_HARDWARE && !native.kind;
        vec_push(&counter->terms,
                 (struct plan_term){share(plan, role == TOPDOWN_NONE ? first_native : 0, &native),
                                    part->weight, part->joins});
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
    counter.names_pmu = strchr(event->name, '/');
    vec_push(&plan->counters, counter);
    return true;
}

/* The group that already has one of these events on a core PMU, or SOFTWARE_GROUP. */
static size_t home_of(const struct plan *plan, const struct event_group *group, int core)
{
    vec_each (event, &group->events) {
        const struct plan_counter *counter = find(plan, event->name);

        for (size_t i = 0; counter && i < counter->terms.count; i++) {
            const struct native *native = &plan->natives.items[counter->terms.items[i].native];

            if (native->core == core && native->group != SOFTWARE_GROUP)
                return native->group;
        }
    }
    return SOFTWARE_GROUP;
}

/* Puts a new native where it has to be. False if it needs a counter, and may go anywhere. */
static bool join_fixed_place(struct plan *plan, const struct event *event, size_t index)
{
    struct native native = plan->natives.items[index];
    size_t group = SOFTWARE_GROUP;

    if (topdown_role(&native.attr) == TOPDOWN_METRIC) {
        size_t slots = share_slots(plan, native);

        group = plan->natives.items[slots].group;
    }
    if (group == SOFTWARE_GROUP && event->is_hardware && native.kind != NATIVE_SAMPLED)
        return false;
    placement_join(plan, group, index);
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
        /* A screen's `cycles` needs no counter beside that of `cycles:P`. */
        bool shares_any = !error && event->is_hardware && event_can_be_sampled(event);

        if (find(plan, event->name) || plan->counters.count == COUNTERS_MOST)
            continue;
        if (event->is_hardware && !allows_hardware) {
            if (error)
                result = error_usage(error, "'%s' is a hardware event: leave out it or --software",
                                     event->name);
        } else if (!add_event(plan, event, shares_any ? 0 : first, result ? NULL : error) &&
                   error) {
            result = -1;
        }
        is_pinned |= event->parts.items[0].attr.pinned;
        for (; added < plan->natives.count; added++)
            if (!join_fixed_place(plan, event, added))
                vec_push(&hardware, added);
    }
    for (int core = CORE_ANY; core < (int)plan->cores.pmus.count; core++) {
        struct plan_group wanted = {.core = core, .is_pinned = is_pinned, .is_of_screen = !error};

        vec_each (native, &hardware)
            if (plan->natives.items[*native].core == core)
                vec_push(&wanted.natives, *native);
        if (wanted.natives.count)
            placement_add(plan, &wanted, home_of(plan, group, core));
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

    for (size_t index = SOFTWARE_GROUP + 1; index < count; index++)
        if (has_starved(plan, index))
            placement_halve(plan, index);
    return plan->groups.count > count;
}

bool plan_is_multiplexed(const struct plan *plan)
{
    vec_each (group, &plan->groups)
        for (const struct plan_group *other = plan->groups.items + 1; other < group; other++)
            if (other->core == group->core)
                return true;
    return false;
}

bool plan_has_watchdog(void)
{
    struct privileges privileges;

    privileges_read(&privileges);
    return privileges.nmi_watchdog == 1;
}

bool plan_counts(const struct plan *plan, const char *name)
{
    return find(plan, name);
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
               plan_has_watchdog()
                   ? " got no time on the PMU: the NMI watchdog (kernel.nmi_watchdog), the sampled "
                     "event or another profiler holds the counters"
                   : " got no time on the PMU: the sampled event or another profiler holds the "
                     "counters");
    if (plan->has_left_out)
        fprintf(out,
                "%sthe screen's events do not all fit beside those of -e, so some are left out; "
                "--screen multiplexes them",
                ftell(out) ? "\n" : "");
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
