/* Decides when to drain, and when what is open has to change. */
#include "collect/live/perf_source.h"

#include "base/clock.h"
#include "collect/counters/thread_counts.h"
#include "collect/host/host.h"
#include "collect/live/event_choice.h"
#include "collect/live/report.h"
#include "collect/samplers/branches.h"
#include "collect/samplers/waits/waits.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#define FIRST_DRAIN_NS (20 * NS_PER_MS) /* early, so that files start to load */
#define DRAIN_NS (250 * NS_PER_MS)

/* After side-band records, more may gather for so long. A command line ends with its process. */
#define SIDEBAND_PAUSE_NS (25 * NS_PER_MS)
#define SIDEBAND_PAUSE_FOR_ARGS_NS (5 * NS_PER_MS)

/* When another thread execs, the first one's EXIT record comes so long before the COMM record. */
#define EXEC_RECORD_NS (4 * NS_PER_MS)

#define FIRST_CHECKUP_NS (50 * NS_PER_MS)
#define COUNTER_CHECK_NS (500 * NS_PER_MS)
#define ADOPTION_NS (900 * NS_PER_MS)
#define RANKING_NS (2 * NS_PER_S)

/* A small target gets events of its own, until it has grown. */
#define SMALL_THREADS 16
#define GROWN_THREADS 64
#define SMALL_THREAD_CPUS 512
#define MANY_CPUS 16

struct perf_source {
    struct source source;
    struct evlist evlist;
    uint64_t opened_ns;
    uint64_t window_ns;        /* when the governor's window began */
    uint64_t window_own_ns;    /* our thread's CPU time then */
    uint64_t checkup_ns;       /* after opening, until the first flush */
    uint64_t counter_check_ns; /* when the next is due */
    uint64_t adopted_ns;
    uint64_t burst_ns;    /* when the next begins, or the present one ends */
    bool is_narrowed;     /* to our own user's processes */
    enum charged charged; /* the least in this interval */
    bool needs_cpus;      /* events on threads have turned out not to see all of the target */
    bool has_new_plan;
};

static bool names_tasks(const struct evlist *evlist)
{
    return evlist->pipeline->tasks.filter.has_chosen;
}

static bool is_target_small(struct evlist *evlist)
{
    const struct target *target = &evlist->config->target;
    struct thread_list list = {0};

    if (!names_tasks(evlist) || target->has_cpus || evlist->sampling.needs_cpus)
        return false;
    if (evlist->counts && evlist->mode == MODE_THREADS)
        return thread_counts_alive(evlist->counts) <= GROWN_THREADS;
    target_list_threads(&evlist->pipeline->tasks, &list);

    size_t count = list.threads.count;

    vec_free(&list.threads);
    return count <= SMALL_THREADS &&
           count * (size_t)cpu_set_count(&evlist->online) <= SMALL_THREAD_CPUS;
}

static void brief_governor(struct evlist *evlist)
{
    struct governor *governor = &evlist->governor;
    size_t kinds = evlist->plan.cores.pmus.count;

    governor->may_watch_cpus = evlist->access.cpus;
    governor->has_switch_records = evlist->access.switches;
    governor->wants_waits = evlist->request.waits && evlist->access.kernel;
    governor->has_many_cpus = cpu_set_count(&evlist->online) > MANY_CPUS;
    /* Multiplexed groups cost no more than one, but they are more expensive when they change. */
    governor->hardware_groups =
        evlist->plan.groups.count - 1 > (kinds ? kinds : 1) ? 2 : evlist->plan.groups.count > 1;
    governor->hardware_counters = 0;
    vec_each (native, &evlist->plan.natives)
        governor->hardware_counters += native->group != SOFTWARE_GROUP && native->core <= 0;
    governor->hardware_sample_hz =
        evlist->sampling.is_hardware ? (unsigned)sampling_hz(&evlist->sampling) : 0;
}

static enum charged charged_in(const struct evlist *evlist)
{
    if (evlist->mode == MODE_BURSTS)
        return CHARGED_NONE;
    return evlist->has_switches ? CHARGED_ALL : CHARGED_PART;
}

