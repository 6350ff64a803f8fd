#include "collect/counters/thread_counts.h"

#include "base/clock.h"
#include "collect/counters/inherit_group.h"

#include <errno.h>
#include <signal.h>

/* A younger thread is likely to be gone before groups of its own would be of use. */
#define OF_AGE_NS (20 * NS_PER_MS)

struct counted_thread {
    int32_t pid;
    int32_t tid;
    int last_cpu;
    uint64_t birth_ns;
    struct inherit_group *shared;
    struct inherit_group *successor; /* takes over at the next settling */
    bool is_refused;
};

struct running {
    int32_t tid; /* 0 for none of ours */
    bool is_known;
    uint64_t since_ns;
};

struct thread_counts {
    struct counts counts;
    struct thread_counts_config config;
    struct map members;
    VEC(struct inherit_group *) inherit_groups;
    struct inherit_group *orphans; /* threads that have no groups */
    VEC(struct running) cpus;
    size_t descriptors;
    uint64_t enabled_ns;
    int32_t awaits_exec;
    struct evidence evidence;
    bool samples_faults;
};

static void move(struct counted_thread *member, struct inherit_group *shared)
{
    if (member->shared)
        member->shared->members--;
    member->shared = shared;
    if (shared)
        shared->members++;
}

static struct counted_thread *member_of(struct thread_counts *self, int32_t pid, int32_t tid)
{
    struct map_entry *entry = map_insert(&self->members, (uint64_t)tid);

    if (!entry->pointer) {
        entry->pointer =
            xmemdup(&(struct counted_thread){.pid = pid, .tid = tid, .last_cpu = CPU_UNKNOWN},
                    sizeof(struct counted_thread));
        move(entry->pointer, self->orphans);
    }
    return entry->pointer;
}

static void forget(struct thread_counts *self, int32_t tid)
{
    struct counted_thread *member = map_pointer(&self->members, (uint64_t)tid);

    if (!member)
        return;
    move(member, NULL);
    free(member);
    map_remove(&self->members, (uint64_t)tid);
}

/* NULL for a thread outside the target. */
static struct run_slice *run_slice_of(struct thread_counts *self, struct inherit_group *shared,
                                      int32_t pid, int32_t tid, int cpu)
{
    struct tasks *tasks = &self->counts.pipeline->tasks;
    struct task *task = tasks_get(tasks, pid, tid, cpu);

    return task->is_target ? inherit_group_run_slice(shared, task, cpu) : NULL;
}

static struct run_slice *run_slice_in(struct thread_counts *self, const struct record *record)
{
    return run_slice_of(self, member_of(self, record->pid, record->tid)->shared, record->pid,
                        record->tid, record->cpu);
}

static struct running *running_on(struct thread_counts *self, int cpu)
{
    if ((size_t)cpu >= self->cpus.count)
        vec_resize(&self->cpus, (size_t)cpu + 1);
    return &self->cpus.items[cpu];
}

/* Credits the CPU's thread with its time so far, and hands the CPU to `tid`. */
static void hand_over(struct thread_counts *self, int cpu, int32_t tid, uint64_t time_ns)
{
    struct running *running = running_on(self, cpu);
    const struct counted_thread *member = map_pointer(&self->members, (uint64_t)running->tid);
    struct run_slice *slice =
        member ? run_slice_of(self, member->shared, member->pid, member->tid, cpu) : NULL;

    if (slice && time_ns > running->since_ns)
        slice->run_ns += time_ns - running->since_ns;
    *running = (struct running){tid, true, time_ns};
}

/* A record from a thread proves that it runs. If no switch said so, it has run from the start. */
static void see_running(struct thread_counts *self, const struct record *record)
{
    struct running *running = running_on(self, record->cpu);

    member_of(self, record->pid, record->tid)->last_cpu = record->cpu;
    if (!running->is_known)
        *running = (struct running){record->tid, true, self->enabled_ns};
    else if (running->tid != record->tid)
        hand_over(self, record->cpu, record->tid, record->time_ns);
}

static void see_switch(struct thread_counts *self, const struct record *record)
{
    struct counted_thread *member = member_of(self, record->pid, record->tid);
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool has_moved = member->last_cpu != CPU_UNKNOWN && member->last_cpu != record->cpu;

    if (is_out)
        see_running(self, record);
    hand_over(self, record->cpu, is_out ? 0 : record->tid, record->time_ns);
    member->last_cpu = record->cpu;

    struct run_slice *slice = is_out || has_moved ? run_slice_in(self, record) : NULL;

    if (slice)
        (*(is_out ? &slice->switches : &slice->migrations))++;
}

static void see_sample(struct thread_counts *self, const struct evsel *evsel,
                       const struct record *record)
{
    struct run_slice *slice;

    if (self->evidence.switches)
        see_running(self, record);
    if (evsel->role == EVSEL_SWITCHES && (slice = run_slice_in(self, record)))
        slice->faults++;
    else if (evsel->role == EVSEL_SAMPLING && !self->evidence.switches &&
             (slice = run_slice_in(self, record)))
        slice->run_ns += NS_PER_MS; /* only the proportions matter */
}

