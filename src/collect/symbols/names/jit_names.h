/* Names one process's compiled code, from its perf map or jitdump file. For a worker. */
#pragma once

#include "collect/symbols/names/answers.h"
#include "os/safe_open.h"

/* The strings are owned. */
struct jit_source {
    int pid;
    uint64_t since_ns; /* wall clock: a file last written before this is another process's */
    uint64_t until_ns; /* and so is one made after this, unless it is 0 */
    char *dump_path;   /* or NULL */
    char *program;     /* what tells the runtime */
};

struct jit_names;

struct jit_names *jit_names_new(void);
void jit_names_free(struct jit_names *names);

/*
 * Also answers again for earlier frames that now have a name. True if new code has taken the
 * address of a named frame, so that frames from now on need a new file key.
 */
bool jit_names_answer(struct jit_names *names, const struct jit_source *source,
                      const struct fs_view *fs_view, const struct questions *questions,
                      struct answers *answers);
