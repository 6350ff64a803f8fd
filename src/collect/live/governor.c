#include "collect/live/governor.h"

#include "base/clock.h"

#include <math.h>

/* What one switch costs the thread that makes it, as measured in a virtual machine. */
#define THREAD_EVENTS_NS 5000.0 /* mostly stopping and starting the sampler's timer */
#define SWITCH_RECORDS_NS 1100.0
#define GROUP_SAMPLE_NS 1300.0
#define WAIT_SAMPLE_NS 3000.0

#define CPU_SHARE 0.07
#define READER_SWITCHES 300000.0 /* a second, from all CPUs: what we can afford to read */
#define FLOODING_WAITS 2000.0
#define CHURN_FORKS 100.0

#define LONE_FAULTS 30000.0 /* where no thread is born, the counters alone tell whose they are */
#define MOST_FAULTS 250000.0

#define STRAIN_NS (300 * NS_PER_MS) /* a shorter spike is ridden out */
#define STORM 4                     /* times the budget: not so */
#define CALM_NS (2 * NS_PER_S)
#define SETTLED_NS (10 * NS_PER_S)

#define BURST_PERIOD_NS (500 * NS_PER_MS)
#define GALE_PERIOD_NS (4 * NS_PER_S)
#define GALE_SWITCHES 50000.0

double governor_budget(const struct governor *governor, enum watch_mode mode)
{
    double cost_ns =
        mode_is_cpu_wide(mode) ? SWITCH_RECORDS_NS + GROUP_SAMPLE_NS : THREAD_EVENTS_NS;

    cost_ns += GROUP_SAMPLE_NS * (double)governor->hardware_groups;
    cost_ns += governor->wants_waits ? WAIT_SAMPLE_NS : 0;
    return CPU_SHARE * (double)NS_PER_S / cost_ns;
}

/* 1 is all of the budget. */
static double strain(const struct governor *governor, const struct load *load, enum watch_mode mode)
{
    /* A stack at every switch can fill the rings long before it costs the threads much. */
    if (governor->wants_waits && load->has_lost && load->switches > FLOODING_WAITS)
        return 2;
    return fmax(load->switches / governor_budget(governor, mode),
                load->all_switches / READER_SWITCHES);
}

void governor_start(struct governor *governor)
{
    governor->samples_faults = true;
    if (!governor->may_watch_cpus || (governor->is_target_small && governor->has_switch_records))
        governor->mode = WATCH_THREADS;
    else
        governor->mode = governor->has_switch_records ? WATCH_CPUS : WATCH_CPUS_TIMED;
}

/* True once the condition has held for so long. */
static bool lasts(uint64_t *held_ns, bool holds, const struct load *load, uint64_t needed_ns)
{
    *held_ns = holds ? *held_ns + load->duration_ns : 0;
    return *held_ns >= needed_ns;
}

/* Stepping down to bursts loses more than stepping down to a timer, so it is never rushed. */
static bool is_over_budget(struct governor *governor, const struct load *load, double share)
{
    return lasts(&governor->strained_ns, share > 1, load, STRAIN_NS) ||
           (governor->may_watch_cpus && share > STORM);
}

static enum watch_mode next_mode(struct governor *governor, const struct load *load)
{
    double on_threads = strain(governor, load, WATCH_THREADS);
    double on_cpus = strain(governor, load, WATCH_CPUS);
    bool has_churn = load->forks >= CHURN_FORKS;
    bool suits_threads = governor->is_target_small && !has_churn;

    switch (governor->mode) {
    case WATCH_THREADS:
        if (is_over_budget(governor, load, on_threads))
            return !governor->may_watch_cpus ? WATCH_BURSTS
                   : on_cpus > 1             ? WATCH_CPUS_TIMED
                                             : WATCH_CPUS;
        /*
         * A thread's own sampler starts with a whole period, so it misses the shortest threads.
         * With hardware counters, or many CPUs' events to inherit, there is more reason for haste.
         */
        if (governor->may_watch_cpus &&
            (lasts(&governor->churn_ns, has_churn, load,
                   governor->hardware_groups || governor->has_many_cpus ? 1 : STRAIN_NS) ||
             !governor->is_target_small))
            return WATCH_CPUS;
        return WATCH_THREADS;
    case WATCH_BURSTS:
        return lasts(&governor->calm_ns, on_threads < 0.5, load, CALM_NS) ? WATCH_THREADS
                                                                          : WATCH_BURSTS;
    case WATCH_CPUS:
        if (is_over_budget(governor, load, on_cpus))
            return WATCH_CPUS_TIMED;
        return lasts(&governor->calm_ns, suits_threads && on_threads < 0.25, load, SETTLED_NS)
                   ? WATCH_THREADS
                   : WATCH_CPUS;
    case WATCH_CPUS_TIMED:
        break;
    }
    return lasts(&governor->calm_ns, governor->has_switch_records && on_cpus < 0.5, load, CALM_NS)
               ? WATCH_CPUS
               : WATCH_CPUS_TIMED;
}

static bool next_samples_faults(struct governor *governor, const struct load *load)
{
    bool has_births = load->forks > 0;

    if (!governor->samples_faults)
        return lasts(&governor->faults_ns, true, load, has_births ? CALM_NS : SETTLED_NS);
    /* Many a program fills its memory first, and then starts the threads that need the records. */
    return !lasts(&governor->faults_ns, load->faults > (has_births ? MOST_FAULTS : LONE_FAULTS),
                  load, load->faults > MOST_FAULTS ? STRAIN_NS : CALM_NS);
}

/*
 * A thread that has ever had an event pays a little at each switch, until a second after the last
 * event on any thread is closed. Only in a gale does that matter.
 */
struct beat governor_beat(const struct load *load, uint64_t interval_ns)
{
    uint64_t period_ns = interval_ns < BURST_PERIOD_NS ? interval_ns : BURST_PERIOD_NS;

    if (load->switches > GALE_SWITCHES)
        return (struct beat){GALE_PERIOD_NS, GALE_PERIOD_NS / 50, true};
    return (struct beat){period_ns, period_ns / 20, false};
}

bool governor_observe(struct governor *governor, const struct load *load)
{
    enum watch_mode mode = next_mode(governor, load);
    bool samples_faults = next_samples_faults(governor, load) || mode != governor->mode;

    if (mode == governor->mode && samples_faults == governor->samples_faults)
        return false;
    governor->mode = mode;
    governor->samples_faults = samples_faults;
    governor->strained_ns = governor->calm_ns = governor->churn_ns = governor->faults_ns = 0;
    return true;
}
