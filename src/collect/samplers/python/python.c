/* Chooses the threads to poll and when, and turns what is read into samples. */
#include "collect/samplers/python/python.h"

#include "base/clock.h"
#include "base/hash.h"
#include "collect/samplers/python/finder.h"
#include "collect/samplers/python/frames.h"
#include "collect/samplers/python/runner.h"
#include "os/process_memory.h"

#include <errno.h>
#include <sys/param.h>

#define PERIOD_NS (10 * NS_PER_MS)
#define WEIGHT_LIMIT_NS (500 * NS_PER_MS)
#define LINGER_NS NS_PER_S /* a thread is polled for so long after it was last seen to run */
#define SEARCH_PAUSE_NS (250 * NS_PER_MS)
#define READ_ATTEMPTS 3

/* With more to poll, the period grows, so that polling takes one part in so many of a core. */
#define DUTY 200
#define POLL_COST_LIMIT_NS (500 * NS_PER_US)
#define STAT_COST_NS 4000

#define THREAD_LIMIT 256
#define CANDIDATE_LIMIT 8192
#define SEARCH_STRIDE 256
#define REFUSED UINT64_MAX

/* A task's slot points to this while it is polled. */
struct polled {
    struct runner runner;
    struct runtime runtime;
    struct thread_state state;
    uint64_t ran_ns;
    uint64_t polled_ns;
    uint64_t search_due_ns;
    struct polled **slot;
};

struct python {
    struct sampler sampler;
    struct collect_request request;
    struct finder finder;
    struct frame_reader reader;
    struct map candidates; /* by pid: the samples seen without finding Python, or REFUSED */
    VEC(struct polled *) threads;
    size_t turn;
    int noticed_pid;
};

static void drop(struct python *python, size_t index)
{
    struct polled *thread = python->threads.items[index];

    python->threads.items[index] = python->threads.items[--python->threads.count];
    if (!python->threads.count)
        python->sampler.deadline_ns = UINT64_MAX;
    *thread->slot = NULL;
    runner_close(&thread->runner);
    vec_free(&thread->state.footprint.blocks);
    free(thread);
}

static void fini(struct sampler *sampler)
{
    struct python *python = (struct python *)sampler;

    while (python->threads.count)
        drop(python, 0);
    vec_free(&python->threads);
    map_fini(&python->candidates);
    frame_reader_fini(&python->reader);
    finder_fini(&python->finder);
}

static bool is_wanted(const struct python *python, int pid)
{
    for (uint32_t i = 0; i < python->request.pid_count; i++)
        if (python->request.pids[i] == pid)
            return python->request.python;
    return python->request.python && !python->request.pid_count;
}

static void withdraw_notice(struct python *python)
{
    builder_notice(python->sampler.builder, NOTICE_PYTHON, NULL);
    python->noticed_pid = 0;
    /* Any other process that cannot be read may now say so. */
    map_clear(&python->candidates);
}

static void take_request(struct sampler *sampler, const struct collect_request *request,
                         uint64_t now_ns)
{
    struct python *python = (struct python *)sampler;

    (void)now_ns;
    /* While it was off, it heard of no program's end. */
    if (!sampler->is_on)
        map_clear(&python->candidates);
    sampler->is_on = request->python;
    python->reader.memory.reader = process_read_memory;
    python->request = *request;
    for (size_t i = python->threads.count; i-- > 0;)
        if (!is_wanted(python, python->threads.items[i]->runner.pid))
            drop(python, i);
    if (python->noticed_pid && !is_wanted(python, python->noticed_pid))
        withdraw_notice(python);
}

static void task_exit(struct sampler *sampler, struct task *task)
{
    struct python *python = (struct python *)sampler;
    struct polled **slot = sampler_find_slot(sampler, task);

    for (size_t i = 0; slot && *slot; i++)
        if (python->threads.items[i] == *slot)
            drop(python, i);
}

