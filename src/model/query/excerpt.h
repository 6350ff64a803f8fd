/* Keeps a recording of one process, thread or CPU from giving away the others. */
#pragma once

#include "model/query/focus.h"

/*
 * A copy of the scope's one interval with only the threads and CPUs in focus, for the caller to
 * free. NULL if the focus leaves none out.
 */
struct interval *excerpt_of(const struct scope *scope);
