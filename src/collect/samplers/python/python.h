/* Polls the Python frames of running CPython threads, as LAYER_PYTHON samples. Live only. */
#pragma once

#include "collect/tasks/tasks.h"

struct python;

/* Both outlive it. */
struct python *python_new(struct tasks *tasks, struct builder *builder);
void python_free(struct python *python);

void python_request(struct python *python, const struct collect_request *request);

/* For each native sample of a thread in the target: this is how running threads are found. */
void python_note(struct python *python, struct task *task, uint64_t time_ns);

/* The process has exited, or runs another program. */
void python_forget(struct python *python, int pid);

/* When python_timer() is next due, on the monotonic clock. UINT64_MAX while no Python runs. */
uint64_t python_deadline(const struct python *python);

/* Does nothing before the deadline. */
void python_timer(struct python *python, uint64_t now_ns);
