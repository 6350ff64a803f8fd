/* The helper process: its start, its threads, its cost and its end. */
#include "os/helper_process.h"

#include "base/clock.h"
#include "os/file.h"
#include "os/procfs.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_WAIT_MS 100
#define REVIEW_NS (100 * NS_PER_MS) /* between reports of progress, and looks at our priority */

/* Set before any thread starts. */
static int control_fd = -1;
static int child_pid;
static int parent_pid; /* in the helper only */

static _Thread_local int caller_fd = -1;
static _Thread_local uint64_t reported_ns;

void helper_report_progress(void)
{
    uint64_t now_ns = monotonic_ns();

    if (caller_fd < 0 || now_ns < reported_ns + REVIEW_NS)
        return;
    reported_ns = now_ns;
    /* Nobody may be listening. */
    if (poll(&(struct pollfd){.fd = caller_fd, .events = POLLOUT}, 1, 0) > 0)
        message_send(caller_fd, HELPER_PROGRESS, NULL, 0, -1);
}

static void *serve(void *context)
{
    struct message_body request = EMPTY_MESSAGE_BODY;
    struct message_body reply = EMPTY_MESSAGE_BODY;
    uint64_t reviewed_ns = 0;
    int64_t word;

    pthread_detach(pthread_self());
    caller_fd = (int)(intptr_t)context;
    for (int result; (result = message_receive(caller_fd, &word, &request)) != -EPIPE;) {
        reported_ns = monotonic_ns();
        /* pmutop raises its priority to keep up under load, and waits for this thread. */
        if (reported_ns > reviewed_ns + REVIEW_NS) {
            setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, (id_t)parent_pid));
            reviewed_ns = reported_ns;
        }
        if (!result)
            result = ((helper_function *)(intptr_t)word)(&request, &reply);
        if (message_send(caller_fd, result, reply.bytes.items, reply.bytes.count, reply.fd))
            break;
        message_body_fini(&request);
        message_body_fini(&reply);
    }
    message_body_fini(&request);
    message_body_fini(&reply);
    close(caller_fd);
    return NULL;
}

/* Leaves it no terminal, and no descriptor but that one. */
static void detach(int kept_fd)
{
    struct rlimit limit;
    sigset_t all;
    int null_fd = open("/dev/null", O_RDWR);

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "pmutop-helper");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fd != kept_fd && dup2(null_fd, fd) < 0)
            close(fd);
    for (int fd = STDERR_FILENO + 1; fd < kept_fd; fd++)
        close(fd);
    closefrom(kept_fd > STDERR_FILENO ? kept_fd + 1 : STDERR_FILENO + 1);
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static _Noreturn void run(int fd)
{
    struct message_body body = EMPTY_MESSAGE_BODY;
    pthread_t thread;
    int64_t word;

    detach(fd);
    for (; message_receive(fd, &word, &body) != -EPIPE; body.fd = -1)
        if (body.fd >= 0 && thread_start(&thread, serve, (void *)(intptr_t)body.fd))
            close(body.fd);
    _exit(0);
}

/* Its end of the socket closes when its last thread has gone, which a stuck one never does. */
static void stop(void)
{
    shutdown(control_fd, SHUT_WR);
    if (poll(&(struct pollfd){.fd = control_fd, .events = POLLIN}, 1, EXIT_WAIT_MS) > 0)
        waitpid(child_pid, NULL, 0);
}

void helper_start(void)
{
    int own_pid = getpid();
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return;

    int pid = fork();

    if (pid == 0) {
        parent_pid = own_pid;
        close(ends[0]);
        run(ends[1]);
    }
    close(ends[1]);
    /* A closed standard stream must not come to mean this socket. */
    control_fd = pid < 0 ? -1 : fcntl(ends[0], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(ends[0]);
    if (control_fd < 0)
        return;
    fcntl(control_fd, F_SETFL, O_NONBLOCK);
    child_pid = pid;
    atexit(stop);
}

int helper_connect(void)
{
    /* For the rest of a message, should someone stop the helper just then. */
    const struct timeval limit = {.tv_sec = 1};
    int ends[2];

    if (control_fd < 0)
        return -ESRCH;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -errno;
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);

    int result = message_send(control_fd, 0, NULL, 0, ends[1]);

    close(ends[1]);
    if (!result)
        return ends[0];
    close(ends[0]);
    return result == -EAGAIN ? -ETIMEDOUT : -ESRCH;
}

bool helper_is_current(void)
{
    return parent_pid;
}

int helper_pid(void)
{
    return child_pid;
}

uint64_t helper_cpu_ns(void)
{
    uint64_t run_ns;

    return child_pid && proc_read_clock(&run_ns, child_pid) ? run_ns : 0;
}

int64_t helper_rss_bytes(void)
{
    char status[4096];

    if (!child_pid || !proc_is_ours() ||
        file_read(status, sizeof status, "/proc/%d/status", child_pid) <= 0)
        return 0;

    int64_t kilobytes = proc_field(status, "RssAnon:");

    return kilobytes == MISSING ? 0 : kilobytes * 1024;
}
