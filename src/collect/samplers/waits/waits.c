/* Opens and closes waits as threads leave and regain their CPUs. */
#include "base/hash.h"
#include "collect/dso/system.h"
#include "collect/samplers/waits/sleeper.h"
#include "collect/samplers/waits/state.h"
#include "collect/unwind/registers.h"

#include <sys/param.h>

#define CALL_SITE_LIMIT 16384
#define REPAIR_LIMIT 200 /* stacks in an interval */

bool waits_want(const struct waits *waits, const struct task *task)
{
    return task->is_target && task->process->kind == THREAD_KIND_USER && !task->may_stray &&
           tasks_focus_has(waits->sampler.tasks, task->process);
}

uint32_t wait_stack(struct builder *builder, struct kept_id callers, enum wait_kind kind)
{
    struct place mark = wait_mark(kind, NULL, NULL);
    uint32_t stack = builder_is_current(builder, callers) ? callers.id : unknown_callers(builder);

    return builder_stack_push(builder, stack, &mark);
}

void waits_add(struct waits *waits, struct task *task, bool is_queued, uint64_t from_ns,
               uint64_t time_ns)
{
    struct builder *builder = waits->sampler.builder;
    struct task_wait *wait = sampler_slot(&waits->sampler, task);

    from_ns = MAX(from_ns, builder->start_ns);
    if (time_ns <= from_ns)
        return;

    struct sample sample = wait_sample(waits, task, time_ns - from_ns);

    if (is_queued)
        sample.stack = wait_stack(builder, wait->callers, WAIT_PREEMPTED);
    else if (builder_is_current(builder, wait->stack))
        sample.stack = wait->stack.id;
    else
        sample.stack = wait_stack(builder, wait->callers, WAIT_OTHER);
    if (is_queued) {
        wait->queue.recorded_ns += sample.weight;
        builder_sample(builder, &sample, 0);
    } else {
        wakeups_hold(waits, task, &sample, task->state == TASK_RUNNING && waits_are_sampled(waits));
    }
    task->needs_row = true;
}

/* Charges the wait that records tell of, up to that time. */
static void charge_open(struct waits *waits, struct task *task, struct task_wait *wait,
                        uint64_t time_ns)
{
    if (wait->since_ns && wait->since_ns < time_ns) {
        waits_add(waits, task, wait->is_queued, wait->since_ns, time_ns);
        wait->since_ns = time_ns;
    }
}

/* The same for either kind, where the interval or the way of collecting ends. */
static void settle(struct waits *waits, uint64_t time_ns)
{
    struct builder *builder = waits->sampler.builder;
    uint64_t from_ns = MAX(waits->since_ns, builder->start_ns);

    if (!waits->sampler.is_on)
        return;
    builder_health(builder, HEALTH_WAITS_NS, (int64_t)(MAX(time_ns, from_ns) - from_ns));
    vec_each (slot, &waits->sampler.tasks->all) {
        struct task *task = *slot;
        struct task_wait *wait = sampler_find_slot(&waits->sampler, task);

        /* A new thread may have gone to a CPU that we do not see. */
        if (!wait || !waits_cover(waits, task) || task->state == TASK_NEW)
            continue;
        charge_open(waits, task, wait, time_ns);
        if (wait->was_asleep) {
            waits_add(waits, task, false, wait->polled_ns, time_ns);
            wait->polled_ns = MAX(wait->polled_ns, time_ns);
        }
    }
}

static void state_change(struct sampler *sampler, struct task *task, uint64_t time_ns)
{
    struct waits *waits = (struct waits *)sampler;
    struct task_wait *wait = sampler_slot(&waits->sampler, task);
    bool is_queued = task->state == TASK_QUEUED || task->state == TASK_NEW;
    bool is_sampled = waits_are_sampled(waits);
    /* When polling, only the wait for a CPU is taken from the records: /proc does not show it. */
    bool opens = is_queued || (task->state == TASK_BLOCKED && is_sampled);

    /* A thread that leaves a CPU, or whose records were lost, is not in the wait that we have. */
    if (task->state == TASK_RUNNING)
        charge_open(waits, task, wait, time_ns);
    if (waits_cover(waits, task))
        wakeups_note_state(waits, task, time_ns);
    wait->is_queued = is_queued;
    wait->since_ns = opens && waits_cover(waits, task) ? time_ns : 0;
    if (!wait->since_ns && is_sampled)
        wait->callers = wait->stack = (struct kept_id){0};
}

static void fini(struct sampler *sampler)
{
    struct waits *waits = (struct waits *)sampler;

    kernel_waits_fini(&waits->kernel);
    map_fini(&waits->calls_in_code);
    vec_free(&waits->list.threads);
    vec_free(&waits->wakeups.held);
    map_fini(&waits->wakeups.indices);
}

/* Ends the waits in progress, as they will be found in another way or not at all. */
static void start_over(struct sampler *sampler, uint64_t time_ns)
{
    struct waits *waits = (struct waits *)sampler;

    settle(waits, time_ns);
    vec_each (task, &waits->sampler.tasks->all) {
        struct task_wait *wait = sampler_find_slot(&waits->sampler, *task);

        if (wait)
            *wait = (struct task_wait){
                .found = wait->found, .arrivals = wait->arrivals, .queue = wait->queue};
    }
    waits->since_ns = time_ns;
    rounds_restart(waits, time_ns);
}

