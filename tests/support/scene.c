#include "support/scene.h"

#include "base/clock.h"
#include "support/test.h"

int scene_set_up(void **state)
{
    struct scene *scene = xcalloc(1, sizeof *scene);

    scene->now_ns = SCENE_START_NS;
    scene->focus.shows_idle = true;
    pipeline_init_recorded(&scene->pipeline, (struct recorded_time){0}, SCENE_START_NS, 0);
    model_init(&scene->model);
    *state = scene;
    return 0;
}

int scene_tear_down(void **state)
{
    struct scene *scene = *state;

    task_table_fini(&scene->table);
    model_fini(&scene->model);
    pipeline_fini(&scene->pipeline);
    free(scene);
    return 0;
}

void scene_at_ms(struct scene *scene, double ms)
{
    scene->now_ns = SCENE_START_NS + (uint64_t)(ms * NS_PER_MS);
}

static struct record record_of(const struct scene *scene, uint32_t type, int cpu, struct who who)
{
    return (struct record){
        .type = type, .pid = who.pid, .tid = who.tid, .cpu = cpu, .time_ns = scene->now_ns};
}

static void play(struct scene *scene, uint32_t type, int misc, int cpu, struct who who,
                 struct who other)
{
    struct record record = record_of(scene, type, cpu, who);

    record.misc = (uint16_t)misc;
    record.other.pid = other.pid;
    record.other.tid = other.tid;
    pipeline_record(&scene->pipeline, &record);
}

void scene_fork(struct scene *scene, struct who creator, struct who child)
{
    play(scene, PERF_RECORD_FORK, 0, 0, child, creator);
}

static void play_comm(struct scene *scene, struct who who, int cpu, int misc, const char *comm)
{
    struct record record = record_of(scene, PERF_RECORD_COMM, cpu, who);

    record.misc = (uint16_t)misc;
    record.comm = comm;
    pipeline_record(&scene->pipeline, &record);
}

void scene_name(struct scene *scene, struct who who, const char *comm)
{
    play_comm(scene, who, 0, 0, comm);
}

void scene_exec(struct scene *scene, struct who who, int cpu, const char *comm)
{
    play_comm(scene, who, cpu, PERF_RECORD_MISC_COMM_EXEC, comm);
}

void scene_exit(struct scene *scene, struct who who, int cpu)
{
    play(scene, PERF_RECORD_EXIT, 0, cpu, who, (struct who){1, 1});
}

void scene_lose(struct scene *scene, int cpu)
{
    struct record record = record_of(scene, PERF_RECORD_LOST, cpu, (struct who){-1, -1});

    record.lost = 5;
    pipeline_record(&scene->pipeline, &record);
}

static int out_bits(bool is_preempted)
{
    return PERF_RECORD_MISC_SWITCH_OUT | (is_preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0);
}

void scene_switch(struct scene *scene, int cpu, struct who from, struct who to, bool is_preempted)
{
    play(scene, PERF_RECORD_SWITCH_CPU_WIDE, out_bits(is_preempted), cpu, from, to);
    play(scene, PERF_RECORD_SWITCH_CPU_WIDE, 0, cpu, to, from);
}

void scene_in(struct scene *scene, int cpu, struct who who)
{
    play(scene, PERF_RECORD_SWITCH, 0, cpu, who, (struct who){0});
}

void scene_out(struct scene *scene, int cpu, struct who who, bool is_preempted)
{
    play(scene, PERF_RECORD_SWITCH, out_bits(is_preempted), cpu, who, (struct who){0});
}

struct record scene_sample_record(const struct scene *scene, int cpu, struct who who)
{
    struct record record = record_of(scene, PERF_RECORD_SAMPLE, cpu, who);

    record.misc = PERF_RECORD_MISC_USER;
    record.sample = (struct record_sample){.ip = 0x1000, .period = NS_PER_MS};
    return record;
}

void scene_sample(struct scene *scene, int cpu, struct who who, bool is_in_kernel)
{
    struct builder *builder = &scene->pipeline.builder;
    struct record record = scene_sample_record(scene, cpu, who);
    uint32_t counter = builder_counter(builder, "cpu-clock", true);

    if (is_in_kernel)
        record.misc = PERF_RECORD_MISC_KERNEL;
    builder_interval(builder)->sampled_counter = counter;
    pipeline_sample(&scene->pipeline, &record, counter);
}

const struct interval *scene_flush(struct scene *scene)
{
    require(model_apply(&scene->model, pipeline_flush(&scene->pipeline, scene->now_ns)) == 0,
            "the model refused the update: %s", scene->model.failure);

    struct scope scope = {&scene->model, history_last(&scene->model.history, 1), &scene->focus};

    task_table_fini(&scene->table);
    tasks_query(&scene->table, &scope, BY_THREAD);
    return scope.span.items[0];
}

const struct task_row *scene_row(const struct scene *scene, const char *comm)
{
    const struct task_row *found = NULL;

    vec_each (row, &scene->table.rows)
        if (!found && strcmp(scene->model.catalog.threads.items[row->thread].comm, comm) == 0)
            found = row;
    require(found, "no thread is called %s", comm);
    return found;
}

double scene_ms(const struct scene *scene, const char *comm, enum thread_value value)
{
    return (double)scene_row(scene, comm)->value[value] / NS_PER_MS;
}
