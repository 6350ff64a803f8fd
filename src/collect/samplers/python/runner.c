#include "collect/samplers/python/runner.h"

#include "base/clock.h"
#include "os/fs_view.h"
#include "os/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define SHARE_PERIOD_NS (200 * NS_PER_MS)
#define SHARE_BASIS_NS (40 * NS_PER_MS) /* run time is brought up to date only at timer ticks */

bool runner_open(struct runner *runner, int pid, int tid)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, tid);
    *runner = (struct runner){pid, tid, .stat_fd = open(path, O_RDONLY | O_CLOEXEC), .share = 1};
    if (runner->stat_fd < 0)
        return false;

    struct fs_view fs_view = fs_view_without_root(tid);

    runner->inner_tid = fs_view.inner_pid ? fs_view.inner_pid : tid;
    return true;
}

void runner_close(struct runner *runner)
{
    close(runner->stat_fd);
}

static void update_share(struct runner *runner, uint64_t now_ns)
{
    struct proc_schedstat totals;

    runner->share_due_ns = now_ns + SHARE_PERIOD_NS;
    if (!proc_read_schedstat(&totals, runner->pid, runner->tid))
        return;

    uint64_t run_ns = totals.run_ns - runner->run_ns;
    uint64_t queued_ns = totals.queued_ns - runner->queued_ns;

    if (!run_ns || (runner->run_ns && run_ns + queued_ns < SHARE_BASIS_NS))
        return;
    runner->share = (double)run_ns / (double)(run_ns + queued_ns);
    runner->run_ns += run_ns;
    runner->queued_ns += queued_ns;
}

enum runner_state runner_poll(struct runner *runner, uint64_t now_ns, int *cpu)
{
    struct proc_stat stat;
    char text[1024];
    ssize_t size = pread(runner->stat_fd, text, sizeof text - 1, 0);

    if (size <= 0)
        return RUNNER_GONE;
    text[size] = '\0';
    if (!proc_parse_stat(&stat, text) || stat.state != 'R')
        return RUNNER_ASLEEP;
    *cpu = stat.cpu;
    if (now_ns >= runner->share_due_ns)
        update_share(runner, now_ns);
    return RUNNER_RUNNING;
}
