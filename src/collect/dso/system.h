/*
 * The system that the records come from: the running one, or that of a file. All that code and
 * symbols need to know of the difference is here.
 */
#pragma once

#include "collect/dso/dso_id.h"
#include "collect/dso/maps.h"

struct system_ops {
    bool is_recorded;          /* nothing more will be learnt of it, and nobody waits for samples */
    const char *kallsyms_path; /* with the addresses that samples have, or NULL */

    /* Sets search->dso, or else gives the reason for the user. */
    const char *(*find_dso)(struct dso_search *search, const struct search_hints *where);

    /* Each of these is NULL where the system cannot tell. */
    size_t (*read_memory)(int tid, uint64_t address, void *bytes, size_t size); /* gives how many */
    bool (*scan_maps)(struct maps *maps); /* false if it is to be tried again */
    void (*locate_jit)(struct dso *dso);
    void (*read_modules)(struct module_list *modules);
    void (*map_kernel)(struct dsos *dsos, const struct record_mmap *mmap); /* or a module */
};

extern const struct system_ops live_system;
extern const struct system_ops recorded_system;
