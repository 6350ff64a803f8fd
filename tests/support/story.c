#include "support/story.h"

#include "base/clock.h"
#include "base/hash.h"
#include "support/test.h"

void story_init(struct story *story, int cpu_count)
{
    struct machine *machine = xcalloc(1, sizeof *machine);

    *story = (struct story){.cpu_count = cpu_count};
    builder_init(&story->builder, 0, STORY_START_NS);
    machine->cpu_model = xstrdup("Test CPU");
    for (int cpu = 0; cpu < cpu_count; cpu++)
        vec_push(&machine->cpus,
                 (struct machine_cpu){.cpu = cpu, .group = {cpu, cpu / 2, cpu / 4, cpu / 8, 0}});
    story->builder.update->machine = machine;
}

void story_fini(struct story *story)
{
    builder_fini(&story->builder);
    map_fini(&story->threads);
}

static uint32_t define_process(struct story *story, struct actor actor)
{
    char *args = xstrdup(actor.args);
    struct process process = {
        .pid = actor.pid,
        .key = hash_pair(1, (uint64_t)actor.pid),
        .parent_key = actor.parent_pid ? hash_pair(1, (uint64_t)actor.parent_pid) : 0,
        .name = (char *)actor.comm,
        .args = args,
        .args_size = args ? (uint32_t)strlen(args) + 1 : 0,
    };
    struct map_entry *known = map_insert(&story->threads, process.key + story->builder.epoch);

    for (char *rest = args; strsep(&rest, " ");)
        continue;
    if (!known->value)
        known->value = builder_process(&story->builder, &process);
    free(args);
    return (uint32_t)known->value;
}

uint32_t story_thread(struct story *story, struct actor actor)
{
    int tid = actor.tid ? actor.tid : actor.pid;
    struct thread thread = {
        .tid = tid,
        .key = hash_pair(2, (uint64_t)tid),
        .process = define_process(story, actor),
        .cgroup = actor.cgroup ? builder_cgroup(&story->builder, actor.cgroup, actor.cgroup) : 0,
        .comm = (char *)actor.comm,
    };
    struct map_entry *known = map_insert(
        &story->threads, hash_pair(thread.key, hash_text(actor.comm) + story->builder.epoch));

    if (!known->value)
        known->value = builder_thread(&story->builder, &thread);
    return (uint32_t)known->value;
}

static enum file_kind kind_of_mark(const char *name)
{
    if (strstr("[condition] [sleep] [poll]", name))
        return FILE_IDLE_WAIT;
    return strstr(MARK_TRUNCATED MARK_JOINED "[unknown]", name) ? FILE_MARK : FILE_WAIT;
}

static struct place place_of(char *name, struct file *file)
{
    char *at = strrchr(name, '@');
    char *kernel = strstr(name, "_[k]");

    if (*name == '[')
        return place_of_mark(kind_of_mark(name), name);
    *file = (struct file){.kind = FILE_USER, .path = "app"};
    if (kernel) {
        *kernel = '\0';
        *file = (struct file){.kind = FILE_KERNEL, .path = "[kernel]"};
    } else if (at) {
        *at = '\0';
        *file =
            (struct file){.kind = strstr(at + 1, ".py") ? FILE_PYTHON : FILE_USER, .path = at + 1};
    }
    file->key = hash_text(file->path);
    return (struct place){file, hash_text(name) >> 40, name, file->kind == FILE_PYTHON ? 7 : 0};
}

uint32_t story_stack(struct story *story, const char *chain)
{
    static struct place places[STACK_DEPTH_LIMIT];
    static struct file files[STACK_DEPTH_LIMIT];
    char *copy = xstrdup(chain);
    size_t first = STACK_DEPTH_LIMIT;

    for (char *rest = copy, *name; first && (name = strsep(&rest, ";"));) {
        first--;
        places[first] = place_of(name, &files[first]);
    }

    uint32_t stack = builder_stack(&story->builder, places + first, STACK_DEPTH_LIMIT - first);

    free(copy);
    return stack;
}

static uint32_t sampled_counter(struct story *story)
{
    return builder_counter(&story->builder, story->event ? story->event : "cpu-clock",
                           !story->event);
}

