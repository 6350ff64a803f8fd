#include "support/sleepers.h"

#include "support/figures.h"

void await_sleep(pid_t pid, const char *name, int threads)
{
    await_threads(pid, name, threads);
    shell_ok("until a=$(cat /proc/%d/task/*/schedstat); sleep 0.1; "
             "[ \"$a\" = \"$(cat /proc/%d/task/*/schedstat)\" ] && "
             "! grep -q ') R ' /proc/%d/task/*/stat; do :; done",
             pid, pid, pid);
}
