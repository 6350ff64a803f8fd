#include "collect/events/generic.h"

#include "base/alloc.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const struct {
    struct generic_event event;
    const char *alias;
} plain_events[] = {
    {{"cycles", HARDWARE(CPU_CYCLES), "Clock cycles while not halted"}, "cpu-cycles"},
    {{"instructions", HARDWARE(INSTRUCTIONS), "Instructions retired"}, NULL},
    {{"cache-references", HARDWARE(CACHE_REFERENCES),
      "Accesses to a cache, usually the last level"},
     NULL},
    {{"cache-misses", HARDWARE(CACHE_MISSES), "Misses in that cache"}, NULL},
    {{"branches", HARDWARE(BRANCH_INSTRUCTIONS), "Branch instructions"}, "branch-instructions"},
    {{"branch-misses", HARDWARE(BRANCH_MISSES), "Mispredicted branches"}, NULL},
    {{"bus-cycles", HARDWARE(BUS_CYCLES), "Cycles of the bus clock"}, NULL},
    {{"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "Cycles with nothing to issue"},
     "idle-cycles-frontend"},
    {{"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "Cycles stalled in execution"},
     "idle-cycles-backend"},
    {{"ref-cycles", HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal frequency"}, NULL},
    {{"cpu-clock", SOFTWARE(CPU_CLOCK), "Time, by each CPU's timer"}, NULL},
    {{"task-clock", SOFTWARE(TASK_CLOCK), "Time that a task runs"}, NULL},
    {{"page-faults", SOFTWARE(PAGE_FAULTS), "Page faults"}, "faults"},
    {{"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "Page faults that need no I/O"}, NULL},
    {{"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that wait for I/O"}, NULL},
    {{"context-switches", SOFTWARE(CONTEXT_SWITCHES), "Context switches"}, "cs"},
    {{"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU"}, "migrations"},
    {{"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that the kernel fixes"},
     NULL},
    {{"emulation-faults", SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulates"},
     NULL},
    {{"cgroup-switches", PERF_TYPE_SOFTWARE, GENERIC_CGROUP_SWITCHES,
      "Switches to another cgroup's task"},
     NULL},
    {{"dummy", SOFTWARE(DUMMY), "Counts nothing"}, NULL},
};

#define SPELLINGS 5
#define LOADS (1U << PERF_COUNT_HW_CACHE_OP_READ)
#define STORES (1U << PERF_COUNT_HW_CACHE_OP_WRITE)
#define PREFETCHES (1U << PERF_COUNT_HW_CACHE_OP_PREFETCH)

/* One of the three parts of a cache event's name. Each table is indexed by the kernel's number. */
struct cache_word {
    const char *spellings[SPELLINGS];
    unsigned operations; /* those that a cache has */
};

static const struct cache_word caches[] = {
    {{"L1-dcache", "L1-data", "l1-d", "l1d"}, LOADS | STORES | PREFETCHES},
    {{"L1-icache", "L1-instruction", "l1-i", "l1i"}, LOADS | PREFETCHES},
    {{"LLC"}, LOADS | STORES | PREFETCHES},
    {{"dTLB", "d-tlb", "Data-TLB"}, LOADS | STORES | PREFETCHES},
    {{"iTLB", "i-tlb", "Instruction-TLB"}, LOADS},
    {{"branch", "bpu", "btb", "bpc"}, LOADS},
    {{"node"}, LOADS | STORES | PREFETCHES},
};

/* Singular first, then plural. */
static const struct cache_word operations[] = {
    {.spellings = {"load", "loads", "read"}},
    {.spellings = {"store", "stores", "write"}},
    {.spellings = {"prefetch", "prefetches", "speculative-read", "speculative-load"}},
};

static const struct cache_word results[] = {
    {.spellings = {"refs", "reference", "ops", "access"}},
    {.spellings = {"misses", "miss"}},
};

static bool make_cache_event(struct generic_event *event, size_t cache, size_t operation,
                             size_t result)
{
    *event = (struct generic_event){
        .type = PERF_TYPE_HW_CACHE,
        .config = cache | operation << 8 | result << 16,
        .help = "",
    };
    snprintf(event->name, sizeof event->name, "%s-%s%s", caches[cache].spellings[0],
             operations[operation].spellings[result ? 0 : 1], result ? "-misses" : "");
    return caches[cache].operations >> operation & 1;
}

/* Moves past a word of the table and any dash that leads on, and sets its number. */
static bool take_word(const char **text, const struct cache_word *words, size_t count,
                      size_t *number)
{
    for (size_t i = 0; i < count * SPELLINGS; i++) {
        const char *spelling = words[i / SPELLINGS].spellings[i % SPELLINGS];

        if (!spelling || strncasecmp(*text, spelling, strlen(spelling)) != 0)
            continue;

        const char *end = *text + strlen(spelling);

        if (!*end || (*end == '-' && end[1])) {
            *text = *end ? end + 1 : end;
            *number = i / SPELLINGS;
            return true;
        }
    }
    return false;
}

static bool find_cache_event(struct generic_event *event, const char *name)
{
    size_t cache;
    size_t operation = PERF_COUNT_HW_CACHE_OP_READ;
    size_t result = PERF_COUNT_HW_CACHE_RESULT_ACCESS;

    if (!take_word(&name, caches, LENGTH(caches), &cache))
        return false;

    bool has_operation = take_word(&name, operations, LENGTH(operations), &operation);

    if (take_word(&name, results, LENGTH(results), &result) && !has_operation)
        take_word(&name, operations, LENGTH(operations), &operation);
    return !*name && make_cache_event(event, cache, operation, result);
}

bool generic_find(struct generic_event *event, const char *name)
{
    for (size_t i = 0; i < LENGTH(plain_events); i++) {
        const char *alias = plain_events[i].alias;

        if (strcasecmp(name, plain_events[i].event.name) == 0 ||
            (alias && strcasecmp(name, alias) == 0)) {
            *event = plain_events[i].event;
            return true;
        }
    }
    return find_cache_event(event, name);
}

bool generic_at(struct generic_event *event, size_t index)
{
    if (index < LENGTH(plain_events)) {
        *event = plain_events[index].event;
        return true;
    }
    index -= LENGTH(plain_events);
    for (size_t cache = 0; cache < LENGTH(caches); cache++)
        for (size_t operation = 0; operation < LENGTH(operations); operation++)
            for (size_t result = 0; result < LENGTH(results); result++)
                if (make_cache_event(event, cache, operation, result) && index-- == 0)
                    return true;
    return false;
}
