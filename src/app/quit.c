/*
 * Ending signals are blocked in every thread, and one thread waits for them. So they arrive
 * whatever the others are stuck in, and a closed pipe or a full file, whose signals go to the
 * writing thread alone, is just a failed write.
 */
#include "app/quit.h"

#include "app/command_group.h"
#include "base/clock.h"
#include "os/thread.h"
#include "ui/shell/tty_restore.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Counted from the signal. */
#define NAMES_MS 800
#define TERMINATE_MS 1000
#define KILL_MS 1500
#define FORCE_MS 1650
#define COMPUTING_LIMIT_MS 30000
#define COMPUTING_STEP_MS 100

#define STATUS_SIGNALLED 128

/* Set before the thread starts, and never again. */
static struct {
    struct quit_fds fds;
    sigset_t awaited;
    sigset_t given_mask;
    struct sigaction given_child_action;
    clockid_t main_clock;
} watch;

static atomic_int received;
static atomic_int settled_status = -1;
static atomic_bool ends_with_command;
static atomic_bool spares_computing;

static bool is_polite(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

static void find_awaited(sigset_t *set)
{
    static const int others[] = {/* These end nothing. */
                                 SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH,
                                 /* These are faults, or ask for a core dump of this very moment. */
                                 SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    struct sigaction given;

    sigfillset(set);
    for (size_t i = 0; i < LENGTH(others); i++)
        sigdelset(set, others[i]);
    /* nohup means it; a shell that ignores SIGINT and SIGQUIT for a background job does not. */
    for (int number = 1; number < NSIG; number++)
        if ((number == SIGHUP || !is_polite(number)) && sigaction(number, NULL, &given) == 0 &&
            given.sa_handler != SIG_DFL)
            sigdelset(set, number);
}

static _Noreturn void die_of(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    _exit(STATUS_SIGNALLED + number); /* a pid namespace's first process survives that */
}

static void sleep_until(uint64_t start_ns, uint64_t ms)
{
    struct timespec until = timespec_of(start_ns + ms * NS_PER_MS);

    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

/* A main thread that waits for a reader or a disk uses next to no CPU time. */
static void wait_until_stuck(uint64_t start_ns)
{
    for (uint64_t ms = FORCE_MS; ms < COMPUTING_LIMIT_MS; ms += COMPUTING_STEP_MS) {
        uint64_t used_ns = clock_ns(watch.main_clock);

        sleep_until(start_ns, ms);
        if (!spares_computing || clock_ns(watch.main_clock) - used_ns < 2 * NS_PER_MS)
            return;
    }
}

/* The process ends in the middle of this, unless the clean path is stuck. */
static _Noreturn void enforce_end(int number)
{
    uint64_t start_ns = monotonic_ns();

    received = number;
    /* In the background, touching the terminal would stop the process, and this thread with it. */
    signal(SIGTTOU, SIG_IGN);
    signal(SIGTTIN, SIG_IGN);
    eventfd_write(watch.fds.quit, 1);
    tty_resume_output();
    sleep_until(start_ns, NAMES_MS);
    eventfd_write(watch.fds.deadline, 1);
    sleep_until(start_ns, TERMINATE_MS);
    command_group_terminate();
    sleep_until(start_ns, KILL_MS);
    command_group_kill();
    wait_until_stuck(start_ns);
    tty_restore();
    if (settled_status >= 0 && is_polite(number))
        _exit(settled_status);
    die_of(number);
}

static void *await_signals(void *context)
{
    (void)context;
    for (;;) {
        int number = sigwaitinfo(&watch.awaited, NULL);

        if (number > 0 && number != SIGCHLD)
            enforce_end(number);
        command_group_reap_orphans();
        if (ends_with_command && command_has_exited())
            eventfd_write(watch.fds.quit, 1);
    }
}

int quit_watch(struct quit_fds *fds, struct error *error)
{
    pthread_t thread;

    watch.fds.quit = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    watch.fds.deadline = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (watch.fds.deadline < 0)
        return error_set(error, "cannot start: %s; raise the limit with ulimit -n",
                         strerror(errno));
    *fds = watch.fds;
    /* While it is ignored, the kernel keeps no exit status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &watch.given_child_action);
    find_awaited(&watch.awaited);
    pthread_getcpuclockid(pthread_self(), &watch.main_clock);
    pthread_sigmask(SIG_BLOCK, &watch.awaited, &watch.given_mask);

    int failure = thread_start(&thread, await_signals, NULL);

    if (failure) {
        quit_restore_signals();
        return error_set(error, "cannot start a thread: %s; raise the limit with ulimit -u",
                         strerror(failure));
    }
    pthread_detach(thread);
    return 0;
}

void quit_restore_signals(void)
{
    sigaction(SIGCHLD, &watch.given_child_action, NULL);
    pthread_sigmask(SIG_SETMASK, &watch.given_mask, NULL);
}

void quit_with_command(void)
{
    ends_with_command = true;
}

void quit_spare_computing(void)
{
    spares_computing = true;
}

void quit_settle(int status)
{
    settled_status = status;
}

void quit_pass_on_signal(void)
{
    if (received && !is_polite(received))
        die_of(received);
}
