#include "collect/live/self_check.h"

#include "base/clock.h"
#include "collect/live/collector.h"
#include "model/query/tables.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPIN_NS (80 * NS_PER_MS)
#define SPIN_ROUNDS 100000

static void spin(void)
{
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < SPIN_NS)
        for (volatile int round = 0; round < SPIN_ROUNDS; round++)
            continue;
}

/* It spins, and then has a child spin, once the other end of the gate is closed. */
static _Noreturn void work(int gate_fd)
{
    poll(&(struct pollfd){.fd = gate_fd, .events = POLLIN}, 1, -1);
    spin();
    if (fork() == 0)
        spin();
    else
        wait(NULL);
    _exit(0);
}

static void take_figures(struct self_check *check, struct feed *feed)
{
    struct model model;
    struct task_table table;

    model_init(&model);
    feed->finish(feed);
    while (!model.interval_total && !model.has_ended) {
        struct update *update = feed->next(feed);

        if (update)
            model_apply(&model, update);
        else
            poll(&(struct pollfd){.fd = feed->fd, .events = POLLIN}, 1, -1);
    }

    struct scope scope = {&model, history_all(&model.history), &(struct focus){0}};

    span_health(scope.span, check->health);
    tasks_query(&table, &scope, BY_THREAD);
    vec_each (row, &table.rows)
        if (model.catalog.threads.items[row->thread].kind == THREAD_KIND_USER)
            value_add(&check->run_ns, row->value[THREAD_RUN_NS]);
    task_table_fini(&table);
    model_fini(&model);
}

static int64_t timeval_ns(struct timeval time)
{
    return time.tv_sec * (int64_t)NS_PER_S + time.tv_usec * (int64_t)NS_PER_US;
}

int self_check_run(struct self_check *check, struct error *error)
{
    struct collect_config config = {.interval_ns = 3600 * NS_PER_S,
                                    .call_graph = CALL_GRAPH_NONE,
                                    .needs_perf = true,
                                    .request.spares_kernel_names = true};
    struct rusage usage = {0};
    int gate[2];
    pid_t pid;

    *check = (struct self_check){0};
    if (pipe(gate) < 0 || (pid = fork()) < 0)
        return error_set(error, "cannot start a process: %s", strerror(errno));
    close(gate[pid == 0]);
    if (pid == 0)
        work(gate[0]);
    vec_push(&config.target.pids.ids, pid);

    struct feed *feed = collector_open(&config, error);

    close(gate[1]);
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOWAIT));
    if (feed) {
        take_figures(check, feed);
        feed->close(feed);
    }
    wait4(pid, NULL, 0, &usage);
    check->true_user_ns = timeval_ns(usage.ru_utime);
    check->true_ns = check->true_user_ns + timeval_ns(usage.ru_stime);
    vec_free(&config.target.pids.ids);
    return feed ? 0 : -1;
}
