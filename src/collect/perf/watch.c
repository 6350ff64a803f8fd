#include "collect/perf/watch.h"

#include "base/clock.h"
#include "collect/counters/cpu_counts.h"
#include "collect/counters/thread_counts.h"

#include <errno.h>

#define TAPS_A_THREAD 3 /* news, switches and the sampler, on each CPU */
#define LISTING_ROUNDS 3
#define WAIT_DESCRIPTORS_MOST 1024
#define TIMER_LEAST_NS (3100 * NS_PER_US) /* off the sampler's beat */
#define TIMER_NS_A_CPU (30 * NS_PER_US)

static bool follows_threads(const struct watch *watch)
{
    return !mode_is_cpu_wide(watch->governor.mode);
}

static size_t descriptors_of_counts(const struct watch *watch)
{
    size_t count = watch->plan.natives.count - 3; /* the clock, switches and migrations take none */

    return watch->config->target.has_cpus ? count * (size_t)cpu_set_count(&watch->watched) : count;
}

static size_t descriptors_a_thread(const struct watch *watch)
{
    size_t taps = TAPS_A_THREAD + (size_t)(watch->wishes.waits && watch->access.kernel);

    return taps * (size_t)cpu_set_count(&watch->online) + descriptors_of_counts(watch);
}

/* Lists the threads to open events on, if that is the mode. */
static void choose_threads(struct watch *watch)
{
    struct roster *roster = &watch->roster;

    if (!follows_threads(watch))
        return;
    roster->limit = watch->descriptors / descriptors_a_thread(watch);
    roster->limit += !roster->limit;
    /* A partial choice stands until all is reopened, so that every tap has the same threads. */
    if (!roster_is_partial(roster) || !watch->open[TAP_SAMPLER])
        roster_choose(roster, &watch->pipeline->tasks);
}

/* False if the thread was refused, or has gone. */
static bool attach(struct watch *watch, struct tap *tap, pid_t tid)
{
    int cpu = -1;
    int result = tap_attach(&watch->taps, tap, tid, &cpu);

    if (result < 0 && result != -ESRCH && tap->role == TAP_SAMPLER) {
        watch->refused_attr = tap->events.items[0].attr;
        watch->refusal =
            (struct refusal){.error = result, .attr = &watch->refused_attr, .pid = tid, .cpu = cpu};
        watch->refused_threads++;
    }
    return result == 0;
}

/* A thread that is born meanwhile, to one not yet attached, inherits nothing: so list again. */
static void attach_threads(struct watch *watch, struct tap *tap)
{
    struct roster *roster = &watch->roster;
    struct map attached = {0};

    for (int round = 0; round < LISTING_ROUNDS; round++) {
        size_t before = attached.count;

        vec_each (id, &roster->chosen.threads) {
            if (!map_insert(&attached, (uint64_t)id->tid)->value++ &&
                attached.count <= roster->limit)
                attach(watch, tap, id->tid);
        }
        tap->may_overlap |= round > 0 && attached.count > before;
        if (attached.count == before || roster_is_partial(roster) || !watch->inherits)
            break;
        roster_choose(roster, &watch->pipeline->tasks);
    }
    map_fini(&attached);
}

static struct tap *attach_everywhere(struct watch *watch, struct tap *tap)
{
    if (follows_threads(watch))
        attach_threads(watch, tap);
    else
        attach(watch, tap, -1);
    return tap;
}

/* Closes the old tap first where there are no descriptors for two. */
static void make_room(struct watch *watch, enum tap_role role)
{
    struct tap *old = watch->open[role];

    if (old && follows_threads(watch) &&
        watch->roster.chosen.threads.count * descriptors_a_thread(watch) + old->fds.count >
            watch->descriptors) {
        tap_retire(&watch->taps, old, monotonic_ns());
        watch->open[role] = NULL;
    }
}

/* `tap` may be NULL. */
static void install(struct watch *watch, enum tap_role role, struct tap *tap, uint64_t now_ns)
{
    if (tap && watch->open[role])
        tap->from_ns = now_ns;
    tap_retire(&watch->taps, watch->open[role], now_ns);
    watch->open[role] = tap;
}

static struct tap *plain_tap(const struct watch *watch, enum tap_role role,
                             struct perf_event_attr *attr, const struct cpu_set *cpus)
{
    struct tap *tap = tap_new(role);

    attr->inherit = follows_threads(watch) && watch->inherits;
    tap_define(tap, attr, cpus);
    return tap;
}

/* On every CPU, whichever are watched: a file may be mapped on one and run on another. */
static struct tap *open_news(struct watch *watch)
{
    struct perf_event_attr attr = rings_dummy_attr();

    /* No build ids: the kernel would leave their flag set in other profilers' records. */
    attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
    make_room(watch, TAP_NEWS);
    return attach_everywhere(watch, plain_tap(watch, TAP_NEWS, &attr, &watch->online));
}

