/* What waits.c, rounds.c and wakeups.c share. */
#pragma once

#include "collect/samplers/waits/kernel_waits.h"
#include "collect/samplers/waits/waits.h"
#include "collect/samplers/waits/wakeups.h"
#include "collect/tasks/target.h"

/* The wait that a thread is in: its slot. */
struct task_wait {
    struct kept_id callers; /* its user stack, if that is known */
    struct kept_id stack;   /* the same with the wait's mark */
    uint64_t since_ns;      /* what has not been charged yet; 0 if it is not waiting */
    uint64_t polled_ns;     /* up to here polls have accounted for its time */
    uint64_t looked_ns;     /* when /proc was last asked */
    struct kept_id found;   /* the stack that /proc last gave, good while `arrivals` stands */
    uint64_t arrivals;
    uint64_t moved_ns; /* when a look last found that it had run */
    struct task_queue queue;
    bool is_queued;  /* for a CPU */
    bool was_asleep; /* at the last poll */
};

struct waits {
    struct sampler sampler;
    bool has_samples;
    uint64_t since_ns; /* of the present way of collecting */
    uint64_t focus_hash;

    struct wakeups wakeups;
    uint64_t repairs; /* in this interval */
    bool has_read_kernel;
    struct kernel_waits kernel;
    struct map calls_in_code; /* by maps and address: 2 + the number */

    /* A round looks at each thread of the list once, a few at each timer. */
    struct thread_list list;
    size_t next;
    bool needs_list;
    uint64_t listed_ns;
    uint64_t rounds;        /* since the restart */
    uint64_t round_ns;      /* when the last one began */
    uint64_t usual_work_ns; /* of a timer, while polling */
    uint64_t looks;         /* in this interval */
    uint64_t denials;
    bool was_denied;
};

static inline bool waits_are_sampled(const struct waits *waits)
{
    return waits->sampler.is_on && waits->has_samples && waits->sampler.sched->mode != SWITCHES_OFF;
}

/* Whether its waits are asked for, though it may have ended. */
bool waits_want(const struct waits *waits, const struct task *task);

/* Still without a stack. */
static inline struct sample wait_sample(const struct waits *waits, struct task *task,
                                        uint64_t weight)
{
    return (struct sample){
        .thread = task_id(waits->sampler.tasks, task),
        .cpu = (int16_t)task->cpu,
        .layer = LAYER_WAIT,
        .count = 1,
        .weight = weight,
    };
}

static inline bool waits_cover(const struct waits *waits, const struct task *task)
{
    return !task->exit_ns && waits_want(waits, task);
}

/* The mark of that kind on top of the callers, or of "[unknown]" if they are not current. */
uint32_t wait_stack(struct builder *builder, struct kept_id callers, enum wait_kind kind);

/* Adds the part of a stretch that lies in this interval, under the stack that the task holds. */
void waits_add(struct waits *waits, struct task *task, bool is_queued, uint64_t from_ns,
               uint64_t time_ns);

/* Has the threads looked at again, from the next timer on. */
void rounds_restart(struct waits *waits, uint64_t now_ns);

void rounds_timer(struct sampler *sampler, uint64_t now_ns);

/* At a flush: says what the waits of this interval lack. */
void rounds_report(struct waits *waits, uint64_t end_ns);
