/* The one message from a producer to the model. Every part is optional, and all are owned. */
#pragma once

#include "model/annotation.h"
#include "model/definitions.h"
#include "model/interval.h"
#include "model/machine.h"

/* Recordings store these numbers: add at the end. */
enum notice_topic {
    NOTICE_NO_STACKS, /* why there are none, and the fix; shown where callchains would be */
    NOTICE_SCOPE,     /* user space only, own processes only, partial coverage */
    NOTICE_PMU,       /* there is none, so the clock is sampled */
    NOTICE_COUNTERS,  /* dead, never ran, split */
    NOTICE_RATE,      /* the sampling rate is not the one asked for */
    NOTICE_ESTIMATED, /* the governor has acted */
    NOTICE_REQUEST,   /* a request could not be met */
    NOTICE_KERNEL_SYMBOLS,
    NOTICE_WAITS,
    NOTICE_PYTHON,
    NOTICE_INPUT,  /* the file is cut short, or has records that were skipped */
    NOTICE_TARGET, /* it has exited */
    NOTICE_FILES,  /* a file system does not answer */
    NOTICE_TOPIC_COUNT,
};

/* Stands until the next one of its topic. Lines may be separated by '\n'. */
struct notice {
    enum notice_topic topic;
    char *text; /* NULL withdraws it */
};

/* The model applies the parts in the order in which they stand here. */
struct update {
    bool resets_ids; /* the producer has forgotten its ids, and counts from 1 again */
    struct machine *machine;
    VEC(struct counter) counters;
    VEC(struct cgroup) cgroups;
    VEC(struct process) processes;
    VEC(struct thread) threads;
    VEC(struct file) files;
    VEC(struct frame) frames;
    VEC(struct stack) stacks;
    VEC(struct frame_name) names;
    VEC(struct file_advice) advice;
    VEC(struct notice) notices;
    struct interval *interval;
    struct annotation *annotation;

    bool ends;     /* no more intervals follow, and every frame has a name */
    char *failure; /* with `ends`: why it ended too soon, or NULL */
};

struct update *update_new(void);
void update_free(struct update *update);
