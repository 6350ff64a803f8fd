#include "support/fake_sysfs.h"

#include "collect/host/pmu.h"
#include "os/sysfs.h"
#include "support/shell.h"

#define CPU_DIR "sys/devices/system/cpu"

static char *root;

void fake_sysfs_begin(const char *cpus)
{
    shell_ok("rm -rf sys && mkdir -p " CPU_DIR " sys" PMU_DIR " && echo %s >" CPU_DIR "/present",
             cpus);
    fake_sysfs_online(cpus);
    fake_sysfs_end();
    root = xasprintf("%s/sys", scratch_dir());
    sysfs_set_root(root);
}

void fake_sysfs_end(void)
{
    sysfs_set_root(NULL);
    free(root);
    root = NULL;
}

void fake_sysfs_online(const char *cpus)
{
    shell_ok("cd " CPU_DIR " && echo %s >next && mv next online", cpus);
}

void fake_sysfs_pmu(const char *name, unsigned type, const char *cpus)
{
    shell_ok("cd sys" PMU_DIR " && mkdir %s && echo %u >%s/type", name, type, name);
    if (cpus)
        shell_ok("echo %s >sys" PMU_DIR "/%s/cpus", cpus, name);
}
