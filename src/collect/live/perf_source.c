/* Decides when to drain, and when what is open has to change. */
#include "collect/live/perf_source.h"

#include "base/clock.h"
#include "collect/counters/thread_counts.h"
#include "collect/host/host.h"
#include "collect/live/event_choice.h"
#include "collect/live/proc_source.h"
#include "collect/live/report.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#define FIRST_DRAIN_NS (20 * NS_PER_MS) /* early, so that files start to load */
#define DRAIN_NS (250 * NS_PER_MS)

/* After news, more is left to gather for so long. A command line is gone with its process. */
#define NEWS_PAUSE_NS (25 * NS_PER_MS)
#define NEWS_PAUSE_FOR_ARGS_NS (5 * NS_PER_MS)

#define FIRST_CHECKUP_NS (50 * NS_PER_MS)
#define ADOPTION_NS (900 * NS_PER_MS)
#define RANKING_NS (2 * NS_PER_S)

/* A small target gets events of its own, until it has grown. */
#define SMALL_THREADS 16
#define GROWN_THREADS 64
#define SMALL_THREAD_CPUS 512
#define MANY_CPUS 16

struct perf_source {
    struct source source;
    struct watch watch;
    struct source *proc; /* in bursts, the figures are from this */
    uint64_t opened_ns;
    uint64_t window_ns;     /* when the governor's window began */
    uint64_t window_own_ns; /* our thread's CPU time then */
    uint64_t checkup_ns;    /* after opening, until the first cut */
    uint64_t adopted_ns;
    uint64_t burst_ns; /* when the next begins, or the present one ends */
    bool is_narrowed;  /* to our own user's processes */
    bool is_estimated; /* in some part of this interval */
    bool has_new_plan;
};

static bool names_tasks(const struct watch *watch)
{
    return watch->pipeline->tasks.selection.has_chosen;
}

static bool is_target_small(struct watch *watch)
{
    const struct target *target = &watch->config->target;
    struct thread_list list = {0};

    if (!names_tasks(watch) || target->has_cpus)
        return false;
    if (watch->counts && watch->mode == WATCH_THREADS)
        return thread_counts_alive(watch->counts) <= GROWN_THREADS;
    target_list_threads(&watch->pipeline->tasks, &list);

    size_t count = list.threads.count;

    vec_free(&list.threads);
    return count <= SMALL_THREADS &&
           count * (size_t)cpu_set_count(&watch->online) <= SMALL_THREAD_CPUS;
}

static void brief_governor(struct watch *watch)
{
    struct governor *governor = &watch->governor;
    size_t kinds = watch->plan.cores.pmus.count;

    governor->may_watch_cpus = watch->access.cpus;
    governor->has_switch_records = watch->access.switches;
    governor->wants_waits = watch->wishes.waits && watch->access.kernel;
    governor->has_many_cpus = cpu_set_count(&watch->online) > MANY_CPUS;
    /* Groups that take turns cost no more than one, but they are dearer when they change. */
    governor->hardware_groups =
        watch->plan.groups.count - 1 > (kinds ? kinds : 1) ? 2 : watch->plan.groups.count > 1;
}

static void change_mode(struct perf_source *self, uint64_t now_ns)
{
    struct watch *watch = &self->watch;
    struct pipeline *pipeline = watch->pipeline;

    if (self->proc) {
        self->proc->cut(self->proc, now_ns);
        self->proc->close(self->proc);
        self->proc = NULL;
    }

    bool has_missed_news = watch->mode == WATCH_BURSTS;

    watch_reopen(watch, false);
    if (has_missed_news)
        watch_miss_news(watch);
    if (watch->mode == WATCH_BURSTS)
        self->proc = proc_source_open(pipeline, watch->config);
    self->is_estimated |= !mode_is_exact(watch->mode);
    self->burst_ns = now_ns;
    watch->beat = governor_beat(&(struct load){0}, watch->config->interval_ns);
}

