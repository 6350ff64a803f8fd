#include "collect/live/evlist.h"

#include "base/clock.h"
#include "collect/abi/sys.h"
#include "collect/counters/thread_counts.h"
#include "collect/live/evlist_parts.h"
#include "collect/samplers/waits/waits.h"

#include <sys/param.h>
#include <unistd.h>

/* `evsel` may be NULL. */
static void install(struct evlist *evlist, enum evsel_role role, struct evsel *evsel,
                    uint64_t now_ns)
{
    if (evsel && evlist->open[role])
        evsel->from_ns = now_ns;
    evsel_retire(&evlist->evsels, evlist->open[role], now_ns);
    evlist->open[role] = evsel;
}

/* Tells the pipeline what it gets from now on. All earlier records must have reached it. */
static void announce(struct evlist *evlist, uint64_t now_ns)
{
    bool has_switches = evlist->access.switches && mode_is_exact(evlist->mode);
    bool has_waits = evlist->open[EVSEL_WAITS] && evlist->open[EVSEL_WAITS]->fds.count;

    if (evlist->has_waits && !has_waits)
        pipeline_sampler_event(evlist->pipeline, &waits_sampler, false, now_ns);
    pipeline_switches(evlist->pipeline,
                      !has_switches                    ? SWITCHES_OFF
                      : mode_is_cpu_wide(evlist->mode) ? SWITCHES_CPU_WIDE
                                                       : SWITCHES_PER_TASK,
                      now_ns);
    if (has_waits && !evlist->has_waits)
        pipeline_sampler_event(evlist->pipeline, &waits_sampler, true, now_ns);
    evlist->pipeline->tasks.follows_threads = evlist->mode == MODE_THREADS;
    evlist->has_switches = has_switches;
    evlist->has_waits = has_waits;
    if (evlist->counts)
        evlist->counts->charges_run_time = !has_switches;
}

/* The switch records that the pipeline has been told of do not cover this thread's past. */
static void announce_thread(struct evlist *evlist, struct thread_number id, uint64_t now_ns)
{
    struct pipeline *pipeline = evlist->pipeline;

    if (evlist->has_switches && evlist->mode == MODE_THREADS)
        sched_watch(&pipeline->sched, tasks_get(&pipeline->tasks, id.pid, id.tid, CPU_UNKNOWN),
                    now_ns);
}

void evlist_reopen(struct evlist *evlist, bool waits_for_exec)
{
    enum collect_mode mode = evlist->governor.mode;
    struct evsel *evsels[EVSEL_TRIGGER] = {0};
    struct counts *counts = NULL;
    struct counts *old = evlist->counts;

    if (old && !mode_is_cpu_wide(mode) && !mode_is_cpu_wide(evlist->mode)) {
        /* Two sets on the same threads could take more descriptors than there are. */
        evlist_close_counts(evlist);
        old = NULL;
    }
    if (mode != MODE_BURSTS) {
        evlist_choose_threads(evlist);
        evsels[EVSEL_SIDEBAND] = evlist_new_sideband(evlist);
        evsels[EVSEL_SAMPLING] = evlist_new_sampling(evlist, waits_for_exec);
        evsels[EVSEL_WAITS] = evlist_new_waits(evlist);
        evsels[EVSEL_SWITCHES] = evlist_new_switches(evlist);
        counts = evlist_new_counts(evlist, waits_for_exec);
    }
    if (old) {
        old->read(old);
        old->stop(old);
    }

    uint64_t now_ns = monotonic_ns();

    if (counts)
        counts->enable(counts, now_ns);
    counts_gap_end(&evlist->counts_gap, now_ns);
    for (enum evsel_role role = 0; role < EVSEL_TRIGGER; role++) {
        if (evsels[role] && role != EVSEL_SIDEBAND)
            evsels[role]->from_ns = now_ns;
        install(evlist, role, evsels[role], now_ns);
    }
    evlist_drain(evlist, now_ns);
    if (old) {
        old->settle(old, now_ns);
        old->close(old, now_ns);
        evlist->counts_table.hides_cpus |= mode_is_cpu_wide(mode) != mode_is_cpu_wide(evlist->mode);
    }
    evlist->counts = counts;
    evlist->mode = mode;
    evlist->mode_ns = now_ns;
    announce(evlist, now_ns);
    vec_each (id, &evlist->thread_map.chosen.threads)
        announce_thread(evlist, *id, now_ns);
}

void evlist_miss_sideband(struct evlist *evlist)
{
    pipeline_record(
        evlist->pipeline,
        &(struct record){.type = PERF_RECORD_LOST, .cpu = -1, .time_ns = monotonic_ns()});
}

void evlist_restart(struct evlist *evlist)
{
    evlist_reopen(evlist, false);
    evlist_miss_sideband(evlist);
}

/*
 * Lists the threads for a part that is opened afresh. Where only some threads are watched, all
 * parts must have the same: then it reopens all, and is false.
 */
static bool prepare_part(struct evlist *evlist)
{
    evlist_choose_threads(evlist);
    if (evlist->mode != MODE_THREADS || !thread_map_is_partial(&evlist->thread_map))
        return true;
    evlist_reopen(evlist, false);
    return false;
}

