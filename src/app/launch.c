#include "app/launch.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128
#define GRACE_STEPS 200 /* of 10 ms, for a command to act on SIGTERM */

static _Noreturn void run_child(const struct launch *launch, char **command,
                                enum launch_output output)
{
    char go;

    if (read(launch->gate_fd, &go, 1) != 1)
        _exit(STATUS_CANNOT_RUN);
    if (output == OUTPUT_KEPT) {
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(launch->output_fd, STDERR_FILENO);
    }
    if (output != OUTPUT_SHARED)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(command[0], command);

    int cause = errno;

    send(launch->gate_fd, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(STATUS_NOT_FOUND);
}

/* A nameless file on disk: a command may print more than memory should hold. */
static int open_store(void)
{
    FILE *file = tmpfile();
    int fd = file ? fcntl(fileno(file), F_DUPFD_CLOEXEC, 0) : -1;

    if (file)
        fclose(file);
    return fd;
}

int launch_hold(struct launch *launch, char **command, enum launch_output output,
                struct error *error)
{
    int gate[2];

    *launch = (struct launch){.name = command[0], .gate_fd = -1, .output_fd = -1};
    if (output == OUTPUT_KEPT && (launch->output_fd = open_store()) < 0)
        return error_set(error, "cannot keep the output of '%s' in " P_tmpdir ": %s; use -b",
                         command[0], strerror(errno));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0 || (launch->pid = fork()) < 0)
        return error_set(error, "cannot start '%s': %s", command[0], strerror(errno));
    launch->gate_fd = gate[launch->pid == 0];
    close(gate[launch->pid != 0]);
    if (launch->pid == 0)
        run_child(launch, command, output);
    return 0;
}

int launch_release(struct launch *launch, struct error *error)
{
    int cause = 0;

    send(launch->gate_fd, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(launch->gate_fd, &cause, sizeof cause)) != sizeof cause)
        return 0;
    error_set(error, "cannot run '%s': %s; check the name and PATH", launch->name, strerror(cause));
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static void print_kept(int fd)
{
    char buffer[65536];
    ssize_t size;

    for (off_t at = 0; (size = pread(fd, buffer, sizeof buffer, at)) > 0; at += size)
        fwrite(buffer, 1, (size_t)size, stdout);
    close(fd);
}

int launch_end(struct launch *launch)
{
    struct timespec step = timespec_of(10 * NS_PER_MS);
    int status = 0;
    bool was_running = waitpid(launch->pid, &status, WNOHANG) == 0;

    close(launch->gate_fd);
    if (was_running) {
        kill(launch->pid, SIGTERM);
        for (int i = 0; i < GRACE_STEPS && waitpid(launch->pid, &status, WNOHANG) == 0; i++)
            nanosleep(&step, NULL);
    }
    if (launch->output_fd >= 0)
        print_kept(launch->output_fd);
    if (WIFSIGNALED(status))
        return was_running && WTERMSIG(status) == SIGTERM ? 0 : STATUS_SIGNALLED + WTERMSIG(status);
    return WEXITSTATUS(status);
}
