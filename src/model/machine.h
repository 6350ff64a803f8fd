/* What is being watched, and where. */
#pragma once

#include "base/vec.h"

#include <stdint.h>

/* Ways to roll CPUs up. */
enum cpu_grouping {
    BY_CPU,
    BY_CORE,
    BY_CACHE,
    BY_NODE,
    BY_CORE_KIND,
    CPU_GROUPING_COUNT,
};

struct machine_cpu {
    int32_t cpu;
    int32_t group[CPU_GROUPING_COUNT]; /* the number of its core, cache and so on; -1 if unknown */
    char kind[24];                     /* "P-core", "cpu_atom"; "" if all CPUs are alike */
};

/* A string is NULL if unknown. */
struct machine {
    char *host;
    char *cpu_model;
    char *target;                 /* "pid 812", "make"; NULL for the whole machine */
    VEC(struct machine_cpu) cpus; /* offline ones too, in order */
};

struct machine *machine_copy(const struct machine *machine);
void machine_free(struct machine *machine);
