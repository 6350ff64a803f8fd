#include "collect/live/report.h"

#include <errno.h>
#include <math.h>

/* Takes the text, which may be NULL. */
static void post(struct watch *watch, enum notice_topic topic, char *text)
{
    builder_notice(&watch->pipeline->builder, topic, text);
    free(text);
}

static char *describe_mode(const struct watch *watch)
{
    const char *remedy = "stacks are sampled in bursts";

    if (!watch->access.switches)
        return xstrdup("this kernel has no switch records, so thread figures are estimated");
    if (mode_is_exact(watch->mode))
        return NULL;
    if (watch->mode == WATCH_CPUS_TIMED)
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

static char *describe_scope(const struct watch *watch, bool is_narrowed)
{
    const struct roster *roster = &watch->roster;
    char *text = NULL;

    if (is_narrowed || !watch->access.kernel)
        text = xasprintf("%s%s%s only; for %s, run as root or set kernel.perf_event_paranoid to %d",
                         is_narrowed ? "your own processes" : "",
                         is_narrowed && !watch->access.kernel ? " and " : "",
                         watch->access.kernel ? "" : "user space",
                         is_narrowed ? "the whole machine" : "the kernel too", !is_narrowed);
    if (watch->mode == WATCH_THREADS && roster_is_partial(roster))
        text = and_line(text,
                        xstrdup("only the busiest threads are watched, as each takes descriptors; "
                                "raise the hard limit (ulimit -Hn) or run as root"));
    if (watch->deserted_cuts > 1)
        text = and_line(
            text,
            xstrdup(
                "the kernel stopped watching when the target ran a set-uid program; run as root"));
    /* A user's own set-uid programs, and agents that guard their memory, are always refused. */
    if (watch->refusal.error && !(is_narrowed && watch->refusal.error == -EACCES)) {
        struct advice advice = advice_for(&watch->refusal);

        text = and_line(
            text, xasprintf("part of the target is not watched: %s; %s", advice.cause, advice.fix));
    }
    return text;
}

void report_interval(struct watch *watch, bool is_estimated, bool is_narrowed)
{
    struct builder *builder = &watch->pipeline->builder;
    const struct sampler *sampler = &watch->sampler;
    struct interval *interval = builder_interval(builder);
    double share = watch->mode == WATCH_BURSTS ? beat_share(watch->beat) : 1;
    uint64_t hz = (uint64_t)ceil((double)sampler_burst_hz(sampler, share) * share);

    interval->sampled_counter = builder_counter(builder, sampler->name, sampler->is_time);
    interval->health[hz ? HEALTH_SAMPLE_HZ : HEALTH_SAMPLE_PERIOD] =
        (int64_t)(hz ? hz : sampler_period(sampler));
    interval->health[HEALTH_ACCOUNTING] = is_estimated ? ACCOUNTING_ESTIMATED : ACCOUNTING_EXACT;
    post(watch, NOTICE_SCOPE, describe_scope(watch, is_narrowed));
    post(watch, NOTICE_ESTIMATED, describe_mode(watch));
    post(watch, NOTICE_RATE, sampler_notice(sampler));
    post(watch, NOTICE_COUNTERS, plan_notice(&watch->plan));
}
