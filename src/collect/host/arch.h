/* What only the CPU itself can say. Each architecture has a file arch_NAME.c. */
#pragma once

#include "base/vec.h"

struct tlb {
    unsigned level;
    const char *kind; /* "data", "instruction", "unified", "load" or "store" */
    char pages[16];   /* "4K 2M" */
    unsigned entries;
};

struct tlb_list {
    VEC(struct tlb) tlbs;
};

/* "AMD EPYC 7763", "Neoverse-N1"; NULL if unknown. The caller frees it. */
char *arch_cpu_model(int cpu);

/* Adds the TLBs of the CPU that this thread runs on, if it reports them. */
void arch_find_tlbs(struct tlb_list *list);