static struct tap *open_switches(struct watch *watch)
{
    const struct governor *governor = &watch->governor;
    struct perf_event_attr attr = rings_dummy_attr();

    if (governor->mode == WATCH_CPUS_TIMED)
        return NULL;
    if (governor->mode == WATCH_THREADS && governor->samples_faults) {
        attr.config = PERF_COUNT_SW_PAGE_FAULTS;
        attr.sample_period = 1;
        attr.exclude_kernel = attr.exclude_hv = !watch->access.kernel;
    }
    attr.context_switch = watch->access.switches;
    make_room(watch, TAP_SWITCHES);
    return attach_everywhere(watch, plain_tap(watch, TAP_SWITCHES, &attr, &watch->watched));
}

static struct tap *open_sampler(struct watch *watch, bool waits_for_exec)
{
    struct perf_event_attr flags = {
        .inherit = follows_threads(watch) && watch->inherits,
        .enable_on_exec = waits_for_exec,
    };
    double share = watch->governor.mode == WATCH_BURSTS ? BURST_SHARE : 1;

    watch->sampler.default_hz =
        sampler_default_hz(follows_threads(watch) ? 1 : cpu_set_count(&watch->watched));
    watch->refusal.error = 0;
    watch->refused_threads = 0;
    make_room(watch, TAP_SAMPLER);
    return attach_everywhere(watch, sampler_tap(&watch->sampler, &watch->watched, share, &flags));
}

static bool is_in_focus(const struct wishes *wishes, int32_t pid)
{
    for (uint32_t i = 0; i < wishes->pid_count && i < WISH_PID_LIMIT; i++)
        if (wishes->pids[i] == pid)
            return true;
    return false;
}

/* Spares the rest of the machine where the processes in focus have few threads. */
static bool attach_to_focus(struct watch *watch, struct tap *tap)
{
    struct thread_list all = {0};
    size_t count = 0;

    if (!watch->wishes.pid_count)
        return false;
    target_list_threads(&watch->pipeline->tasks, &all);
    vec_each (id, &all.threads)
        if (is_in_focus(&watch->wishes, id->pid))
            all.threads.items[count++] = *id;
    all.threads.count = count;

    size_t descriptors = count * (size_t)cpu_set_count(&watch->watched);
    bool are_few =
        count && descriptors <= WAIT_DESCRIPTORS_MOST && descriptors <= watch->descriptors;

    tap->events.items[0].attr.inherit |= are_few;
    vec_each (id, &all.threads)
        if (are_few)
            attach(watch, tap, id->tid);
    vec_free(&all.threads);
    return are_few;
}

static struct tap *open_waits(struct watch *watch)
{
    struct perf_event_attr attr = rings_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);

    watch->sampler.are_waits_stale = false;
    if (!watch->wishes.waits || !watch->access.kernel || !watch->access.switches ||
        !mode_is_exact(watch->governor.mode))
        return NULL;
    attr.sample_period = 1;
    attr.exclude_idle = 1;
    sampler_ask_for_stacks(&watch->sampler, &attr);
    /* The kernel's frames and the registers tell what the wait is for, whatever the call graph. */
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = unwind_regs_mask() | unwind_syscall_regs_mask();
    if (watch->sampler.stack_most)
        attr.sample_stack_user = watch->sampler.wait_stack_bytes;
    make_room(watch, TAP_WAITS);

    struct tap *tap = plain_tap(watch, TAP_WAITS, &attr, &watch->watched);

    return attach_to_focus(watch, tap) ? tap : attach_everywhere(watch, tap);
}

static struct counts *open_counts(struct watch *watch, bool waits_for_exec)
{
    const struct target *target = &watch->config->target;
    enum watch_mode mode = watch->governor.mode;

    if (mode_is_cpu_wide(mode)) {
        /* Slower on many CPUs, and never so fast that the kernel throttles it with its group. */
        uint64_t timer_ns = TIMER_LEAST_NS + 2 * NS_PER_S / watch->sampler.kernel_hz +
                            TIMER_NS_A_CPU * (uint64_t)cpu_set_count(&watch->watched);

        return cpu_counts_open(watch->pipeline, &watch->ledger, &watch->taps, &watch->pulse,
                               &watch->watched, mode == WATCH_CPUS_TIMED ? timer_ns : 0);
    }

    size_t for_taps = watch->roster.chosen.threads.count *
                      (descriptors_a_thread(watch) - descriptors_of_counts(watch));
    struct counts *counts = thread_counts_open(
        watch->pipeline, &watch->ledger,
        &(struct thread_counts_config){
            .cpus = target->has_cpus ? &watch->watched : NULL,
            .inherits = watch->inherits,
            .descriptor_limit = for_taps < watch->descriptors ? watch->descriptors - for_taps : 0,
        });

