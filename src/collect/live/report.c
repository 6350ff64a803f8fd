#include "collect/live/report.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

/* Takes the text, which may be NULL. */
static void post(struct evlist *evlist, enum notice_topic topic, char *text)
{
    builder_notice(&evlist->pipeline->builder, topic, text);
    free(text);
}

static char *describe_mode(const struct evlist *evlist)
{
    const char *remedy = "stacks are sampled in bursts";

    if (!evlist->access.switches)
        return xstrdup("this kernel has no switch records, so thread figures are estimated");
    if (mode_is_exact(evlist->mode))
        return NULL;
    if (evlist->mode == MODE_CPUS_TIMED)
        remedy = "thread figures are estimated";
    return xasprintf("threads switch too often to follow cheaply, so for now %s", remedy);
}

/* Appends a line, and frees the text so far. */
static char *and_line(char *text, char *line)
{
    char *both = text ? xasprintf("%s\n%s", text, line) : xstrdup(line);

    free(text);
    free(line);
    return both;
}

static char *describe_scope(const struct evlist *evlist, bool is_narrowed)
{
    const struct thread_map *thread_map = &evlist->thread_map;
    char *text = NULL;

    if (is_narrowed || !evlist->access.kernel)
        text = xasprintf("%s%s%s only; for %s, run as root or set kernel.perf_event_paranoid to %d",
                         is_narrowed ? "your own processes" : "",
                         is_narrowed && !evlist->access.kernel ? " and " : "",
                         evlist->access.kernel ? "" : "user space",
                         is_narrowed ? "the whole machine" : "the kernel too", !is_narrowed);
    if (evlist->mode == MODE_THREADS && thread_map_is_partial(thread_map))
        text = and_line(text,
                        xstrdup("only the busiest threads are watched, as each takes descriptors; "
                                "raise the hard limit (ulimit -Hn) or run as root"));
    if (!evlist->access.cpus && tasks_have_detached(&evlist->pipeline->tasks))
        text = and_line(text,
                        xstrdup("part of the target runs a set-uid or set-gid program, so it has "
                                "no stacks, and its figures are from /proc; run as root"));
    if (evlist->has_lost_sideband)
        text =
            and_line(text, xstrdup("forks, execs, renames or maps came faster than they could be "
                                   "read, so brief tasks may be missing or unnamed"));
    if (evlist->sample_check.shortfall)
        text = and_line(text, xstrdup(evlist->sample_check.shortfall));
    /* A user's own set-uid programs, and agents that guard their memory, are always refused. */
    if (evlist->refusal.error && !(is_narrowed && evlist->refusal.error == -EACCES)) {
        struct advice advice = advice_for(&evlist->refusal);

        text = and_line(
            text, xasprintf("part of the target is not watched: %s; %s", advice.cause, advice.fix));
    }
    return text;
}

void report_interval(struct evlist *evlist, bool is_narrowed)
{
    struct builder *builder = &evlist->pipeline->builder;
    const struct sampling *sampling = &evlist->sampling;
    struct interval *interval = builder_interval(builder);
    double share = evlist->mode == MODE_BURSTS ? duty_cycle_share(evlist->duty_cycle) : 1;
    uint64_t hz = (uint64_t)ceil((double)sampling_burst_hz(sampling, share) * share);

    interval->sampled_counter = builder_counter(builder, sampling->name, sampling->is_time);
    interval->health[hz ? HEALTH_SAMPLE_HZ : HEALTH_SAMPLE_PERIOD] =
        (int64_t)(hz ? hz : MAX(sampling_period(sampling), (uint64_t)sampling->clock.mean_ns));
    post(evlist, NOTICE_SCOPE, describe_scope(evlist, is_narrowed));
    evlist->has_lost_sideband = false;
    post(evlist, NOTICE_ESTIMATED, describe_mode(evlist));
    post(evlist, NOTICE_RATE, sampling_notice(sampling));
    post(evlist, NOTICE_COUNTERS, plan_notice(&evlist->plan));
}
