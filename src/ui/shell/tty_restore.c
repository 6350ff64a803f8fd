#include "ui/shell/tty_restore.h"

#include "base/alloc.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

/* Written before is_armed is set; whoever clears it owns the rest. */
static struct {
    int fd;
    struct termios modes;
    char reset[256];
    int held_fd;
    int error_fd;
} saved;
static atomic_bool is_armed;

static void release_errors(void)
{
    char buffer[1024];
    ssize_t size;

    if (saved.held_fd < 0)
        return;
    dup2(saved.error_fd, STDERR_FILENO);
    lseek(saved.held_fd, 0, SEEK_SET);
    while ((size = read(saved.held_fd, buffer, sizeof buffer)) > 0 &&
           write(STDERR_FILENO, buffer, (size_t)size) > 0)
        continue;
    close(saved.held_fd);
    close(saved.error_fd);
}

static void tty_restore(void)
{
    if (!atomic_exchange(&is_armed, false))
        return;
    tcsetattr(saved.fd, TCSANOW, &saved.modes);
    if (write(STDOUT_FILENO, saved.reset, strlen(saved.reset)) >= 0)
        release_errors();
}

static void on_crash(int number)
{
    tty_restore();
    signal(number, SIG_DFL);
    raise(number);
}

static void hold_errors(void)
{
    saved.held_fd = -1;
#ifndef PMUTOP_SANITIZED /* a sanitizer's report ends in _exit() */
    if (isatty(STDERR_FILENO) && (saved.error_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3)) >= 0 &&
        (saved.held_fd = memfd_create("errors", MFD_CLOEXEC)) >= 0)
        dup2(saved.held_fd, STDERR_FILENO);
#endif
}

void tty_restore_arm(int fd, const char *reset)
{
    static const int fatal[] = {SIGSEGV, SIGBUS,  SIGABRT, SIGFPE,  SIGILL, SIGSYS,
                                SIGTRAP, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2};
    struct sigaction before;

    saved.fd = fd;
    tcgetattr(fd, &saved.modes);
    snprintf(saved.reset, sizeof saved.reset, "%s", reset);
    hold_errors();
    atomic_store(&is_armed, true);
    atexit(tty_restore);
    for (size_t i = 0; i < LENGTH(fatal); i++)
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(fatal[i], &(struct sigaction){.sa_handler = on_crash}, NULL);
}

void tty_restore_disarm(void)
{
    if (atomic_exchange(&is_armed, false))
        release_errors();
}