static void program_exit(struct sampler *sampler, struct task_process *process)
{
    struct python *python = (struct python *)sampler;
    int pid = process->pid;

    map_remove(&python->candidates, (uint64_t)pid);
    for (size_t i = python->threads.count; i-- > 0;)
        if (python->threads.items[i]->runner.pid == pid)
            drop(python, i);
    /* The data of a chosen process stays to be browsed, and so does the reason for its gap. */
    if (pid == python->noticed_pid && !python->sampler.tasks->filter.has_chosen)
        withdraw_notice(python);
}

static void refuse(struct python *python, int pid, int minor, int error)
{
    map_insert(&python->candidates, (uint64_t)pid)->value = REFUSED;
    if (python->noticed_pid)
        return;

    char *cause =
        error ? xasprintf("its memory cannot be read (%s). Run as root or with CAP_SYS_PTRACE, or "
                          "start it with `pmutop -- COMMAND`",
                          strerror(error))
        : minor ? xasprintf("it runs Python 3.%d, and pmutop reads 3.%d to 3.%d", minor,
                            PYTHON_OLDEST, PYTHON_NEWEST)
                : xasprintf("its Python is older than 3.%d", PYTHON_OLDEST);
    char *text = xasprintf("Only native stacks for process %d: %s.", pid, cause);

    builder_notice(python->sampler.builder, NOTICE_PYTHON, text);
    python->noticed_pid = pid;
    free(text);
    free(cause);
}

static bool find_runtime(struct python *python, struct task *task, struct runtime *runtime)
{
    struct task_process *process = task->process;
    struct memory *memory = &python->reader.memory;
    struct interpreter_symbols symbols;
    uint8_t head[RUNTIME_HEAD_SIZE] = {0};

    if (python->candidates.count > CANDIDATE_LIMIT)
        map_clear(&python->candidates);

    struct map_entry *seen = map_insert(&python->candidates, (uint64_t)process->pid);

    if (seen->value == REFUSED)
        return false;

    uint64_t count = ++seen->value;

    /* A program may load the interpreter at any time, so search again, ever more rarely. */
    if ((count & (count - 1) && count % SEARCH_STRIDE) ||
        !finder_search(&python->finder, &process->maps, &symbols))
        return false;
    seen->value = 0;
    memory->pid = task->tid;
    memory->error = 0;
    if (symbols.minor && !memory_copy(memory, symbols.runtime, head, sizeof head)) {
        if (memory->error == EPERM || memory->error == ENOSYS)
            refuse(python, process->pid, symbols.minor, memory->error);
        return false;
    }
    *runtime = (struct runtime){hash_pair(process->key, symbols.runtime), symbols.runtime,
                                .code_type = symbols.code_type};
    if (layout_init(&runtime->layout, symbols.minor, head))
        return true;
    if (symbols.minor < PYTHON_OLDEST || symbols.minor > PYTHON_NEWEST)
        refuse(python, process->pid, symbols.minor, 0);
    return false;
}

/* Native samples are how running threads are found. */
static void take_sample(struct sampler *sampler, struct task *task, const struct record *record)
{
    struct python *python = (struct python *)sampler;
    struct polled **slot = sampler_find_slot(sampler, task);
    struct polled *thread = slot ? *slot : NULL;
    struct runtime runtime;
    struct runner runner;

    if (thread) {
        thread->ran_ns = MAX(thread->ran_ns, record->time_ns);
        return;
    }
    if (!task_is_real(task) || python->threads.count == THREAD_LIMIT ||
        !is_wanted(python, task->process->pid) || !find_runtime(python, task, &runtime) ||
        !runner_open(&runner, task->process->pid, task->tid))
        return;

    uint64_t now_ns = monotonic_ns();

    if (!python->threads.count)
        python->sampler.deadline_ns = now_ns + PERIOD_NS / 2;
    thread = xmemdup(&(struct polled){runner, runtime, .ran_ns = now_ns, .polled_ns = now_ns},
                     sizeof *thread);
    vec_push(&python->threads, thread);
    thread->slot = sampler_slot(sampler, task);
    *thread->slot = thread;
    builder_health(python->sampler.builder, HEALTH_PYTHON_TORN, 0);
}

