/*
 * Looks at sleeping threads through /proc. Beside samples, a round only finds the waits that began
 * before them. Without samples, rounds repeat, and each thread that is found asleep is charged the
 * time since it was last looked at.
 */
#include "base/clock.h"
#include "base/hash.h"
#include "collect/samplers/waits/sleeper.h"
#include "collect/samplers/waits/state.h"

#include <sys/param.h>

#define POLL_PERIOD_NS (5 * NS_PER_MS)
#define LIST_PERIOD_NS (500 * NS_PER_MS)

/* A poll works for so long at most, and then rests for so many times as long as it worked. */
#define WORK_NS (2 * NS_PER_MS)
#define REST_WHEN_POLLING 49
#define REST_WHEN_FINDING 4
#define WORK_MEMORY 32 /* timers */

/* Records lag by less than this, so an older wait that they have not ended goes on. */
#define RECORD_LAG_NS (250 * NS_PER_MS)

/* For so long after it has run, a sleeper is also checked for having been woken. */
#define RESTLESS_NS NS_PER_S

void rounds_restart(struct waits *waits, uint64_t now_ns)
{
    waits->list.threads.count = waits->next = 0;
    waits->needs_list = true;
    waits->listed_ns = waits->rounds = 0;
    waits->round_ns = now_ns;
    waits->sampler.deadline_ns = waits->sampler.tasks->proc->is_present ? now_ns : UINT64_MAX;
}

static void list_threads(struct waits *waits, uint64_t now_ns)
{
    struct tasks *tasks = waits->sampler.tasks;

    waits->list.threads.count = 0;
    if (!tasks->focus.ids.count)
        target_list_threads(tasks, &waits->list);
    vec_each (pid, &tasks->focus.ids)
        target_add_threads(tasks, tasks_get_process(tasks, *pid), &waits->list);
    waits->needs_list = false;
    waits->listed_ns = now_ns;
}

/* Between listings, the threads that records tell of. */
static void list_known_threads(struct waits *waits)
{
    waits->list.threads.count = 0;
    vec_each (task, &waits->sampler.tasks->all)
        if (waits_cover(waits, *task))
            vec_push(&waits->list.threads,
                     (struct thread_number){(*task)->process->pid, (*task)->tid});
}

static bool seems_asleep(const struct waits *waits, const struct task *task)
{
    struct proc_stat stat;

    return waits->sampler.tasks->proc->read_stat(&stat, task->process->pid, task->tid) &&
           !strchr("RZX", stat.state);
}

/* True if it is asleep, and then it has a stack. Only one that has run is unwound again. */
static bool look(struct waits *waits, struct task *task)
{
    struct builder *builder = waits->sampler.builder;
    struct task_wait *wait = sampler_slot(&waits->sampler, task);
    const struct proc_ops *proc = waits->sampler.tasks->proc;
    struct proc_schedstat counts = {0};
    bool has_counts = proc->read_schedstat(&counts, task->process->pid, task->tid);

    if (has_counts)
        wakeups_note_reading(waits, task, &counts);
    if (!has_counts || counts.arrivals != wait->arrivals ||
        !builder_is_current(builder, wait->found)) {
        uint32_t stack = 0;
        enum sleeper_state state =
            sleeper_stack(waits->sampler.tasks, waits->sampler.unwinder, task, 0, &stack);

        waits->looks++;
        waits->denials += state == SLEEPER_DENIED;
        if (state == SLEEPER_DENIED && seems_asleep(waits, task))
            stack = wait_stack(builder, (struct kept_id){0}, WAIT_OTHER);
        wait->found = stack ? builder_keep(builder, stack) : (struct kept_id){0};
        wait->moved_ns = wait->arrivals && wait->arrivals != counts.arrivals ? proc->now_ns() : 0;
        wait->arrivals = counts.arrivals;
    } else if (wait->found.id && proc->now_ns() < wait->moved_ns + RESTLESS_NS &&
               !seems_asleep(waits, task)) {
        /* It has been woken, and waits for a CPU. */
        return false;
    }
    if (wait->found.id)
        wait->stack = wait->found;
    return wait->found.id;
}

/* With no record since samples began, a thread that is asleep now has been so all along. */
static void find_wait(struct waits *waits, struct task *task)
{
    struct task_wait *wait = sampler_slot(&waits->sampler, task);

    if (task->state == TASK_RUNNING || wait->is_queued ||
        builder_is_current(waits->sampler.builder, wait->stack))
        return;
    wait->is_queued = task->state == TASK_QUEUED || task->state == TASK_NEW;
    if ((wait->is_queued || look(waits, task)) && !wait->since_ns)
        wait->since_ns = MAX(waits->since_ns, task->since_ns);
}

static void poll_wait(struct waits *waits, struct task *task, uint64_t now_ns)
{
    struct task_wait *wait = sampler_slot(&waits->sampler, task);
    uint64_t from_ns = MAX(MAX(waits->since_ns, task->birth_ns), wait->polled_ns);
    bool is_still = waits->sampler.sched->mode != SWITCHES_OFF &&
                    (task->state == TASK_BLOCKED || task->state == TASK_UNKNOWN) &&
                    MAX(task->since_ns, waits->since_ns) + RECORD_LAG_NS < wait->looked_ns &&
                    wait->was_asleep && builder_is_current(waits->sampler.builder, wait->stack);

    if (!is_still) {
        wait->looked_ns = now_ns;
        wait->was_asleep = look(waits, task);
    }
    if (wait->was_asleep)
        waits_add(waits, task, false, from_ns, now_ns);
    wait->polled_ns = MAX(from_ns, now_ns);
}