static void govern(struct perf_source *self, struct load load, uint64_t now_ns)
{
    struct watch *watch = &self->watch;
    uint64_t own_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    load.own_share = (double)(own_ns - self->window_own_ns) / (double)(now_ns - self->window_ns);
    self->window_ns = now_ns;
    self->window_own_ns = own_ns;
    if (watch->mode == WATCH_THREADS)
        watch->governor.is_target_small = is_target_small(watch);
    if (watch->taps.rings.bulk_size == 0)
        return;
    if (!governor_observe(&watch->governor, &load)) {
        sampler_observe(&watch->sampler, &load);
        return;
    }
    if (watch->governor.mode == watch->mode) {
        watch_reopen_switches(watch);
        return;
    }
    /* On whole CPUs the threads are not counted, so look again before going back to them. */
    if (watch->mode == WATCH_CPUS && watch->governor.mode == WATCH_THREADS &&
        !is_target_small(watch))
        watch->governor.mode = WATCH_CPUS;
    else
        change_mode(self, now_ns);
}

static void run_bursts(struct perf_source *self, uint64_t now_ns)
{
    struct watch *watch = &self->watch;

    if (now_ns < self->burst_ns)
        return;
    if (!watch->open[TAP_SAMPLER]) {
        watch_begin_burst(watch);
        self->burst_ns = watch->open[TAP_SAMPLER]->until_ns;
        return;
    }
    watch_close_taps(watch);

    struct load load = pulse_take(&watch->pulse, watch->beat.length_ns);

    load.duration_ns = watch->beat.period_ns;
    watch->beat = governor_beat(&load, watch->config->interval_ns);
    govern(self, load, now_ns);
    self->burst_ns = now_ns + watch->beat.period_ns - watch->beat.length_ns;
    if (watch->mode == WATCH_BURSTS && watch->beat.closes_rings)
        rings_close(&watch->taps.rings);
}

/* Finds dead counters, and gives a new program's threads their own groups, without waiting for a
 * cut. */
static void check_up(struct perf_source *self, uint64_t now_ns)
{
    struct watch *watch = &self->watch;

    self->checkup_ns = now_ns + 2 * (now_ns - self->opened_ns);
    if (watch->plan.groups.count == 1)
        return;
    watch_settle(watch);
    ledger_review(&watch->ledger, false);
    choose_again_if_dead(watch);
}

/* No record tells of a process that another user started for ours, or of an unwatched thread. */
static void look_for_threads(struct perf_source *self, uint64_t now_ns)
{
    struct watch *watch = &self->watch;
    bool is_partial = roster_is_partial(&watch->roster);

    if (watch->mode != WATCH_THREADS || (names_tasks(watch) && !is_partial) ||
        now_ns < self->adopted_ns + (is_partial ? RANKING_NS : ADOPTION_NS))
        return;
    watch_adopt_threads(watch);
    self->adopted_ns = now_ns;
}

static uint64_t drain(struct source *source, uint64_t now_ns)
{
    struct perf_source *self = (struct perf_source *)source;
    struct watch *watch = &self->watch;
    uint64_t next_ns = now_ns + MIN(DRAIN_NS, FIRST_DRAIN_NS + (now_ns - self->opened_ns));

    watch->has_news = false;
    watch_drain(watch, now_ns);
    if (watch->mode == WATCH_BURSTS)
        run_bursts(self, now_ns);
    else if (now_ns - self->window_ns >= GOVERNOR_WINDOW_NS)
        govern(self, pulse_take(&watch->pulse, now_ns - self->window_ns), now_ns);
    if (now_ns >= self->checkup_ns)
        check_up(self, now_ns);
    look_for_threads(self, now_ns);
    sampler_fit_stack(&watch->sampler);
    if (watch->sampler.is_stale)
        watch_reopen_sampler(watch);
    if (watch->sampler.are_waits_stale)
        watch_reopen_waits(watch);

    source->fd = watch->has_news ? watch->taps.rings.bulk_fd : watch->taps.rings.any_fd;
    if (watch->has_news)
        next_ns = now_ns + (watch->config->reads_args ? NEWS_PAUSE_FOR_ARGS_NS : NEWS_PAUSE_NS);
    if (watch->mode == WATCH_BURSTS)
        next_ns = self->burst_ns;
    return MIN(next_ns, self->checkup_ns);
}

