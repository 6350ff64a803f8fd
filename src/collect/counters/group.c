#include "collect/counters/group.h"

#include "collect/abi/sys.h"

#include <errno.h>

#define HEAD_WORDS (sizeof(struct group_values) / sizeof(uint64_t))
#define READ_TRIES 8

static bool is_opened(const struct native *native, const struct group_place *place)
{
    bool is_from_switches = native->kind == NATIVE_SWITCHES || native->kind == NATIVE_MIGRATIONS;

    return native->kind != NATIVE_CLOCK && native->kind != NATIVE_SAMPLED &&
           !(is_from_switches && place->leaves_out_switches);
}

int group_open(struct group *group, const struct plan *plan, size_t index,
               const struct group_place *place)
{
    const struct plan_group *planned = &plan->groups.items[index];

    *group = (struct group){.index = index};
    vec_each (native, &planned->natives) {
        struct perf_event_attr attr = plan->natives.items[*native].attr;
        bool leads = !group->fds.count;

        if (!is_opened(&plan->natives.items[*native], place))
            continue;
        /* Members that join an enabled group stay at zero, so the leader is enabled last. */
        attr.disabled = leads;
        attr.enable_on_exec = leads && place->waits_for_exec;
        attr.pinned = leads && planned->is_pinned;
        attr.inherit = place->inherits;
        attr.read_format = GROUP_READ_FORMAT;

        int fd = perf_sys->open(&attr, place->tid, place->cpu, leads ? -1 : group->fds.items[0], 0);

        if (fd < 0) {
            group_close(group);
            return fd;
        }
        vec_push(&group->fds, fd);
        vec_push(&group->natives, *native);
    }
    group->width = group->fds.count;

    size_t words = HEAD_WORDS + group->width + 1;

    group->last = xcalloc(words, sizeof(uint64_t));
    group->snapshot = xcalloc(words, sizeof(uint64_t));
    group->delta = xcalloc(words, sizeof(uint64_t));
    return 0;
}

void group_close(struct group *group)
{
    /* Members first: without their leader they would go on counting alone. */
    while (group->fds.count)
        perf_sys->close(group->fds.items[--group->fds.count]);
    vec_free(&group->fds);
    vec_free(&group->natives);
    free(group->last);
    free(group->snapshot);
    free(group->delta);
    *group = (struct group){0};
}

int group_add_trigger(struct group *group, const struct perf_event_attr *attr, int cpu)
{
    int fd = perf_sys->open(attr, -1, cpu, group->fds.items[0], 0);

    group->width += fd >= 0;
    return fd;
}

void group_enable(const struct group *group)
{
    if (group->fds.count)
        perf_sys->ioctl(group->fds.items[0], PERF_EVENT_IOC_ENABLE, 0);
}

void group_stop(const struct group *group)
{
    if (group->fds.count && group->index != SOFTWARE_GROUP)
        perf_sys->ioctl(group->fds.items[0], PERF_EVENT_IOC_DISABLE, 0);
}

bool group_read(struct group *group)
{
    size_t size = (HEAD_WORDS + group->width) * sizeof(uint64_t);
    ssize_t result = -ECHILD;

    if (!group->fds.count)
        return true;
    /* An inherited group cannot be read while a child's copy is being built or taken down. */
    for (int tries = 0; result == -ECHILD && tries < READ_TRIES; tries++)
        result = perf_sys->read(group->fds.items[0], group->snapshot, size);
    if (result != (ssize_t)size)
        group->snapshot->count = 0;
    /* A pinned group that has lost the PMU stays off until it is enabled again. */
    if (result == 0)
        group_enable(group);
    return result <= 0 || result == (ssize_t)size;
}

static uint64_t rise(uint64_t *last, uint64_t now)
{
    uint64_t before = *last;

    if (now < before)
        return 0;
    *last = now;
    return now - before;
}

const struct group_values *group_advance(struct group *group, const void *totals, size_t words)
{
    const struct group_values *now = totals;
    struct group_values *last = group->last;
    struct group_values *delta = group->delta;

    if (!last || words != HEAD_WORDS + group->width || now->count != group->width ||
        now->enabled_ns < last->enabled_ns)
        return NULL;
    delta->count = now->count;
    delta->enabled_ns = rise(&last->enabled_ns, now->enabled_ns);
    delta->running_ns = rise(&last->running_ns, now->running_ns);
    for (size_t i = 0; i < group->width; i++)
        delta->values[i] = rise(&last->values[i], now->values[i]);
    return delta;
}

const struct group_values *group_take_snapshot(struct group *group)
{
    const struct group_values *delta =
        group_advance(group, group->snapshot, HEAD_WORDS + group->width);

    if (delta)
        group->snapshot->count = 0;
    return delta;
}
