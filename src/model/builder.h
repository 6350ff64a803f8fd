/*
 * Makes the updates of a producer: gives out ids, defines each thing once, and gathers the current
 * interval. Times given to it are the records' own (monotonic) unless a comment says otherwise.
 */
#pragma once

#include "base/numbering.h"
#include "model/draft.h"
#include "model/update.h"

/* A frame on its way into a stack. Only read during the call that it is passed to. */
struct place {
    const struct file *file; /* its id is not used */
    uint64_t offset;
    const char *name; /* NULL leaves the naming to the symbolizer */
    uint32_t line;    /* with a name: the line in file->path, or 0 */
};

/* An id that its holder may keep. Zeroed, it is not current. */
struct kept_id {
    uint32_t id;
    uint32_t epoch;
};

struct unnamed_frame {
    uint64_t file_key;
    uint64_t offset;
};

struct builder {
    struct update *update;
    struct draft draft;
    uint64_t start_ns;       /* of the current interval */
    uint64_t wall_offset_ns; /* added to a record's time, gives the wall clock */
    uint32_t epoch;          /* rises, only in builder_flush(), when all ids are forgotten */
    VEC(struct unnamed_frame) unnamed; /* new frames without a name; the symbolizer empties this */

    struct numbering ids[ID_KIND_COUNT];
    uint32_t thread_count;    /* threads are never looked up */
    VEC(uint64_t) stack_keys; /* scratch */
    uint64_t notice_hashes[NOTICE_TOPIC_COUNT];
};

void builder_init(struct builder *builder, uint64_t start_ns, uint64_t wall_offset_ns);
void builder_fini(struct builder *builder);

static inline bool builder_is_current(const struct builder *builder, struct kept_id kept)
{
    return kept.epoch == builder->epoch;
}

static inline struct kept_id builder_keep(const struct builder *builder, uint32_t id)
{
    return (struct kept_id){id, builder->epoch};
}

/* These define only what is new, and copy what they are given. */
uint32_t builder_counter(struct builder *builder, const char *name, bool is_time);
uint32_t builder_cgroup(struct builder *builder, const char *path, const char *label);

/* These define on every call, so keep the id. A process keeps its id when defined again. */
uint32_t builder_process(struct builder *builder, const struct process *process);
uint32_t builder_thread(struct builder *builder, const struct thread *thread);

/* Places run from the innermost out. There are 1 to STACK_DEPTH_LIMIT of them. */
uint32_t builder_stack(struct builder *builder, const struct place *places, size_t count);

/* One more frame inside a stack, or an outermost one if `callers` is 0. */
uint32_t builder_stack_push(struct builder *builder, uint32_t callers, const struct place *place);

/* A place that is only a name. `kind` is FILE_MARK, FILE_WAIT or FILE_IDLE_WAIT. */
struct place place_of_mark(enum file_kind kind, const char *name);

/* A `time_ns` of 0 keeps no sample time. */
void builder_sample(struct builder *builder, const struct sample *sample, uint64_t time_ns);

/* A row's values, added as MISSING if it is new. Valid until the next call on the builder. */
int64_t *builder_values(struct builder *builder, enum entity entity, uint32_t id, int cpu);

/* Adds to a CPU's or thread's count. */
void builder_count(struct builder *builder, enum entity entity, uint32_t id, int cpu,
                   uint32_t counter, struct reading reading);

static inline struct interval *builder_interval(struct builder *builder)
{
    return builder->draft.interval;
}

static inline void builder_health(struct builder *builder, enum health_value which, int64_t amount)
{
    value_add(&builder_interval(builder)->health[which], amount);
}

/* Sets the topic's notice, unless it already reads so. NULL withdraws it. */
void builder_notice(struct builder *builder, enum notice_topic topic, const char *text);

/* Ends the interval and begins the next. The update is the caller's. */
struct update *builder_flush(struct builder *builder, uint64_t end_ns);

/* What has gathered apart from the interval, such as names; NULL if that can wait for the flush. */
struct update *builder_take_pending(struct builder *builder);
