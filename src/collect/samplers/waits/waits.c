/* Opens and closes waits as threads leave and regain their CPUs. */
#include "base/hash.h"
#include "collect/dso/kallsyms.h"
#include "collect/samplers/waits/sleeper.h"
#include "collect/samplers/waits/state.h"
#include "collect/unwind/registers.h"

#include <sys/param.h>

#define CALL_SITE_LIMIT 16384
#define MENDING_LIMIT 200 /* stacks in an interval */

bool waits_cover(const struct waits *waits, const struct task *task)
{
    return task->is_target && task->process->kind == THREAD_KIND_USER && !task->exit_ns &&
           !task->may_stray && tasks_focus_has(waits->tasks, task->process);
}

static uint32_t stack_with(struct builder *builder, struct kept_id callers, enum wait_kind kind)
{
    struct place mark = wait_mark(kind, NULL, NULL);
    uint32_t stack = builder_is_current(builder, callers) ? callers.id : unknown_callers(builder);

    return builder_stack_push(builder, stack, &mark);
}

void waits_add(struct waits *waits, struct task *task, bool is_queued, uint64_t from_ns,
               uint64_t time_ns)
{
    struct builder *builder = waits->tasks->builder;
    struct task_wait *wait = &task->wait;

    from_ns = MAX(from_ns, builder->start_ns);
    if (time_ns <= from_ns)
        return;

    struct sample sample = {
        .thread = task_id(waits->tasks, task),
        .cpu = (int16_t)task->cpu,
        .layer = LAYER_WAIT,
        .count = 1,
        .weight = time_ns - from_ns,
    };

    if (is_queued)
        sample.stack = stack_with(builder, wait->callers, WAIT_PREEMPTED);
    else if (builder_is_current(builder, wait->stack))
        sample.stack = wait->stack.id;
    else
        sample.stack = stack_with(builder, wait->callers, WAIT_OTHER);
    builder_sample(builder, &sample, 0);
    wait->was_charged = true;
}

/* Charges the wait that records tell of, up to that time. */
static void charge_open(struct waits *waits, struct task *task, uint64_t time_ns)
{
    struct task_wait *wait = &task->wait;

    if (wait->since_ns && wait->since_ns < time_ns) {
        waits_add(waits, task, wait->is_queued, wait->since_ns, time_ns);
        wait->since_ns = time_ns;
    }
}

/* The same for either kind, where the interval or the way of collecting ends. */
static void settle(struct waits *waits, uint64_t time_ns)
{
    struct builder *builder = waits->tasks->builder;
    uint64_t from_ns = MAX(waits->since_ns, builder->start_ns);

    if (!waits->is_requested)
        return;
    builder_health(builder, HEALTH_WAITS_NS, (int64_t)(MAX(time_ns, from_ns) - from_ns));
    vec_each (slot, &waits->tasks->all) {
        struct task *task = *slot;

        if (!waits_cover(waits, task))
            continue;
        charge_open(waits, task, time_ns);
        if (task->wait.was_asleep) {
            waits_add(waits, task, false, task->wait.polled_ns, time_ns);
            task->wait.polled_ns = MAX(task->wait.polled_ns, time_ns);
        }
    }
}

static void follow_state(void *context, struct task *task, uint64_t time_ns)
{
    struct waits *waits = context;
    struct task_wait *wait = &task->wait;
    bool is_queued = task->state == TASK_QUEUED;
    bool is_sampled = waits_are_sampled(waits);
    /* When polling, only the wait for a CPU is taken from the records: /proc does not show it. */
    bool opens = is_queued || (task->state == TASK_BLOCKED && is_sampled);

    if (!waits->is_requested)
        return;
    /* A thread that leaves a CPU, or whose records were lost, is not in the wait that we have. */
    if (task->state == TASK_RUNNING)
        charge_open(waits, task, time_ns);
    wait->is_queued = is_queued;
    wait->since_ns = opens && waits_cover(waits, task) ? time_ns : 0;
    if (!wait->since_ns && is_sampled)
        wait->callers = wait->stack = (struct kept_id){0};
}

struct waits *waits_new(struct sched *sched, struct unwinder *unwinder)
{
    struct waits *waits = xcalloc(1, sizeof *waits);

    waits->tasks = sched->tasks;
    waits->sched = sched;
    waits->unwinder = unwinder;
    waits->deadline_ns = UINT64_MAX;
    sched->on_change = follow_state;
    sched->context = waits;
    return waits;
}

void waits_free(struct waits *waits)
{
    kernel_waits_fini(&waits->kernel);
    map_fini(&waits->calls_in_code);
    vec_free(&waits->list.threads);
    free(waits);
}

/* Ends the waits in progress, as they will be found in another way or not at all. */
static void start_over(struct waits *waits, uint64_t time_ns)
{
    settle(waits, time_ns);
    vec_each (task, &waits->tasks->all) {
        struct task_wait *wait = &(*task)->wait;

        *wait = (struct task_wait){
            .found = wait->found, .arrivals = wait->arrivals, .was_charged = wait->was_charged};
    }
    waits->since_ns = time_ns;
}

