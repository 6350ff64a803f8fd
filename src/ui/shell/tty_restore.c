#include "ui/shell/tty_restore.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

#define WRITE_TRIES 10
#define WRITE_PAUSE_MS 10
#define RESTORE_WAIT_PAUSES 30

/* Written before is_armed is set; whoever clears it owns the rest. */
static struct {
    int fd;
    struct termios modes;
    char reset[256];
    int held_fd;
    int error_fd;
} saved;
static atomic_bool is_armed;
static atomic_bool is_unrestored; /* from arming until the owner is done */

/* TCOON undoes only a TCOOFF, and then a Ctrl-S with it. It also wakes a thread stuck in write().
 */
static void restart_output(int fd)
{
    if (tcflow(fd, TCOOFF) == 0)
        tcflow(fd, TCOON);
}

static bool write_all(int fd, const char *bytes, size_t size)
{
    return write(fd, bytes, size) == (ssize_t)size;
}

/* The flag is shared with the shell, so it is put back. */
static bool write_or_give_up(int fd, const char *bytes, size_t size)
{
    int flags = fcntl(fd, F_GETFL);

    fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    for (int tries = 0; size && tries < WRITE_TRIES; tries++) {
        ssize_t done = write(fd, bytes, size);

        if (done > 0) {
            bytes += done;
            size -= (size_t)done;
        } else if (errno == EAGAIN) {
            /* Nobody reads, as behind a dead ssh. The rest of the picture can go. */
            tcflush(fd, TCOFLUSH);
            restart_output(fd);
            poll(NULL, 0, WRITE_PAUSE_MS);
        }
    }
    fcntl(fd, F_SETFL, flags);
    return !size;
}

static void release_errors(bool (*put)(int fd, const char *bytes, size_t size))
{
    char buffer[1024];
    ssize_t size;

    if (saved.held_fd < 0)
        return;
    dup2(saved.error_fd, STDERR_FILENO);
    lseek(saved.held_fd, 0, SEEK_SET);
    while ((size = read(saved.held_fd, buffer, sizeof buffer)) > 0 &&
           put(STDERR_FILENO, buffer, (size_t)size))
        continue;
    close(saved.held_fd);
    close(saved.error_fd);
}

void tty_resume_output(void)
{
    if (is_armed)
        restart_output(STDOUT_FILENO);
}

/*
 * True for the one caller that is to restore. Any other waits for it, as an exit meanwhile would
 * leave the shell a non-blocking terminal; but not for ever, as that one may have crashed.
 */
static bool take_ownership(void)
{
    if (atomic_exchange(&is_armed, false))
        return true;
    for (int pauses = 0; is_unrestored && pauses < RESTORE_WAIT_PAUSES; pauses++)
        poll(NULL, 0, WRITE_PAUSE_MS);
    return false;
}

/* Gives the terminal's descriptor. A thread that is still drawing goes on into /dev/null. */
static int divert_output(void)
{
    int fd = dup(STDOUT_FILENO);

    return fd < 0 || dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO) < 0 ? STDOUT_FILENO : fd;
}

void tty_restore(void)
{
    signal(SIGTTOU, SIG_IGN);
    tty_resume_output();
    if (!take_ownership())
        return;

    int fd = divert_output();

    tcsetattr(saved.fd, TCSANOW, &saved.modes);
    if (write_or_give_up(fd, saved.reset, strlen(saved.reset)))
        release_errors(write_or_give_up);
    is_unrestored = false;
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

void tty_restore_on_crashes(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGSYS, SIGTRAP};
    struct sigaction before;

    for (size_t i = 0; i < LENGTH(fatal); i++)
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(fatal[i], &(struct sigaction){.sa_handler = on_crash}, NULL);
}

void tty_restore_arm(int fd, const char *reset)
{
    saved.fd = fd;
    tcgetattr(fd, &saved.modes);
    snprintf(saved.reset, sizeof saved.reset, "%s", reset);
    hold_errors();
    is_unrestored = true;
    atomic_store(&is_armed, true);
    atexit(tty_restore);
}

void tty_restore_disarm(void)
{
    if (!take_ownership())
        return;
    release_errors(write_all);
    is_unrestored = false;
}
