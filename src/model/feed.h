/* The seam between whatever produces updates (the collector, a file) and whatever shows them. */
#pragma once

#include "model/update.h"

#define REQUEST_TEXT_SIZE 1024
#define REQUEST_PID_LIMIT 64

/* All that the user now wants beyond the defaults. Each message replaces the last. */
struct collect_request {
    char sampled_event[REQUEST_TEXT_SIZE]; /* "" for the one on the command line */
    char screen_events[REQUEST_TEXT_SIZE]; /* perf's syntax; counted where the machine has them */
    bool waits;                            /* off-CPU stacks */
    bool python;                           /* Python frames */
    bool timeline;                         /* the timeline is on screen, so slices matter */
    bool source_lines;                     /* a source line in every frame's name */
    bool downloads_debug_files; /* from the servers in DEBUGINFOD_URLS; else only their cache */
    bool spares_kernel_names;   /* they are expensive to load, and nothing would show them yet */
    int32_t details_pid;        /* the process under `i`, or 0 */

    /* The processes in focus, for waits and Python frames. None: the whole target. */
    int32_t pids[REQUEST_PID_LIMIT];
    uint32_t pid_count;

    /* The function to annotate, as in its frame_name. Answered once each time that it changes. */
    uint64_t annotate_file_key;
    uint64_t annotate_start;
    uint64_t annotate_size;
};

/* One thread uses a feed. A producer embeds this as its first member. */
struct feed {
    /* Polls readable when next() may have more. -1 if next() never has to wait. */
    int fd;
    bool is_live; /* requests can change what is collected */

    /* The next update, for the caller to free, or NULL if there is none now. Never waits. */
    struct update *(*next)(struct feed *feed);

    void (*request)(struct feed *feed, const struct collect_request *request);

    /* Asks for the end: what is measured so far and its names still come, then `ends`. */
    void (*finish)(struct feed *feed);

    void (*close)(struct feed *feed);
};
