/* Packages, cores, caches and NUMA nodes, from hwloc. Too slow for start-up: see host.h. */
#pragma once

#include "base/cpu_set.h"
#include "collect/host/arch.h"

/* So many caches that are alike. */
struct cache_kind {
    unsigned level;
    const char *kind; /* "data", "instruction" or "unified" */
    uint64_t bytes;   /* this and the next two are 0 if unknown */
    unsigned line_bytes;
    int ways; /* -1 if fully associative */
    int cpus_each;
    unsigned count;
};

struct numa_node {
    unsigned number;
    uint64_t bytes;
    struct cpu_set cpus;
    VEC(uint64_t) distances; /* to each node, in the order of the list; empty if unknown */
};

struct core_kind {
    char *name;
    unsigned long most_mhz; /* 0 if unknown */
    struct cpu_set cpus;
    struct tlb_list tlbs;
};

struct topology {
    int packages;
    int cores;
    VEC(struct cache_kind) caches;
    VEC(struct numa_node) nodes;
    VEC(struct core_kind) kinds; /* at least one */
};

/* Of the whole machine, whatever this process may run on. 0 or -errno. */
int topology_load(struct topology *topology);
void topology_fini(struct topology *topology);
