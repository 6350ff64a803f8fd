#include "collect/counters/thread_counts.h"

#include "base/clock.h"
#include "collect/counters/inherit_group.h"

#include <errno.h>
#include <signal.h>

/* A younger thread is likely to be gone before groups of its own would be of use. */
#define OF_AGE_NS (20 * NS_PER_MS)

struct member {
    int32_t pid;
    int32_t tid;
    int last_cpu;
    uint64_t birth_ns;
    struct family *family;
    struct family *heir; /* takes over at the next settling */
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
    VEC(struct family *) families;
    struct family *orphans; /* threads that have no groups */
    VEC(struct running) cpus;
    size_t descriptors;
    uint64_t enabled_ns;
    int32_t awaits_exec;
    struct evidence evidence;
    bool samples_faults;
};

static void move(struct member *member, struct family *family)
{
    if (member->family)
        member->family->members--;
    member->family = family;
    if (family)
        family->members++;
}

static struct member *member_of(struct thread_counts *self, int32_t pid, int32_t tid)
{
    struct map_entry *entry = map_insert(&self->members, (uint64_t)tid);

    if (!entry->pointer) {
        entry->pointer = xmemdup(&(struct member){.pid = pid, .tid = tid, .last_cpu = CPU_UNKNOWN},
                                 sizeof(struct member));
        move(entry->pointer, self->orphans);
    }
    return entry->pointer;
}

static void forget(struct thread_counts *self, int32_t tid)
{
    struct member *member = map_pointer(&self->members, (uint64_t)tid);

    if (!member)
        return;
    move(member, NULL);
    free(member);
    map_remove(&self->members, (uint64_t)tid);
}

/* NULL for a thread outside the target. */
static struct stint *stint_of(struct thread_counts *self, struct family *family, int32_t pid,
                              int32_t tid, int cpu)
{
    struct tasks *tasks = &self->counts.pipeline->tasks;
    struct task *task = tasks_get(tasks, pid, tid, cpu);

    return task->is_target ? family_stint(family, task, cpu) : NULL;
}

