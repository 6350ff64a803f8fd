#include "collect/live/evlist_parts.h"

#include "base/clock.h"
#include "collect/counters/cpu_counts.h"
#include "collect/counters/thread_counts.h"

#include <errno.h>
#include <sys/param.h>

#define TAPS_A_THREAD 3 /* news, switches and the sampler, on each CPU */
#define LISTING_ROUNDS 3
#define BURST_THREADS 64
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

void opener_choose_threads(struct watch *watch)
{
    struct roster *roster = &watch->roster;

    if (!follows_threads(watch))
        return;
    roster->limit = watch->descriptors / descriptors_a_thread(watch);
    /* Each burst opens its events anew. */
    if (watch->governor.mode == WATCH_BURSTS)
        roster->limit = MIN(roster->limit, BURST_THREADS);
    roster->limit += !roster->limit;
    roster_choose(roster, &watch->pipeline->tasks);
}

void opener_attach(struct watch *watch, struct tap *tap, pid_t tid)
{
    int cpu = -1;
    int result = tap_attach(&watch->taps, tap, tid, &cpu);

    if (result < 0 && result != -ESRCH && tap->role == TAP_SAMPLER) {
        watch->refused_attr = tap->events.items[0].attr;
        watch->refusal =
            (struct refusal){.error = result, .attr = &watch->refused_attr, .pid = tid, .cpu = cpu};
    }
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
                opener_attach(watch, tap, id->tid);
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
        opener_attach(watch, tap, -1);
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

static struct tap *plain_tap(const struct watch *watch, enum tap_role role,
                             struct perf_event_attr *attr, const struct cpu_set *cpus)
{
    struct tap *tap = tap_new(role);

    attr->inherit = follows_threads(watch) && watch->inherits;
    tap_define(tap, attr, cpus);
    return tap;
}

/* On every CPU, whichever are watched: a file may be mapped on one and run on another. */
struct tap *opener_news(struct watch *watch)
{
    struct perf_event_attr attr = rings_dummy_attr();

    /* No build ids: the kernel would leave their flag set in other profilers' records. */
    attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
    make_room(watch, TAP_NEWS);
    return attach_everywhere(watch, plain_tap(watch, TAP_NEWS, &attr, &watch->online));
}

struct tap *opener_switches(struct watch *watch)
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

struct tap *opener_sampler(struct watch *watch, bool waits_for_exec)
{
    struct perf_event_attr flags = {
        .inherit = follows_threads(watch) && watch->inherits,
        .enable_on_exec = waits_for_exec,
    };
    double share = watch->governor.mode == WATCH_BURSTS ? beat_share(watch->beat) : 1;

    watch->sampler.default_hz =
        sampler_default_hz(follows_threads(watch) ? 1 : cpu_set_count(&watch->watched));
    watch->refusal.error = 0;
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
            opener_attach(watch, tap, id->tid);
    vec_free(&all.threads);
    return are_few;
}

struct tap *opener_waits(struct watch *watch)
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
    attr.sample_regs_user = unwind_regs_mask();
    if (watch->sampler.stack_most)
        attr.sample_stack_user = watch->sampler.wait_stack_bytes;
    make_room(watch, TAP_WAITS);

    struct tap *tap = plain_tap(watch, TAP_WAITS, &attr, &watch->watched);

    return attach_to_focus(watch, tap) ? tap : attach_everywhere(watch, tap);
}

struct counts *opener_counts(struct watch *watch, bool waits_for_exec)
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

    size_t threads = roster_is_partial(&watch->roster) ? watch->roster.limit
                                                       : watch->roster.chosen.threads.count;
    size_t for_taps = threads * (descriptors_a_thread(watch) - descriptors_of_counts(watch));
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