static void take_request(struct sampler *sampler, const struct collect_request *request,
                         uint64_t now_ns)
{
    struct waits *waits = (struct waits *)sampler;
    uint64_t focus_hash = hash_bytes(request->pids, request->pid_count * sizeof *request->pids);

    if (request->waits == waits->sampler.is_on &&
        (!request->waits || focus_hash == waits->focus_hash))
        return;
    start_over(sampler, now_ns);
    if (sampler->is_on)
        wakeups_release(waits, now_ns);
    waits->wakeups.since_ns = now_ns;
    waits->sampler.is_on = request->waits;
    waits->focus_hash = focus_hash;
    if (!sampler->is_on) {
        builder_notice(sampler->builder, NOTICE_WAITS, NULL);
        waits->was_denied = false;
        waits->looks = waits->denials = waits->repairs = 0;
    }
}

static void set_event(struct sampler *sampler, bool is_open, uint64_t time_ns)
{
    struct waits *waits = (struct waits *)sampler;
    const char *kallsyms_path = sampler->tasks->dsos->system->kallsyms_path;

    if (is_open == waits->has_samples)
        return;
    start_over(sampler, time_ns);
    waits->has_samples = is_open;
    if (!is_open || !kallsyms_path || waits->has_read_kernel)
        return;

    FILE *kallsyms = fopen(kallsyms_path, "re");

    waits->has_read_kernel = true;
    if (kallsyms) {
        kernel_waits_read(&waits->kernel, kallsyms);
        fclose(kallsyms);
    }
}

static int64_t call_in_code(struct waits *waits, const struct task *task, uint64_t pc)
{
    if (waits->calls_in_code.count > CALL_SITE_LIMIT)
        map_clear(&waits->calls_in_code);

    struct map_entry *entry =
        map_insert(&waits->calls_in_code, hash_pair(task->process->maps.generation, pc));

    if (!entry->value)
        entry->value =
            (uint64_t)(wait_call_in_code(task->process->maps.dsos->system, task->tid, pc) + 2);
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
    if (call->number >= 0 || !task->process->maps.dsos->system->read_memory)
        return wait_kind_of_call(call->number);
    registers_of_sample(&registers, sample);
    return wait_kind_of_call(call_in_code(waits, task, registers.value[REGISTER_PC]));
}

/* The sample's copy of the stack was too short. If the thread still sleeps there, read the rest. */
static uint32_t repaired_stack(struct waits *waits, struct task *task,
                               const struct record_sample *sample)
{
    struct registers registers;
    uint32_t stack = 0;

    registers_of_sample(&registers, sample);
    if (waits->sampler.tasks->proc->is_present && registers_have(&registers, REGISTER_SP) &&
        waits->repairs++ < REPAIR_LIMIT)
        sleeper_stack(waits->sampler.tasks, waits->sampler.unwinder, task,
                      registers.value[REGISTER_SP], &stack);
    return stack;
}

static size_t take_record(struct sampler *sampler, struct task *task, const struct record *record)
{
    struct waits *waits = (struct waits *)sampler;
    struct builder *builder = waits->sampler.builder;
    struct maps *maps = &task->process->maps;
    struct syscall_registers registers;

    if (!waits_are_sampled(waits) || !waits_cover(waits, task))
        return 0;

    const struct syscall_registers *call =
        unwind_syscall(&record->sample, &registers) ? &registers : NULL;
    struct trace trace = unwind_sample(waits->sampler.unwinder, maps, task->key, record);
    size_t count = trace.count - trace.kernel_count;
    uint32_t callers = count ? builder_stack(builder, trace.places + trace.kernel_count, count)
                             : unknown_callers(builder);
    enum wait_kind kind = kind_of_sample(waits, task, &record->sample, call);
    bool is_short = trace.quality != STACK_WHOLE && trace.stack_needed >= record->sample.stack_size;
    uint32_t stack =
        is_short && kind != WAIT_OTHER ? repaired_stack(waits, task, &record->sample) : 0;

    if (!stack) {
        struct place mark = wait_mark(kind, call, maps);

        stack = builder_stack_push(builder, callers, &mark);
    }

    struct task_wait *wait = sampler_slot(sampler, task);

    /* The switch record follows, and says whether it blocked or was preempted. */
    wait->callers = builder_keep(builder, callers);
    wait->stack = builder_keep(builder, stack);
    return trace.stack_needed;
}

static void flush(struct sampler *sampler, uint64_t end_ns)
{
    struct waits *waits = (struct waits *)sampler;

    settle(waits, end_ns);
    wakeups_release(waits, end_ns);
    waits->repairs = 0;
    rounds_report(waits, end_ns);
}

const struct sampler_ops waits_sampler = {
    .size = sizeof(struct waits),
    .slot_size = sizeof(struct task_wait),
    .request = take_request,
    .set_event = set_event,
    .fini = fini,
    .record = take_record,
    .timer = rounds_timer,
    .flush = flush,
    .mode_change = start_over,
    .state_change = state_change,
};
