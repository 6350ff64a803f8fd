#include "collect/live/evlist_parts.h"

#include "base/clock.h"
#include "collect/counters/cpu_counts.h"
#include "collect/counters/thread_counts.h"

#include <errno.h>
#include <sys/param.h>

#define EVSELS_A_THREAD 3 /* side-band records, switches and the sampled event, on each CPU */
#define LISTING_ROUNDS 3
#define BURST_THREADS 64
#define WAIT_DESCRIPTORS_MOST 1024
#define TIMER_LEAST_NS (3100 * NS_PER_US) /* out of step with the sampling rate */
#define TIMER_NS_A_CPU (30 * NS_PER_US)

static bool follows_threads(const struct evlist *evlist)
{
    return !mode_is_cpu_wide(evlist->governor.mode);
}

static size_t descriptors_of_counts(const struct evlist *evlist)
{
    size_t count =
        evlist->plan.natives.count - 3; /* the clock, switches and migrations take none */

    return evlist->config->target.has_cpus ? count * (size_t)cpu_set_count(&evlist->watched)
                                           : count;
}

static size_t descriptors_a_thread(const struct evlist *evlist)
{
    size_t evsels = EVSELS_A_THREAD + (size_t)(evlist->request.waits && evlist->access.kernel);

    return evsels * (size_t)cpu_set_count(&evlist->online) + descriptors_of_counts(evlist);
}

void evlist_choose_threads(struct evlist *evlist)
{
    struct thread_map *thread_map = &evlist->thread_map;

    if (!follows_threads(evlist))
        return;
    thread_map->limit = evlist->descriptors / descriptors_a_thread(evlist);
    /* Each burst opens its events anew. */
    if (evlist->governor.mode == MODE_BURSTS)
        thread_map->limit = MIN(thread_map->limit, BURST_THREADS);
    thread_map->limit += !thread_map->limit;
    thread_map_choose(thread_map, &evlist->pipeline->tasks);
}

void evlist_attach(struct evlist *evlist, struct evsel *evsel, pid_t tid)
{
    int cpu = -1;
    int result = evsel_attach(&evlist->evsels, evsel, tid, &cpu);

    if (result < 0 && result != -ESRCH && evsel->role == EVSEL_SAMPLING) {
        evlist->refused_attr = evsel->events.items[0].attr;
        evlist->refusal = (struct refusal){
            .error = result, .attr = &evlist->refused_attr, .pid = tid, .cpu = cpu};
    }
}

/* A thread that is born meanwhile, to one not yet attached, inherits nothing: so list again. */
static void attach_threads(struct evlist *evlist, struct evsel *evsel)
{
    struct thread_map *thread_map = &evlist->thread_map;
    struct map attached = {0};

    for (int round = 0; round < LISTING_ROUNDS; round++) {
        size_t before = attached.count;

        vec_each (id, &thread_map->chosen.threads) {
            if (!map_insert(&attached, (uint64_t)id->tid)->value++ &&
                attached.count <= thread_map->limit)
                evlist_attach(evlist, evsel, id->tid);
        }
        evsel->may_overlap |= round > 0 && attached.count > before;
        if (attached.count == before || thread_map_is_partial(thread_map) || !evlist->inherits)
            break;
        thread_map_choose(thread_map, &evlist->pipeline->tasks);
    }
    map_fini(&attached);
}

static struct evsel *attach_everywhere(struct evlist *evlist, struct evsel *evsel)
{
    if (follows_threads(evlist))
        attach_threads(evlist, evsel);
    else
        evlist_attach(evlist, evsel, -1);
    return evsel;
}

/* Closes the old evsel first where there are no descriptors or counters for two. */
static void make_room(struct evlist *evlist, enum evsel_role role)
{
    struct evsel *old = evlist->open[role];

    if (old &&
        (old->takes_counter ||
         (follows_threads(evlist) &&
          evlist->thread_map.chosen.threads.count * descriptors_a_thread(evlist) + old->fds.count >
              evlist->descriptors))) {
        evsel_retire(&evlist->evsels, old, monotonic_ns());
        evlist->open[role] = NULL;
    }
}

static struct evsel *plain_evsel(const struct evlist *evlist, enum evsel_role role,
                                 struct perf_event_attr *attr, const struct cpu_set *cpus)
{
    struct evsel *evsel = evsel_new(role);

    attr->inherit = follows_threads(evlist) && evlist->inherits;
    evsel_define(evsel, attr, cpus);
    return evsel;
}

/* On every CPU, whichever are watched: a file may be mapped on one and run on another. */
struct evsel *evlist_new_sideband(struct evlist *evlist)
{
    struct perf_event_attr attr = rings_dummy_attr();

    /* No build ids: the kernel would leave their flag set in other profilers' records. */
    attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
    make_room(evlist, EVSEL_SIDEBAND);
    return attach_everywhere(evlist, plain_evsel(evlist, EVSEL_SIDEBAND, &attr, &evlist->online));
}

struct evsel *evlist_new_switches(struct evlist *evlist)
{
    const struct governor *governor = &evlist->governor;
    struct perf_event_attr attr = rings_dummy_attr();

