#include "collect/python/runner.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SHARE_PERIOD_NS (200 * NS_PER_MS)
#define SHARE_BASIS_NS (40 * NS_PER_MS) /* run time is brought up to date only at timer ticks */
#define FIELDS_FROM_STATE_TO_CPU 36

static int inner_tid_of(int pid, int tid)
{
    char status[8192];
    char *line = file_read(status, sizeof status, "/proc/%d/task/%d/status", pid, tid) > 0
                     ? strstr(status, "\nNSpid:")
                     : NULL;

    if (!line)
        return tid;
    *strchrnul(line + 1, '\n') = '\0';
    line = strrchr(line, '\t');
    return line ? (int)strtol(line, NULL, 10) : tid;
}

bool runner_open(struct runner *runner, int pid, int tid)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, tid);
    *runner = (struct runner){pid, tid, .stat_fd = open(path, O_RDONLY | O_CLOEXEC), .share = 1};
    if (runner->stat_fd < 0)
        return false;
    runner->inner_tid = inner_tid_of(pid, tid);
    return true;
}

void runner_close(struct runner *runner)
{
    close(runner->stat_fd);
}

static void update_share(struct runner *runner, uint64_t now_ns)
{
    char text[96];
    char *rest;

    runner->share_due_ns = now_ns + SHARE_PERIOD_NS;
    if (file_read(text, sizeof text, "/proc/%d/task/%d/schedstat", runner->pid, runner->tid) <= 0)
        return;

    uint64_t run_ns = strtoull(text, &rest, 10) - runner->run_ns;
    uint64_t queued_ns = strtoull(rest, NULL, 10) - runner->queued_ns;

    if (!run_ns || (runner->run_ns && run_ns + queued_ns < SHARE_BASIS_NS))
        return;
    runner->share = (double)run_ns / (double)(run_ns + queued_ns);
    runner->run_ns += run_ns;
    runner->queued_ns += queued_ns;
}

enum runner_state runner_poll(struct runner *runner, uint64_t now_ns, int *cpu)
{
    char text[1024];
    ssize_t size = pread(runner->stat_fd, text, sizeof text - 1, 0);

    if (size <= 0)
        return RUNNER_GONE;
    text[size] = '\0';

    const char *field = strrchr(text, ')');

    if (!field || strncmp(field, ") R", 3) != 0)
        return RUNNER_ASLEEP;
    for (int i = 0; field && i <= FIELDS_FROM_STATE_TO_CPU; i++)
        field = strchr(field + 1, ' ');
    *cpu = field ? (int)strtol(field, NULL, 10) : -1;
    if (now_ns >= runner->share_due_ns)
        update_share(runner, now_ns);
    return RUNNER_RUNNING;
}
