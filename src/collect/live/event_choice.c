#include "collect/live/event_choice.h"

#include "collect/events/topdown.h"

#define CLOCK "cpu-clock"
#define CYCLES "cycles"
#define BASIC_HARDWARE "{cycles,instructions}"
#define USUAL_HARDWARE BASIC_HARDWARE ",{cache-references,cache-misses},{branches,branch-misses}"

static int sample(struct evlist *evlist, const char *text, struct error *error)
{
    struct event_list list;

    if (events_parse(&list, text, error) < 0)
        return -1;

    const struct event *first = list.groups.count ? list.groups.items[0].events.items : NULL;
    int result;

    if (!first)
        result = error_usage(error, "'%s' names no event; 'pmutop list' shows them", text);
    else if (first->is_hardware && evlist->config->is_software_only)
        result =
            error_usage(error, "'%s' is a hardware event: leave out it or --software", first->name);
    else
        result = sampling_choose(&evlist->sampling, &list, error);
    event_list_fini(&list);
    return result;
}

static void notify(struct evlist *evlist, enum notice_topic topic, const char *text)
{
    builder_notice(&evlist->pipeline->builder, topic, text);
}

static int sample_default(struct evlist *evlist, struct error *error)
{
    const struct collect_config *config = evlist->config;
    const struct pmu_cost *cost = &evlist->governor.pmu_cost;
    struct pmu_list cores;

    if (config->is_software_only || evlist->avoids_cycles)
        return sample(evlist, CLOCK, error);
    if (!config->branch_filter && !pmu_cost_allows_sampling(cost, (double)config->frequency_hz)) {
        notify(evlist, NOTICE_PMU, pmu_cost_notice(cost, (double)config->frequency_hz));
        return sample(evlist, CLOCK, error);
    }
    if (sample(evlist, CYCLES, error) == 0)
        return 0;
    if (config->branch_filter || sample(evlist, CLOCK, error) < 0)
        return -1;
    pmus_find_cores(&cores);
    notify(evlist, NOTICE_PMU,
           cores.pmus.count ? "this PMU cannot sample cycles, so " CLOCK " is sampled"
                            : "this machine has no hardware counters (no PMU), so " CLOCK
                              " is sampled");
    vec_free(&cores.pmus);
    return 0;
}

/* -e names the sampled event, unless it starts with top-down metrics, whose counter that would
 * take. */
static bool names_sampled(const char *events)
{
    struct event_list list;
    bool has_metric = false;

    if (!events)
        return false;
    events_parse_known(&list, events);
    vec_each (group, &list.groups) {
        vec_each (event, &group->events)
            vec_each (part, &event->parts)
                has_metric |= topdown_role(&part->attr) == TOPDOWN_METRIC;
        if (topdown_role(&group->events.items[0].parts.items[0].attr) != TOPDOWN_SLOTS)
            break;
    }
    event_list_fini(&list);
    return !has_metric;
}

int choose_sampled(struct evlist *evlist, struct error *error)
{
    const char *requested = evlist->request.sampled_event;

    if (!evlist->config->is_software_only)
        pmu_cost_measure(&evlist->governor.pmu_cost);

    int result = *requested ? sample(evlist, requested, error) : -1;

    notify(evlist, NOTICE_REQUEST, *requested && result < 0 ? error->text : NULL);
    if (result == 0 && evlist->sampling.is_hardware && evlist->avoids_cycles)
        notify(evlist, NOTICE_PMU, NULL);
    if (result < 0)
        result = names_sampled(evlist->config->events)
                     ? sample(evlist, evlist->config->events, error)
                     : sample_default(evlist, error);
    evlist->pipeline->samples_follow_time = evlist->sampling.follows_time;
    return result;
}

/* Takes the text. */
static void sample_clock(struct evlist *evlist, char *reason)
{
    struct error error;

    evlist->sampling.branch_type = 0;
    evlist->avoids_cycles |= strcmp(evlist->sampling.name, CYCLES) == 0;
    if (sample(evlist, CLOCK, &error) == 0)
        notify(evlist, NOTICE_PMU, reason);
    evlist->pipeline->samples_follow_time = evlist->sampling.follows_time;
    free(reason);
}

