#include "collect/pipeline/samplers.h"

#include "collect/samplers/branches.h"
#include "collect/samplers/python/python.h"
#include "collect/samplers/waits/waits.h"

#include <sys/param.h>

static const struct sampler_ops *const table[] = {
    &waits_sampler,
    &branches_sampler,
    &python_sampler,
};

void samplers_init(struct samplers *samplers, struct task_accounting *accounting,
                   struct unwinder *unwinder)
{
    struct tasks *tasks = samplers->tasks = accounting->tasks;

    for (size_t i = 0; i < LENGTH(table); i++) {
        struct sampler *sampler = xcalloc(1, table[i]->size);

        *sampler = (struct sampler){
            .ops = table[i],
            .builder = tasks->builder,
            .tasks = tasks,
            .sched = accounting->sched,
            .accounting = accounting,
            .unwinder = unwinder,
            .slot_offset = tasks->slots_size,
            .deadline_ns = UINT64_MAX,
        };
        tasks->slots_size += roundup(table[i]->slot_size, sizeof(uint64_t));
        vec_push(&samplers->all, sampler);
    }
}

void samplers_fini(struct samplers *samplers)
{
    samplers->tasks->observer = (struct task_observer){0};
    vec_each (sampler, &samplers->all) {
        if ((*sampler)->ops->fini)
            (*sampler)->ops->fini(*sampler);
        free(*sampler);
    }
    vec_free(&samplers->all);
    vec_free(&samplers->on);
}

static void state_change(void *samplers, struct task *task, uint64_t time_ns)
{
    samplers_call((struct samplers *)samplers, state_change, task, time_ns);
}

static void task_exit(void *samplers, struct task *task)
{
    samplers_call((struct samplers *)samplers, task_exit, task);
}

static void program_exit(void *samplers, struct task_process *process)
{
    samplers_call((struct samplers *)samplers, program_exit, process);
}

void samplers_review(struct samplers *samplers)
{
    struct tasks *tasks = samplers->tasks;

    tasks->observer = (struct task_observer){samplers, NULL, task_exit, program_exit};
    samplers->on.count = 0;
    vec_each (each, &samplers->all) {
        struct sampler *sampler = *each;

        if (sampler->is_on)
            vec_push(&samplers->on, sampler);
        /* This one comes twice for each switch. */
        if (sampler->is_on && sampler->ops->state_change)
            tasks->observer.state_change = state_change;
    }
}

struct sampler *samplers_find(const struct samplers *samplers, const struct sampler_ops *ops)
{
    struct sampler **sampler = samplers->all.items;

    while ((*sampler)->ops != ops)
        sampler++;
    return *sampler;
}