    thread_counts_sample_faults(counts, watch->governor.samples_faults);
    vec_each (id, &watch->roster.chosen.threads)
        thread_counts_add(counts, id->pid, id->tid,
                          waits_for_exec && id->tid == target->launched_pid);
    return counts;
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

/* The switch records that the pipeline has been told of do not cover these threads' past. */
static void announce_threads(struct watch *watch, const struct thread_list *list, uint64_t now_ns)
{
    struct pipeline *pipeline = watch->pipeline;

    vec_each (id, &list->threads)
        if (watch->has_switches)
            sched_watch(&pipeline->sched, tasks_get(&pipeline->tasks, id->pid, id->tid, -1),
                        now_ns);
}

void watch_reopen(struct watch *watch, bool waits_for_exec)
{
    enum watch_mode mode = watch->governor.mode;
    struct tap *taps[TAP_TRIGGER] = {0};
    struct counts *counts = NULL;
    struct counts *old = watch->counts;

    if (old && follows_threads(watch) && !mode_is_cpu_wide(watch->mode)) {
        /* Two sets on the same threads could take more descriptors than there are. */
        watch_close_counts(watch);
        old = NULL;
    }
    if (mode != WATCH_BURSTS) {
        watch->roster.listed = 0;
        choose_threads(watch);
        taps[TAP_NEWS] = open_news(watch);
        taps[TAP_SAMPLER] = open_sampler(watch, waits_for_exec);
        taps[TAP_WAITS] = open_waits(watch);
        taps[TAP_SWITCHES] = open_switches(watch);
        counts = open_counts(watch, waits_for_exec);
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
    announce(watch, now_ns);
    if (mode == WATCH_THREADS)
        announce_threads(watch, &watch->roster.chosen, now_ns);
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

void watch_reopen_sampler(struct watch *watch)
{
    if (watch->mode == WATCH_BURSTS)
        return;
    choose_threads(watch);

    struct tap *tap = open_sampler(watch, false);

    install(watch, TAP_SAMPLER, tap, monotonic_ns());
}

void watch_reopen_switches(struct watch *watch)
{
    if (watch->mode != WATCH_THREADS)
        return;
    choose_threads(watch);

    struct tap *tap = open_switches(watch);

    install(watch, TAP_SWITCHES, tap, monotonic_ns());
    thread_counts_sample_faults(watch->counts, watch->governor.samples_faults);
}

void watch_reopen_waits(struct watch *watch)
{
    choose_threads(watch);

    struct tap *tap = open_waits(watch);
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
    if (watch->mode == WATCH_BURSTS)
        return;
    choose_threads(watch);

    struct counts *counts = open_counts(watch, false);
    uint64_t now_ns = monotonic_ns();

    counts->enable(counts, now_ns);
    counts->charges_run_time = !watch->has_switches;
    watch_drain(watch, now_ns);
    watch->counts = counts;
}

void watch_adopt_threads(struct watch *watch)
{
    struct roster *roster = &watch->roster;
    struct thread_list adopted = {0};
    bool was_partial = roster_is_partial(roster);
    bool has_newcomer = roster_choose(roster, &watch->pipeline->tasks);
    const struct tap *sampler = watch->open[TAP_SAMPLER];
    size_t cpu_count = (size_t)cpu_set_count(&watch->watched);

    /* The events of threads that have gone are let go of only with all the others. */
    if (has_newcomer || was_partial != roster_is_partial(roster) ||
        sampler->fds.count > (2 * roster->listed + 32) * cpu_count) {
        watch_reopen(watch, false);
        return;
    }
    /* Whatever was listed and was born to a watched thread has its fork record by now. */
    watch_drain(watch, monotonic_ns());
    vec_each (id, &roster->chosen.threads) {
        if (was_partial || thread_counts_knows(watch->counts, id->tid) ||
            sampler->fds.count >= roster->limit * cpu_count)
            continue;
        for (enum tap_role role = 0; role < TAP_TRIGGER; role++) {
            struct tap *tap = watch->open[role];

            if (!tap)
                continue;
            vec_each (event, &tap->events)
                event->attr.disabled = event->attr.enable_on_exec = 0;
            tap->may_overlap = true;
            attach(watch, tap, id->tid);
        }
        thread_counts_add(watch->counts, id->pid, id->tid, false);
        vec_push(&adopted.threads, *id);
    }
    announce_threads(watch, &adopted, monotonic_ns());
    vec_free(&adopted.threads);
}

void watch_begin_burst(struct watch *watch, uint64_t length_ns)
{
    choose_threads(watch);
    watch->open[TAP_SWITCHES] = open_switches(watch);
    watch->open[TAP_SAMPLER] = open_sampler(watch, false);

    uint64_t now_ns = monotonic_ns();

    for (enum tap_role role = TAP_SWITCHES; role <= TAP_SAMPLER; role++) {
        watch->open[role]->from_ns = now_ns;
        watch->open[role]->until_ns = now_ns + length_ns;
    }
    watch_miss_news(watch);
}

void watch_close_taps(struct watch *watch)
{
    for (enum tap_role role = 0; role < TAP_TRIGGER; role++)
        install(watch, role, NULL, monotonic_ns());
}
