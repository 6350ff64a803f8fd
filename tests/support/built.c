#include "support/built.h"

#include "support/test.h"

#include <stdio.h>

#define ATTACH_TRIES 20
#define ENOUGH_NS 30e6

void write_source(const char *name, const char *text)
{
    char *path = xasprintf("%s/%s", scratch_dir(), name);
    FILE *file = fopen(path, "we");

    require(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
    free(path);
}

const char *profile_of(const char *command)
{
    need_perf();
    return shell_ok("pmutop -e cpu-clock -F 999 --format folded -- %s", command);
}

const char *profile_of_pid(const char *prefix, pid_t pid)
{
    need_perf();
    for (int i = 0; i < ATTACH_TRIES; i++) {
        const char *folded =
            shell_ok("%s pmutop -e cpu-clock -F 999 -d %g -n 1 --format folded -p %d", prefix,
                     0.2 * (i + 1), pid);

        if (folded_weight(folded, "") >= ENOUGH_NS)
            return folded;
    }
    require(false, "process %d gives no samples", pid);
}

void wait_until(const char *format, ...)
{
    va_list arguments;
    char condition[1024];

    va_start(arguments, format);
    vsnprintf(condition, sizeof condition, format, arguments);
    va_end(arguments);
    shell_ok("for i in $(seq 1200); do { %s; } && exit; sleep 0.05; done; exit 1", condition);
}

void assert_share(const char *folded, const char *part, double percent)
{
    double share = folded_percent(folded, part);

    require(share >= percent, "%s has %.1f%%, not %.0f%%, in:\n%.4000s", part, share, percent,
            folded);
}