static void begin_round(struct waits *waits, uint64_t now_ns)
{
    bool is_list_due = !waits->listed_ns || now_ns >= waits->listed_ns + LIST_PERIOD_NS;

    waits->rounds++;
    waits->next = 0;
    waits->round_ns = now_ns;
    if (is_list_due && (waits->needs_list || waits->sampler.sched->mode == SWITCHES_OFF))
        list_threads(waits, now_ns);
    else
        list_known_threads(waits);
}

/* Uneven, so that polls do not keep step with a program's own period. */
static uint64_t next_poll_ns(const struct waits *waits, uint64_t now_ns)
{
    return waits->round_ns + POLL_PERIOD_NS / 2 + hash_mix(now_ns) % POLL_PERIOD_NS;
}

void rounds_timer(struct sampler *sampler, uint64_t now_ns)
{
    struct waits *waits = (struct waits *)sampler;
    bool is_sampled = waits_are_sampled(waits);
    uint64_t begun_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    if (waits->next == waits->list.threads.count)
        begin_round(waits, now_ns);
    for (uint64_t until_ns = monotonic_ns() + WORK_NS;
         waits->next < waits->list.threads.count && monotonic_ns() < until_ns; waits->next++) {
        const struct thread_number *thread = &waits->list.threads.items[waits->next];
        struct task *task = tasks_find(waits->sampler.tasks, thread->tid);

        if (!task || task->process->pid != thread->pid)
            task = tasks_get(waits->sampler.tasks, thread->pid, thread->tid, CPU_UNKNOWN);
        if (waits_cover(waits, task) && is_sampled)
            find_wait(waits, task);
        else if (waits_cover(waits, task))
            poll_wait(waits, task, now_ns);
    }

    uint64_t work_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - begun_ns;

    /* One-off work, such as reading a file's unwind tables, must not leave a long gap. */
    work_ns = MIN(work_ns, WORK_NS);
    if (is_sampled || waits->rounds == 1) {
        waits->sampler.deadline_ns = now_ns + work_ns * REST_WHEN_FINDING;
    } else {
        /* A new wait costs more to look at. A rest after each cost would skip short ones. */
        waits->usual_work_ns = (waits->usual_work_ns * (WORK_MEMORY - 1) + work_ns) / WORK_MEMORY;
        waits->sampler.deadline_ns = now_ns + waits->usual_work_ns * REST_WHEN_POLLING;
    }
    if (waits->next == waits->list.threads.count)
        waits->sampler.deadline_ns =
            is_sampled ? UINT64_MAX : MAX(waits->sampler.deadline_ns, next_poll_ns(waits, now_ns));
}

static const char *polling_notice(const struct waits *waits)
{
    if (waits->sampler.sched->mode == SWITCHES_OFF)
        return "Waits are polled from /proc, as there are no switch records";
    return "Waits are polled from /proc, so short ones are estimates and preempted threads have no "
           "stack. Exact ones need CAP_PERFMON, kernel.perf_event_paranoid at 1 or less, and a "
           "moderate rate of switches";
}

/* Whether the interval lacks the waits of threads that no round has come to yet. */
static bool lacks_sleepers(const struct waits *waits)
{
    if (!waits_are_sampled(waits))
        return waits->rounds == 1 && waits->next < waits->list.threads.count;
    for (size_t i = waits->next; i < waits->list.threads.count; i++) {
        const struct task *task =
            tasks_find(waits->sampler.tasks, waits->list.threads.items[i].tid);
        const struct task_wait *wait = task ? sampler_find_slot(&waits->sampler, task) : NULL;

        if (task ? task->state == TASK_UNKNOWN && waits_cover(waits, task) &&
                       !(wait && wait->since_ns)
                 : waits->rounds == 1)
            return true;
    }
    return false;
}

void rounds_report(struct waits *waits, uint64_t end_ns)
{
    struct builder *builder = waits->sampler.builder;
    bool is_live = waits->sampler.tasks->proc->is_present;

    if (waits->looks)
        waits->was_denied = waits->denials;
    waits->looks = waits->denials = 0;

    const char *lines[] = {
        waits_are_sampled(waits) ? NULL : polling_notice(waits),
        waits->was_denied
            ? "Some sleeping threads have no stack, as their memory may not be read: that takes "
              "their own user and kernel.yama.ptrace_scope at 0, or CAP_SYS_PTRACE"
            : NULL,
        is_live && lacks_sleepers(waits)
            ? "The waits of some sleeping threads are missing, as there are too many to look up at "
              "once. Later intervals will have them"
            : NULL,
        waits->wakeups.lacks_totals
            ? "Some waits may include time from the wake-up to the CPU, as their threads were too "
              "brief or too many to be read"
            : NULL,
    };
    char *text = NULL;

    for (size_t i = 0; i < LENGTH(lines); i++) {
        char *earlier = text;

        if (!lines[i])
            continue;
        text = earlier ? xasprintf("%s\n%s", earlier, lines[i]) : xstrdup(lines[i]);
        free(earlier);
    }
    builder_notice(builder, NOTICE_WAITS, text);
    free(text);
    /* Stacks are forgotten with the builder's ids, and waits with lost records. */
    if (is_live && waits->sampler.deadline_ns > end_ns + NS_PER_S)
        waits->sampler.deadline_ns = end_ns;
}
