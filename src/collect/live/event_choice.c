#include "collect/live/event_choice.h"

#define CLOCK "cpu-clock"
#define CYCLES "cycles"
#define BASIC_HARDWARE "{cycles,instructions}"
#define USUAL_HARDWARE BASIC_HARDWARE ",{cache-references,cache-misses},{branches,branch-misses}"

static int sample(struct watch *watch, const char *text, struct error *error)
{
    struct event_list list;

    if (events_parse(&list, text, error) < 0)
        return -1;

    const struct event *first = list.groups.count ? list.groups.items[0].events.items : NULL;
    int result;

    if (!first)
        result = error_usage(error, "'%s' names no event; 'pmutop list' shows them", text);
    else if (first->is_hardware && watch->config->is_software_only)
        result =
            error_usage(error, "'%s' is a hardware event: leave out it or --software", first->name);
    else
        result = sampler_choose(&watch->sampler, &list, error);
    event_list_fini(&list);
    return result;
}

static void notify(struct watch *watch, enum notice_topic topic, const char *text)
{
    builder_notice(&watch->pipeline->builder, topic, text);
}

static int sample_default(struct watch *watch, struct error *error)
{
    const struct collect_config *config = watch->config;
    struct pmu_list cores;

    if (config->is_software_only)
        return sample(watch, CLOCK, error);
    if (sample(watch, CYCLES, error) == 0)
        return 0;
    if (config->branch_filter || sample(watch, CLOCK, error) < 0)
        return -1;
    pmus_find_cores(&cores);
    notify(watch, NOTICE_PMU,
           cores.pmus.count ? "this PMU cannot sample cycles, so " CLOCK " is sampled"
                            : "this machine has no hardware counters (no PMU), so " CLOCK
                              " is sampled");
    vec_free(&cores.pmus);
    return 0;
}

int choose_sampled(struct watch *watch, struct error *error)
{
    const char *wished = watch->wishes.sampled_event;
    int result = *wished ? sample(watch, wished, error) : -1;

    notify(watch, NOTICE_REQUEST, *wished && result < 0 ? error->text : NULL);
    if (result < 0)
        result = watch->config->events ? sample(watch, watch->config->events, error)
                                       : sample_default(watch, error);
    watch->pipeline->samples_follow_time = watch->sampler.follows_time;
    return result;
}

void choose_again_if_dead(struct watch *watch)
{
    struct error error;

    if (!plan_is_dead(&watch->plan, watch->sampler.name))
        return;

    char *text =
        xasprintf("the PMU does not count %s, so " CLOCK " is sampled", watch->sampler.name);

    watch->sampler.branch_type = 0;
    if (sample(watch, CLOCK, &error) == 0)
        notify(watch, NOTICE_PMU, text);
    watch->pipeline->samples_follow_time = watch->sampler.follows_time;
    free(text);
}

/* Without `error`, whatever the machine lacks is left out. */
static int count(struct watch *watch, const char *text, struct error *error)
{
    struct event_list list;

    if (!text || !*text)
        return 0;
    if (!error)
        events_parse_known(&list, text);
    else if (events_parse(&list, text, error) < 0)
        return -1;

    int result = plan_add(&watch->plan, &list, !watch->config->is_software_only, error);

    event_list_fini(&list);
    return result;
}

static int plan_asked_events(struct watch *watch, struct error *error)
{
    plan_fini(&watch->plan);
    plan_init(&watch->plan, &watch->access);
    vec_each (part, &watch->sampler.parts)
        if (watch->sampler.is_hardware)
            plan_reserve(&watch->plan, &part->attr, part->core);
    return count(watch, watch->config->events, error);
}

int choose_counted(struct watch *watch, struct error *error)
{
    const struct collect_config *config = watch->config;
    const char *screen = watch->wishes.screen_events;
    bool is_screen_wanted =
        config->names_screen || strcmp(screen, config->wishes.screen_events) != 0;
    int result = plan_asked_events(watch, error);
    size_t asked_groups = watch->plan.groups.count;

    count(watch, screen, NULL);
    /* The hardware events of -e do not take turns with those of a screen that nobody asked for. */
    if (!is_screen_wanted && asked_groups > 1 && watch->plan.groups.count > asked_groups)
        result = plan_asked_events(watch, error);
    /* Beside a screen's events, more would only make them take turns. */
    if (!config->events)
        count(watch, *screen ? BASIC_HARDWARE : USUAL_HARDWARE, NULL);
    count(watch, watch->wishes.sampled_event, NULL);
    return result;
}
