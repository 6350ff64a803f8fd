/* Sets of CPUs, by the kernel's numbers. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CPU_LIMIT 8192

struct cpu_set {
    uint64_t words[CPU_LIMIT / 64];
};

/* Reads a list such as "0,2-3", with or without a final newline. False if it is not one. */
bool cpu_set_parse(struct cpu_set *set, const char *list);

/* The set as a list; the caller frees it. */
char *cpu_set_format(const struct cpu_set *set);

int cpu_set_count(const struct cpu_set *set);

/* The lowest member above `cpu`, or -1. */
int cpu_set_next(const struct cpu_set *set, int cpu);

#define cpu_set_each(cpu, set) \
    for (int cpu = cpu_set_next(set, -1); cpu >= 0; cpu = cpu_set_next(set, cpu))

static inline bool cpu_set_has(const struct cpu_set *set, int cpu)
{
    return cpu >= 0 && cpu < CPU_LIMIT && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

static inline void cpu_set_add(struct cpu_set *set, int cpu)
{
    if (cpu >= 0 && cpu < CPU_LIMIT)
        set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}
