#include "collect/host/advice.h"

#include "collect/host/pmu.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define SAY(field, ...) snprintf(field, sizeof(field), __VA_ARGS__)

static const char *event_of(const struct refusal *refusal)
{
    return refusal->event ? refusal->event : "the event";
}

/* Root that is still refused is root in a container, which sudo does not help. */
static const char *way_to_privilege(const struct privileges *privileges)
{
    if (privileges->in_user_namespace)
        return "run as root outside this user namespace";
    if (privileges->uid == 0)
        return privileges->paranoid > 2 ? "grant CAP_SYS_ADMIN" : "grant CAP_PERFMON";
    return "run pmutop with sudo";
}

static bool is_exempt_from_paranoid(const struct privileges *privileges)
{
    /* Debian's level 3 lets in CAP_SYS_ADMIN alone. */
    return privileges->has_sys_admin || (privileges->has_perfmon && privileges->paranoid <= 2);
}

/* False if the level is not the cause. */
static bool blame_paranoid(struct advice *advice, const struct privileges *privileges,
                           const struct refusal *refusal)
{
    const struct perf_event_attr *attr = refusal->attr;
    const char *what = "perf events";
    long needed = 2;

    if (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW) {
        what = "tracepoint data";
        needed = -1;
    } else if (refusal->pid == -1) {
        what = "watching whole CPUs";
        needed = 0;
    } else if (!attr->exclude_kernel) {
        what = "watching the kernel";
        needed = 1;
    } else if (attr->branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV)) {
        what = "the kernel's branch records (k or hv in -j)";
        needed = 1;
    }
    if (privileges->has_perfmon)
        needed = 2;
    if (privileges->paranoid <= needed || is_exempt_from_paranoid(privileges))
        return false;
    SAY(advice->cause, "kernel.perf_event_paranoid is %ld, which forbids %s %s",
        privileges->paranoid, what,
        privileges->paranoid > 2 ? "without CAP_SYS_ADMIN" : "without CAP_PERFMON");
    SAY(advice->fix, "%s, or: sudo sysctl kernel.perf_event_paranoid=%ld",
        way_to_privilege(privileges), needed);
    return true;
}

static void blame_seccomp(struct advice *advice, const struct privileges *privileges,
                          const struct refusal *refusal)
{
    SAY(advice->cause, "a seccomp filter blocks perf_event_open (%s), as containers do by default",
        strerror(-refusal->error));
    SAY(advice->fix, "%sallow perf_event_open in the seccomp profile%s",
        privileges->has_perfmon ? "CAP_PERFMON is not enough for this filter: "
                                : "start the container with CAP_PERFMON (--cap-add PERFMON), or ",
        privileges->paranoid > 2 && !privileges->has_sys_admin
            ? "; also, on the host: sudo sysctl kernel.perf_event_paranoid=2"
            : "");
}

static void explain_denial(struct advice *advice, const struct privileges *privileges,
                           const struct refusal *refusal)
{
    /* The kernel's own checks give EACCES, except for tracepoints; filters usually give EPERM. */
    bool looks_filtered = privileges->has_seccomp && refusal->error == -EPERM &&
                          refusal->attr->type != PERF_TYPE_TRACEPOINT;

    if (!looks_filtered && blame_paranoid(advice, privileges, refusal))
        return;
    if (!looks_filtered && refusal->pid > 0 && !is_exempt_from_paranoid(privileges)) {
        SAY(advice->cause,
            "task %d is another user's or has privileges, so uid %u may not watch it",
            (int)refusal->pid, (unsigned)privileges->uid);
        SAY(advice->fix, "%s", way_to_privilege(privileges));
    } else if (privileges->has_seccomp) {
        blame_seccomp(advice, privileges, refusal);
    } else {
        SAY(advice->cause, "the kernel denies %.100s (%s), though perf_event_paranoid allows it",
            event_of(refusal), strerror(-refusal->error));
        SAY(advice->fix, "look for a denial by SELinux, AppArmor or lockdown in the kernel's log");
    }
}

static void explain_ring(struct advice *advice, const struct privileges *privileges,
                         const struct refusal *refusal)
{
    if (refusal->error == -EPERM) {
        SAY(advice->cause,
            "no locked memory is left for sample buffers: kernel.perf_event_mlock_kb is %ld for "
            "each CPU, shared by all this user's profilers, and ulimit -l is %" PRIu64,
            privileges->mlock_kb, privileges->memlock_bytes / 1024);
        SAY(advice->fix,
            "end other profilers, raise ulimit -l, or: sudo sysctl kernel.perf_event_mlock_kb=%ld",
            privileges->mlock_kb > 512 ? 4 * privileges->mlock_kb : 2048);
    } else {
        SAY(advice->cause, "cannot map a sample buffer: %s", strerror(-refusal->error));
        SAY(advice->fix, "free some memory, or watch fewer CPUs (-C) or threads (-t)");
    }
}

