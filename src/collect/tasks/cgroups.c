#include "collect/tasks/cgroups.h"

#include "base/clock.h"
#include "base/hash.h"
#include "os/file.h"
#include "os/procfs.h"

#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* A container id is not looked for by fewer characters than this. */
#define ID_PREFIX_LEAST 6

static bool list_has(const char *list, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = list; (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
            return true;
    return false;
}

/* What follows `top` in a path at or below it, or NULL. */
static const char *below(const char *top, const char *path)
{
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);

    if (strncmp(path, top, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return strcmp(path + length, "/") == 0 ? "" : path + length;
}

void cgroups_set_mounts(struct cgroups *cgroups, const char *mountinfo)
{
    char *copy = xstrdup(mountinfo);
    char *rest = copy;

    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *tail = strstr(line, " - cgroup");
        char root[1024];
        char folder[1024];
        char type[16];
        char options[256];

        if (tail && sscanf(line, "%*s %*s %*s %1023s %1023s", root, folder) == 2 &&
            sscanf(tail, " - %15s %*s %255s", type, options) == 2)
            vec_push(&cgroups->mounts,
                     (struct cgroup_mount){xstrdup(folder), xstrdup(root),
                                           strcmp(type, "cgroup2") == 0, list_has(options, "cpu")});
    }
    cgroups->has_mounts = true;
    free(copy);
}

static void need_mounts(struct cgroups *cgroups)
{
    if (cgroups->has_mounts)
        return;

    FILE *file = fopen("/proc/self/mountinfo", "re");
    char *text = NULL;
    size_t size = 0;

    cgroups_set_mounts(cgroups, file && getdelim(&text, &size, '\0', file) > 0 ? text : "");
    if (file)
        fclose(file);
    free(text);
}

static int64_t read_throttled_ns(const char *folder)
{
    char text[1024];

    file_read(text, sizeof text, "%s/cpu.stat", folder);

    int64_t us = proc_field(text, "throttled_usec ");

    return us == MISSING ? proc_field(text, "throttled_time ") : us * (int64_t)NS_PER_US;
}

/* The folder is the first `length` bytes of `folder`, and its mount the first `top`. */
static struct quota *quota_at(struct cgroups *cgroups, const char *folder, size_t length,
                              size_t top)
{
    uint64_t key = hash_bytes(folder, length);
    struct quota *quota = map_pointer(&cgroups->quotas, key);

    if (quota)
        return quota;
    quota = xcalloc(1, sizeof *quota);
    quota->folder = xasprintf("%.*s", (int)length, folder);
    quota->throttled_ns = read_throttled_ns(quota->folder);
    if (length > top)
        quota->parent =
            quota_at(cgroups, folder, (size_t)(strrchr(quota->folder, '/') - quota->folder), top);
    map_insert(&cgroups->quotas, key)->pointer = quota;
    return quota;
}

static struct quota *quota_of(struct cgroups *cgroups, const char *path, bool is_v2)
{
    need_mounts(cgroups);
    vec_each (mount, &cgroups->mounts) {
        const char *rest = below(mount->root, path);

        /* A group outside our cgroup namespace is given as "/../x". */
        if (!rest || strstr(rest, "/..") || !(is_v2 ? mount->is_v2 : mount->has_cpu))
            continue;

        char *folder = xasprintf("%s%s", mount->folder, rest);
        struct quota *quota = quota_at(cgroups, folder, strlen(folder), strlen(mount->folder));

        free(folder);
        return quota;
    }
    return NULL;
}

/* Takes the next "ID:CONTROLLERS:PATH" line apart, in place. */
static bool next_hierarchy(char **rest, const char **controllers, const char **path)
{
    for (char *line; (line = strsep(rest, "\n"));) {
        strsep(&line, ":");
        *controllers = strsep(&line, ":");
        *path = line;
        if (line)
            return true;
    }
    return false;
}

struct control_group *cgroups_get(struct cgroups *cgroups, const char *membership)
{
    char *copy = xstrdup(membership);
    const char *controllers;
    const char *path;
    const char *longest = "";
    const char *v1_cpu = NULL;
    const char *v2 = NULL;
    struct control_group *group = NULL;

    /* Hierarchies may differ. Of those that tell programs apart, the finest stands for all. */
    for (char *rest = copy; next_hierarchy(&rest, &controllers, &path);) {
        if (!*controllers)
            v2 = path;
        else if (list_has(controllers, "cpu"))
            v1_cpu = path;
        else if (!list_has(controllers, "name=systemd") && !list_has(controllers, "perf_event"))
            continue;
        if (strlen(path) > strlen(longest))
            longest = path;
    }
    if (*longest && !(group = map_pointer(&cgroups->groups, hash_text(longest)))) {
        group = xcalloc(1, sizeof *group);
        group->path = xstrdup(longest);
        if (v1_cpu || v2)
            group->quota = quota_of(cgroups, v1_cpu ? v1_cpu : v2, !v1_cpu);
        map_insert(&cgroups->groups, hash_text(longest))->pointer = group;
    }
    free(copy);
    return group;
}

bool cgroup_contains(const char *path, const char *membership)
{
    char *copy = xstrdup(membership);
    const char *controllers;
    const char *own;
    bool contains = false;

    for (char *rest = copy; !contains && next_hierarchy(&rest, &controllers, &own);)
        contains = below(path, own);
    free(copy);
    return contains;
}

static char *path_in(const struct cgroup_mount *mount, const char *rest)
{
    return xasprintf("%s%s", *rest && strcmp(mount->root, "/") == 0 ? "" : mount->root, rest);
}

/* For a folder, or a path from the top of some hierarchy. */
static char *resolve_path(const struct cgroups *cgroups, const char *typed)
{
    char *found = NULL;

    vec_each (mount, &cgroups->mounts) {
        const char *rest = below(mount->folder, typed);

        if (!rest)
            rest = below(mount->root, typed);

        char *given = xasprintf("%s/%s", mount->folder, rest ? rest : typed);
        char folder[PATH_MAX];
        struct stat info;

        if (!found && realpath(given, folder) && stat(folder, &info) == 0 &&
            S_ISDIR(info.st_mode) && (rest = below(mount->folder, folder)))
            found = path_in(mount, rest);
        free(given);
    }
    return found;
}

static bool is_called(const char *path, const char *typed)
{
    const char *name = strrchr(path, '/') + 1;
    size_t length = strlen(typed);
    const char *id = strstr(name, typed);
    char *label = cgroup_label(path);
    bool matches = strcmp(label, typed) == 0 || strcmp(name, typed) == 0 ||
                   (id == name && strcmp(name + length, ".service") == 0) ||
                   (id && length >= ID_PREFIX_LEAST && strspn(id, "0123456789abcdef") == 64 &&
                    !strstr(name, "conmon"));

    free(label);
    return matches;
}

/* Adds the outermost groups of that name to `found`, up to two that differ. */
static void search(const struct cgroup_mount *mount, const char *typed, char *found[2])
{
    FTS *tree =
        fts_open((char *[]){mount->folder, NULL}, FTS_PHYSICAL | FTS_NOSTAT | FTS_NOCHDIR, NULL);

    if (!tree)
        return;
    for (FTSENT *entry; !found[1] && (entry = fts_read(tree));) {
        if (entry->fts_info != FTS_D || entry->fts_level == 0)
            continue;

        char *path = path_in(mount, entry->fts_path + strlen(mount->folder));
        bool matches = is_called(path, typed);

        if (matches)
            fts_set(tree, entry, FTS_SKIP);
        if (matches && (!found[0] || strcmp(found[0], path) != 0))
            found[found[0] != NULL] = path;
        else
            free(path);
    }
    fts_close(tree);
}

char *cgroups_resolve(struct cgroups *cgroups, const char *typed, struct error *error)
{
    need_mounts(cgroups);

    char *found[2] = {*typed ? resolve_path(cgroups, typed) : NULL, NULL};

    if (found[0])
        return found[0];
    vec_each (mount, &cgroups->mounts)
        search(mount, typed, found);
    if (found[0] && !found[1])
        return found[0];
    if (found[1])
        error_set(error, "more than one cgroup is called '%s', such as %s and %s; give -G the path",
                  typed, found[0], found[1]);
    else if (!cgroups->mounts.count)
        error_set(error,
                  "cannot find cgroup '%s': no cgroup file system is mounted; mount one, "
                  "or use -p",
                  typed);
    else
        error_set(error,
                  "there is no cgroup '%s'; give -G a path as in /proc/PID/cgroup, a "
                  "systemd unit or a container's id",
                  typed);
    free(found[0]);
    free(found[1]);
    return NULL;
}

uint32_t cgroup_id(struct builder *builder, struct control_group *group)
{
    if (!group)
        return 0;
    if (!builder_is_current(builder, group->id)) {
        char *label = cgroup_label(group->path);

        group->id = builder_keep(builder, builder_cgroup(builder, group->path, label));
        free(label);
    }
    return group->id.id;
}

static int64_t quota_change_ns(struct quota *quota, uint64_t flush)
{
    if (quota->read_at_flush != flush) {
        int64_t before_ns = quota->throttled_ns;
        int64_t now_ns = read_throttled_ns(quota->folder);

        /* A smaller total is that of a new group in the old one's place. */
        quota->change_ns =
            before_ns == MISSING || now_ns < before_ns ? MISSING : now_ns - before_ns;
        quota->throttled_ns = now_ns;
        quota->read_at_flush = flush;
    }
    return quota->change_ns;
}

void cgroup_charge(struct builder *builder, struct control_group *group, uint64_t flush)
{
    int64_t throttled_ns = MISSING;

    if (!group || group->charged_at_flush == flush)
        return;
    group->charged_at_flush = flush;
    /* A quota holds back all groups below it, but is counted only where it is set. */
    for (struct quota *quota = group->quota; quota; quota = quota->parent)
        if (quota_change_ns(quota, flush) > throttled_ns)
            throttled_ns = quota->change_ns;
    if (throttled_ns != MISSING)
        builder_values(builder, ENTITY_CGROUP, cgroup_id(builder, group),
                       CPU_UNKNOWN)[CGROUP_THROTTLED_NS] = throttled_ns;
}

void cgroups_sweep(struct cgroups *cgroups)
{
    struct map groups = {0};
    struct map quotas = {0};

    map_each (entry, &cgroups->groups) {
        struct control_group *group = entry->pointer;

        if (!group->is_used) {
            free(group->path);
            free(group);
            continue;
        }
        group->is_used = false;
        for (struct quota *quota = group->quota; quota; quota = quota->parent)
            quota->is_used = true;
        map_insert(&groups, entry->key)->pointer = group;
    }
    map_each (entry, &cgroups->quotas) {
        struct quota *quota = entry->pointer;

        if (!quota->is_used) {
            free(quota->folder);
            free(quota);
            continue;
        }
        quota->is_used = false;
        map_insert(&quotas, entry->key)->pointer = quota;
    }
    map_fini(&cgroups->groups);
    map_fini(&cgroups->quotas);
    cgroups->groups = groups;
    cgroups->quotas = quotas;
}

void cgroups_fini(struct cgroups *cgroups)
{
    cgroups_sweep(cgroups);
    vec_each (mount, &cgroups->mounts) {
        free(mount->folder);
        free(mount->root);
    }
    vec_free(&cgroups->mounts);
}
