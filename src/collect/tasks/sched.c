#include "collect/tasks/sched.h"

#include "base/clock.h"
#include "collect/tasks/usage.h"

#include <sys/param.h>

#define SWITCH_NS (100 * NS_PER_US)

void sched_init(struct sched *sched, struct tasks *tasks)
{
    *sched = (struct sched){.tasks = tasks};
}

void sched_fini(struct sched *sched)
{
    vec_free(&sched->cpus);
    slices_fini(&sched->slices);
}

/* Nothing before this can still be charged. */
static uint64_t floor_ns(const struct sched *sched)
{
    return MAX(sched->mode_ns, sched->tasks->builder->start_ns);
}

static struct sched_cpu *cpu_at(struct sched *sched, int cpu)
{
    if (cpu < 0 || cpu >= CPU_LIMIT)
        return NULL;
    if ((size_t)cpu >= sched->cpus.count)
        vec_resize(&sched->cpus, (size_t)cpu + 1);
    return &sched->cpus.items[cpu];
}

struct task *sched_owner(const struct sched *sched, int cpu)
{
    return cpu >= 0 && (size_t)cpu < sched->cpus.count ? sched->cpus.items[cpu].owner : NULL;
}

bool sched_has_covered(const struct sched *sched, int cpu)
{
    return cpu >= 0 && (size_t)cpu < sched->cpus.count && sched->cpus.items[cpu].was_covered;
}

static void charge_queued(const struct sched *sched, struct task *task, uint64_t time_ns)
{
    uint64_t since_ns = MAX(task->since_ns, floor_ns(sched));

    if (time_ns > since_ns)
        task->queued_ns += time_ns - since_ns;
    task->since_ns = MAX(time_ns, since_ns);
}

static void set_state(struct sched *sched, struct task *task, enum task_state state,
                      uint64_t time_ns)
{
    if ((task->state == TASK_QUEUED || task->state == TASK_NEW) && state == TASK_RUNNING)
        charge_queued(sched, task, time_ns);
    task->state = state;
    task->since_ns = time_ns;
    if (sched->tasks->observer.state_change && task->is_target)
        sched->tasks->observer.state_change(sched->tasks->observer.context, task, time_ns);
}

static void charge_run(struct sched *sched, struct task *task, int cpu, uint64_t from_ns,
                       uint64_t to_ns, enum slice_end end)
{
    struct tasks *tasks = sched->tasks;
    bool is_shown = task->is_target || task->process->kind == THREAD_KIND_IDLE;

    from_ns = MAX(from_ns, floor_ns(sched));
    if (to_ns <= from_ns || !tasks_watch_cpu(tasks, cpu))
        return;

    uint32_t id = task_id(tasks, is_shown ? task : tasks_others(tasks));
    struct slice slice = {from_ns, to_ns, id, (int16_t)cpu, PRIORITY_UNKNOWN, (uint8_t)end};

    if (task->is_target)
        task_charge(tasks, task, cpu, (int64_t)(to_ns - from_ns));
    if (is_shown && task->priority.is_known)
        slice.priority = (int8_t)task->priority.level;
    if (cpu >= 0)
        slices_add(&sched->slices, tasks->builder, slice, !is_shown);
}

/* With CPU-wide records, every moment of a CPU goes to exactly one task. */
static void charge_cpu(struct sched *sched, int number, struct task *task, uint64_t time_ns,
                       enum slice_end end)
{
    struct sched_cpu *cpu = &sched->cpus.items[number];
    uint64_t since_ns = MAX(cpu->since_ns, floor_ns(sched));

    cpu->since_ns = MAX(time_ns, since_ns);
    if (end != SLICE_LOST) {
        cpu->covered_ns += cpu->since_ns - since_ns;
        if (task->process->kind != THREAD_KIND_IDLE)
            cpu->busy_ns += cpu->since_ns - since_ns;
    }
    charge_run(sched, task, number, since_ns, time_ns, end);
}

static enum slice_end end_of(const struct task *task, bool is_preempted)
{
    if (is_preempted)
        return SLICE_PREEMPTED;
    return task->exit_ns ? SLICE_EXITED : SLICE_BLOCKED;
}

static void leave(struct sched *sched, struct task *task, int cpu, enum slice_end end,
                  uint64_t time_ns)
{
    task->cpu = cpu;
    if (!task_is_real(task))
        return;
    if (task->exit_ns || end == SLICE_LOST)
        set_state(sched, task, TASK_UNKNOWN, time_ns);
    else
        set_state(sched, task, end == SLICE_PREEMPTED ? TASK_QUEUED : TASK_BLOCKED, time_ns);
}

