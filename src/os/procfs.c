#include "os/procfs.h"

#include "base/clock.h"
#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARGS_LIMIT 32768

/* From the kernel's include/linux/{sched,proc_ns}.h. */
#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000
#define PROC_PID_INIT_INO 0xeffffffcU

/* The fields of stat, numbered as in proc(5). */
enum stat_field {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_CHILD_MINOR_FAULTS = 11,
    STAT_MAJOR_FAULTS = 12,
    STAT_CHILD_MAJOR_FAULTS = 13,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_CHILD_USER = 16,
    STAT_CHILD_SYSTEM = 17,
    STAT_PRIORITY = 18,
    STAT_NICE = 19,
    STAT_START = 22,
    STAT_CPU = 39,
};

bool proc_is_ours(void)
{
    char link[32] = "";

    return readlink("/proc/self", link, sizeof link - 1) > 0 && strtol(link, NULL, 10) == getpid();
}

uint64_t proc_monotonic_offset_ns(void)
{
    char text[128];
    const char *offset = file_read(text, sizeof text, "/proc/self/timens_offsets") > 0
                             ? proc_after_label(text, "monotonic")
                             : NULL;
    char *nanoseconds;

    if (!offset)
        return 0;

    uint64_t seconds = (uint64_t)strtoll(offset, &nanoseconds, 10);

    return seconds * NS_PER_S + strtoull(nanoseconds, NULL, 10);
}

bool proc_in_pid_namespace(void)
{
    struct stat info;

    return stat("/proc/self/ns/pid", &info) == 0 && info.st_ino != PROC_PID_INIT_INO;
}

static void list_numbers(struct id_list *list, const char *path)
{
    DIR *folder = opendir(path);

    list->ids.count = 0;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int id = (int)strtol(entry->d_name, NULL, 10);

        if (id > 0)
            vec_push(&list->ids, id);
    }
    closedir(folder);
}

void proc_list_processes(struct id_list *list)
{
    list_numbers(list, "/proc");
}

void proc_list_threads(struct id_list *list, int pid)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/task", pid);
    list_numbers(list, path);
}

size_t proc_count_threads(int pid)
{
    char path[32];
    struct stat info;

    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return stat(path, &info) == 0 && info.st_nlink > 2 ? info.st_nlink - 2 : 0;
}

bool proc_exists(int pid, int tid)
{
    return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno == EPERM;
}

uint64_t proc_tick_ns(void)
{
    return NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
}

bool proc_read_priority(struct priority *priority, int tid)
{
    struct {
        uint32_t size;
        uint32_t policy;
        uint64_t flags;
        int32_t nice;
        uint32_t real_time;
        uint64_t deadline[3];
    } attr = {0};

    if (syscall(SYS_sched_getattr, tid, &attr, sizeof attr, 0) < 0)
        return false;

    int level = 20 + attr.nice;

    if (attr.policy == SCHED_DEADLINE)
        level = -101;
    else if (attr.real_time)
        level = -1 - (int)attr.real_time;
    *priority = (struct priority){true, attr.nice, level};
    return true;
}

bool proc_parse_stat(struct proc_stat *stat, const char *text)
{
    /* The name may hold anything, brackets and newlines too. */
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    uint64_t field[STAT_CPU + 1];

    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return false;

    const char *next = close + 3;

    for (int i = STAT_PARENT; i <= STAT_CPU; i++) {
        if (next[0] != ' ' || !next[1])
            return false;
        /* Those between are long addresses, and Python's threads are read 100 times a second. */
        if (i <= STAT_START || i == STAT_CPU)
            field[i] = strtoull(next, NULL, 10);
        next = strchrnul(next + 1, ' ');
    }

    uint64_t tick_ns = proc_tick_ns();

    *stat = (struct proc_stat){
        .state = close[2],
        .is_kernel = field[STAT_FLAGS] & PF_KTHREAD,
        .is_exiting = field[STAT_FLAGS] & PF_EXITING,
        .parent_pid = (int)field[STAT_PARENT],
        .cpu = (int)field[STAT_CPU],
        .priority = {true, (int)field[STAT_NICE], (int)field[STAT_PRIORITY]},
        .user_ns = field[STAT_USER] * tick_ns,
        .system_ns = field[STAT_SYSTEM] * tick_ns,
        .faults = field[STAT_MINOR_FAULTS] + field[STAT_MAJOR_FAULTS],
        .children_run_ns = (field[STAT_CHILD_USER] + field[STAT_CHILD_SYSTEM]) * tick_ns,
        .children_faults = field[STAT_CHILD_MINOR_FAULTS] + field[STAT_CHILD_MAJOR_FAULTS],
        .start_ns = field[STAT_START] * tick_ns,
    };
    memcpy(stat->comm, open + 1, MIN((size_t)(close - open - 1), sizeof stat->comm - 1));
    return true;
}

bool proc_read_stat(struct proc_stat *stat, int pid, int tid)
{
    char text[1280];

    return file_read(text, sizeof text, "/proc/%d/task/%d/stat", pid, tid) > 0 &&
           proc_parse_stat(stat, text);
}

bool proc_read_process_stat(struct proc_stat *stat, int pid)
{
    char text[1280];

    return file_read(text, sizeof text, "/proc/%d/stat", pid) > 0 && proc_parse_stat(stat, text);
}

bool proc_read_clock(uint64_t *run_ns, int pid)
{
    clockid_t clock;
    struct timespec time;

    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) < 0)
        return false;
    *run_ns = timespec_ns(time);
    return true;
}

bool proc_started_after(const struct proc_stat *stat, uint64_t time_ns)
{
    uint64_t now_ns = monotonic_ns();

    return stat->start_ns + now_ns > time_ns + clock_ns(CLOCK_BOOTTIME);
}

bool proc_read_schedstat(struct proc_schedstat *stat, int pid, int tid)
{
    char text[80];
    char *next;

    if (file_read(text, sizeof text, "/proc/%d/task/%d/schedstat", pid, tid) <= 0)
        return false;
    stat->run_ns = strtoull(text, &next, 10);
    stat->queued_ns = strtoull(next, &next, 10);
    stat->arrivals = strtoull(next, NULL, 10);
    /* A kernel that keeps no figures gives zeros, and so does a thread that has never run. */
    return stat->arrivals > 0 ||
           (tid != gettid() &&
            proc_read_schedstat(&(struct proc_schedstat){0}, getpid(), gettid()));
}

const char *proc_after_label(const char *text, const char *label)
{
    for (const char *at = text; (at = strstr(at, label)); at++)
        if (at == text || at[-1] == '\n')
            return at + strlen(label);
    return NULL;
}

int64_t proc_field(const char *text, const char *label)
{
    const char *value = proc_after_label(text, label);

    return value ? strtoll(value, NULL, 10) : MISSING;
}

char *proc_read_args(int pid, uint32_t *size)
{
    char text[ARGS_LIMIT];
    ssize_t length = file_read(text, sizeof text, "/proc/%d/cmdline", pid);

    *size = 0;
    if (length <= 0)
        return NULL;
    /* A program that rewrites its title pads it with NULs. */
    while (length > 0 && !text[length - 1])
        length--;
    *size = (uint32_t)length + 1;
    return xmemdup(text, *size);
}
