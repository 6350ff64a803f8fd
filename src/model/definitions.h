/*
 * The things that intervals refer to.
 *
 * An `id` is a small number that holds only between one producer and its reader, or inside one
 * catalog. Each kind counts from 1 without gaps, and 0 is "none". A `key` is an identity that
 * never changes, so it is what a focus or a cursor holds on to. Keys are never 0.
 * Strings are owned. The catalog cleans them (base/text.h): producers pass them on as found.
 */
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define STACK_DEPTH_LIMIT 4096

enum id_kind {
    ID_COUNTER,
    ID_CGROUP,
    ID_PROCESS,
    ID_THREAD,
    ID_FILE,
    ID_FRAME,
    ID_STACK,
    ID_KIND_COUNT,
};

/* An event or preset, counted or sampled. Its name is its identity. */
struct counter {
    uint32_t id;
    bool is_time; /* counts nanoseconds */
    char *name;
};

/* Whether its samples fall where the time goes, as those of misses and faults need not. */
static inline bool counter_follows_time(const struct counter *counter)
{
    return counter->is_time || text_starts_with(counter->name, "cycles");
}

/* Its path is its identity. */
struct cgroup {
    uint32_t id;
    char *path;
    char *label; /* "nginx.service", "docker 3f2a9c01b7de" */
};

/* Defined again, under the same id and key, when it execs or more becomes known. */
struct process {
    uint32_t id;
    int32_t pid;
    uint64_t key;
    uint64_t parent_key; /* 0 if unknown */
    char *name;
    char *user; /* NULL if unknown */
    char *args; /* each argument ends in a NUL; NULL if unknown */
    uint32_t args_size;
    uint32_t revision; /* set by the catalog: rises with each change */
};

enum thread_kind {
    THREAD_KIND_USER,
    THREAD_KIND_KERNEL,
    THREAD_KIND_IDLE,  /* one for each CPU */
    THREAD_KIND_OTHER, /* stands for time that belongs to no known thread */
    THREAD_KIND_COUNT,
};

/* A thread under one name and cgroup. When either changes it gets a new id with the same key. */
struct thread {
    uint32_t id;
    int32_t tid;
    uint64_t key;
    uint32_t process;
    uint32_t cgroup;   /* 0 if unknown */
    uint64_t birth_ns; /* wall clock; 0 if it was there before collection began */
    enum thread_kind kind;
    char *comm;
};

enum file_kind {
    FILE_USER,
    FILE_KERNEL,
    FILE_JIT,
    FILE_PYTHON,
    FILE_MARK,      /* "[truncated]", "[joined]", "[unknown]": says something about the stack */
    FILE_WAIT,      /* the last frame of a wait: "[lock NAME]", "[io]", "[preempted]", "[wait]" */
    FILE_IDLE_WAIT, /* likewise, for a parked thread: "[condition]", "[sleep]", "[poll]" */
    FILE_KIND_COUNT,
};

#define MARK_TRUNCATED "[truncated]"
#define MARK_JOINED "[joined]"
#define MARK_CONDITION "[condition]"
#define MARK_WAIT "[wait]"

/* Whatever frames lie in. May be defined again under the same id and key. */
struct file {
    uint32_t id;
    enum file_kind kind;
    uint64_t key;
    char *path;     /* shown by its last component; "" for marks and waits */
    char *build_id; /* in hex, or NULL */
};

/* A place, not a name. A caller's frame lies inside its call instruction. */
struct frame {
    uint32_t id;
    uint32_t file;
    uint64_t offset;
};

/* A frame under its callers. Defined after its parent, which is 0 for an outermost frame. */
struct stack {
    uint32_t id;
    uint32_t parent;
    uint32_t frame;
};

/* What is at a frame. Every frame gets one, with or after its definition; a better may follow. */
struct frame_name {
    uint64_t file_key;
    uint64_t offset;
    uint64_t start; /* the function's bounds, as offsets like the frame's; size 0 if unknown */
    uint64_t size;
    char *function;
    char *source; /* NULL if unknown or not asked for */
    uint32_t line;
    bool lacks_symbol; /* `function` is FILE+0xSTART or the like */
};

/* Why a file's frames lack names, and what to install or do. */
struct file_advice {
    uint64_t file_key;
    char *text;
};
