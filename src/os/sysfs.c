#include "os/sysfs.h"

#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static const char *root = "/sys";

void sysfs_set_root(const char *path)
{
    root = path ? path : "/sys";
}

#define FORMAT_PATH(path)                                                 \
    char path[PATH_MAX];                                                  \
    size_t length_ = (size_t)snprintf(path, sizeof path / 2, "%s", root); \
    va_list arguments_;                                                   \
    va_start(arguments_, path_format);                                    \
    vsnprintf(path + length_, sizeof path / 2, path_format, arguments_);  \
    va_end(arguments_)

static bool read_text(char *buffer, size_t size, const char *path)
{
    ssize_t length = file_read(buffer, size, "%s", path);

    if (length > 0 && buffer[length - 1] == '\n')
        buffer[length - 1] = '\0';
    return length >= 0;
}

bool sysfs_read(char *buffer, size_t size, const char *path_format, ...)
{
    FORMAT_PATH(path);
    return read_text(buffer, size, path);
}

long sysfs_number(const char *path_format, ...)
{
    FORMAT_PATH(path);
    char text[32];
    char *end;

    read_text(text, sizeof text, path);

    long number = strtol(text, &end, 0);

    return end == text ? -1 : number;
}

bool sysfs_cpus(struct cpu_set *set, const char *path_format, ...)
{
    FORMAT_PATH(path);
    char list[CPU_LIMIT * 3];

    if (read_text(list, sizeof list, path) && cpu_set_parse(set, list))
        return true;
    *set = (struct cpu_set){0};
    return false;
}

int sysfs_access(const char *path_format, ...)
{
    FORMAT_PATH(path);
    return eaccess(path, R_OK) ? -errno : 0;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

struct name_list sysfs_list(const char *path_format, ...)
{
    FORMAT_PATH(path);
    struct name_list list = {0};
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_visible, versionsort);

    for (int i = 0; i < count; i++) {
        vec_push(&list.names, xstrdup(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return list;
}

void name_list_fini(struct name_list *list)
{
    vec_each (name, &list->names)
        free(*name);
    vec_free(&list->names);
}
