#include "collect/live/event_choice.h"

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
    struct pmu_list cores;

    if (config->is_software_only)
        return sample(evlist, CLOCK, error);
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

int choose_sampled(struct evlist *evlist, struct error *error)
{
    const char *requested = evlist->request.sampled_event;
    int result = *requested ? sample(evlist, requested, error) : -1;

    notify(evlist, NOTICE_REQUEST, *requested && result < 0 ? error->text : NULL);
    if (result < 0)
        result = evlist->config->events ? sample(evlist, evlist->config->events, error)
                                        : sample_default(evlist, error);
    evlist->pipeline->samples_follow_time = evlist->sampling.follows_time;
    return result;
}

void choose_again_if_dead(struct evlist *evlist)
{
    struct error error;

    if (!plan_is_dead(&evlist->plan, evlist->sampling.name))
        return;

    char *text =
        xasprintf("the PMU does not count %s, so " CLOCK " is sampled", evlist->sampling.name);

    evlist->sampling.branch_type = 0;
    if (sample(evlist, CLOCK, &error) == 0)
        notify(evlist, NOTICE_PMU, text);
    evlist->pipeline->samples_follow_time = evlist->sampling.follows_time;
    free(text);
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

static int plan_asked_events(struct evlist *evlist, struct error *error)
{
    plan_fini(&evlist->plan);
    plan_init(&evlist->plan, &evlist->access);
    vec_each (part, &evlist->sampling.parts)
        if (evlist->sampling.is_hardware)
            plan_reserve(&evlist->plan, &part->attr, part->core);
    return count(evlist, evlist->config->events, error);
}

int choose_counted(struct evlist *evlist, struct error *error)
{
    const struct collect_config *config = evlist->config;
    const char *screen = evlist->request.screen_events;
    bool is_screen_wanted =
        config->names_screen || strcmp(screen, config->request.screen_events) != 0;
    int result = plan_asked_events(evlist, error);
    size_t asked_groups = evlist->plan.groups.count;

    count(evlist, screen, NULL);
    /* The hardware events of -e are multiplexed with a screen's only if that was asked for. */
    if (!is_screen_wanted && asked_groups > 1 && evlist->plan.groups.count > asked_groups)
        result = plan_asked_events(evlist, error);
    /* Beside a screen's events, more would only have them multiplexed. */
    if (!config->events)
        count(evlist, *screen ? BASIC_HARDWARE : USUAL_HARDWARE, NULL);
    count(evlist, evlist->request.sampled_event, NULL);
    return result;
}
