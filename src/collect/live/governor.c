#include "collect/live/governor.h"

#include "base/clock.h"

#include <math.h>

/* What one switch costs the thread that makes it, as measured in a virtual machine. */
#define THREAD_EVENTS_NS 5000.0 /* mostly stopping and starting the sampling timer */
#define SWITCH_RECORDS_NS 1100.0
#define GROUP_SAMPLE_NS 1300.0
#define WAIT_SAMPLE_NS 3000.0

#define LEAST_FOR_SWITCHES (CPU_BUDGET / 4) /* whatever was asked for by name takes */
#define READER_SWITCHES 300000.0 /* a second, from all CPUs: what we can afford to read */
#define FLOODING_WAITS 2000.0
#define CHURN_FORKS 100.0

#define BRIEF_EXITS 2.5      /* in one window */
#define SAMPLES_AN_EXIT 25.0 /* an exit loses about half a sample */
#define LONE_FAULTS 30000.0  /* where no thread is born, the counters alone tell whose they are */
#define MOST_FAULTS 250000.0

#define STRAIN_NS (300 * NS_PER_MS) /* a shorter spike is ridden out */
#define STORM 4                     /* times the budget: not so */
#define CALM_NS (2 * NS_PER_S)
#define SETTLED_NS (10 * NS_PER_S)

#define BURST_PERIOD_NS (500 * NS_PER_MS)
#define VERY_HIGH_RATE_PERIOD_NS (4 * NS_PER_S)
#define VERY_HIGH_SWITCH_RATE 50000.0

/* Events on a CPU are read at each switch. A thread's leave the PMU with it, and come back. */
static double hardware_switch_ns(const struct governor *governor, enum collect_mode mode)
{
    const struct pmu_cost *cost = &governor->pmu_cost;
    double records_ns = GROUP_SAMPLE_NS * (double)governor->hardware_groups;
    double counters = (double)governor->hardware_counters;

    if (!cost->is_known)
        return records_ns;
    if (mode_is_cpu_wide(mode))
        return records_ns + counters * cost->read_ns;
    return (counters + (governor->hardware_sample_hz > 0)) * cost->schedule_ns;
}

static double share_for_switches(const struct governor *governor)
{
    const struct pmu_cost *cost = &governor->pmu_cost;
    double steady = pmu_cost_of_sampling(cost, governor->hardware_sample_hz) +
                    (governor->hardware_groups > 1 ? pmu_cost_of_multiplexing(cost) : 0);

    return fmax(CPU_BUDGET - steady, LEAST_FOR_SWITCHES);
}

double governor_budget(const struct governor *governor, enum collect_mode mode)
{
    double cost_ns =
        mode_is_cpu_wide(mode) ? SWITCH_RECORDS_NS + GROUP_SAMPLE_NS : THREAD_EVENTS_NS;

    cost_ns += hardware_switch_ns(governor, mode);
    cost_ns += governor->wants_waits ? WAIT_SAMPLE_NS : 0;
    return share_for_switches(governor) * (double)NS_PER_S / cost_ns;
}

/* 1 is all of the budget. */
static double strain(const struct governor *governor, const struct load *load,
                     enum collect_mode mode)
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
        governor->mode = MODE_THREADS;
    else
        governor->mode = governor->has_switch_records ? MODE_CPUS : MODE_CPUS_TIMED;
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

static enum collect_mode next_mode(struct governor *governor, const struct load *load)
{
    double on_threads = strain(governor, load, MODE_THREADS);
    double on_cpus = strain(governor, load, MODE_CPUS);
    bool has_churn = load->forks >= CHURN_FORKS;
    bool misses_samples = load->exits * (double)load->duration_ns > BRIEF_EXITS * NS_PER_S &&
                          load->target_samples < SAMPLES_AN_EXIT * load->exits;
    bool suits_threads = governor->is_target_small && !has_churn && !misses_samples;

    switch (governor->mode) {
    case MODE_THREADS:
        if (is_over_budget(governor, load, on_threads))
            return !governor->may_watch_cpus ? MODE_BURSTS
                   : on_cpus > 1             ? MODE_CPUS_TIMED
                                             : MODE_CPUS;
        /*
         * A thread's own sampled event starts with a whole period, so it misses the shortest
         * threads. With hardware counters, or many CPUs' events to inherit, there is more reason
         * for haste.
         */
        if (governor->may_watch_cpus &&
            (lasts(&governor->churn_ns, has_churn, load,
                   governor->hardware_groups || governor->has_many_cpus ? 1 : STRAIN_NS) ||
             misses_samples || !governor->is_target_small))
            return MODE_CPUS;
        return MODE_THREADS;
    case MODE_BURSTS:
        return lasts(&governor->calm_ns, on_threads < 0.5, load, CALM_NS) ? MODE_THREADS
                                                                          : MODE_BURSTS;
    case MODE_CPUS:
        if (is_over_budget(governor, load, on_cpus))
            return MODE_CPUS_TIMED;
        return lasts(&governor->calm_ns, suits_threads && on_threads < 0.25, load, SETTLED_NS)
                   ? MODE_THREADS
                   : MODE_CPUS;
    case MODE_CPUS_TIMED:
        break;
    }
    return lasts(&governor->calm_ns, governor->has_switch_records && on_cpus < 0.5, load, CALM_NS)
               ? MODE_CPUS
               : MODE_CPUS_TIMED;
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
 * event on any thread is closed. Only at a very high switch rate does that matter.
 */
struct duty_cycle governor_duty_cycle(const struct load *load, uint64_t interval_ns)
{
    uint64_t period_ns = interval_ns < BURST_PERIOD_NS ? interval_ns : BURST_PERIOD_NS;

    if (load->switches > VERY_HIGH_SWITCH_RATE)
        return (struct duty_cycle){VERY_HIGH_RATE_PERIOD_NS, VERY_HIGH_RATE_PERIOD_NS / 50, true};
    return (struct duty_cycle){period_ns, period_ns / 20, false};
}

bool governor_observe(struct governor *governor, const struct load *load)
{
    enum collect_mode mode = next_mode(governor, load);
    bool samples_faults = next_samples_faults(governor, load) || mode != governor->mode;

    if (mode == governor->mode && samples_faults == governor->samples_faults)
        return false;
    governor->mode = mode;
    governor->samples_faults = samples_faults;
    governor->strained_ns = governor->calm_ns = governor->churn_ns = governor->faults_ns = 0;
    return true;
}