    if (governor->mode == MODE_CPUS_TIMED)
        return NULL;
    if (governor->mode == MODE_THREADS && governor->samples_faults) {
        attr.config = PERF_COUNT_SW_PAGE_FAULTS;
        attr.sample_period = 1;
        attr.exclude_kernel = attr.exclude_hv = !evlist->access.kernel;
    }
    attr.context_switch = evlist->access.switches;
    make_room(evlist, EVSEL_SWITCHES);
    return attach_everywhere(evlist, plain_evsel(evlist, EVSEL_SWITCHES, &attr, &evlist->watched));
}

struct evsel *evlist_new_sampling(struct evlist *evlist, bool waits_for_exec)
{
    struct perf_event_attr flags = {
        .inherit = follows_threads(evlist) && evlist->inherits,
        .enable_on_exec = waits_for_exec,
    };
    double share = evlist->governor.mode == MODE_BURSTS ? duty_cycle_share(evlist->duty_cycle) : 1;

    evlist->sampling.default_hz =
        sampling_default_hz(follows_threads(evlist) ? 1 : cpu_set_count(&evlist->watched));
    evlist->refusal.error = 0;
    make_room(evlist, EVSEL_SAMPLING);
    return attach_everywhere(evlist,
                             sampling_evsel(&evlist->sampling, &evlist->watched, share, &flags));
}

static bool is_in_focus(const struct collect_request *request, int32_t pid)
{
    for (uint32_t i = 0; i < request->pid_count && i < REQUEST_PID_LIMIT; i++)
        if (request->pids[i] == pid)
            return true;
    return false;
}

/* Spares the rest of the machine where the processes in focus have few threads. */
static bool attach_to_focus(struct evlist *evlist, struct evsel *evsel)
{
    struct thread_list all = {0};
    size_t count = 0;

    if (!evlist->request.pid_count)
        return false;
    target_list_threads(&evlist->pipeline->tasks, &all);
    vec_each (id, &all.threads)
        if (is_in_focus(&evlist->request, id->pid))
            all.threads.items[count++] = *id;
    all.threads.count = count;

    size_t descriptors = count * (size_t)cpu_set_count(&evlist->watched);
    bool are_few =
        count && descriptors <= WAIT_DESCRIPTORS_MOST && descriptors <= evlist->descriptors;

    evsel->events.items[0].attr.inherit |= are_few;
    vec_each (id, &all.threads)
        if (are_few)
            evlist_attach(evlist, evsel, id->tid);
    vec_free(&all.threads);
    return are_few;
}

struct evsel *evlist_new_waits(struct evlist *evlist)
{
    struct perf_event_attr attr = rings_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);

    evlist->sampling.are_waits_stale = false;
    if (!evlist->request.waits || !evlist->access.kernel || !evlist->access.switches ||
        !mode_is_exact(evlist->governor.mode))
        return NULL;
    attr.sample_period = 1;
    attr.exclude_idle = 1;
    sampling_ask_for_stacks(&evlist->sampling, &attr);
    /* The kernel's frames and the registers tell what the wait is for, whatever the call graph. */
    attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = unwind_regs_mask();
    if (evlist->sampling.stack_most)
        attr.sample_stack_user = evlist->sampling.wait_stack_bytes;
    make_room(evlist, EVSEL_WAITS);

    struct evsel *evsel = plain_evsel(evlist, EVSEL_WAITS, &attr, &evlist->watched);

    return attach_to_focus(evlist, evsel) ? evsel : attach_everywhere(evlist, evsel);
}

struct counts *evlist_new_counts(struct evlist *evlist, bool waits_for_exec)
{
    const struct target *target = &evlist->config->target;
    enum collect_mode mode = evlist->governor.mode;

    if (mode_is_cpu_wide(mode)) {
        /* Slower on many CPUs, and never so fast that the kernel throttles it with its group. */
        uint64_t timer_ns = TIMER_LEAST_NS + 2 * NS_PER_S / evlist->sampling.kernel_hz +
                            TIMER_NS_A_CPU * (uint64_t)cpu_set_count(&evlist->watched);

        return cpu_counts_open(evlist->pipeline, &evlist->counts_table, &evlist->evsels,
                               &evlist->load_stats, &evlist->watched,
                               mode == MODE_CPUS_TIMED ? timer_ns : 0);
    }

    size_t threads = thread_map_is_partial(&evlist->thread_map)
                         ? evlist->thread_map.limit
                         : evlist->thread_map.chosen.threads.count;
    size_t for_evsels = threads * (descriptors_a_thread(evlist) - descriptors_of_counts(evlist));
    struct counts *counts = thread_counts_open(
        evlist->pipeline, &evlist->counts_table,
        &(struct thread_counts_config){
            .cpus = target->has_cpus ? &evlist->watched : NULL,
            .inherits = evlist->inherits,
            .descriptor_limit =
                for_evsels < evlist->descriptors ? evlist->descriptors - for_evsels : 0,
        });

    thread_counts_sample_faults(counts, evlist->governor.samples_faults);
    vec_each (id, &evlist->thread_map.chosen.threads)
        thread_counts_add(counts, id->pid, id->tid,
                          waits_for_exec && id->tid == target->launched_pid);
    return counts;
}