static void arrive(struct sched *sched, struct task *task, int cpu, uint64_t time_ns)
{
    struct sched_cpu *slot = cpu_at(sched, cpu);

    task->cpu = cpu;
    if (slot)
        slot->owner = task;
    if (task_is_real(task))
        set_state(sched, task, TASK_RUNNING, time_ns);
}

/* The task that a record of this CPU means by these numbers. */
static struct task *resolve(struct sched *sched, int pid, int tid, int cpu)
{
    struct task *owner = sched_owner(sched, cpu);

    /* An exiting thread loses its numbers before its last switch. */
    if (owner && ((tid == -1 && task_is_real(owner) && (pid == -1 || pid == owner->process->pid)) ||
                  (tid == 0 && owner->tid < 0 && owner == tasks_outsiders(sched->tasks)))) {
        owner->was_active = true;
        return owner;
    }
    return tasks_get(sched->tasks, pid, tid, cpu);
}

/* Whoever had the CPU gave it up without a record, at a time that we cannot know. */
static void lose_owner(struct sched *sched, int number, uint64_t time_ns)
{
    struct sched_cpu *cpu = &sched->cpus.items[number];
    struct task *owner = cpu->owner;

    if (sched->mode == SWITCHES_CPU_WIDE) {
        if (owner)
            charge_cpu(sched, number, owner, cpu->heard_ns, SLICE_CONTINUES);
        charge_cpu(sched, number, tasks_unattributed(sched->tasks), time_ns, SLICE_LOST);
    } else if (sched->mode == SWITCHES_PER_TASK && owner && owner->state == TASK_RUNNING &&
               owner->cpu == number) {
        charge_run(sched, owner, number, owner->since_ns, cpu->heard_ns, SLICE_CONTINUES);
    }
    if (owner && owner->state == TASK_RUNNING && owner->cpu == number)
        leave(sched, owner, number, SLICE_LOST, time_ns);
    cpu->owner = NULL;
}

/* A record shows that the task has this CPU. If nothing said otherwise, it has had it all along. */
static void observe(struct sched *sched, struct task *task, int number, uint64_t time_ns)
{
    struct sched_cpu *cpu = cpu_at(sched, number);
    bool is_running = task->state == TASK_RUNNING && task->cpu == number;

    if (sched->mode == SWITCHES_OFF) {
        task->cpu = number;
        if (cpu)
            cpu->owner = task;
        return;
    }
    if (cpu && cpu->owner && cpu->owner != task)
        lose_owner(sched, number, time_ns);
    if (cpu && sched->mode == SWITCHES_CPU_WIDE ? cpu->owner != task : !is_running) {
        uint64_t since_ns = task->state == TASK_UNKNOWN ? task->since_ns : time_ns;

        task->state = TASK_UNKNOWN;
        arrive(sched, task, number, MAX(since_ns, cpu ? cpu->heard_ns : 0));
    }
    if (cpu)
        cpu->heard_ns = time_ns;
}

/*
 * A PMU can interrupt a switch, after the record that a thread has left or before the record that
 * it has arrived. Such a sample must not be taken for a switch that went unreported.
 */
static bool may_be_in_switch(const struct sched *sched, const struct task *task,
                             const struct sched_cpu *cpu, uint64_t time_ns)
{
    if (sched->mode == SWITCHES_PER_TASK)
        return !task_is_real(task) || task->exit_ns ||
               (task->state != TASK_UNKNOWN && task->state != TASK_RUNNING);
    return sched->mode == SWITCHES_CPU_WIDE && cpu && cpu->owner &&
           time_ns < cpu->since_ns + SWITCH_NS;
}

struct task *sched_task_of(struct sched *sched, const struct record *record)
{
    struct tasks *tasks = sched->tasks;
    struct sched_cpu *cpu = cpu_at(sched, record->cpu);
    bool has_user_side = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER ||
                         (record->type == PERF_RECORD_SAMPLE && record->sample.regs);
    struct task *task;

    tasks->now_ns = record->time_ns;
    if (record->tid == 0 && has_user_side) {
        task = tasks_outsiders(tasks);
        /* Its switch record looked like that of the idle thread. */
        if (cpu && cpu->owner && cpu->owner->tid == 0)
            cpu->owner = task;
    } else if (sched->mode == SWITCHES_OFF && record->tid == 0) {
        task = tasks_get(tasks, 0, 0, record->cpu);
    } else {
        task = resolve(sched, record->pid, record->tid, record->cpu);
    }
    if (!may_be_in_switch(sched, task, cpu, record->time_ns))
        observe(sched, task, record->cpu, record->time_ns);
    return task;
}