/* For the errors that only say "not like that". */
static void explain_unsupported(struct advice *advice, const struct privileges *privileges,
                                const struct refusal *refusal)
{
    const struct perf_event_attr *attr = refusal->attr;
    const char *event = event_of(refusal);
    bool is_hardware = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
                       attr->type == PERF_TYPE_RAW;
    bool has_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;

    if (attr->freq && privileges->max_sample_rate > 0 &&
        attr->sample_freq > (uint64_t)privileges->max_sample_rate) {
        SAY(advice->cause, "%llu Hz is above kernel.perf_event_max_sample_rate, which is %ld",
            attr->sample_freq, privileges->max_sample_rate);
        SAY(advice->fix, "use -F %ld, or: sudo sysctl kernel.perf_event_max_sample_rate=%llu",
            privileges->max_sample_rate, attr->sample_freq);
    } else if (is_hardware && !pmus_have_core()) {
        SAY(advice->cause, "%.100s needs hardware counters, and this machine has no PMU", event);
        SAY(advice->fix, "use cpu-clock or another event from 'pmutop list', or give the virtual "
                         "machine a PMU");
    } else if (has_branches &&
               (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
                attr->type == PERF_TYPE_BREAKPOINT)) {
        SAY(advice->cause, "branch records come only with a hardware event, and %.100s is not one",
            event);
        SAY(advice->fix, "%sleave out -j", pmus_have_core() ? "put cycles first in -e, or " : "");
    } else if (has_branches && refusal->error != -ENOENT) {
        SAY(advice->cause, "this CPU keeps no branch records of that kind");
        SAY(advice->fix, "leave out -j");
    } else if (attr->precise_ip && refusal->error != -ENOENT) {
        SAY(advice->cause, "this CPU cannot take %.100s at precision %d", event, attr->precise_ip);
        SAY(advice->fix, "use fewer p modifiers, or :P");
    } else if (refusal->error == -ENOENT) {
        SAY(advice->cause, "this CPU or kernel has no event %.100s", event);
        SAY(advice->fix, "'pmutop list' shows those that work here");
    } else {
        SAY(advice->cause, "the kernel cannot %s %.100s as asked (%s)",
            attr->sample_period ? "sample" : "count", event, strerror(-refusal->error));
        SAY(advice->fix, "%s; 'pmutop list' shows what works here",
            attr->sample_period ? "put another event first in -e, as the first is sampled"
                                : "try it without modifiers, or in a smaller group");
    }
}

static const struct {
    int error;
    const char *cause;
    const char *fix;
} plain_refusals[] = {
    {ENOSYS, "this kernel or sandbox has no perf_event_open",
     "use a kernel built with CONFIG_PERF_EVENTS"},
    {ENFILE, "the system has no file descriptors left", "raise fs.file-max with sysctl"},
    {EBUSY, "another program holds the PMU for itself", "end the other profiler"},
    {ENOSPC, "the CPU has no counter or breakpoint register left", "ask for fewer events"},
    {EOVERFLOW, "the depth of stack asked for is above kernel.perf_event_max_stack",
     "raise that setting with sysctl"},
    {E2BIG, "this kernel is too old for a feature that was asked for",
     "leave out the newer terms or modifiers"},
};

static void explain_other(struct advice *advice, const struct refusal *refusal)
{
    SAY(advice->cause, "cannot open %.100s: %s", event_of(refusal), strerror(-refusal->error));
    SAY(advice->fix, "'pmutop doctor' shows what works here");
    for (size_t i = 0; i < LENGTH(plain_refusals); i++) {
        if (plain_refusals[i].error == -refusal->error) {
            SAY(advice->cause, "%s", plain_refusals[i].cause);
            SAY(advice->fix, "%s", plain_refusals[i].fix);
        }
    }
}

struct advice advice_under(const struct privileges *privileges, const struct refusal *refusal)
{
    struct advice advice;
    int error = -refusal->error;

    if (refusal->is_mmap) {
        explain_ring(&advice, privileges, refusal);
    } else if (error == EACCES || error == EPERM) {
        explain_denial(&advice, privileges, refusal);
    } else if (error == ENOSYS && privileges->has_seccomp) {
        blame_seccomp(&advice, privileges, refusal);
    } else if (error == EMFILE) {
        SAY(advice.cause,
            "out of file descriptors: ulimit -n is %" PRIu64 ", and its hard limit %" PRIu64,
            privileges->files_soft, privileges->files_hard);
        SAY(advice.fix, "raise ulimit -Hn, or watch fewer threads (-t), CPUs (-C) or events");
    } else if (error == ESRCH) {
        SAY(advice.cause, "task %d does not exist", (int)refusal->pid);
        SAY(advice.fix, "check its id with ps");
    } else if (error == ENODEV && refusal->cpu >= 0 && refusal->attr->type == PERF_TYPE_SOFTWARE) {
        SAY(advice.cause, "CPU %d is offline", refusal->cpu);
        SAY(advice.fix, "choose another with -C");
    } else if (error == ENOENT || error == ENODEV || error == EINVAL || error == EOPNOTSUPP) {
        explain_unsupported(&advice, privileges, refusal);
    } else {
        explain_other(&advice, refusal);
    }
    return advice;
}

struct advice advice_for(const struct refusal *refusal)
{
    struct privileges privileges;

    privileges_read(&privileges);
    return advice_under(&privileges, refusal);
}

int advice_error(struct error *error, const struct refusal *refusal)
{
    struct advice advice = advice_for(refusal);

    return error_set(error, "%s\n%s", advice.cause, advice.fix);
}