void waits_request(struct waits *waits, const struct collect_request *request, uint64_t now_ns)
{
    uint64_t focus_hash = hash_bytes(request->pids, request->pid_count * sizeof *request->pids);

    if (request->waits == waits->is_requested &&
        (!request->waits || focus_hash == waits->focus_hash))
        return;
    start_over(waits, now_ns);
    waits->is_requested = request->waits;
    waits->focus_hash = focus_hash;
    rounds_restart(waits, now_ns);
}

void waits_set_switches(struct waits *waits, enum switches mode, uint64_t time_ns)
{
    if (mode == waits->sched->mode)
        return;
    start_over(waits, time_ns);
    rounds_restart(waits, time_ns);
}

static void read_kernel(struct waits *waits)
{
    FILE *kallsyms = fopen(KALLSYMS_PATH, "re");

    waits->has_read_kernel = true;
    if (kallsyms) {
        kernel_waits_read(&waits->kernel, kallsyms);
        fclose(kallsyms);
    }
}

void waits_set_samples(struct waits *waits, bool are_on, uint64_t time_ns)
{
    if (are_on == waits->has_samples)
        return;
    start_over(waits, time_ns);
    waits->has_samples = are_on;
    if (are_on && waits->tasks->target && !waits->has_read_kernel)
        read_kernel(waits);
    /* A file has waits wherever it has such samples. */
    waits->is_requested |= are_on && !waits->tasks->target;
    rounds_restart(waits, time_ns);
}

static int64_t call_in_code(struct waits *waits, const struct task *task, uint64_t pc)
{
    if (waits->calls_in_code.count > CALL_SITE_LIMIT)
        map_clear(&waits->calls_in_code);

    struct map_entry *entry =
        map_insert(&waits->calls_in_code, hash_pair(task->process->maps.generation, pc));

    if (!entry->value)
        entry->value = (uint64_t)(wait_call_in_code(task->tid, pc) + 2);
    return (int64_t)entry->value - 2;
}

static enum wait_kind kind_of_sample(struct waits *waits, const struct task *task,
                                     const struct record_sample *sample,
                                     const struct syscall_registers *call)
{
    struct registers registers;

    /* Only the kernel's chain tells a call from a fault in code whose registers look like one. */
    if (waits->kernel.functions.count && sample->chain_length > 1 &&
        sample->chain[0] == PERF_CONTEXT_KERNEL)
        return kernel_waits_kind(&waits->kernel, sample);
    if (!call)
        return WAIT_OTHER;
    if (call->number >= 0 || !waits->tasks->target)
        return wait_kind_of_call(call->number);
    registers_of_sample(&registers, sample);
    return wait_kind_of_call(call_in_code(waits, task, registers.value[REGISTER_PC]));
}

/* The sample's copy of the stack was too short. If the thread still sleeps there, read the rest. */
static uint32_t mended_stack(struct waits *waits, struct task *task,
                             const struct record_sample *sample)
{
    struct registers registers;
    uint32_t stack = 0;

    registers_of_sample(&registers, sample);
    if (waits->tasks->reads_proc && registers_have(&registers, REGISTER_SP) &&
        waits->repairs++ < MENDING_LIMIT)
        sleeper_stack(waits->tasks, waits->unwinder, task, registers.value[REGISTER_SP], &stack);
    return stack;
}

size_t waits_sample(struct waits *waits, struct task *task, const struct record *record)
{
    struct builder *builder = waits->tasks->builder;
    struct maps *maps = &task->process->maps;
    struct syscall_registers registers;

    if (!waits_are_sampled(waits) || !waits_cover(waits, task))
        return 0;

    const struct syscall_registers *call =
        unwind_syscall(&record->sample, &registers) ? &registers : NULL;
    struct trace trace = unwind_sample(waits->unwinder, maps, task->key, record);
    size_t count = trace.count - trace.kernel_count;
    uint32_t callers = count ? builder_stack(builder, trace.places + trace.kernel_count, count)
                             : unknown_callers(builder);
    enum wait_kind kind = kind_of_sample(waits, task, &record->sample, call);
    bool is_short = trace.quality != STACK_WHOLE && trace.stack_needed >= record->sample.stack_size;
    uint32_t stack =
        is_short && kind != WAIT_OTHER ? mended_stack(waits, task, &record->sample) : 0;

    if (!stack) {
        struct place mark = wait_mark(kind, call, maps);

        stack = builder_stack_push(builder, callers, &mark);
    }

    /* The switch record follows, and says whether it blocked or was preempted. */
    task->wait.callers = builder_keep(builder, callers);
    task->wait.stack = builder_keep(builder, stack);
    return trace.stack_needed;
}

void waits_flush(struct waits *waits, uint64_t end_ns)
{
    settle(waits, end_ns);
    waits->repairs = 0;
    rounds_report(waits, end_ns);
}
