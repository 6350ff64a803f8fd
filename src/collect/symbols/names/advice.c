#include "collect/symbols/names/advice.h"

#include "base/alloc.h"
#include "collect/dso/debuginfod.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

/* A path with any other character is not put in a command, which may be pasted into a shell. */
#define PLAIN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/._+-"

static const struct distribution {
    const char *name; /* as in the ID and ID_LIKE of os-release */
    const char *for_libc;
    const char *before_path;
    const char *after_path;
} distributions[] = {
    {"debian", "apt install libc6-dbg", "apt install $(find-dbgsym-packages ",
     "), with debian-goodies and the debug archive"},
    {"fedora", "dnf debuginfo-install glibc", "dnf debuginfo-install $(rpm -qf ", ")"},
    {"suse", "zypper install glibc-debuginfo", "zypper install $(rpm -qf --qf '%{NAME}-debuginfo' ",
     ")"},
    {"alpine", "apk add musl-dbg", "apk add the -dbg package of what apk info -W ", " names"},
};

static const struct runtime_advice {
    const char *pattern;
    const char *advice;
} runtimes[] = {
    {"node*", "Start it with: node --perf-basic-prof --interpreted-frames-native-stack"},
    {"python*", "Start it with: python3 -X perf"},
    {"dotnet", "Start it with DOTNET_PerfMapEnabled=1 in its environment."},
    {"beam*", "Start it with: erl +JPperf true"},
    {"ruby*", "Start it with: ruby --yjit-perf=map"},
    {"julia*", "Start it with ENABLE_JITPROFILING=1 in its environment."},
    {"wasmtime", "Start it with: wasmtime --profile=perfmap"},
};

static const struct distribution *distribution_of(const struct binary *binary)
{
    char text[4096] = "";
    struct stat status;
    int fd = safe_open(&binary->fs_view, "/etc/os-release", LINKS_FOLLOWED, &status);
    ssize_t length = fd < 0 || !status.st_size ? 0 : read(fd, text, sizeof text - 1);

    fd_close(&fd);
    for (size_t i = 0; length > 0 && i < LENGTH(distributions); i++)
        if (strstr(text, distributions[i].name))
            return &distributions[i];
    return NULL;
}

static bool is_packaged(const char *path)
{
    return !path[strspn(path, PLAIN_CHARACTERS)] && fnmatch("/usr/local/*", path, 0) &&
           !fnmatch("/@(usr|lib|lib64|bin|sbin)/*", path, FNM_EXTMATCH);
}

static char *first_step(const struct binary *binary)
{
    const struct distribution *system = is_packaged(binary->path) ? distribution_of(binary) : NULL;

    if (system && !fnmatch("@(libc.so*|libm.so*|ld-*.so*)", basename(binary->path), FNM_EXTMATCH))
        return xasprintf("Run %s", system->for_libc);
    if (system)
        return xasprintf("Run %s%s%s", system->before_path, binary->path, system->after_path);
    if (!binary->build_id)
        return xstrdup("Build it with -g and do not strip it");
    return xasprintf("Build it with -g and do not strip it, or put its debug file at "
                     "/usr/lib/debug/.build-id/%.2s/%s.debug",
                     binary->build_id, binary->build_id + 2);
}

char *advice_for_binary(const struct binary *binary)
{
    if (binary->path[0] != '/')
        return xstrdup("The kernel names only its entry points.");

    char *step = first_step(binary);
    const char *fetch = binary->build_id && is_packaged(binary->path) ? debuginfod_advice() : NULL;
    char *advice = fetch ? xasprintf("%s; or %s.", step, fetch) : xasprintf("%s.", step);

    free(step);
    return advice;
}

char *advice_for_jit(const char *program, int pid, const char *map_path, bool has_file)
{
    if (!strcmp(program, "libjvm.so"))
        return xasprintf("%s Run: jcmd %d Compiler.perfmap\n"
                         "For whole stacks, start java with -XX:+PreserveFramePointer.",
                         has_file ? "The JVM has compiled more code since it wrote its map."
                                  : "The JVM names its code only when asked.",
                         pid);
    if (has_file)
        return xstrdup("The runtime's list of compiled code leaves some out.");
    for (size_t i = 0; i < LENGTH(runtimes); i++)
        if (!fnmatch(runtimes[i].pattern, program, 0))
            return xasprintf("The runtime does not name its code. %s", runtimes[i].advice);
    return xasprintf("This code is in no file. Have the runtime write %s or a jitdump file.",
                     map_path);
}
