#include "collect/live/evlist.h"

#include "base/clock.h"
#include "collect/counters/thread_counts.h"
#include "collect/live/evlist_parts.h"

#include <sys/param.h>
#include <unistd.h>

/* `tap` may be NULL. */
static void install(struct watch *watch, enum tap_role role, struct tap *tap, uint64_t now_ns)
{
    if (tap && watch->open[role])
        tap->from_ns = now_ns;
    tap_retire(&watch->taps, watch->open[role], now_ns);
    watch->open[role] = tap;
}

/* Tells the pipeline what it gets from now on. All earlier records must have reached it. */
static void announce(struct watch *watch, uint64_t now_ns)
{
    bool has_switches = watch->access.switches && mode_is_exact(watch->mode);
    bool has_waits = watch->open[TAP_WAITS] && watch->open[TAP_WAITS]->fds.count;

    if (watch->has_waits && !has_waits)
        pipeline_wait_samples(watch->pipeline, false, now_ns);
    pipeline_switches(watch->pipeline,
                      !has_switches                   ? SWITCHES_OFF
                      : mode_is_cpu_wide(watch->mode) ? SWITCHES_CPU_WIDE
                                                      : SWITCHES_PER_TASK,
                      now_ns);
    if (has_waits && !watch->has_waits)
        pipeline_wait_samples(watch->pipeline, true, now_ns);
    watch->has_switches = has_switches;
    watch->has_waits = has_waits;
    if (watch->counts)
        watch->counts->charges_run_time = !has_switches;
}

/* The switch records that the pipeline has been told of do not cover this thread's past. */
static void announce_thread(struct watch *watch, struct thread_number id, uint64_t now_ns)
{
    struct pipeline *pipeline = watch->pipeline;

    if (watch->has_switches && watch->mode == WATCH_THREADS)
        sched_watch(&pipeline->sched, tasks_get(&pipeline->tasks, id.pid, id.tid, CPU_UNKNOWN),
                    now_ns);
}

void watch_reopen(struct watch *watch, bool waits_for_exec)
{
    enum watch_mode mode = watch->governor.mode;
    struct tap *taps[TAP_TRIGGER] = {0};
    struct counts *counts = NULL;
    struct counts *old = watch->counts;

    if (old && !mode_is_cpu_wide(mode) && !mode_is_cpu_wide(watch->mode)) {
        /* Two sets on the same threads could take more descriptors than there are. */
        watch_close_counts(watch);
        old = NULL;
    }
    if (mode != WATCH_BURSTS) {
        opener_choose_threads(watch);
        taps[TAP_NEWS] = opener_news(watch);
        taps[TAP_SAMPLER] = opener_sampler(watch, waits_for_exec);
        taps[TAP_WAITS] = opener_waits(watch);
        taps[TAP_SWITCHES] = opener_switches(watch);
        counts = opener_counts(watch, waits_for_exec);
    }
    if (old)
        old->read(old);

    uint64_t now_ns = monotonic_ns();

    if (counts)
        counts->enable(counts, now_ns);
    for (enum tap_role role = 0; role < TAP_TRIGGER; role++) {
        if (taps[role] && role != TAP_NEWS)
            taps[role]->from_ns = now_ns;
        install(watch, role, taps[role], now_ns);
    }
    watch_drain(watch, now_ns);
    if (old) {
        old->settle(old, now_ns);
        old->close(old, now_ns);
        watch->ledger.hides_cpus |= mode_is_cpu_wide(mode) != mode_is_cpu_wide(watch->mode);
    }
    watch->counts = counts;
    watch->mode = mode;
    watch->mode_ns = now_ns;
    announce(watch, now_ns);
    vec_each (id, &watch->roster.chosen.threads)
        announce_thread(watch, *id, now_ns);
}

void watch_miss_news(struct watch *watch)
{
    pipeline_record(
        watch->pipeline,
        &(struct record){.type = PERF_RECORD_LOST, .cpu = -1, .time_ns = monotonic_ns()});
}

void watch_restart(struct watch *watch)
{
    watch_reopen(watch, false);
    watch_miss_news(watch);
}

/*
 * Lists the threads for a part that is opened afresh. Where only some threads are watched, all
 * parts must have the same: then it reopens all, and is false.
 */
static bool prepare_part(struct watch *watch)
{
    opener_choose_threads(watch);
    if (watch->mode != WATCH_THREADS || !roster_is_partial(&watch->roster))
        return true;
    watch_reopen(watch, false);
    return false;
}