static void see_birth(struct thread_counts *self, const struct record *record)
{
    const struct counted_thread *known = map_pointer(&self->members, (uint64_t)record->tid);

    if (!self->config.inherits || (known && known->shared->opened_ns > record->time_ns))
        return;
    forget(self, record->tid);

    const struct counted_thread *parent = map_pointer(&self->members, (uint64_t)record->other.tid);
    struct counted_thread *child = member_of(self, record->pid, record->tid);

    child->birth_ns = record->time_ns;
    if (parent && parent->shared->opened_ns <= record->time_ns)
        move(child, parent->shared);
    if (parent && parent->successor && parent->successor->opened_ns <= record->time_ns)
        child->successor = parent->successor;
}

/*
 * A thread that execs takes the number of the first, which has exited. Its groups go on counting,
 * so new ones under that number would count it twice.
 */
static void see_exec(struct thread_counts *self, const struct record *record)
{
    struct counted_thread *first = member_of(self, record->pid, record->tid);
    int32_t former_tid = 0;

    if (first->shared != self->orphans)
        return;
    map_each (entry, &self->members) {
        const struct counted_thread *member = entry->pointer;

        if (member->pid == record->pid && member != first)
            former_tid = member->tid;
    }
    if (!former_tid)
        return;

    const struct counted_thread *former = member_of(self, record->pid, former_tid);

    move(first, former->shared);
    if (former->successor)
        first->successor = former->successor;
    vec_each (shared, &self->inherit_groups)
        if ((*shared)->tid == former_tid)
            (*shared)->tid = record->tid;
    vec_each (running, &self->cpus)
        if (running->tid == former_tid)
            running->tid = record->tid;
    forget(self, former_tid);
}

static void see_record(struct counts *counts, const struct evsel *evsel,
                       const struct record *record)
{
    struct thread_counts *self = (struct thread_counts *)counts;

    if (record->type == PERF_RECORD_LOST) {
        self->evidence.is_complete = false;
        *running_on(self, record->cpu) = (struct running){.is_known = true};
    }
    if (!evsel || record->tid <= 0)
        return;
    if (record->type == PERF_RECORD_SWITCH) {
        see_switch(self, record);
    } else if (record->type == PERF_RECORD_SAMPLE && evsel->role != EVSEL_WAITS) {
        see_sample(self, evsel, record);
    } else if (record->type == PERF_RECORD_FORK) {
        see_birth(self, record);
    } else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        see_exec(self, record);
    } else if (record->type == PERF_RECORD_EXIT) {
        struct run_slice *last = record->tid == record->pid ? run_slice_in(self, record) : NULL;

        /* Its events end before its last switch, which its parent's getrusage counts. */
        if (last)
            last->switches++;
        if (running_on(self, record->cpu)->tid == record->tid)
            hand_over(self, record->cpu, 0, record->time_ns);
        forget(self, record->tid);
    }
}

static struct inherit_group *open_inherit_group(struct thread_counts *self,
                                                struct counted_thread *member, bool waits_for_exec)
{
    struct group_place place = {
        .tid = member->tid,
        .inherits = self->config.inherits,
        .waits_for_exec = waits_for_exec,
        .leaves_out_switches =
            self->evidence.switches || !self->counts.counts_table->plan->access.kernel,
    };
    struct inherit_group *shared =
        inherit_group_open(self->counts.counts_table->plan, member->pid, place, self->config.cpus);

    member->is_refused = !shared;
    if (shared) {
        self->descriptors += inherit_group_descriptors(shared);
        vec_push(&self->inherit_groups, shared);
    }
    return shared;
}

void thread_counts_add(struct counts *counts, int32_t pid, int32_t tid, bool waits_for_exec)
{
    struct thread_counts *self = (struct thread_counts *)counts;
    struct counted_thread *member = member_of(self, pid, tid);
    struct inherit_group *shared = open_inherit_group(self, member, waits_for_exec);

    if (waits_for_exec)
        self->awaits_exec = tid;
    if (shared)
        move(member, shared);
    if (shared && self->enabled_ns)
        inherit_group_enable(shared);
}

static void enable(struct counts *counts, uint64_t now_ns)
{
    struct thread_counts *self = (struct thread_counts *)counts;

    self->enabled_ns = now_ns;
    vec_each (shared, &self->inherit_groups)
        if ((*shared)->tid != self->awaits_exec)
            inherit_group_enable(*shared);
}

static void stop(struct counts *counts)
{
    vec_each (shared, &((struct thread_counts *)counts)->inherit_groups)
        inherit_group_stop(*shared);
}

/* Marks the inherit groups whose members should part, as far as descriptors last. */
static void choose_endings(struct thread_counts *self, uint64_t now_ns)
{
    size_t each =
        self->inherit_groups.count ? inherit_group_descriptors(self->inherit_groups.items[0]) : 0;
    size_t descriptors = self->descriptors;

    self->orphans->is_ending = false;
    map_each (entry, &self->members) {
        const struct counted_thread *member = entry->pointer;
        struct inherit_group *shared = member->shared;
        bool is_misplaced = shared == self->orphans
                                ? !member->is_refused
                                : shared->members > 1 && member->tid != shared->tid;

        if (shared->is_ending ||
            descriptors + shared->members * each > self->config.descriptor_limit)
            continue;
        if (shared->is_unreadable || (is_misplaced && member->birth_ns + OF_AGE_NS < now_ns)) {
            shared->is_ending = true;
            descriptors += shared->members * each;
        }
    }
}

