/* One section of DWARF call frame information, read through libdw. */
#pragma once

#include "collect/dso/binary.h"
#include "collect/unwind/rule.h"

struct cfi;

/*
 * The .eh_frame or .debug_frame of the file, if it has one. The descriptor must outlive it. Unless
 * `may_wait`, a large section that has no index is read by a thread of its own.
 */
struct cfi *cfi_open(int fd, bool is_debug_frame, bool may_wait);

/* The .debug_frame of its separate debug file. That thread also does a slow search for the file. */
struct cfi *cfi_open_separate(const struct binary *binary, Elf *elf, bool may_wait);

void cfi_close(struct cfi *cfi);

/* RULE_BARE if it does not cover the address, and RULE_PENDING while the thread reads. */
struct rule cfi_rule(struct cfi *cfi, uint64_t address);