static struct stint *stint_in(struct thread_counts *self, const struct record *record)
{
    return stint_of(self, member_of(self, record->pid, record->tid)->family, record->pid,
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
    const struct member *member = map_pointer(&self->members, (uint64_t)running->tid);
    struct stint *stint =
        member ? stint_of(self, member->family, member->pid, member->tid, cpu) : NULL;

    if (stint && time_ns > running->since_ns)
        stint->run_ns += time_ns - running->since_ns;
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
    struct member *member = member_of(self, record->pid, record->tid);
    bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool has_moved = member->last_cpu != CPU_UNKNOWN && member->last_cpu != record->cpu;

    if (is_out)
        see_running(self, record);
    hand_over(self, record->cpu, is_out ? 0 : record->tid, record->time_ns);
    member->last_cpu = record->cpu;

    struct stint *stint = is_out || has_moved ? stint_in(self, record) : NULL;

    if (stint)
        (*(is_out ? &stint->switches : &stint->migrations))++;
}

static void see_sample(struct thread_counts *self, const struct tap *tap,
                       const struct record *record)
{
    struct stint *stint;

    if (self->evidence.switches)
        see_running(self, record);
    if (tap->role == TAP_SWITCHES && (stint = stint_in(self, record)))
        stint->faults++;
    else if (tap->role == TAP_SAMPLER && !self->evidence.switches &&
             (stint = stint_in(self, record)))
        stint->run_ns += NS_PER_MS; /* only the proportions matter */
}

static void see_birth(struct thread_counts *self, const struct record *record)
{
    const struct member *known = map_pointer(&self->members, (uint64_t)record->tid);

    if (!self->config.inherits || (known && known->family->opened_ns > record->time_ns))
        return;
    forget(self, record->tid);

    const struct member *parent = map_pointer(&self->members, (uint64_t)record->other.tid);
    struct member *child = member_of(self, record->pid, record->tid);

    child->birth_ns = record->time_ns;
    if (parent && parent->family->opened_ns <= record->time_ns)
        move(child, parent->family);
    if (parent && parent->heir && parent->heir->opened_ns <= record->time_ns)
        child->heir = parent->heir;
}

static void see_record(struct counts *counts, const struct tap *tap, const struct record *record)
{
    struct thread_counts *self = (struct thread_counts *)counts;

    if (record->type == PERF_RECORD_LOST) {
        self->evidence.is_complete = false;
        *running_on(self, record->cpu) = (struct running){.is_known = true};
    }
    if (!tap || record->tid <= 0)
        return;
    if (record->type == PERF_RECORD_SWITCH) {
        see_switch(self, record);
    } else if (record->type == PERF_RECORD_SAMPLE && tap->role != TAP_WAITS) {
        see_sample(self, tap, record);
    } else if (record->type == PERF_RECORD_FORK) {
        see_birth(self, record);
    } else if (record->type == PERF_RECORD_EXIT) {
        if (running_on(self, record->cpu)->tid == record->tid)
            hand_over(self, record->cpu, 0, record->time_ns);
        forget(self, record->tid);
    }
}

static struct family *found_family(struct thread_counts *self, struct member *member,
                                   bool waits_for_exec)
{
    struct group_place place = {
        .tid = member->tid,
        .inherits = self->config.inherits,
        .waits_for_exec = waits_for_exec,
        .leaves_out_switches = self->evidence.switches || !self->counts.ledger->plan->access.kernel,
    };
    struct family *family =
        family_open(self->counts.ledger->plan, member->pid, place, self->config.cpus);

    member->is_refused = !family;
    if (family) {
        self->descriptors += family_descriptors(family);
        vec_push(&self->families, family);
    }
    return family;
}

void thread_counts_add(struct counts *counts, int32_t pid, int32_t tid, bool waits_for_exec)
{
    struct thread_counts *self = (struct thread_counts *)counts;
    struct member *member = member_of(self, pid, tid);
    struct family *family = found_family(self, member, waits_for_exec);

    if (waits_for_exec)
        self->awaits_exec = tid;
    if (family)
        move(member, family);
    if (family && self->enabled_ns)
        family_enable(family);
}

static void enable(struct counts *counts, uint64_t now_ns)
{
    struct thread_counts *self = (struct thread_counts *)counts;

    self->enabled_ns = now_ns;
    vec_each (family, &self->families)
        if ((*family)->tid != self->awaits_exec)
            family_enable(*family);
}

/* Marks the families whose members should part, as far as descriptors last. */
static void choose_endings(struct thread_counts *self, uint64_t now_ns)
{
    size_t each = self->families.count ? family_descriptors(self->families.items[0]) : 0;
    size_t descriptors = self->descriptors;

    self->orphans->is_ending = false;
    map_each (entry, &self->members) {
        const struct member *member = entry->pointer;
        struct family *family = member->family;
        bool is_misplaced = family == self->orphans
                                ? !member->is_refused
                                : family->members > 1 && member->tid != family->tid;

        if (family->is_ending ||
            descriptors + family->members * each > self->config.descriptor_limit)
            continue;
        if (family->is_unreadable || (is_misplaced && member->birth_ns + OF_AGE_NS < now_ns)) {
            family->is_ending = true;
            descriptors += family->members * each;
        }
    }
}

static void read_all(struct counts *counts)
{
    struct thread_counts *self = (struct thread_counts *)counts;
    size_t old_count = self->families.count;

    choose_endings(self, monotonic_ns());
    map_each (entry, &self->members) {
        struct member *member = entry->pointer;

        if (member->family->is_ending && !member->is_refused)
            member->heir = found_family(self, member, false);
    }
    for (size_t i = 0; i < old_count; i++)
        family_read(self->families.items[i]);
    for (size_t i = old_count; i < self->families.count; i++)
        family_enable(self->families.items[i]);
}

/* Drops the members whose exit was among the lost records, or was never to be recorded. */
static void forget_the_dead(struct thread_counts *self)
{
    VEC(int32_t) dead = {0};

    map_each (entry, &self->members) {
        const struct member *member = entry->pointer;

        if ((member->is_refused || !self->evidence.is_complete) && kill(member->tid, 0) < 0 &&
            errno == ESRCH)
            vec_push(&dead, member->tid);
    }
    vec_each (tid, &dead)
        forget(self, *tid);
    vec_free(&dead);
}

static void close_empty_families(struct thread_counts *self)
{
    size_t kept = 0;

    vec_each (family, &self->families) {
        if ((*family)->members) {
            self->families.items[kept++] = *family;
        } else {
            self->descriptors -= family_descriptors(*family);
            family_free(*family);
        }
    }
    self->families.count = kept;
}

static void settle(struct counts *counts, uint64_t now_ns)
{
    struct thread_counts *self = (struct thread_counts *)counts;

    for (size_t cpu = 0; cpu < self->cpus.count; cpu++)
        if (self->cpus.items[cpu].tid)
            hand_over(self, (int)cpu, self->cpus.items[cpu].tid, now_ns);
    vec_each (each, &self->families) {
        struct family *family = *each;

        if (!family->stints.count && family_has_run(family))
            stint_of(self, family, family->pid, family->tid, CPU_UNKNOWN);
        if (family->stints.count)
            family_settle(family, counts, self->evidence);
    }
    family_settle(self->orphans, counts, self->evidence);
    map_each (entry, &self->members) {
        struct member *member = entry->pointer;

        if (member->heir || member->family->is_ending)
            move(member, member->heir ? member->heir : self->orphans);
        member->heir = NULL;
    }
    forget_the_dead(self);
    close_empty_families(self);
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
    vec_each (family, &self->families)
        family_free(*family);
    family_free(self->orphans);
    map_fini(&self->members);
    vec_free(&self->families);
    vec_free(&self->cpus);
    free(self);
}

struct counts *thread_counts_open(struct pipeline *pipeline, struct ledger *ledger,
                                  const struct thread_counts_config *config)
{
    struct thread_counts *self = xcalloc(1, sizeof *self);

    *self = (struct thread_counts){
        .counts = {.pipeline = pipeline,
                   .ledger = ledger,
                   .enable = enable,
                   .record = see_record,
                   .read = read_all,
                   .settle = settle,
                   .close = close_all},
        .config = *config,
        .orphans = xcalloc(1, sizeof(struct family)),
        .evidence = {.switches = ledger->plan->access.switches,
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