static void change_mode(struct perf_source *self, uint64_t now_ns)
{
    struct evlist *evlist = &self->evlist;
    bool has_missed_sideband = evlist->mode == MODE_BURSTS;

    evlist_reopen(evlist, false);
    if (has_missed_sideband)
        evlist_miss_sideband(evlist);
    self->charged = MAX(self->charged, charged_in(evlist));
    self->burst_ns = now_ns;
    evlist->duty_cycle = governor_duty_cycle(&(struct load){0}, evlist->config->interval_ns);
}

static void govern(struct perf_source *self, struct load load, uint64_t now_ns)
{
    struct evlist *evlist = &self->evlist;
    uint64_t own_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    load.own_share = (double)(own_ns - self->window_own_ns) / (double)(now_ns - self->window_ns);
    self->window_ns = now_ns;
    self->window_own_ns = own_ns;
    if (evlist->mode == MODE_THREADS)
        evlist->governor.is_target_small = is_target_small(evlist);
    if (evlist->evsels.rings.bulk_size == 0)
        return;
    if (!governor_observe(&evlist->governor, &load)) {
        sampling_observe(&evlist->sampling, &load);
        return;
    }
    if (evlist->governor.mode == evlist->mode) {
        evlist_reopen_switches(evlist);
        return;
    }
    /* On whole CPUs the threads are not counted, so look again before going back to them. */
    if (evlist->mode == MODE_CPUS && evlist->governor.mode == MODE_THREADS &&
        !is_target_small(evlist))
        evlist->governor.mode = MODE_CPUS;
    else
        change_mode(self, now_ns);
}

static void run_bursts(struct perf_source *self, uint64_t now_ns)
{
    struct evlist *evlist = &self->evlist;

    if (now_ns < self->burst_ns)
        return;
    if (!evlist->open[EVSEL_SAMPLING]) {
        evlist_begin_burst(evlist);
        self->burst_ns = evlist->open[EVSEL_SAMPLING]->until_ns;
        return;
    }
    evlist_close_evsels(evlist);

    struct load load = load_stats_take(&evlist->load_stats, evlist->duty_cycle.length_ns);

    load.duration_ns = evlist->duty_cycle.period_ns;
    evlist->duty_cycle = governor_duty_cycle(&load, evlist->config->interval_ns);
    govern(self, load, now_ns);
    self->burst_ns = now_ns + evlist->duty_cycle.period_ns - evlist->duty_cycle.length_ns;
    if (evlist->mode == MODE_BURSTS && evlist->duty_cycle.closes_rings)
        rings_close(&evlist->evsels.rings);
}

/* Ahead of the flush, finds dead counters, and gives a new program's threads their own groups. */
static void check_up(struct perf_source *self, uint64_t now_ns)
{
    struct evlist *evlist = &self->evlist;

    self->checkup_ns = now_ns + 2 * (now_ns - self->opened_ns);
    if (evlist->plan.groups.count == 1)
        return;
    evlist_settle(evlist);
    counts_table_review(&evlist->counts_table, false);
    choose_again_if_dead(evlist);
}

static void check_counter(struct perf_source *self, uint64_t now_ns)
{
    struct evlist *evlist = &self->evlist;

    self->counter_check_ns = now_ns + MIN(COUNTER_CHECK_NS, now_ns - self->opened_ns);
    sample_check_counter(&evlist->sample_check, evlist);
    if (sample_check_lacks_interrupts(&evlist->sample_check))
        choose_again_if_dead(evlist);
}

static void move_to_cpus(struct perf_source *self, uint64_t now_ns)
{
    struct evlist *evlist = &self->evlist;

    evlist->governor.is_target_small = false;
    evlist->governor.mode = MODE_CPUS;
    change_mode(self, now_ns);
    evlist_miss_sideband(evlist);
}