void watch_reopen_sampler(struct watch *watch)
{
    if (watch->mode == WATCH_BURSTS || !prepare_part(watch))
        return;

    struct tap *tap = opener_sampler(watch, false);

    install(watch, TAP_SAMPLER, tap, monotonic_ns());
}

void watch_reopen_switches(struct watch *watch)
{
    if (watch->mode != WATCH_THREADS || !prepare_part(watch))
        return;
    /* While the records still tell whose each fault was, give each thread counters of its own. */
    if (!watch->governor.samples_faults)
        watch_settle(watch);

    struct tap *tap = opener_switches(watch);

    install(watch, TAP_SWITCHES, tap, monotonic_ns());
    thread_counts_sample_faults(watch->counts, watch->governor.samples_faults);
}

void watch_reopen_waits(struct watch *watch)
{
    if (!prepare_part(watch))
        return;

    struct tap *tap = opener_waits(watch);
    uint64_t now_ns = monotonic_ns();

    install(watch, TAP_WAITS, tap, now_ns);
    watch_drain(watch, now_ns);
    announce(watch, now_ns);
}

void watch_close_counts(struct watch *watch)
{
    watch_settle(watch);
    if (watch->counts)
        watch->counts->close(watch->counts, monotonic_ns());
    watch->counts = NULL;
}

void watch_open_counts(struct watch *watch)
{
    if (watch->mode == WATCH_BURSTS || !prepare_part(watch))
        return;

    struct counts *counts = opener_counts(watch, false);
    uint64_t now_ns = monotonic_ns();

    counts->enable(counts, now_ns);
    counts->charges_run_time = !watch->has_switches;
    watch_drain(watch, now_ns);
    watch->counts = counts;
}

static void adopt(struct watch *watch, struct thread_number id)
{
    for (enum tap_role role = 0; role < TAP_TRIGGER; role++) {
        struct tap *tap = watch->open[role];

        if (!tap)
            continue;
        vec_each (event, &tap->events)
            event->attr.disabled = event->attr.enable_on_exec = 0;
        tap->may_overlap = true;
        opener_attach(watch, tap, id.tid);
    }
    thread_counts_add(watch->counts, id.pid, id.tid, false);
    announce_thread(watch, id, monotonic_ns());
}

void watch_adopt_threads(struct watch *watch)
{
    struct roster *roster = &watch->roster;
    struct thread_list worthy = {0};

    roster_list_worthy(roster, &watch->pipeline->tasks, &worthy);
    /* Whatever was listed and was born to a watched thread has its fork record by now. */
    watch_drain(watch, monotonic_ns());
    vec_each (id, &worthy.threads) {
        if (thread_counts_knows(watch->counts, id->tid))
            continue;
        /* The events of threads that have gone are let go of only with all the others. */
        if (watch->open[TAP_SAMPLER]->fds.count >=
            MIN(roster->limit, 2 * roster->listed + 32) * (size_t)cpu_set_count(&watch->watched)) {
            watch_reopen(watch, false);
            break;
        }
        adopt(watch, *id);
    }
    vec_free(&worthy.threads);
}

int watch_open_rings(struct watch *watch, bool *is_mmap)
{
    rings_close(&watch->taps.rings);
    return rings_open(&watch->taps.rings, watch->access.cpus ? -1 : getpid(), &watch->online,
                      &watch->watched, is_mmap);
}

void watch_begin_burst(struct watch *watch)
{
    bool is_mmap;

    /* Without rings this burst hears nothing, and the next tries again. */
    if (!watch->taps.rings.bulk_size)
        watch_open_rings(watch, &is_mmap);
    opener_choose_threads(watch);
    watch->open[TAP_SWITCHES] = opener_switches(watch);
    watch->open[TAP_SAMPLER] = opener_sampler(watch, false);

    uint64_t now_ns = monotonic_ns();

    for (enum tap_role role = TAP_SWITCHES; role <= TAP_SAMPLER; role++) {
        watch->open[role]->from_ns = now_ns;
        watch->open[role]->until_ns = now_ns + watch->beat.length_ns;
    }
    watch_miss_news(watch);
}

void watch_close_taps(struct watch *watch)
{
    for (enum tap_role role = 0; role < TAP_TRIGGER; role++)
        install(watch, role, NULL, monotonic_ns());
}
