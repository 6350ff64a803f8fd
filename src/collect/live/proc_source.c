#include "collect/live/proc_source.h"

struct proc_source {
    struct source source;
    struct task_accounting *accounting;
};

/* Nothing is charged here, so all that the kernel's totals have gained is a debt. */
static void flush(struct source *source, uint64_t end_ns)
{
    struct task_accounting *accounting = ((struct proc_source *)source)->accounting;
    struct builder *builder = accounting->tasks->builder;

    (void)end_ns;
    vec_push(
        &accounting->counters,
        (struct resource_counter){builder_counter(builder, "task-clock", true), RESOURCE_RUN_NS});
    builder_interval(builder)->health[HEALTH_ACCOUNTING] = ACCOUNTING_PROC;
}

static void close_source(struct source *source)
{
    free(source);
}

struct source *proc_source_open(struct pipeline *pipeline)
{
    struct proc_source *source = xmalloc(sizeof *source);

    *source = (struct proc_source){{.fd = -1, .flush = flush, .close = close_source},
                                   &pipeline->accounting};
    tasks_release_command(&pipeline->tasks);
    pipeline->accounting.charged = CHARGED_NONE;
    accounting_begin(&pipeline->accounting);
    return &source->source;
}
