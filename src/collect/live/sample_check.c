#include "collect/live/sample_check.h"

#include "base/clock.h"
#include "collect/live/evlist.h"

/* A thread that ran in user space for so many periods, and for so long, must have a sample. */
#define SURE_PERIODS 30
#define SURE_NS (100 * NS_PER_MS)

#define BRIEF_PARTS 5 /* of the run time, that threads without a sample may have unremarked */
#define RESTART_FLUSHES 16

/* So many events must give a sample: at a rate, whose first period is 1, and in periods. */
#define SURE_EVENTS 20000000
#define SURE_COUNTED_PERIODS 10000

static const char lost_counter[] =
    "another profiler held the sampled event's counter, so samples are missing";

void sample_check_counter(struct sample_check *check, const struct evlist *evlist)
{
    const struct evsel *evsel = evlist->open[EVSEL_SAMPLING];
    uint64_t count = 0;

    if (!evsel || !evsel->takes_counter) {
        check->overdue_checks = 0;
        return;
    }
    check->has_lost_counter |= evsel_revive(evsel, &count);

    bool is_overdue = count > SURE_EVENTS && count / SURE_COUNTED_PERIODS > evsel->period;

    check->overdue_checks = is_overdue ? check->overdue_checks + 1 : 0;
}

/* As far as is known. */
static uint64_t user_ns_of(const struct task_usage *usage)
{
    const struct task *task = usage->task;

    return usage->has_stat && task->has_times && usage->stat.user_ns > task->user_total_ns
               ? usage->stat.user_ns - task->user_total_ns
               : 0;
}

void sample_check_interval(struct sample_check *check, const struct evlist *evlist)
{
    const struct task_accounting *accounting = &evlist->pipeline->accounting;
    uint64_t period_ns = sampling_period_ns(&evlist->sampling);
    int64_t run_ns = 0;
    int64_t brief_ns = 0;
    bool is_silent = false;

    check->needs_restart = false;
    if (check->has_lost_counter || check->shortfall == lost_counter)
        check->shortfall = check->has_lost_counter ? lost_counter : NULL;
    check->has_lost_counter = false;
    if (check->shortfall == lost_counter || !period_ns || accounting->has_gaps ||
        thread_map_is_partial(&evlist->thread_map))
        return;
    vec_each (usage, &accounting->usages.list) {
        const struct task *task = usage->task;
        uint64_t used_ns = (uint64_t)usage->used[RESOURCE_RUN_NS];
        uint64_t user_ns = user_ns_of(usage) < used_ns ? user_ns_of(usage) : used_ns;

        if (!task_is_real(task))
            continue;
        run_ns += (int64_t)used_ns;
        if (task->user_weight || task->system_weight)
            continue;
        if (task->exit_ns && task->birth_ns && used_ns < 2 * period_ns)
            brief_ns += (int64_t)used_ns;
        is_silent |= user_ns > SURE_NS && user_ns > SURE_PERIODS * period_ns && !task->may_stray;
    }
    check->silent_flushes = is_silent ? check->silent_flushes + 1 : 0;
    check->needs_restart = check->silent_flushes % RESTART_FLUSHES == 1;
    check->misses_brief_threads |= !evlist->access.cpus && brief_ns > (int64_t)(10 * period_ns) &&
                                   brief_ns > run_ns / BRIEF_PARTS;
    if (check->silent_flushes > 1)
        check->shortfall = "busy threads get no samples, though the sampled event is open; another "
                           "profiler may hold its counter, so try --software";
    else if (check->misses_brief_threads)
        check->shortfall = "much of the run time is in threads that end before their first sample; "
                           "raise -F, or run as root";
    else
        check->shortfall = NULL;
}
