/*
 * Changes of user, from the kernel's process connector. No perf record tells of one, and a brief
 * process is gone before /proc can be asked. It needs privilege and the first pid namespace.
 */
#pragma once

#include "collect/tasks/tasks.h"

struct uid_changes {
    int fd; /* -1 where there is no connector */
    uint64_t clock_offset_ns;
    VEC(struct uid_change {
        uint64_t time_ns;
        int pid;
        uid_t uid; /* effective */
    }) pending;
    size_t next;
};

#define NO_UID_CHANGES ((struct uid_changes){.fd = -1})

void uid_changes_open(struct uid_changes *changes);
void uid_changes_close(struct uid_changes *changes);

/* Takes in what has come. Call before the perf records of the same time are read. */
void uid_changes_read(struct uid_changes *changes);

/* Gives the processes the users that they had changed to by that time. */
void uid_changes_apply(struct uid_changes *changes, struct tasks *tasks, uint64_t time_ns);
