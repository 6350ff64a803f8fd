#include "model/builder.h"

#include "base/clock.h"
#include "base/hash.h"

/* Past these the ids are forgotten, which lets the model free what only old intervals used. */
#define EPOCH_STACKS 200000
#define EPOCH_THREADS 20000

#define SAMPLE_TIME_LIMIT 65536
#define PREFETCHED_FRAMES 12

static void begin_interval(struct builder *builder, uint64_t start_ns)
{
    builder->start_ns = start_ns;
    draft_begin(&builder->draft, interval_new(start_ns + builder->wall_offset_ns, 0));
}

void builder_init(struct builder *builder, uint64_t start_ns, uint64_t wall_offset_ns)
{
    *builder =
        (struct builder){.update = update_new(), .wall_offset_ns = wall_offset_ns, .epoch = 1};
    begin_interval(builder, start_ns);
}

static void forget_ids(struct builder *builder)
{
    for (int kind = 0; kind < ID_KIND_COUNT; kind++)
        numbering_fini(&builder->ids[kind]);
    builder->thread_count = 0;
    builder->epoch++;
}

void builder_fini(struct builder *builder)
{
    forget_ids(builder);
    update_free(builder->update);
    interval_free(builder->draft.interval);
    draft_fini(&builder->draft);
    vec_free(&builder->unnamed);
    vec_free(&builder->stack_keys);
}

/* Finds or gives out the id for a key. True if it is new. */
static bool claim_id(struct builder *builder, enum id_kind kind, uint64_t key, uint32_t *id)
{
    size_t known = builder->ids[kind].keys.count;

    *id = numbering_claim(&builder->ids[kind], key);
    return *id > known;
}

uint32_t builder_counter(struct builder *builder, const char *name, bool is_time)
{
    uint32_t id;

    if (claim_id(builder, ID_COUNTER, hash_text(name), &id))
        vec_push(&builder->update->counters, (struct counter){id, is_time, xstrdup(name)});
    return id;
}

uint32_t builder_cgroup(struct builder *builder, const char *path, const char *label)
{
    uint32_t id;

    if (claim_id(builder, ID_CGROUP, hash_text(path), &id))
        vec_push(&builder->update->cgroups, (struct cgroup){id, xstrdup(path), xstrdup(label)});
    return id;
}

uint32_t builder_process(struct builder *builder, const struct process *process)
{
    struct process copy = *process;

    claim_id(builder, ID_PROCESS, process->key, &copy.id);
    copy.name = xstrdup(process->name);
    copy.user = xstrdup(process->user);
    copy.args = process->args ? xmemdup(process->args, process->args_size) : NULL;
    vec_push(&builder->update->processes, copy);
    return copy.id;
}

uint32_t builder_thread(struct builder *builder, const struct thread *thread)
{
    struct thread copy = *thread;

    copy.id = ++builder->thread_count;
    copy.comm = xstrdup(thread->comm);
    vec_push(&builder->update->threads, copy);
    return copy.id;
}

static uint32_t define_frame(struct builder *builder, const struct place *place)
{
    struct update *update = builder->update;
    struct file file = *place->file;
    uint32_t id;

    if (!claim_id(builder, ID_FRAME, hash_pair(file.key, place->offset), &id))
        return id;
    if (claim_id(builder, ID_FILE, file.key, &file.id)) {
        file.path = xstrdup(file.path);
        file.build_id = xstrdup(file.build_id);
        vec_push(&update->files, file);
    }
    vec_push(&update->frames, (struct frame){id, file.id, place->offset});
    if (place->name)
        vec_push(&update->names, (struct frame_name){
                                     .file_key = file.key,
                                     .offset = place->offset,
                                     .function = xstrdup(place->name),
                                     .source = place->line ? xstrdup(file.path) : NULL,
                                     .line = place->line,
                                 });
    else
        vec_push(&builder->unnamed, (struct unnamed_frame){file.key, place->offset});
    return id;
}

static uint64_t stack_key(uint64_t callers_key, const struct place *place)
{
    return hash_mix(callers_key + hash_pair(place->file->key, place->offset));
}

static uint32_t define_stack(struct builder *builder, uint64_t key, uint32_t callers,
                             const struct place *place)
{
    uint32_t stack;

    if (claim_id(builder, ID_STACK, key, &stack)) {
        uint32_t frame = define_frame(builder, place);

        vec_push(&builder->update->stacks, (struct stack){stack, callers, frame});
    }
    return stack;
}