void evlist_reopen_sampling(struct evlist *evlist)
{
    if (evlist->mode == MODE_BURSTS || !prepare_part(evlist))
        return;

    struct evsel *evsel = evlist_new_sampling(evlist, false);

    install(evlist, EVSEL_SAMPLING, evsel, monotonic_ns());
}

void evlist_reopen_switches(struct evlist *evlist)
{
    if (evlist->mode != MODE_THREADS || !prepare_part(evlist))
        return;
    /* While the records still tell whose each fault was, give each thread counters of its own. */
    if (!evlist->governor.samples_faults)
        evlist_settle(evlist);

    struct evsel *evsel = evlist_new_switches(evlist);

    install(evlist, EVSEL_SWITCHES, evsel, monotonic_ns());
    thread_counts_sample_faults(evlist->counts, evlist->governor.samples_faults);
}

void evlist_reopen_waits(struct evlist *evlist)
{
    if (!prepare_part(evlist))
        return;

    struct evsel *evsel = evlist_new_waits(evlist);
    uint64_t now_ns = monotonic_ns();

    install(evlist, EVSEL_WAITS, evsel, now_ns);
    evlist_drain(evlist, now_ns);
    announce(evlist, now_ns);
}

void evlist_free_sampled_counter(struct evlist *evlist)
{
    const struct evsel *evsel = evlist->open[EVSEL_SAMPLING];

    for (size_t i = 0; evsel && evsel->takes_counter && i < evsel->fds.count; i++)
        perf_sys->ioctl(evsel->fds.items[i], PERF_EVENT_IOC_DISABLE, 0);
}

void evlist_close_counts(struct evlist *evlist)
{
    if (evlist->counts)
        evlist->counts_gap.since_ns = monotonic_ns();
    evlist_settle(evlist);
    if (evlist->counts)
        evlist->counts->close(evlist->counts, monotonic_ns());
    evlist->counts = NULL;
}

void evlist_open_counts(struct evlist *evlist)
{
    if (evlist->mode == MODE_BURSTS || !prepare_part(evlist))
        return;

    struct counts *counts = evlist_new_counts(evlist, false);
    uint64_t now_ns = monotonic_ns();

    counts->enable(counts, now_ns);
    counts_gap_end(&evlist->counts_gap, now_ns);
    counts->charges_run_time = !evlist->has_switches;
    evlist_drain(evlist, now_ns);
    evlist->counts = counts;
}

static void adopt(struct evlist *evlist, struct thread_number id)
{
    for (enum evsel_role role = 0; role < EVSEL_TRIGGER; role++) {
        struct evsel *evsel = evlist->open[role];

        if (!evsel)
            continue;
        vec_each (event, &evsel->events)
            event->attr.disabled = event->attr.enable_on_exec = 0;
        evsel->may_overlap = true;
        evlist_attach(evlist, evsel, id.tid);
    }
    thread_counts_add(evlist->counts, id.pid, id.tid, false);
    announce_thread(evlist, id, monotonic_ns());
}

void evlist_adopt_threads(struct evlist *evlist)
{
    struct thread_map *thread_map = &evlist->thread_map;
    struct thread_list worthy = {0};

    thread_map_list_worthy(thread_map, &evlist->pipeline->tasks, &worthy);
    /* Whatever was listed and was born to a watched thread has its fork record by now. */
    evlist_drain(evlist, monotonic_ns());
    vec_each (id, &worthy.threads) {
        if (thread_counts_knows(evlist->counts, id->tid))
            continue;
        /* The events of threads that have gone are let go of only with all the others. */
        if (evlist->open[EVSEL_SAMPLING]->fds.count >=
            MIN(thread_map->limit, 2 * thread_map->listed + 32) *
                (size_t)cpu_set_count(&evlist->watched)) {
            evlist_reopen(evlist, false);
            break;
        }
        adopt(evlist, *id);
    }
    vec_free(&worthy.threads);
}

int evlist_open_rings(struct evlist *evlist, bool *is_mmap)
{
    rings_close(&evlist->evsels.rings);
    return rings_open(&evlist->evsels.rings, evlist->access.cpus ? -1 : getpid(), &evlist->online,
                      &evlist->watched, is_mmap);
}

void evlist_begin_burst(struct evlist *evlist)
{
    bool is_mmap;

    /* Without rings this burst hears nothing, and the next tries again. */
    if (!evlist->evsels.rings.bulk_size)
        evlist_open_rings(evlist, &is_mmap);
    evlist_choose_threads(evlist);
    evlist->open[EVSEL_SWITCHES] = evlist_new_switches(evlist);
    evlist->open[EVSEL_SAMPLING] = evlist_new_sampling(evlist, false);

    uint64_t now_ns = monotonic_ns();

    for (enum evsel_role role = EVSEL_SWITCHES; role <= EVSEL_SAMPLING; role++) {
        evlist->open[role]->from_ns = now_ns;
        evlist->open[role]->until_ns = now_ns + evlist->duty_cycle.length_ns;
    }
    evlist_miss_sideband(evlist);
}

void evlist_close_evsels(struct evlist *evlist)
{
    for (enum evsel_role role = 0; role < EVSEL_TRIGGER; role++)
        install(evlist, role, NULL, monotonic_ns());
}
