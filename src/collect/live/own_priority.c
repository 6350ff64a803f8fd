#include "collect/live/own_priority.h"

#include "os/helper.h"
#include "os/procfs.h"

#include <sys/resource.h>
#include <unistd.h>

#define BEST_NICE (-20)

/* On Linux each thread has its own. */
static void renice_process(int pid, int nice)
{
    struct id_list threads = {0};

    setpriority(PRIO_PROCESS, (id_t)pid, nice);
    if (proc_is_ours())
        proc_list_threads(&threads, pid);
    vec_each (tid, &threads.ids)
        setpriority(PRIO_PROCESS, (id_t)*tid, nice);
    vec_free(&threads.ids);
}

static void set_nice(struct own_priority *own_priority, int nice)
{
    if (nice == own_priority->nice)
        return;
    renice_process(getpid(), nice);
    /* The collector waits for it. */
    if (helper_pid())
        renice_process(helper_pid(), nice);
    own_priority->nice = nice;
}

void own_priority_claim(struct own_priority *own_priority)
{
    int given = getpriority(PRIO_PROCESS, 0);
    int best = BEST_NICE;

    /* Whoever started us with a positive value meant it. RLIMIT_NICE may allow part of the way. */
    while (best < given && (given > 0 || setpriority(PRIO_PROCESS, 0, best) < 0))
        best++;
    *own_priority = (struct own_priority){given, best, given};
    set_nice(own_priority, best);
}

void own_priority_review(struct own_priority *own_priority, uint64_t own_cpu_ns, uint64_t length_ns)
{
    if (own_cpu_ns > length_ns / 2)
        set_nice(own_priority, own_priority->given_nice);
    else if (own_cpu_ns < length_ns / 4)
        set_nice(own_priority, own_priority->best_nice);
}