static void read_all(struct counts *counts)
{
    struct thread_counts *self = (struct thread_counts *)counts;
    size_t old_count = self->inherit_groups.count;

    choose_endings(self, monotonic_ns());
    map_each (entry, &self->members) {
        struct counted_thread *member = entry->pointer;

        if (member->shared->is_ending && !member->is_refused)
            member->successor = open_inherit_group(self, member, false);
    }
    for (size_t i = 0; i < old_count; i++)
        inherit_group_read(self->inherit_groups.items[i]);
    for (size_t i = 0; i < old_count; i++)
        if (self->inherit_groups.items[i]->is_ending)
            inherit_group_stop(self->inherit_groups.items[i]);
    for (size_t i = old_count; i < self->inherit_groups.count; i++)
        inherit_group_enable(self->inherit_groups.items[i]);
}

/* Drops the members whose exit was among the lost records, or was never to be recorded. */
static void forget_the_dead(struct thread_counts *self)
{
    VEC(int32_t) dead = {0};

    map_each (entry, &self->members) {
        const struct counted_thread *member = entry->pointer;

        if ((member->is_refused || !self->evidence.is_complete) && kill(member->tid, 0) < 0 &&
            errno == ESRCH)
            vec_push(&dead, member->tid);
    }
    vec_each (tid, &dead)
        forget(self, *tid);
    vec_free(&dead);
}

static void close_empty_groups(struct thread_counts *self)
{
    size_t kept = 0;

    vec_each (shared, &self->inherit_groups) {
        if ((*shared)->members) {
            self->inherit_groups.items[kept++] = *shared;
        } else {
            self->descriptors -= inherit_group_descriptors(*shared);
            inherit_group_free(*shared);
        }
    }
    self->inherit_groups.count = kept;
}

static void settle(struct counts *counts, uint64_t now_ns)
{
    struct thread_counts *self = (struct thread_counts *)counts;

    for (size_t cpu = 0; cpu < self->cpus.count; cpu++)
        if (self->cpus.items[cpu].tid)
            hand_over(self, (int)cpu, self->cpus.items[cpu].tid, now_ns);
    vec_each (each, &self->inherit_groups) {
        struct inherit_group *shared = *each;

        if (!shared->run_slices.count && inherit_group_has_run(shared))
            run_slice_of(self, shared, shared->pid, shared->tid, CPU_UNKNOWN);
        if (shared->run_slices.count)
            inherit_group_settle(shared, counts, self->evidence);
    }
    inherit_group_settle(self->orphans, counts, self->evidence);
    map_each (entry, &self->members) {
        struct counted_thread *member = entry->pointer;

        if (member->successor || member->shared->is_ending)
            move(member, member->successor ? member->successor : self->orphans);
        member->successor = NULL;
    }
    forget_the_dead(self);
    close_empty_groups(self);
    counts->has_guessed |= !self->evidence.switches;
    self->enabled_ns = now_ns;
    self->evidence.is_complete = true;
    self->evidence.faults = self->samples_faults;
}

static void close_all(struct counts *counts, uint64_t now_ns)
{
    struct thread_counts *self = (struct thread_counts *)counts;

    (void)now_ns;
    map_each (entry, &self->members)
        free(entry->pointer);
    vec_each (shared, &self->inherit_groups)
        inherit_group_free(*shared);
    inherit_group_free(self->orphans);
    map_fini(&self->members);
    vec_free(&self->inherit_groups);
    vec_free(&self->cpus);
    free(self);
}

struct counts *thread_counts_open(struct pipeline *pipeline, struct counts_table *counts_table,
                                  const struct thread_counts_config *config)
{
    struct thread_counts *self = xcalloc(1, sizeof *self);

    *self = (struct thread_counts){
        .counts = {.pipeline = pipeline,
                   .counts_table = counts_table,
                   .enable = enable,
                   .stop = stop,
                   .record = see_record,
                   .read = read_all,
                   .settle = settle,
                   .close = close_all},
        .config = *config,
        .orphans = xcalloc(1, sizeof(struct inherit_group)),
        .evidence = {.switches = counts_table->plan->access.switches,
                     .faults = true,
                     .is_complete = true},
        .samples_faults = true,
    };
    return &self->counts;
}

bool thread_counts_knows(const struct counts *counts, int32_t tid)
{
    return map_find(&((const struct thread_counts *)counts)->members, (uint64_t)tid);
}

size_t thread_counts_alive(const struct counts *counts)
{
    return ((const struct thread_counts *)counts)->members.count;
}

void thread_counts_sample_faults(struct counts *counts, bool is_on)
{
    struct thread_counts *self = (struct thread_counts *)counts;

    self->samples_faults = is_on;
    self->evidence.faults &= is_on;
}
