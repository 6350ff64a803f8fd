/* Puts together a function's instructions and source. For a worker. */
#pragma once

#include "collect/dso/binary.h"
#include "model/annotation.h"

#include <stdatomic.h>

struct annotate_request {
    const struct binary *binary;
    int fetched_fd; /* a debug file from a server, which is then asked for sources too; or -1 */
    uint64_t file_key;
    uint64_t start;
    uint64_t size; /* 0 if unknown */
    atomic_bool *is_cancelled;
};

/* Never NULL: what went wrong is in its `problem`. */
struct annotation *annotate(const struct annotate_request *request);

/* One that has only a problem. */
struct annotation *annotation_of_problem(uint64_t file_key, uint64_t start, const char *problem);
