#include "app/launch.h"

#include "app/command_group.h"
#include "app/output_tail.h"
#include "app/quit.h"
#include "os/safe_open.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

static _Noreturn void run_child(const struct launch *launch, char **command,
                                enum launch_output output, int kept_fd)
{
    char go;

    quit_restore_signals();
    if (read(launch->gate_fd, &go, 1) != 1)
        _exit(STATUS_CANNOT_RUN);
    if (output == OUTPUT_KEPT) {
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(kept_fd, STDERR_FILENO);
    }
    if (output != OUTPUT_SHARED)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(command[0], command);

    int cause = errno;

    send(launch->gate_fd, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(STATUS_NOT_FOUND);
}

int launch_hold(struct launch *launch, char **command, enum launch_output output,
                struct error *error)
{
    int gate[2];
    int kept_fd = -1;

    *launch = (struct launch){.name = command[0], .gate_fd = -1};
    if ((output == OUTPUT_KEPT && !(launch->tail = output_tail_open(&kept_fd))) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0 ||
        (launch->pid = command_group_fork()) < 0)
        return error_set(error, "cannot start '%s': %s", command[0], strerror(errno));
    launch->gate_fd = gate[launch->pid == 0];
    close(gate[launch->pid != 0]);
    if (launch->pid == 0)
        run_child(launch, command, output, kept_fd);
    fd_close(&kept_fd);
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

int launch_end(struct launch *launch)
{
    close(launch->gate_fd);

    int status = command_group_end();

    if (launch->tail)
        output_tail_close(launch->tail, stdout);
    return status;
}