/* No record tells of a process that another user started for ours, or of an unwatched thread. */
static void look_for_threads(struct perf_source *self, uint64_t now_ns)
{
    struct evlist *evlist = &self->evlist;
    bool is_partial = thread_map_is_partial(&evlist->thread_map);

    if (evlist->mode != MODE_THREADS || (names_tasks(evlist) && !is_partial) ||
        now_ns < self->adopted_ns + (is_partial ? RANKING_NS : ADOPTION_NS))
        return;
    evlist_adopt_threads(evlist);
    self->adopted_ns = now_ns;
}

/* Events on whole CPUs still see a process that the kernel has taken its own from. */
static void look_for_detached(struct perf_source *self, uint64_t now_ns)
{
    if (tasks_find_detached(&self->evlist.pipeline->tasks, now_ns - EXEC_RECORD_NS))
        self->needs_cpus = self->evlist.access.cpus;
}

static uint64_t drain(struct source *source, uint64_t now_ns)
{
    struct perf_source *self = (struct perf_source *)source;
    struct evlist *evlist = &self->evlist;
    uint64_t next_ns = now_ns + MIN(DRAIN_NS, FIRST_DRAIN_NS + (now_ns - self->opened_ns));

    evlist->has_sideband = false;
    evlist_drain(evlist, now_ns);
    look_for_detached(self, now_ns);
    if (self->needs_cpus && evlist->mode == MODE_THREADS)
        move_to_cpus(self, now_ns);
    if (evlist->mode == MODE_BURSTS)
        run_bursts(self, now_ns);
    else if (now_ns - self->window_ns >= GOVERNOR_WINDOW_NS)
        govern(self, load_stats_take(&evlist->load_stats, now_ns - self->window_ns), now_ns);
    if (now_ns >= self->checkup_ns)
        check_up(self, now_ns);
    if (now_ns >= self->counter_check_ns)
        check_counter(self, now_ns);
    look_for_threads(self, now_ns);
    sampling_fit_stack(&evlist->sampling);
    if (evlist->sampling.is_stale)
        evlist_reopen_sampling(evlist);
    if (mode_is_cpu_wide(evlist->mode))
        sampling_dither(&evlist->sampling, evlist->open[EVSEL_SAMPLING], now_ns);
    if (evlist->sampling.are_waits_stale)
        evlist_reopen_waits(evlist);

    source->fd = evlist->has_sideband ? evlist->evsels.rings.bulk_fd : evlist->evsels.rings.any_fd;
    if (evlist->has_sideband || evlist->pipeline->tasks.exited.count)
        next_ns =
            now_ns + (evlist->config->reads_args ? SIDEBAND_PAUSE_FOR_ARGS_NS : SIDEBAND_PAUSE_NS);
    if (evlist->mode == MODE_BURSTS)
        next_ns = self->burst_ns;
    return MIN(next_ns, self->checkup_ns);
}

static void prepare_flush(struct source *source)
{
    struct evlist *evlist = &((struct perf_source *)source)->evlist;

    evlist_drain(evlist, monotonic_ns());
    if (evlist->counts)
        evlist->counts->read(evlist->counts);
}

/* True if they are not the ones that were. */
static bool find_cpus(struct evlist *evlist)
{
    const struct target *target = &evlist->config->target;
    struct cpu_set before = evlist->online;

    host_online_cpus(&evlist->online);
    for (size_t i = 0; i < LENGTH(before.words); i++)
        evlist->watched.words[i] =
            evlist->online.words[i] & (target->has_cpus ? target->cpus.words[i] : UINT64_MAX);
    return memcmp(&before, &evlist->online, sizeof before) != 0;
}

