#include "support/shell.h"

#include "base/vec.h"
#include "os/file.h"
#include "support/test.h"

#include <ftw.h>
#include <linux/perf_event.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char scratch[] = "/tmp/pmutop-test-XXXXXX";
static pid_t owner;
static VEC(pid_t) spawned;
static VEC(char *) texts;
static VEC(json_t *) documents;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

static void clean_up(void)
{
    if (getpid() != owner)
        return;
    vec_each (pid, &spawned)
        spawn_end(*pid);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

const char *scratch_dir(void)
{
    if (owner)
        return scratch;
    owner = getpid();
    require(mkdtemp(scratch) && chmod(scratch, 0755) == 0, "cannot make a scratch folder");
    atexit(clean_up);

    /* Copies, since the build folder may be closed to the user that a test becomes. */
    char *path = xasprintf("%s/bin:%s:/usr/sbin:/sbin", scratch, getenv("PATH"));

    setenv("PATH", path, 1);
    setenv("SOURCE", SOURCE_DIR, 1);
    setenv("XDG_CONFIG_HOME", scratch, 1);
    unsetenv("DEBUGINFOD_URLS");
    free(path);
    shell("mkdir -m 755 bin; cp '%s'/pmutop '%s'/workloads/* bin; chmod 755 bin/*", BUILD_DIR,
          BUILD_DIR);
    return scratch;
}

static char *keep(char *text)
{
    vec_push(&texts, text);
    return text;
}

static char *format_text(const char *format, va_list arguments)
{
    char *text;

    require(vasprintf(&text, format, arguments) >= 0, "out of memory");
    return keep(text);
}

static pid_t start(const char *command, FILE *out, FILE *err)
{
    const char *dir = scratch_dir();
    pid_t pid = fork();

    require(pid >= 0, "cannot fork");
    if (pid > 0)
        return pid;
    if (out) {
        dup2(fileno(out), STDOUT_FILENO);
        dup2(fileno(err), STDERR_FILENO);
        fclose(out);
        fclose(err);
    } else {
        setpgid(0, 0);
    }
    if (chdir(dir) == 0 && freopen("/dev/null", "r", stdin))
        execl("/bin/sh", "sh", "-c", command, NULL);
    _exit(127);
}

static const char *take_text(FILE *file)
{
    size_t size = (size_t)lseek(fileno(file), 0, SEEK_END);
    char *text = keep(xcalloc(size + 1, 1));

    require(pread(fileno(file), text, size, 0) == (ssize_t)size, "cannot read a command's output");
    fclose(file);
    return text;
}

static struct output run(const char *command)
{
    FILE *out = must(tmpfile());
    FILE *err = must(tmpfile());
    int status = 0;

    waitpid(start(command, out, err), &status, 0);
    return (struct output){
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
        .out = take_text(out),
        .err = take_text(err),
    };
}

#define FORMAT_COMMAND(command)                     \
    va_list arguments;                              \
    va_start(arguments, format);                    \
    char *command = format_text(format, arguments); \
    va_end(arguments)

struct output shell(const char *format, ...)
{
    FORMAT_COMMAND(command);
    return run(command);
}

const char *shell_ok(const char *format, ...)
{
    FORMAT_COMMAND(command);
    struct output output = run(command);

    require(output.status == 0, "status %d from: %s\n%s", output.status, command, output.err);
    return output.out;
}

pid_t spawn(const char *format, ...)
{
    FORMAT_COMMAND(command);
    pid_t pid = start(keep(xasprintf("exec %s", command)), NULL, NULL);

    setpgid(pid, pid);
    vec_push(&spawned, pid);
    return pid;
}

void spawn_end(pid_t pid)
{
    vec_each (entry, &spawned) {
        if (pid && *entry == pid) {
            kill(-pid, SIGKILL);
            waitpid(pid, NULL, 0);
            *entry = 0;
        }
    }
}

void need_program(const char *name)
{
    if (shell("command -v %s", name).status != 0)
        skip_because("%s is not installed", name);
}

void need_root(void)
{
    if (geteuid() != 0)
        skip_because("needs root");
}

void need_perf(void)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1, .exclude_hv = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

    if (fd < 0)
        skip_because("perf_event_open is refused here");
    close(fd);
}

void need_nobody_perf(void)
{
    char level[16];

    need_root();
    need_perf();
    file_read(level, sizeof level, "/proc/sys/kernel/perf_event_paranoid");
    if (strtol(level, NULL, 10) > 2)
        skip_because("perf_event_paranoid is above 2");
}

double folded_weight(const char *folded, const char *part)
{
    double weight = 0;

    for (const char *line = folded, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *space = memrchr(line, ' ', (size_t)(end - line));

        if (space && memmem(line, (size_t)(end - line), part, strlen(part)))
            weight += strtod(space, NULL);
    }
    return weight;
}

double folded_percent(const char *folded, const char *part)
{
    return 100 * folded_weight(folded, part) / folded_weight(folded, "");
}

double sampling_tolerance(double percent, double samples)
{
    return 4 * sqrt(percent * (100 - percent) / samples);
}

json_t *json_lines(const char *text)
{
    json_t *lines = json_array();
    json_error_t error;

    vec_push(&documents, lines);
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        json_t *object = json_loadb(text, (size_t)(end - text), 0, &error);

        require(object, "not JSON (%s): %.200s", error.text, text);
        json_array_append_new(lines, object);
    }
    return lines;
}

double json_at(const json_t *object, const char *path)
{
    for (char *rest = keep(xstrdup(path)), *key; (key = strsep(&rest, "."));)
        object = json_object_get(object, key);
    require(json_is_number(object) || json_is_null(object), "no number at %s", path);
    return json_is_null(object) ? NAN : json_number_value(object);
}