void choose_again_if_dead(struct evlist *evlist)
{
    const char *name = evlist->sampling.name;

    if (plan_is_dead(&evlist->plan, name))
        sample_clock(evlist, xasprintf("the PMU does not count %s, so " CLOCK " is sampled", name));
    else if (evlist->sampling.takes_counter && sample_check_lacks_interrupts(&evlist->sample_check))
        sample_clock(
            evlist,
            xasprintf("the PMU counts %s but never interrupts, so " CLOCK " is sampled", name));
}

/* Without `error`, whatever the machine lacks is left out. */
static int count(struct evlist *evlist, const char *text, struct error *error)
{
    struct event_list list;

    if (!text || !*text)
        return 0;
    if (!error)
        events_parse_known(&list, text);
    else if (events_parse(&list, text, error) < 0)
        return -1;

    int result = plan_add(&evlist->plan, &list, !evlist->config->is_software_only, error);

    event_list_fini(&list);
    return result;
}

static int plan_asked_events(struct evlist *evlist, bool reserves, struct error *error)
{
    plan_fini(&evlist->plan);
    plan_init(&evlist->plan, &evlist->access);
    vec_each (part, &evlist->sampling.parts)
        if (reserves)
            plan_reserve(&evlist->plan, &part->attr, part->core);
    return count(evlist, evlist->config->events, error);
}

/* What takes counters besides -e and the screen. */
struct extras {
    bool sampled;
    bool ipc;
};

static int plan_events(struct evlist *evlist, struct extras extras, struct error *error)
{
    const struct collect_config *config = evlist->config;
    const char *screen = evlist->request.screen_events;
    const struct pmu_cost *cost = &evlist->governor.pmu_cost;
    const char *const lesser[] = {BASIC_HARDWARE, NULL};
    bool is_screen_wanted =
        config->names_screen || strcmp(screen, config->request.screen_events) != 0;
    int result = plan_asked_events(evlist, extras.sampled, error);
    size_t asked_groups = evlist->plan.groups.count;

    if (!is_screen_wanted && !pmu_cost_allows_counters(cost)) {
        screen = BASIC_HARDWARE;
        if (!config->events)
            notify(evlist, NOTICE_PMU, pmu_cost_notice(cost, (double)config->frequency_hz));
    }
    count(evlist, screen, NULL);
    /* The hardware events of -e are multiplexed with a screen's only if that was asked for. */
    for (size_t i = 0;
         i < LENGTH(lesser) && !is_screen_wanted && asked_groups > 1 &&
         evlist->plan.groups.count > asked_groups && plan_is_multiplexed(&evlist->plan);
         i++) {
        result = plan_asked_events(evlist, extras.sampled, error);
        count(evlist, lesser[i], NULL);
        evlist->plan.has_left_out = true;
    }
    /* Beside a screen's events, more would only have them multiplexed. */
    if (!config->events && (extras.ipc || !*screen))
        count(evlist, *screen ? BASIC_HARDWARE : USUAL_HARDWARE, NULL);
    count(evlist, evlist->request.sampled_event, NULL);
    /* The same count under its true name, which tells formulas that the kernel's time is not in it.
     */
    if (!evlist->access.kernel && plan_counts(&evlist->plan, CYCLES))
        count(evlist, CYCLES ":u", NULL);
    return result;
}

int choose_counted(struct evlist *evlist, struct error *error)
{
    const struct collect_config *config = evlist->config;
    bool takes_counter = evlist->sampling.takes_counter;
    bool is_default = !config->events && !config->branch_filter && !config->period &&
                      !*evlist->request.sampled_event;
    const struct extras all = {.sampled = takes_counter, .ipc = true};
    const struct extras fewer[] = {{.ipc = true}, {.sampled = takes_counter}, {0}};
    int result = plan_events(evlist, all, error);
    size_t i = 0;

    if (result < 0 || !is_default || !plan_is_multiplexed(&evlist->plan))
        return result;
    /* Sampled cycles take a counter beside the counted ones. An exact screen is worth more. */
    for (; i < LENGTH(fewer); i++) {
        plan_events(evlist, fewer[i], error);
        if (!plan_is_multiplexed(&evlist->plan))
            break;
    }
    if (i == LENGTH(fewer))
        return plan_events(evlist, all, error);
    if (fewer[i].sampled == takes_counter)
        return 0;
    sample_clock(evlist, xasprintf("the screen takes every free counter, so " CLOCK
                                   " is sampled; for cycles, use -e cycles%s",
                                   plan_has_watchdog() ? " or set kernel.nmi_watchdog to 0" : ""));
    return 0;
}