static void flush(struct source *source, uint64_t end_ns)
{
    struct perf_source *self = (struct perf_source *)source;
    struct evlist *evlist = &self->evlist;

    struct pipeline *pipeline = evlist->pipeline;
    bool has_guessed = false;

    evlist_drain(evlist, end_ns);
    look_for_detached(self, end_ns);
    if (evlist->counts) {
        evlist->counts->settle(evlist->counts, end_ns);
        has_guessed = evlist->counts->has_guessed;
        evlist->counts->has_guessed = false;
    }
    counts_gap_publish(&evlist->counts_gap, &evlist->counts_table, &pipeline->accounting);
    builder_interval(&pipeline->builder)->health[HEALTH_ACCOUNTING] =
        has_guessed ? ACCOUNTING_ESTIMATED : ACCOUNTING_EXACT;
    pipeline->accounting.charged = self->charged;
    pipeline_account(pipeline, end_ns);
    counts_gap_cover(&evlist->counts_gap, &evlist->plan, &pipeline->builder, end_ns);
    sample_check_interval(&evlist->sample_check, evlist);
    report_interval(evlist, self->is_narrowed);
    self->charged = charged_in(evlist);
    self->checkup_ns = UINT64_MAX;
    evsels_forget_threads(&evlist->evsels);
}

/* Counters change only between intervals, so that each covers the whole of one. */
static void replan(struct perf_source *self)
{
    struct evlist *evlist = &self->evlist;
    struct error error;

    evlist_close_counts(evlist);
    counts_table_clear(&evlist->counts_table);
    if (evlist->counts_gap.since_ns)
        evlist->counts_gap.since_ns = evlist->pipeline->builder.start_ns;
    if (self->has_new_plan) {
        evlist_free_sampled_counter(evlist);
        choose_sampled(evlist, &error);
        choose_counted(evlist, &error);
        self->has_new_plan = false;
    }
    brief_governor(evlist);
    if (evlist->sampling.needs_cpus && evlist->mode == MODE_THREADS)
        move_to_cpus(self, monotonic_ns());
    else
        evlist_open_counts(evlist);
}

static void resume(struct source *source)
{
    struct perf_source *self = (struct perf_source *)source;
    struct evlist *evlist = &self->evlist;
    bool has_new_cpus = find_cpus(evlist);

    /* Each PMU of a hybrid CPU lists only those of its CPUs that are online. */
    self->has_new_plan |= has_new_cpus && evlist->plan.cores.pmus.count > 1;
    if (has_new_cpus)
        rings_extend(&evlist->evsels.rings, &evlist->online, &evlist->watched);
    choose_again_if_dead(evlist);
    if (self->has_new_plan || plan_split_starved(&evlist->plan))
        replan(self);
    /* A CPU's events end when it goes offline, and its return does not bring them back. */
    if (evlist->mode != MODE_BURSTS &&
        (has_new_cpus || evlist->counts->is_broken || evlist->sample_check.needs_restart))
        evlist_restart(evlist);
    if (evlist->sampling.is_stale)
        evlist_reopen_sampling(evlist);
}

static void request(struct source *source, const struct collect_request *request)
{
    struct perf_source *self = (struct perf_source *)source;
    struct evlist *evlist = &self->evlist;
    const struct collect_request *old = &evlist->request;
    bool has_new_focus = request->pid_count != old->pid_count ||
                         memcmp(request->pids, old->pids, sizeof old->pids) != 0;
    bool has_new_waits = request->waits != old->waits || (request->waits && has_new_focus);

    self->has_new_plan |= requests_differ_in_events(request, old);
    evlist->request = *request;
    brief_governor(evlist);
    if (has_new_waits)
        evlist_reopen_waits(evlist);
}

static void close_source(struct source *source)
{
    struct perf_source *self = (struct perf_source *)source;
    struct evlist *evlist = &self->evlist;

    if (evlist->counts)
        evlist->counts->close(evlist->counts, 0);
    evlist_close_evsels(evlist);
    evsels_fini(&evlist->evsels);
    uid_changes_close(&evlist->uid_changes);
    counts_table_clear(&evlist->counts_table);
    plan_fini(&evlist->plan);
    sampling_fini(&evlist->sampling);
    thread_map_fini(&evlist->thread_map);
    vec_free(&evlist->load_stats.cpus);
    free(self);
}

