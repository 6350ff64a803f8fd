#include "collect/host/privileges.h"

#include "os/file.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel gives its first user namespace this inode (PROC_USER_INIT_INO). */
#define INITIAL_USER_NAMESPACE 0xeffffffdU

static long read_sysctl(const char *name)
{
    char text[32];

    if (file_read(text, sizeof text, "/proc/sys/kernel/%s", name) <= 0)
        return SETTING_UNKNOWN;
    return strtol(text, NULL, 10);
}

static uint64_t effective_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {0};

    syscall(SYS_capget, &header, data);
    return (uint64_t)data[1].effective << 32 | data[0].effective;
}

void privileges_read(struct privileges *privileges)
{
    struct stat maps;
    struct rlimit memlock = {0};
    struct rlimit files = {0};
    bool is_nested =
        stat("/proc/self/ns/user", &maps) == 0 && maps.st_ino != INITIAL_USER_NAMESPACE;
    uint64_t capabilities = is_nested ? 0 : effective_capabilities();

    getrlimit(RLIMIT_MEMLOCK, &memlock);
    getrlimit(RLIMIT_NOFILE, &files);
    *privileges = (struct privileges){
        .paranoid = read_sysctl("perf_event_paranoid"),
        .max_sample_rate = read_sysctl("perf_event_max_sample_rate"),
        .mlock_kb = read_sysctl("perf_event_mlock_kb"),
        .kptr_restrict = read_sysctl("kptr_restrict"),
        .nmi_watchdog = read_sysctl("nmi_watchdog"),
        .ptrace_scope = read_sysctl("yama/ptrace_scope"),
        .uid = geteuid(),
        .in_user_namespace = is_nested,
        .has_perfmon = capabilities >> CAP_PERFMON & 1,
        .has_sys_admin = capabilities >> CAP_SYS_ADMIN & 1,
        .has_ipc_lock = capabilities >> CAP_IPC_LOCK & 1,
        .has_syslog = capabilities >> CAP_SYSLOG & 1,
        .has_ptrace = capabilities >> CAP_SYS_PTRACE & 1,
        .has_seccomp = prctl(PR_GET_SECCOMP) > 0,
        .memlock_bytes = memlock.rlim_cur,
        .files_soft = files.rlim_cur,
        .files_hard = files.rlim_max,
    };
}