static struct sample sample_of(struct story *story, struct actor actor, enum layer layer,
                               const char *chain, int ms)
{
    struct sample sample = {
        .thread = story_thread(story, actor),
        .stack = story_stack(story, chain),
        .cpu = (int16_t)actor.cpu,
        .layer = (uint8_t)layer,
        .counter = layer == LAYER_CPU ? (uint8_t)sampled_counter(story) : 0,
        .count = (uint32_t)ms,
        .weight = (uint64_t)ms * NS_PER_MS,
    };
    int64_t *values = builder_values(&story->builder, ENTITY_THREAD, sample.thread, actor.cpu);

    value_add(&values[THREAD_RUN_NS], 0);
    value_add(&values[THREAD_PREEMPTED_NS], 0);
    values[THREAD_PRIORITY] = 20;
    values[THREAD_NICE] = 0;
    return sample;
}

void story_run(struct story *story, struct actor actor, const char *chain, int ms)
{
    struct builder *builder = &story->builder;
    struct sample sample = sample_of(story, actor, LAYER_CPU, chain, 1);
    int64_t *values = builder_values(builder, ENTITY_THREAD, sample.thread, actor.cpu);
    uint64_t start_ns = builder->start_ns + story->cpu_used_ns[actor.cpu];
    uint64_t run_ns = (uint64_t)ms * NS_PER_MS;
    bool is_kernel = strstr(chain, "_[k]") != NULL;

    value_add(&values[THREAD_RUN_NS], (int64_t)run_ns);
    value_add(&values[THREAD_USER_NS], is_kernel ? 0 : (int64_t)run_ns);
    value_add(&values[THREAD_SYSTEM_NS], is_kernel ? (int64_t)run_ns : 0);
    for (uint64_t at_ns = NS_PER_MS / 2; at_ns < run_ns; at_ns += NS_PER_MS)
        builder_sample(builder, &sample, start_ns + at_ns);
    vec_push(&builder_interval(builder)->slices, (struct slice){
                                                     .start_ns = STORY_START_NS + start_ns,
                                                     .end_ns = STORY_START_NS + start_ns + run_ns,
                                                     .thread = sample.thread,
                                                     .cpu = (int16_t)actor.cpu,
                                                     .priority = 20,
                                                     .end = SLICE_PREEMPTED,
                                                 });
    builder_health(builder, HEALTH_SAMPLES, ms);
    builder_health(
        builder, strstr(chain, MARK_TRUNCATED) ? HEALTH_STACKS_TRUNCATED : HEALTH_STACKS_WHOLE, ms);
    story->cpu_used_ns[actor.cpu] += run_ns;
}

void story_sample(struct story *story, struct actor actor, enum layer layer, const char *chain,
                  int ms)
{
    struct sample sample = sample_of(story, actor, layer, chain, ms);

    builder_sample(&story->builder, &sample, 0);
    if (layer == LAYER_PYTHON)
        builder_health(&story->builder, HEALTH_PYTHON_SAMPLES, ms);
    if (layer == LAYER_WAIT)
        builder_interval(&story->builder)->health[HEALTH_WAITS_NS] = NS_PER_S;
}

struct update *story_flush(struct story *story)
{
    struct builder *builder = &story->builder;
    struct interval *interval = builder_interval(builder);

    for (int cpu = 0; cpu < story->cpu_count; cpu++) {
        int64_t *values = builder_values(builder, ENTITY_CPU, 0, cpu);

        values[CPU_ONLINE_NS] = NS_PER_S;
        values[CPU_BUSY_NS] = (int64_t)story->cpu_used_ns[cpu];
        story->cpu_used_ns[cpu] = 0;
    }
    interval->sampled_counter = sampled_counter(story);
    interval->health[HEALTH_SAMPLE_HZ] = 1000;
    if (interval->health[HEALTH_ACCOUNTING] == MISSING)
        interval->health[HEALTH_ACCOUNTING] = ACCOUNTING_EXACT;
    for (enum health_value which = HEALTH_SAMPLES; which <= HEALTH_STACKS_TRUNCATED; which++)
        builder_health(builder, which, 0);
    return builder_flush(builder, builder->start_ns + NS_PER_S);
}

void story_tell(struct story *story, struct model *model)
{
    int result = model_apply(model, story_flush(story));

    require(result == 0, "%s", model->failure);
}
