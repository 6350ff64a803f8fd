#include "model/update.h"

struct update *update_new(void)
{
    return xcalloc(1, sizeof(struct update));
}

static void free_strings(struct update *update)
{
    vec_each (counter, &update->counters)
        free(counter->name);
    vec_each (cgroup, &update->cgroups) {
        free(cgroup->path);
        free(cgroup->label);
    }
    vec_each (process, &update->processes) {
        free(process->name);
        free(process->user);
        free(process->args);
    }
    vec_each (thread, &update->threads)
        free(thread->comm);
    vec_each (file, &update->files) {
        free(file->path);
        free(file->build_id);
    }
    vec_each (name, &update->names) {
        free(name->function);
        free(name->source);
    }
    vec_each (advice, &update->advice)
        free(advice->text);
    vec_each (notice, &update->notices)
        free(notice->text);
    free(update->failure);
}

void update_free(struct update *update)
{
    if (!update)
        return;
    free_strings(update);
    vec_free(&update->counters);
    vec_free(&update->cgroups);
    vec_free(&update->processes);
    vec_free(&update->threads);
    vec_free(&update->files);
    vec_free(&update->frames);
    vec_free(&update->stacks);
    vec_free(&update->names);
    vec_free(&update->advice);
    vec_free(&update->notices);
    machine_free(update->machine);
    interval_free(update->interval);
    annotation_free(update->annotation);
    free(update);
}
