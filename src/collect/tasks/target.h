/* Which tasks the user asked for. */
#pragma once

#include "collect/tasks/tasks.h"

struct thread_list {
    size_t crowd; /* if not 0, a process with more threads than this gives only its first */
    VEC(struct thread_number {
        int pid;
        int tid;
    }) threads;
};

/* Finds what the target names, before any other use of the tasks. 0, or -1 if it is not there. */
int target_resolve(struct tasks *tasks, struct error *error);

/* Leaves out the processes of other users. */
void target_narrow_to_user(struct tasks *tasks, uid_t uid);

static inline bool target_is_everything(const struct tasks *tasks)
{
    return !tasks->filter.has_chosen && !tasks->filter.has_uid && !tasks->filter.cgroup;
}

/*
 * Replaces the list with the target's present threads, process by process. It reads one file for
 * each process that is new to us, and none for a thread. Free with vec_free(&list->threads).
 */
void target_list_threads(struct tasks *tasks, struct thread_list *list);

/* Meets the processes that no record has told of. */
void target_find_processes(struct tasks *tasks);

/* Adds the threads of one process, if they are in the target. */
void target_add_threads(struct tasks *tasks, const struct task_process *process,
                        struct thread_list *list);

/*
 * Whether tasks were chosen, and all of them and their descendants had exited at the last call too.
 * Drain the records in between: they may tell of a last child.
 */
bool target_has_ended(struct tasks *tasks);

/* At a flush: finds processes that have entered -u or -G, of which no record tells. */
void target_review(struct tasks *tasks);
