/* Reads the text of /proc/kallsyms, which is in no particular order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define KALLSYMS_PATH "/proc/kallsyms"

/* The strings last until the next line is read. */
struct kernel_symbol {
    uint64_t address; /* 0 where addresses are hidden */
    char type;        /* as nm has it */
    const char *name;
    const char *module; /* "xfs", "bpf"; "" in the kernel itself */
};

struct kallsyms_reader {
    FILE *file; /* the caller's */
    char line[1024];
};

/* The next symbol of code; labels that are no functions, such as $x, are left out. */
bool kallsyms_next(struct kallsyms_reader *reader, struct kernel_symbol *symbol);
