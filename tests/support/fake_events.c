#include "support/fake_events.h"

#include "support/shell.h"
#include "support/test.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

void fake_sysfs_put(const char *text, const char *path_format, ...)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/sys/", scratch_dir());
    va_list arguments;

    va_start(arguments, path_format);
    vsnprintf(path + length, sizeof path - length, path_format, arguments);
    va_end(arguments);
    for (char *slash = path + length; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }

    FILE *file = fopen(path, "we");

    require(file, "cannot write %s", path);
    fprintf(file, "%s\n", text);
    fclose(file);
}

void fake_sysfs_core_pmu(const char *name, unsigned type, const char *cpus)
{
    fake_sysfs_pmu(name, type, cpus);
    fake_sysfs_put("config:0-7,32-35", FAKE_PMUS "%s/format/event", name);
    fake_sysfs_put("config:8-15", FAKE_PMUS "%s/format/umask", name);
    fake_sysfs_put("config:23", FAKE_PMUS "%s/format/inv", name);
    fake_sysfs_put("config1:0-15", FAKE_PMUS "%s/format/ldlat", name);
}