static enum frames_result read_stack(struct python *python, struct polled *thread, uint64_t now_ns)
{
    struct frame_reader *reader = &python->reader;
    enum frames_result result = FRAMES_NONE;

    reader->memory.pid = thread->runner.tid;
    if (!thread->state.address && now_ns >= thread->search_due_ns) {
        thread->search_due_ns = now_ns + SEARCH_PAUSE_NS;
        frames_find_thread(reader, &thread->runtime, thread->runner.inner_tid, &thread->state);
    }
    for (int i = 0; thread->state.address && i < READ_ATTEMPTS; i++)
        if ((result = frames_read(reader, &thread->runtime, &thread->state, now_ns)) != FRAMES_TORN)
            break;
    /* It may have a new state, or be in another interpreter. */
    if (result != FRAMES_READ && now_ns >= thread->search_due_ns)
        thread->state.address = 0;
    return result;
}

static void add_sample(struct python *python, const struct runner *runner, int cpu,
                       uint64_t elapsed_ns, uint64_t now_ns)
{
    struct task *task = tasks_get(python->sampler.tasks, runner->pid, runner->tid, cpu);

    if (!task->is_target || !tasks_watch_cpu(python->sampler.tasks, cpu))
        return;

    struct sample sample = {
        .thread = task_id(python->sampler.tasks, task),
        .stack = builder_stack(python->sampler.builder, python->reader.places.items,
                               python->reader.places.count),
        .cpu = (int16_t)cpu,
        .layer = LAYER_PYTHON,
        .count = 1,
        .weight = (uint64_t)((double)elapsed_ns * runner->share),
    };

    builder_sample(python->sampler.builder, &sample, now_ns);
    builder_health(python->sampler.builder, HEALTH_PYTHON_SAMPLES, 1);
}

/* False if the thread is not to be polled again. */
static bool poll_thread(struct python *python, struct polled *thread, uint64_t now_ns)
{
    uint64_t elapsed_ns = now_ns > thread->polled_ns ? now_ns - thread->polled_ns : 0;
    int cpu;
    enum runner_state state = runner_poll(&thread->runner, now_ns, &cpu);

    python->reader.memory.cost_ns += STAT_COST_NS;
    thread->polled_ns = now_ns;
    if (state == RUNNER_RUNNING && elapsed_ns) {
        enum frames_result result = read_stack(python, thread, now_ns);

        thread->ran_ns = now_ns;
        builder_health(python->sampler.builder, HEALTH_PYTHON_TORN, result == FRAMES_TORN);
        if (result == FRAMES_READ)
            add_sample(python, &thread->runner, cpu, MIN(elapsed_ns, WEIGHT_LIMIT_NS), now_ns);
    }
    return state != RUNNER_GONE && now_ns < thread->ran_ns + LINGER_NS;
}

static void timer(struct sampler *sampler, uint64_t now_ns)
{
    struct python *python = (struct python *)sampler;
    uint64_t *cost_ns = &python->reader.memory.cost_ns;

    *cost_ns = 0;
    for (size_t left = python->threads.count;
         left && python->threads.count && *cost_ns < POLL_COST_LIMIT_NS; left--) {
        python->turn = (python->turn + 1) % python->threads.count;
        if (!poll_thread(python, python->threads.items[python->turn], now_ns))
            drop(python, python->turn);
    }

    uint64_t period_ns = MAX(MIN(*cost_ns, POLL_COST_LIMIT_NS) * DUTY, PERIOD_NS);

    /* Uneven by a whole period, so that work of that period is met at a fresh phase each time. */
    if (python->threads.count)
        sampler->deadline_ns = now_ns + period_ns / 2 + hash_mix(now_ns) % period_ns;
}

const struct sampler_ops python_sampler = {
    .size = sizeof(struct python),
    .slot_size = sizeof(struct polled *),
    .request = take_request,
    .fini = fini,
    .sample = take_sample,
    .timer = timer,
    .task_exit = task_exit,
    .program_exit = program_exit,
};