static void prepare_cut(struct source *source)
{
    struct watch *watch = &((struct perf_source *)source)->watch;

    watch_drain(watch, monotonic_ns());
    if (watch->counts)
        watch->counts->read(watch->counts);
}

/* True if they are not the ones that were. */
static bool find_cpus(struct watch *watch)
{
    const struct target *target = &watch->config->target;
    struct cpu_set before = watch->online;

    host_online_cpus(&watch->online);
    for (size_t i = 0; i < LENGTH(before.words); i++)
        watch->watched.words[i] =
            watch->online.words[i] & (target->has_cpus ? target->cpus.words[i] : UINT64_MAX);
    return memcmp(&before, &watch->online, sizeof before) != 0;
}

static void cut(struct source *source, uint64_t end_ns)
{
    struct perf_source *self = (struct perf_source *)source;
    struct watch *watch = &self->watch;

    watch_drain(watch, end_ns);
    if (watch->counts) {
        watch->counts->settle(watch->counts, end_ns);
        self->is_estimated |= watch->counts->has_guessed;
        watch->counts->has_guessed = false;
    }
    ledger_publish(&watch->ledger, &watch->pipeline->tasks);
    if (self->proc)
        self->proc->cut(self->proc, end_ns);
    if (watch->mode == WATCH_THREADS && names_tasks(watch) && !thread_counts_alive(watch->counts))
        watch->deserted_cuts++;
    else
        watch->deserted_cuts = 0;
    report_interval(watch, self->is_estimated, self->is_narrowed);
    self->is_estimated = !mode_is_exact(watch->mode);
    self->checkup_ns = UINT64_MAX;
    taps_forget_threads(&watch->taps);
}

/* Counters change only between intervals, so that each covers the whole of one. */
static void replan(struct perf_source *self)
{
    struct watch *watch = &self->watch;
    struct error error;

    watch_close_counts(watch);
    ledger_clear(&watch->ledger);
    if (self->has_new_plan) {
        choose_sampled(watch, &error);
        choose_counted(watch, &error);
        self->has_new_plan = false;
    }
    brief_governor(watch);
    watch_open_counts(watch);
}

static void resume(struct source *source)
{
    struct perf_source *self = (struct perf_source *)source;
    struct watch *watch = &self->watch;
    bool has_new_cpus = find_cpus(watch);

    /* Each PMU of a hybrid CPU lists only those of its CPUs that are online. */
    self->has_new_plan |= has_new_cpus && watch->plan.cores.pmus.count > 1;
    if (has_new_cpus)
        rings_extend(&watch->taps.rings, &watch->online, &watch->watched);
    choose_again_if_dead(watch);
    if (self->has_new_plan || plan_split_starved(&watch->plan))
        replan(self);
    /* A CPU's events end when it goes offline, and its return does not bring them back. */
    if (watch->mode != WATCH_BURSTS && (has_new_cpus || watch->counts->is_broken))
        watch_restart(watch);
    if (watch->sampler.is_stale)
        watch_reopen_sampler(watch);
}

static void wish(struct source *source, const struct wishes *wishes)
{
    struct perf_source *self = (struct perf_source *)source;
    struct watch *watch = &self->watch;
    const struct wishes *old = &watch->wishes;
    bool has_new_focus = wishes->pid_count != old->pid_count ||
                         memcmp(wishes->pids, old->pids, sizeof old->pids) != 0;
    bool has_new_waits = wishes->waits != old->waits || (wishes->waits && has_new_focus);

    self->has_new_plan |= wishes_differ_in_events(wishes, old);
    watch->wishes = *wishes;
    brief_governor(watch);
    if (has_new_waits)
        watch_reopen_waits(watch);
}

static void close_source(struct source *source)
{
    struct perf_source *self = (struct perf_source *)source;
    struct watch *watch = &self->watch;

    if (self->proc)
        self->proc->close(self->proc);
    if (watch->counts)
        watch->counts->close(watch->counts, 0);
    watch_close_taps(watch);
    taps_fini(&watch->taps);
    ledger_clear(&watch->ledger);
    plan_fini(&watch->plan);
    sampler_fini(&watch->sampler);
    roster_fini(&watch->roster);
    vec_free(&watch->pulse.cpus);
    free(self);
}