/* Opens the rings and finds what we may do. */
static int gain_access(struct evlist *evlist, struct error *error)
{
    struct perf_event_attr attr = rings_dummy_attr();
    struct refusal refusal = {.attr = &attr, .cpu = -1};
    size_t descriptors = descriptors_claim();

    find_cpus(evlist);
    refusal.error = access_probe(&evlist->access, cpu_set_next(&evlist->online, -1));
    if (!refusal.error)
        refusal.error = evlist_open_rings(evlist, &refusal.is_mmap);
    if (refusal.error == -EINVAL && !refusal.is_mmap)
        return error_set(error, "this kernel cannot stamp perf records with the monotonic clock\n"
                                "stacks and counters need Linux 4.1 or later");
    if (refusal.error)
        return advice_error(error, &refusal);
    if (descriptors > evlist->evsels.rings.all.count)
        evlist->descriptors = descriptors - evlist->evsels.rings.all.count;
    return 0;
}

static int start(struct perf_source *self, bool *is_refused, struct error *error)
{
    struct evlist *evlist = &self->evlist;
    const struct target *target = &evlist->config->target;

    *is_refused = true;
    if (gain_access(evlist, error) < 0)
        return -1;
    *is_refused = !evlist->config->events && !evlist->config->branch_filter;
    if (sampling_init(&evlist->sampling, evlist->config, &evlist->access,
                      evlist->evsels.rings.bulk_size, error) < 0 ||
        choose_sampled(evlist, error) < 0 || choose_counted(evlist, error) < 0)
        return -1;
    self->is_narrowed =
        !evlist->access.cpus && !names_tasks(evlist) && !target->has_uid && !target->cgroup;
    if (evlist->access.cpus)
        uid_changes_open(&evlist->uid_changes);
    if (self->is_narrowed)
        target_narrow_to_user(&evlist->pipeline->tasks, getuid());
    brief_governor(evlist);
    evlist->governor.is_target_small = is_target_small(evlist);
    governor_start(&evlist->governor);
    evlist_reopen(evlist, evlist->governor.mode == MODE_THREADS && names_tasks(evlist) &&
                              target->launched_pid && !target->pids.ids.count &&
                              !target->tids.ids.count);
    *is_refused = true;
    if (!evlist->open[EVSEL_SAMPLING]->fds.count && evlist->refusal.error)
        return advice_error(error, &evlist->refusal);
    return 0;
}

struct source *perf_source_open(struct pipeline *pipeline, const struct collect_config *config,
                                bool *is_refused, struct error *error)
{
    struct perf_source *self = xcalloc(1, sizeof *self);
    struct evlist *evlist = &self->evlist;
    const struct target *target = &config->target;

    evlist->config = config;
    evlist->pipeline = pipeline;
    evlist->request = config->request;
    evlist->inherits = !target->tids.ids.count || target->pids.ids.count || target->launched_pid;
    evlist->uid_changes = NO_UID_CHANGES;
    evlist->counts_table.plan = &evlist->plan;
    evlist->evsels.rings.any_fd = evlist->evsels.rings.bulk_fd = -1;
    if (start(self, is_refused, error) < 0) {
        pipeline_sampler_event(pipeline, &waits_sampler, false, monotonic_ns());
        pipeline_switches(pipeline, SWITCHES_OFF, monotonic_ns());
        builder_notice(&pipeline->builder, NOTICE_PMU, NULL);
        close_source(&self->source);
        return NULL;
    }
    pipeline_sampler_event(pipeline, &branches_sampler, evlist->sampling.branch_type,
                           evlist->mode_ns);
    self->source = (struct source){
        .fd = evlist->evsels.rings.any_fd,
        .drain = drain,
        .prepare_flush = prepare_flush,
        .flush = flush,
        .resume = resume,
        .request = request,
        .close = close_source,
    };
    /* Opening takes a while, in which nothing was counted. */
    pipeline->builder.start_ns = evlist->mode_ns;
    builder_interval(&pipeline->builder)->start_ns =
        evlist->mode_ns + pipeline->builder.wall_offset_ns;
    self->opened_ns = self->window_ns = self->adopted_ns = evlist->mode_ns;
    self->checkup_ns = self->counter_check_ns = self->opened_ns + FIRST_CHECKUP_NS;
    self->charged = pipeline->accounting.charged = charged_in(evlist);
    accounting_begin(&pipeline->accounting);
    return &self->source;
}
