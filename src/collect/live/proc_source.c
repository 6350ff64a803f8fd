#include "collect/live/proc_source.h"

#include "base/clock.h"
#include "collect/tasks/proc_status.h"
#include "collect/tasks/registry.h"
#include "collect/tasks/target.h"

/* Faults and switches are read for so many threads at the start, and for the rest as they run. */
#define BASE_LIMIT 1000

/* A thread's totals at the last reading. MISSING until they have been read. */
struct totals {
    int pid;
    uint64_t scan;
    int64_t run_ns;
    int64_t faults;
    int64_t switches;
};

struct proc_source {
    struct source source;
    struct tasks *tasks;
    struct map threads;   /* struct totals, by tid */
    struct map processes; /* their time on the CPUs at the last scan, by pid */
    struct thread_list list;
    uint64_t scan;
    uint64_t scan_ns;
};

static int64_t read_run_ns(int pid, int tid)
{
    struct proc_schedstat schedstat;
    struct proc_stat stat;

    if (proc_read_schedstat(&schedstat, pid, tid))
        return (int64_t)schedstat.run_ns;
    return proc_read_stat(&stat, pid, tid) ? (int64_t)(stat.user_ns + stat.system_ns) : MISSING;
}

static void count(struct tasks *tasks, struct task *task, int cpu, const char *name, bool is_time,
                  int64_t before, int64_t now)
{
    struct builder *builder = tasks->builder;
    uint32_t counter = builder_counter(builder, name, is_time);
    struct reading reading = {.value = (uint64_t)now - (uint64_t)before, .coverage = 1};

    if (before != MISSING && now >= before)
        builder_count(builder, ENTITY_THREAD, task_id(tasks, task), cpu, counter, reading);
}

static void read_counts(struct totals *totals, int tid, const struct proc_stat *stat)
{
    struct proc_status status;

    totals->faults = (int64_t)stat->faults;
    totals->switches = proc_read_status(&status, tid) ? status.switches : MISSING;
}

static struct task *present_task(struct tasks *tasks, int pid, int tid,
                                 const struct proc_stat *stat)
{
    struct task *task = tasks_find(tasks, tid);

    tasks->now_ns = monotonic_ns();
    if (task && proc_started_after(stat, task->alive_ns))
        return registry_add_task(tasks, tasks_get_present_process(tasks, pid), tid);
    return tasks_get(tasks, pid, tid, stat->cpu);
}

/* /proc knows only the CPU that a thread ran on last. */
static void charge(struct proc_source *source, struct totals *totals, int tid, int64_t run_ns)
{
    struct tasks *tasks = source->tasks;
    struct totals before = *totals;
    struct proc_stat stat;

    if (!proc_read_stat(&stat, totals->pid, tid))
        return;

    struct task *task = present_task(tasks, totals->pid, tid, &stat);

    totals->run_ns = run_ns;
    read_counts(totals, tid, &stat);
    task_update(tasks, task, &stat);
    task->cpu = stat.cpu;
    if (!task->is_target || !tasks_watch_cpu(tasks, stat.cpu))
        return;
    value_add(&builder_values(tasks->builder, ENTITY_THREAD, task_id(tasks, task),
                              stat.cpu)[THREAD_RUN_NS],
              run_ns - before.run_ns);
    count(tasks, task, stat.cpu, "task-clock", true, before.run_ns, run_ns);
    count(tasks, task, stat.cpu, "page-faults", false, before.faults, totals->faults);
    count(tasks, task, stat.cpu, "context-switches", false, before.switches, totals->switches);
}

/* A thread that is new to us may be older than the last scan, and just have entered the target. */
static void set_base(struct proc_source *source, struct totals *totals, int tid, int64_t run_ns)
{
    struct proc_stat stat;
    bool has_stat = (source->scan > 1 || source->threads.count <= BASE_LIMIT) &&
                    proc_read_stat(&stat, totals->pid, tid);

    *totals = (struct totals){.pid = totals->pid, .scan = totals->scan};
    if (has_stat && source->scan > 1 && proc_started_after(&stat, source->scan_ns - proc_tick_ns()))
        return;
    totals->run_ns = run_ns;
    totals->faults = totals->switches = MISSING;
    if (has_stat)
        read_counts(totals, tid, &stat);
}

/* One call says whether any of a process's threads has run. */
static bool has_run(struct proc_source *source, struct map *times, int pid)
{
    struct map_entry *entry = map_insert(times, (uint32_t)pid);
    clockid_t clock;
    struct timespec time;

    if (!entry->value && clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0)
        entry->value = timespec_ns(time);
    return !entry->value || entry->value != map_get(&source->processes, (uint32_t)pid);
}

static void scan_thread(struct proc_source *source, struct map *times, struct thread_number thread)
{
    struct map_entry *entry = map_insert(&source->threads, (uint32_t)thread.tid);
    bool is_new = !entry->pointer;

    if (is_new)
        entry->pointer = xcalloc(1, sizeof(struct totals));

    struct totals *totals = entry->pointer;

    totals->scan = source->scan;
    if (!has_run(source, times, thread.pid) && !is_new)
        return;

    int64_t run_ns = read_run_ns(thread.pid, thread.tid);

    if (run_ns == MISSING)
        return;
    if (totals->pid != thread.pid || run_ns < totals->run_ns) {
        totals->pid = thread.pid;
        set_base(source, totals, thread.tid, run_ns);
    }
    if (run_ns > totals->run_ns)
        charge(source, totals, thread.tid, run_ns);
}

static void forget_missing(struct proc_source *source, uint64_t now_ns)
{
    struct id_list missing = {0};

    map_each (entry, &source->threads)
        if (((struct totals *)entry->pointer)->scan != source->scan)
            vec_push(&missing.ids, (int)entry->key);
    vec_each (tid, &missing.ids) {
        struct task *task = tasks_find(source->tasks, *tid);

        if (task && !proc_exists(task->process->pid, *tid))
            task_end(task, now_ns);
        free(map_pointer(&source->threads, (uint32_t)*tid));
        map_remove(&source->threads, (uint32_t)*tid);
    }
    vec_free(&missing.ids);
}

static void scan(struct proc_source *source, uint64_t now_ns)
{
    struct map times = {0};

    source->scan++;
    source->tasks->now_ns = now_ns;
    source->tasks->has_records = false;
    target_list_threads(source->tasks, &source->list);
    vec_each (thread, &source->list.threads)
        scan_thread(source, &times, *thread);
    forget_missing(source, now_ns);
    map_fini(&source->processes);
    source->processes = times;
    source->scan_ns = now_ns;
}

static void flush(struct source *base, uint64_t end_ns)
{
    struct proc_source *source = (struct proc_source *)base;

    scan(source, end_ns);
    builder_interval(source->tasks->builder)->health[HEALTH_ACCOUNTING] = ACCOUNTING_PROC;
}

static void close_source(struct source *base)
{
    struct proc_source *source = (struct proc_source *)base;

    map_each (entry, &source->threads)
        free(entry->pointer);
    map_fini(&source->threads);
    map_fini(&source->processes);
    vec_free(&source->list.threads);
    free(source);
}

struct source *proc_source_open(struct pipeline *pipeline, const struct collect_config *config)
{
    struct proc_source *source = xcalloc(1, sizeof *source);

    (void)config;
    source->source = (struct source){.fd = -1, .flush = flush, .close = close_source};
    source->tasks = &pipeline->tasks;
    tasks_release_command(source->tasks);
    scan(source, monotonic_ns());
    return &source->source;
}
