#include "app/command_group.h"

#include "base/clock.h"
#include "os/file.h"
#include "os/helper.h"
#include "os/procfs.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_SIGNALLED 128
#define GRACE_NS (2 * NS_PER_S)
#define KILL_WAIT_NS (200 * NS_PER_MS)
#define DEPTH_LIMIT 4096 /* reused pids could make a circle */

/* Never reaped, so that neither its pid nor its group's can come to mean another process. */
static _Atomic pid_t command;
static atomic_bool adopts_orphans;
static atomic_bool is_terminated;

/* The pid is 0 if it has not exited, and -1 if there is no such child. */
static siginfo_t peek_exit(idtype_t type, pid_t pid)
{
    siginfo_t info = {0};

    if (waitid(type, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0)
        info.si_pid = -1;
    return info;
}

/* One from before the exec, such as a shell's >(...), would pass for an orphan of the command. */
static bool has_foreign_children(void)
{
    char children[64];
    char *end = children;

    return file_read(children, sizeof children, "/proc/thread-self/children") < 0 ||
           strtol(children, &end, 10) != helper_pid() || strtol(end, NULL, 10) != 0;
}

pid_t command_group_fork(void)
{
    bool adopts = !has_foreign_children() && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    pid_t pid = fork();

    if (pid > 0) {
        command = pid;
        adopts_orphans = adopts;
    }
    return pid;
}

bool command_has_exited(void)
{
    return command && peek_exit(P_PID, command).si_pid != 0;
}

void command_group_reap_orphans(void)
{
    for (pid_t pid; adopts_orphans && (pid = peek_exit(P_ALL, 0).si_pid) > 0;) {
        if (pid == command || pid == helper_pid()) {
            /* Its pid is still in use, and it now hides the others, which would pile up. */
            if (!is_terminated)
                prctl(PR_SET_CHILD_SUBREAPER, 0);
            return;
        }
        waitpid(pid, NULL, WNOHANG);
    }
}

static bool descends(const struct proc_stat *process)
{
    pid_t root = adopts_orphans ? getpid() : command;
    struct proc_stat stat = *process;

    for (int depth = 0; depth < DEPTH_LIMIT && stat.parent_pid != root; depth++)
        if (!proc_read_stat(&stat, stat.parent_pid, stat.parent_pid))
            return false;
    return stat.parent_pid == root;
}

/* False if none of them is alive. Signal 0 only asks. */
static bool signal_group(int number)
{
    pid_t groups[] = {getpgrp(), getpgid(command)};
    struct id_list processes = {0};
    size_t count = 0;
    struct proc_stat stat;

    /* All are found first, as a parent's death can cut the line of descent. */
    if (proc_is_ours())
        proc_list_processes(&processes);
    vec_each (pid, &processes.ids) {
        pid_t group = getpgid(*pid);

        if (*pid != command && (group == groups[0] || group == groups[1]) &&
            proc_read_stat(&stat, *pid, *pid) && stat.state != 'Z' && descends(&stat))
            processes.ids.items[count++] = *pid;
    }
    processes.ids.count = count;
    kill(command, number);
    vec_each (pid, &processes.ids)
        kill(*pid, number);
    vec_free(&processes.ids);
    return count || !command_has_exited();
}

void command_group_terminate(void)
{
    if (command && !command_has_exited() && !atomic_exchange(&is_terminated, true)) {
        signal_group(SIGTERM);
        signal_group(SIGCONT);
    }
}

/* Sends the signal until all are gone, or the time is up. */
static void signal_until_gone(int number, uint64_t limit_ns)
{
    uint64_t until_ns = monotonic_ns() + limit_ns;
    struct timespec step = timespec_of(10 * NS_PER_MS);

    while (is_terminated && signal_group(number) && monotonic_ns() < until_ns)
        nanosleep(&step, NULL);
}

void command_group_kill(void)
{
    signal_until_gone(SIGKILL, 0);
}

int command_group_end(void)
{
    command_group_terminate();
    signal_until_gone(0, GRACE_NS);
    signal_until_gone(SIGKILL, KILL_WAIT_NS);

    siginfo_t info = peek_exit(P_PID, command);

    if (info.si_pid <= 0)
        return STATUS_SIGNALLED + SIGKILL;
    return info.si_status + (info.si_code == CLD_EXITED ? 0 : STATUS_SIGNALLED);
}
