/* One section of DWARF call frame information, read through libdw. */
#pragma once

#include "collect/unwind/rule.h"

#include <gelf.h>

struct cfi;

/*
 * The .eh_frame or .debug_frame of the file, or NULL. The descriptor must outlive it. Unless
 * `may_wait`, a large section that has no index is read by a thread of its own.
 */
struct cfi *cfi_open(int fd, bool is_debug_frame, bool may_wait);
void cfi_close(struct cfi *cfi);

/* RULE_BARE if `cfi` is NULL or does not cover the address. */
struct rule cfi_rule(struct cfi *cfi, uint64_t address);

/* The segment that holds the sorted index of .eh_frame. */
bool cfi_find_index(Elf *elf, GElf_Phdr *segment);