static void switch_cpu(struct sched *sched, const struct record *record)
{
    struct tasks *tasks = sched->tasks;
    struct sched_cpu *cpu = cpu_at(sched, record->cpu);
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

    /* Each switch has two records that name both tasks. Either will do if the other is missing. */
    if (!cpu || (!is_out && cpu->owner && cpu->owner->tid == record->tid))
        return;

    struct task *from = is_out ? resolve(sched, record->pid, record->tid, record->cpu)
                               : resolve(sched, record->other.pid, record->other.tid, record->cpu);
    struct task *to = is_out ? tasks_get(tasks, record->other.pid, record->other.tid, record->cpu)
                             : tasks_get(tasks, record->pid, record->tid, record->cpu);

    /* The idle thread never blocks. */
    if (tasks->in_pid_namespace && from->tid == 0 && is_out && !is_preempted) {
        if (cpu->owner == from)
            cpu->owner = NULL;
        from = tasks_outsiders(tasks);
    }
    observe(sched, from, record->cpu, record->time_ns);

    enum slice_end end = end_of(from, is_preempted);

    charge_cpu(sched, record->cpu, from, record->time_ns, end);
    leave(sched, from, record->cpu, end, record->time_ns);
    arrive(sched, to, record->cpu, record->time_ns);
}

static void release(struct sched *sched, struct task *task, int cpu, enum slice_end end,
                    uint64_t time_ns)
{
    charge_run(sched, task, cpu, task->since_ns, time_ns, end);
    leave(sched, task, cpu, end, time_ns);
    if (sched_owner(sched, cpu) == task)
        sched->cpus.items[cpu].owner = NULL;
}

static void switch_task(struct sched *sched, const struct record *record)
{
    struct task *task = resolve(sched, record->pid, record->tid, record->cpu);
    struct sched_cpu *cpu = cpu_at(sched, record->cpu);

    if (!task_is_real(task) || task->exit_ns)
        return;
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        observe(sched, task, record->cpu, record->time_ns);
        release(sched, task, record->cpu,
                end_of(task, record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT), record->time_ns);
        return;
    }
    if (cpu && cpu->owner)
        lose_owner(sched, record->cpu, record->time_ns);
    arrive(sched, task, record->cpu, record->time_ns);
    if (cpu)
        cpu->heard_ns = record->time_ns;
}

