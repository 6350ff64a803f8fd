/* Names for cgroups: "nginx.service", "docker 3f2a9c01b7de". */
#include "collect/tasks/cgroups.h"

#include <ctype.h>

#define CONTAINER_ID_LENGTH 64
#define SHORT_ID_LENGTH 12

/* The first of these that the path holds names a container's runtime. */
static const struct {
    const char *part;
    const char *name;
} runtimes[] = {
    {"libpod-conmon-", "conmon"}, {"crio-conmon-", "conmon"},   {"kubepods", "k8s"},
    {"libpod", "podman"},         {"docker", "docker"},         {"crio", "cri-o"},
    {"nerdctl", "containerd"},    {"containerd", "containerd"}, {"", "container"},
};

/* Components that give a container's or machine's name after a prefix. */
static const struct {
    const char *prefix;
    const char *name;
} named_guests[] = {
    {"lxc.payload.", "lxc"},
    {"machine-", "machine"},
    {"systemd-nspawn@", "nspawn"},
};

/* systemd writes other bytes of a unit's name as \xNN. */
static void unescape(char *text)
{
    char *to = text;

    for (const char *from = text; *from; to++) {
        if (from[0] == '\\' && from[1] == 'x' && isxdigit((unsigned char)from[2]) &&
            isxdigit((unsigned char)from[3])) {
            *to = (char)strtol((char[]){from[2], from[3], '\0'}, NULL, 16);
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
}

static char *unit_suffix(char *component)
{
    char *dot = strrchr(component, '.');

    return dot && (strcmp(dot, ".service") == 0 || strcmp(dot, ".scope") == 0) ? dot : NULL;
}

static char *guest_label(const char *path, char *component)
{
    for (const char *at = component; *at; at++) {
        if (strspn(at, "0123456789abcdef") != CONTAINER_ID_LENGTH)
            continue;
        for (size_t i = 0; i < LENGTH(runtimes); i++)
            if (strstr(path, runtimes[i].part))
                return xasprintf("%s %.*s", runtimes[i].name, SHORT_ID_LENGTH, at);
    }
    for (size_t i = 0; i < LENGTH(named_guests); i++) {
        size_t length = strlen(named_guests[i].prefix);

        if (strncmp(component, named_guests[i].prefix, length) != 0)
            continue;

        char *suffix = unit_suffix(component);

        if (suffix)
            *suffix = '\0';
        return xasprintf("%s %s", named_guests[i].name, component + length);
    }
    return NULL;
}

char *cgroup_label(const char *path)
{
    char *copy = xstrdup(path);
    char *rest = copy;
    char *label = NULL;
    const char *unit = NULL;

    /* The outermost container says most, and failing that the innermost unit. */
    for (char *component; !label && (component = strsep(&rest, "/"));) {
        unescape(component);
        label = guest_label(path, component);
        if (unit_suffix(component))
            unit = component;
    }
    if (!label)
        label = xstrdup(unit ? unit : path + (path[0] == '/' && path[1]));
    free(copy);
    return label;
}
