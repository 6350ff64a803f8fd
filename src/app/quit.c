/* Turns the reasons to end into one descriptor, so that every exit takes the clean path. */
#include "app/present.h"

#include "base/alloc.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Set before the handler is, and never again. */
static int quit_fd;
static pid_t awaited;

static void on_signal(int number, siginfo_t *info, void *context)
{
    int saved = errno;

    (void)context;
    if (number != SIGCHLD || info->si_pid == awaited)
        eventfd_write(quit_fd, 1);
    errno = saved;
}

int quit_watch(pid_t child)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction action = {
        .sa_sigaction = on_signal,
        .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP,
    };
    struct sigaction before;

    quit_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    awaited = child;
    if (child)
        sigaction(SIGCHLD, &action, NULL);
    for (size_t i = 0; i < LENGTH(endings); i++)
        /* nohup means it; a shell that ignores SIGINT for a background job does not. */
        if (endings[i] != SIGHUP ||
            (!sigaction(SIGHUP, NULL, &before) && before.sa_handler != SIG_IGN))
            sigaction(endings[i], &action, NULL);
    /* A closed pipe or a file at its size limit is an error to report, not a way to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return quit_fd;
}
