/* What a thread waits for, told from its system call. */
#pragma once

#include "collect/dso/system.h"
#include "collect/unwind/unwind.h"

enum wait_kind {
    WAIT_OTHER,
    WAIT_FUTEX, /* a lock or a condition, as its arguments tell */
    WAIT_LOCK,
    WAIT_FILE_LOCK,
    WAIT_SEMAPHORE,
    WAIT_CONDITION,
    WAIT_SLEEP,
    WAIT_POLL,
    WAIT_IO,
    WAIT_PREEMPTED,
    WAIT_KIND_COUNT,
};

enum wait_kind wait_kind_of_call(int64_t number);

/* For a function of the kernel's: the entry of a call, or one that only a kind of wait reaches. */
enum wait_kind wait_kind_of_function(const char *name);

/* WAIT_LOCK or WAIT_CONDITION. */
enum wait_kind wait_kind_of_futex(const struct syscall_registers *call);

/* The wait's frame, valid until the next call. `call` is NULL if unknown. */
struct place wait_mark(enum wait_kind kind, const struct syscall_registers *call,
                       struct maps *maps);

/*
 * The call that the code before `pc` makes, or -1. Samples lack the number on x86-64, and this
 * serves where the kernel's functions cannot be named either.
 */
int64_t wait_call_in_code(const struct system_ops *system, int tid, uint64_t pc);
