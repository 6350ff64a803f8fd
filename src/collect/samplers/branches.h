/* A sample's branch records, live or from a file, as streams and mispredictions. */
#pragma once

#include "collect/tasks/tasks.h"

/* A stream is so many taken branches in a row, each as its source and then its target. */
#define BRANCH_STREAM_LENGTH 8

void branches_add(struct tasks *tasks, struct task *task, const struct record *record);
