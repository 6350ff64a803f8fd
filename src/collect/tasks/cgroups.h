/* Control groups, v1 and v2: which one a process is in, and how long a quota has held it back. */
#pragma once

#include "base/error.h"
#include "model/builder.h"

/* A folder of the cpu controller. */
struct quota {
    char *folder;
    struct quota *parent;
    int64_t throttled_ns; /* the total at the last reading, or MISSING */
    int64_t change_ns;    /* since the reading before */
    uint64_t read_at_flush;
    bool is_used;
};

struct control_group {
    char *path;
    struct quota *quota; /* NULL without a cpu controller */
    struct kept_id id;
    uint64_t charged_at_flush;
    bool is_used; /* set before cgroups_sweep() to keep it */
};

/* A zeroed one is ready. */
struct cgroups {
    struct map groups;
    struct map quotas;
    bool has_mounts;
    VEC(struct cgroup_mount {
        char *folder;
        char *root; /* the group that is at `folder` */
        bool is_v2;
        bool has_cpu;
    }) mounts;
};

void cgroups_fini(struct cgroups *cgroups);

/* Reads the text of a mountinfo file, in place of our own. */
void cgroups_set_mounts(struct cgroups *cgroups, const char *mountinfo);

/* The group that the text of /proc/PID/cgroup stands for, or NULL. */
struct control_group *cgroups_get(struct cgroups *cgroups, const char *membership);

/* Whether that text puts the process at or below `path`, in any hierarchy. */
bool cgroup_contains(const char *path, const char *membership);

/* The path for a path, folder, unit name or container id, for the caller to free; or NULL. */
char *cgroups_resolve(struct cgroups *cgroups, const char *typed, struct error *error);

/* 0 for NULL. */
uint32_t cgroup_id(struct builder *builder, struct control_group *group);

/* Adds the group's row, once for each value of `flush`, which counts from 1. */
void cgroup_charge(struct builder *builder, struct control_group *group, uint64_t flush);

/* Frees the groups that are not marked as used, and clears the marks. */
void cgroups_sweep(struct cgroups *cgroups);

/* A short name for people. The caller frees it. */
char *cgroup_label(const char *path);
