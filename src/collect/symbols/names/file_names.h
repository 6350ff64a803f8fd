/* Names the frames and locks of one program or library. For a worker. */
#pragma once

#include "collect/symbols/names/answers.h"
#include "collect/symbols/names/debug_info.h"
#include "collect/symbols/names/elf_names.h"

/* What is loaded for a file. Zeroed, it is empty. */
struct file_names {
    struct elf_names *symbols;
    struct debug_info *lines;
    bool has_sought_lines;
};

struct file_request {
    const struct binary *binary;
    int fetched_fd;
    uint64_t lock_key; /* frames with this file key are the addresses of variables */
    bool wants_lines;
    atomic_bool *is_cancelled;
};

/* True if a debug file would tell more. */
bool file_names_answer(struct file_names *names, const struct file_request *request,
                       const struct questions *questions, struct answers *answers);

/* Leaves it empty. */
void file_names_fini(struct file_names *names);
