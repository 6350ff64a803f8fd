/* What the files that keep the tasks share with each other. */
#pragma once

#include "collect/tasks/tasks.h"

#define ANCESTOR_LIMIT 64

/* Whether /proc shows another process under its pid. */
bool process_has_lost_pid(const struct tasks *tasks, const struct task_process *process);

/* Each takes its number from whatever held it. The process's maps are not initialised. */
struct task_process *registry_add_process(struct tasks *tasks, int pid);
struct task *registry_add_task(struct tasks *tasks, struct task_process *process, int tid);

void registry_end_program(struct tasks *tasks, struct task_process *process);
void registry_free_task(struct tasks *tasks, struct task *task);
void registry_free_process(struct tasks *tasks, struct task_process *process);

/* Keeps is_target true to the choices and filters. */
void task_select(const struct tasks *tasks, struct task *task);
void task_rename(struct task *task, const char *comm);

/* Each takes what /proc now says, and has what changed defined again. */
void process_read_details(struct tasks *tasks, struct task_process *process);
void process_read_cgroup(struct tasks *tasks, struct task_process *process);
void process_read_args(struct tasks *tasks, struct task_process *process);
void process_set_user(struct tasks *tasks, struct task_process *process, int64_t uid);

/* Priority and affinity, which need no file. */
void task_read_scheduling(const struct tasks *tasks, struct task *task);

/* The same, with its state, and its times as the base for the next reading. */
void task_take_stat(const struct tasks *tasks, struct task *task, const struct proc_stat *stat);

/* Defines it again if the model has heard of it. */
void process_redefine(struct tasks *tasks, struct task_process *process);
