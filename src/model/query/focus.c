#include "model/query/focus.h"

#include <stdio.h>

static bool is_in_tree(const struct catalog *catalog, uint32_t process, uint64_t tree_key)
{
    for (int depth = 0; process && depth < TREE_DEPTH_LIMIT; depth++) {
        if (catalog->processes.items[process].key == tree_key)
            return true;
        process = catalog_parent(catalog, process);
    }
    return false;
}

static bool matches_filter(const struct catalog *catalog, const struct thread *thread,
                           const char *filter)
{
    const struct process *process = &catalog->processes.items[thread->process];
    const char *cgroup = catalog->cgroups.items[thread->cgroup].label;
    char *command_line = process_command_line(process);
    char *text = xasprintf("%s\n%d\n%d\n%s\n%s\n%s", thread->comm, thread->tid, process->pid,
                           process->user ? process->user : "", cgroup ? cgroup : "", command_line);
    bool matches = strcasestr(text, filter) != NULL;

    free(command_line);
    free(text);
    return matches;
}

bool focus_has_thread(const struct focus *focus, const struct catalog *catalog, uint32_t id)
{
    const struct thread *thread = &catalog->threads.items[id];

    return id && (thread->kind != THREAD_KIND_IDLE || focus->shows_idle) &&
           (!focus->thread_key || thread->key == focus->thread_key) &&
           (!focus->process_key ||
            catalog->processes.items[thread->process].key == focus->process_key) &&
           (!focus->cgroup_key ||
            cgroup_key(&catalog->cgroups.items[thread->cgroup]) == focus->cgroup_key) &&
           (!focus->comm[0] || strncmp(thread->comm, focus->comm, COMM_SIZE - 1) == 0) &&
           (!focus->tree_key || is_in_tree(catalog, thread->process, focus->tree_key)) &&
           (!focus->filter[0] || matches_filter(catalog, thread, focus->filter));
}

void thread_filter_init(struct thread_filter *filter, const struct scope *scope)
{
    filter->focus = scope->focus;
    filter->catalog = &scope->model->catalog;
    filter->verdicts = xcalloc(filter->catalog->threads.count, 1);
}

void thread_filter_fini(struct thread_filter *filter)
{
    free(filter->verdicts);
}