void sched_switch(struct sched *sched, const struct record *record)
{
    struct sched_cpu *cpu = cpu_at(sched, record->cpu);

    if (cpu)
        cpu->is_in_gap = false;
    sched->tasks->now_ns = record->time_ns;
    if (sched->mode == SWITCHES_CPU_WIDE && record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        switch_cpu(sched, record);
    else if (sched->mode == SWITCHES_PER_TASK && record->type == PERF_RECORD_SWITCH)
        switch_task(sched, record);
}

void sched_follow(struct sched *sched, const struct record *record, struct task *task)
{
    bool is_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    struct task *owner = sched_owner(sched, record->cpu);
    const struct sched_cpu *cpu = cpu_at(sched, record->cpu);

    if (sched->mode == SWITCHES_OFF)
        return;
    if (record->type == PERF_RECORD_FORK && task->birth_ns && task->state == TASK_UNKNOWN) {
        set_state(sched, task, TASK_NEW, record->time_ns);
    } else if (record->type == PERF_RECORD_EXIT && sched->mode == SWITCHES_PER_TASK) {
        /* Its events end here, before its last switch. */
        if (task->state == TASK_RUNNING)
            release(sched, task, task->cpu, SLICE_EXITED, record->time_ns);
        else
            set_state(sched, task, TASK_UNKNOWN, record->time_ns);
    } else if (is_exec && task->state == TASK_UNKNOWN && !(cpu && cpu->is_in_gap)) {
        /* A command's events begin at its exec. That record has a ring of its own, and so outlives
         * a loss. */
        task->since_ns = record->time_ns;
        if (owner && owner != task && owner->process == task->process)
            sched->cpus.items[record->cpu].heard_ns = record->time_ns;
        observe(sched, task, record->cpu, record->time_ns);
    }
}

void sched_watch(struct sched *sched, struct task *task, uint64_t now_ns)
{
    if (task->state != TASK_RUNNING)
        set_state(sched, task, TASK_UNKNOWN, now_ns);
}

void sched_saw_asleep(struct sched *sched, struct task *task, uint64_t time_ns)
{
    if (sched->mode == SWITCHES_PER_TASK &&
        (task->state == TASK_RUNNING || task->state == TASK_QUEUED))
        set_state(sched, task, TASK_UNKNOWN, time_ns);
}

void sched_forget_cpu(struct sched *sched, int cpu)
{
    struct sched_cpu *slot = cpu_at(sched, cpu);

    if (slot) {
        lose_owner(sched, cpu, slot->heard_ns);
        *slot = (struct sched_cpu){.since_ns = sched->tasks->now_ns};
    }
}

/* A thread that was off a CPU may have come and gone unseen. */
static void forget_states(struct sched *sched, bool running_too, uint64_t time_ns)
{
    vec_each (slot, &sched->tasks->all) {
        struct task *task = *slot;

        if (task->state == TASK_UNKNOWN)
            task->since_ns = time_ns;
        else if (running_too || task->state != TASK_RUNNING)
            set_state(sched, task, TASK_UNKNOWN, time_ns);
    }
}

void sched_loss(struct sched *sched, int cpu, uint64_t time_ns)
{
    struct sched_cpu *slot = cpu_at(sched, cpu);

    sched->loss_ns = time_ns;
    if (sched->mode == SWITCHES_OFF)
        return;
    if (slot) {
        lose_owner(sched, cpu, time_ns);
        if (sched->mode == SWITCHES_PER_TASK)
            slices_add(&sched->slices, sched->tasks->builder,
                       (struct slice){.start_ns = MAX(slot->heard_ns, floor_ns(sched)),
                                      .end_ns = time_ns,
                                      .cpu = (int16_t)cpu,
                                      .end = SLICE_LOST},
                       true);
        slot->heard_ns = time_ns;
        slot->is_in_gap = true;
    }
    forget_states(sched, !slot, time_ns);
}

static void charge_open(struct sched *sched, uint64_t time_ns)
{
    for (size_t i = 0; sched->mode == SWITCHES_CPU_WIDE && i < sched->cpus.count; i++) {
        const struct sched_cpu *cpu = &sched->cpus.items[i];

        if (cpu->owner)
            charge_cpu(sched, (int)i, cpu->owner, time_ns, SLICE_CONTINUES);
        else if (cpu->heard_ns)
            lose_owner(sched, (int)i, time_ns);
    }
    vec_each (slot, &sched->tasks->all) {
        struct task *task = *slot;

        if (task->state == TASK_QUEUED && !task->exit_ns) {
            charge_queued(sched, task, time_ns);
        } else if (task->state == TASK_RUNNING && sched->mode == SWITCHES_PER_TASK &&
                   !task->exit_ns) {
            charge_run(sched, task, task->cpu, task->since_ns, time_ns, SLICE_CONTINUES);
            task->since_ns = MAX(time_ns, task->since_ns);
        }
    }
}

void sched_set_mode(struct sched *sched, enum switches mode, uint64_t time_ns)
{
    if (mode == sched->mode)
        return;
    charge_open(sched, time_ns);
    forget_states(sched, true, time_ns);
    vec_each (cpu, &sched->cpus)
        *cpu = (struct sched_cpu){0};
    sched->mode = mode;
    sched->mode_ns = time_ns;
}

void sched_flush(struct sched *sched, uint64_t end_ns)
{
    struct builder *builder = sched->tasks->builder;

    charge_open(sched, end_ns);
    for (size_t i = 0; i < sched->cpus.count; i++) {
        struct sched_cpu *cpu = &sched->cpus.items[i];

        cpu->was_covered = cpu->covered_ns && cpu->covered_ns >= end_ns - builder->start_ns;
        if (cpu->was_covered) {
            int64_t *values = builder_values(builder, ENTITY_CPU, 0, (int)i);

            values[CPU_ONLINE_NS] = (int64_t)cpu->covered_ns;
            values[CPU_BUSY_NS] = (int64_t)cpu->busy_ns;
        }
        cpu->covered_ns = cpu->busy_ns = 0;
        if (sched->mode == SWITCHES_OFF)
            cpu->owner = NULL;
        if (cpu->owner)
            cpu->owner->was_active = true;
    }
    slices_restart(&sched->slices);
}
