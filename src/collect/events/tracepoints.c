#include "collect/events/tracepoints.h"

#include "os/sysfs.h"

#include <errno.h>
#include <fnmatch.h>

static const char *events_dir(void)
{
    static const char older[] = "/kernel/debug/tracing/events";

    /* A look at the older place mounts tracefs there, so it comes second. */
    return sysfs_access("/kernel/tracing/events") == -ENOENT && sysfs_access(older) == 0
               ? older
               : "/kernel/tracing/events";
}

int tracepoints_access(void)
{
    return sysfs_access("%s", events_dir());
}

long tracepoint_id(const char *name)
{
    const char *colon = strchr(name, ':');

    return colon ? sysfs_number("%s/%.*s/%s/id", events_dir(), (int)(colon - name), name, colon + 1)
                 : -1;
}

void tracepoints_list_names(struct event_names *names, const char *pattern)
{
    const char *dir = events_dir();
    struct name_list systems = sysfs_list("%s", dir);

    vec_each (system, &systems.names) {
        struct name_list events = sysfs_list("%s/%s", dir, *system);

        vec_each (event, &events.names) {
            char *name = xasprintf("%s:%s", *system, *event);

            if (fnmatch(pattern, name, 0) == 0 &&
                sysfs_access("%s/%s/%s/id", dir, *system, *event) == 0)
                event_names_add(names, EVENT_TRACEPOINT, name, "");
            else
                free(name);
        }
        name_list_fini(&events);
    }
    name_list_fini(&systems);
}