/* Opens the rings and finds what we may do. */
static int gain_access(struct watch *watch, struct error *error)
{
    struct perf_event_attr attr = rings_dummy_attr();
    struct refusal refusal = {.attr = &attr, .cpu = -1};
    size_t descriptors = descriptors_claim();

    find_cpus(watch);
    refusal.error = access_probe(&watch->access, cpu_set_next(&watch->online, -1));
    if (!refusal.error)
        refusal.error = watch_open_rings(watch, &refusal.is_mmap);
    if (refusal.error == -EINVAL && !refusal.is_mmap)
        return error_set(error, "this kernel cannot stamp perf records with the monotonic clock\n"
                                "stacks and counters need Linux 4.1 or later");
    if (refusal.error)
        return advice_error(error, &refusal);
    if (descriptors > watch->taps.rings.all.count)
        watch->descriptors = descriptors - watch->taps.rings.all.count;
    return 0;
}

static int start(struct perf_source *self, bool *is_refused, struct error *error)
{
    struct watch *watch = &self->watch;
    const struct target *target = &watch->config->target;

    *is_refused = true;
    if (gain_access(watch, error) < 0)
        return -1;
    *is_refused = !watch->config->events && !watch->config->branch_filter;
    if (sampler_init(&watch->sampler, watch->config, &watch->access, watch->taps.rings.bulk_size,
                     error) < 0 ||
        choose_sampled(watch, error) < 0 || choose_counted(watch, error) < 0)
        return -1;
    self->is_narrowed =
        !watch->access.cpus && !names_tasks(watch) && !target->has_uid && !target->cgroup;
    if (self->is_narrowed)
        target_narrow_to_user(&watch->pipeline->tasks, getuid());
    brief_governor(watch);
    watch->governor.is_target_small = is_target_small(watch);
    governor_start(&watch->governor);
    watch_reopen(watch, watch->governor.mode == WATCH_THREADS && names_tasks(watch) &&
                            target->launched_pid && !target->pids.ids.count &&
                            !target->tids.ids.count);
    *is_refused = true;
    if (!watch->open[TAP_SAMPLER]->fds.count && watch->refusal.error)
        return advice_error(error, &watch->refusal);
    return 0;
}

struct source *perf_source_open(struct pipeline *pipeline, const struct collect_config *config,
                                bool *is_refused, struct error *error)
{
    struct perf_source *self = xcalloc(1, sizeof *self);
    struct watch *watch = &self->watch;
    const struct target *target = &config->target;

    watch->config = config;
    watch->pipeline = pipeline;
    watch->wishes = config->wishes;
    watch->inherits = !target->tids.ids.count || target->pids.ids.count || target->launched_pid;
    watch->ledger.plan = &watch->plan;
    watch->taps.rings.any_fd = watch->taps.rings.bulk_fd = -1;
    if (start(self, is_refused, error) < 0) {
        pipeline_wait_samples(pipeline, false, monotonic_ns());
        pipeline_switches(pipeline, SWITCHES_OFF, monotonic_ns());
        builder_notice(&pipeline->builder, NOTICE_PMU, NULL);
        close_source(&self->source);
        return NULL;
    }
    self->source = (struct source){
        .fd = watch->taps.rings.any_fd,
        .drain = drain,
        .prepare_cut = prepare_cut,
        .cut = cut,
        .resume = resume,
        .wish = wish,
        .close = close_source,
    };
    /* Opening takes a while, in which nothing was counted. */
    pipeline->builder.start_ns = watch->mode_ns;
    builder_interval(&pipeline->builder)->start_ns =
        watch->mode_ns + pipeline->builder.wall_offset_ns;
    self->opened_ns = self->window_ns = self->adopted_ns = watch->mode_ns;
    self->checkup_ns = self->opened_ns + FIRST_CHECKUP_NS;
    self->is_estimated = !mode_is_exact(watch->mode);
    return &self->source;
}