uint32_t builder_stack_push(struct builder *builder, uint32_t callers, const struct place *place)
{
    uint64_t callers_key = callers ? builder->ids[ID_STACK].keys.items[callers - 1] : 0;

    return define_stack(builder, stack_key(callers_key, place), callers, place);
}

/* Each look-up misses the cache, so the search starts at the leaf and stops at what is known. */
uint32_t builder_stack(struct builder *builder, const struct place *places, size_t count)
{
    const struct numbering *stacks = &builder->ids[ID_STACK];
    uint64_t key = 0;
    uint32_t stack = 0;
    size_t unknown = 0;

    vec_reserve(&builder->stack_keys, count);

    uint64_t *keys = builder->stack_keys.items;

    for (size_t i = count; i-- > 0;) {
        keys[i] = key = stack_key(key, &places[i]);
        if (i < PREFETCHED_FRAMES)
            numbering_prefetch(stacks, key);
    }
    while (unknown < count && !(stack = numbering_find(stacks, keys[unknown])))
        unknown++;
    while (unknown-- > 0)
        stack = define_stack(builder, keys[unknown], stack, &places[unknown]);
    return stack;
}

struct place place_of_mark(enum file_kind kind, const char *name)
{
    static const struct file files[FILE_KIND_COUNT] = {
        [FILE_MARK] = {.kind = FILE_MARK, .key = UINT64_C(1) << 56},
        [FILE_WAIT] = {.kind = FILE_WAIT, .key = UINT64_C(2) << 56},
        [FILE_IDLE_WAIT] = {.kind = FILE_IDLE_WAIT, .key = UINT64_C(3) << 56},
    };

    return (struct place){.file = &files[kind], .offset = hash_text(name), .name = name};
}

void builder_sample(struct builder *builder, const struct sample *sample, uint64_t time_ns)
{
    struct interval *interval = builder_interval(builder);
    uint32_t index = draft_add_sample(&builder->draft, sample);
    uint64_t time_us = time_ns > builder->start_ns ? (time_ns - builder->start_ns) / NS_PER_US : 0;

    if (!time_ns)
        return;
    if (time_us <= UINT32_MAX && interval->sample_times.count < SAMPLE_TIME_LIMIT)
        vec_push(&interval->sample_times, (struct sample_time){index, (uint32_t)time_us});
    else
        builder_health(builder, HEALTH_TIMES_DROPPED, 1);
}

int64_t *builder_values(struct builder *builder, enum entity entity, uint32_t id, int cpu)
{
    return draft_values(&builder->draft, entity, id, cpu);
}

void builder_count(struct builder *builder, enum entity entity, uint32_t id, int cpu,
                   uint32_t counter, struct reading reading)
{
    struct interval *interval = builder_interval(builder);
    size_t column = interval_counter_column(interval, counter);
    size_t row = draft_row(&builder->draft, entity, id, cpu);

    reading_add(&interval_readings(interval, entity, row)[column], reading);
}

void builder_notice(struct builder *builder, enum notice_topic topic, const char *text)
{
    uint64_t hash = text ? hash_text(text) : 0;

    if (hash != builder->notice_hashes[topic])
        vec_push(&builder->update->notices, (struct notice){topic, xstrdup(text)});
    builder->notice_hashes[topic] = hash;
}

static struct update *take_update(struct builder *builder)
{
    struct update *update = builder->update;

    builder->update = update_new();
    return update;
}

struct update *builder_flush(struct builder *builder, uint64_t end_ns)
{
    struct update *update = take_update(builder);

    if (end_ns <= builder->start_ns)
        end_ns = builder->start_ns + 1;
    update->interval = builder_interval(builder);
    update->interval->end_ns = end_ns + builder->wall_offset_ns;
    begin_interval(builder, end_ns);
    if (builder->ids[ID_STACK].keys.count > EPOCH_STACKS || builder->thread_count > EPOCH_THREADS) {
        forget_ids(builder);
        builder->update->resets_ids = true;
    }
    return update;
}

struct update *builder_take_pending(struct builder *builder)
{
    const struct update *update = builder->update;
    bool is_urgent = update->names.count || update->advice.count || update->notices.count ||
                     update->machine || update->annotation || update->ends;

    return is_urgent ? take_update(builder) : NULL;
}
