#include "collect/live/checks.h"

#include "base/clock.h"
#include "collect/abi/sys.h"
#include "collect/dso/kallsyms.h"
#include "collect/events/test_open.h"
#include "collect/events/tracepoints.h"
#include "collect/host/host.h"
#include "collect/live/self_check.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define USUAL_RATE_HZ 999
#define RING_BYTES ((size_t)512 * 1024)
#define GROUP_LIMIT 32

/* What watching whole CPUs takes, with a screen of counters, and room for mapped files. */
#define DESCRIPTORS_PER_CPU 16
#define SPARE_DESCRIPTORS 256

struct check_context {
    struct privileges privileges;
    struct cpu_set cpus;
};

PRINTF_LIKE(3)
static struct finding found(enum verdict verdict, const char *fix, const char *format, ...)
{
    struct finding finding = {.verdict = verdict};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(finding.advice.cause, sizeof finding.advice.cause, format, arguments);
    va_end(arguments);
    snprintf(finding.advice.fix, sizeof finding.advice.fix, "%s", fix);
    return finding;
}

static struct perf_event_attr user_event(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
}

static struct perf_event_attr user_clock(void)
{
    return user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

static const struct perf_event_attr kernel_clock = {
    .size = sizeof kernel_clock, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};

static struct finding refused(const struct check_context *context, struct refusal refusal)
{
    return (struct finding){.verdict = VERDICT_LIMITED,
                            .advice = advice_under(&context->privileges, &refusal)};
}

/* On ourselves, or on the first CPU for a `pid` of -1. */
static struct finding try_open(const struct check_context *context, struct perf_event_attr attr,
                               pid_t pid, const char *success)
{
    struct refusal refusal = {.event = attr.branch_sample_type ? "-j" : "cpu-clock",
                              .attr = &attr,
                              .pid = pid,
                              .cpu = pid < 0 ? cpu_set_next(&context->cpus, -1) : -1};

    refusal.error = perf_sys->open(&attr, pid, refusal.cpu, -1, 0);
    if (refusal.error < 0)
        return refused(context, refusal);
    perf_sys->close(refusal.error);
    return found(VERDICT_WORKS, "", "%s", success);
}

static struct finding check_own_tasks(const struct check_context *context)
{
    struct finding finding =
        try_open(context, user_clock(), 0, "-p and -- COMMAND can be counted and sampled");

    if (finding.verdict != VERDICT_WORKS)
        finding.verdict = VERDICT_FAILS;
    return finding;
}

static struct finding check_kernel(const struct check_context *context)
{
    return try_open(context, kernel_clock, 0, "kernel frames and off-CPU stacks can be sampled");
}

static struct finding check_whole_machine(const struct check_context *context)
{
    return try_open(context, kernel_clock, -1, "every CPU and every user's tasks can be watched");
}

static struct finding check_sample_rate(const struct check_context *context)
{
    struct perf_event_attr attr = user_clock();
    struct finding finding;

    attr.freq = attr.disabled = 1;
    attr.sample_freq = USUAL_RATE_HZ;
    finding = try_open(context, attr, 0, "999 Hz is allowed");
    if (finding.verdict == VERDICT_WORKS && context->privileges.max_sample_rate > 0)
        return found(VERDICT_WORKS, "", "up to %ld Hz", context->privileges.max_sample_rate);
    return finding;
}

/* How many counters can take cycles, which is the size of the largest group of them. */
static size_t count_counters(void)
{
    struct perf_event_attr attr = user_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    int fds[GROUP_LIMIT];
    size_t count = 0;

    while (count < GROUP_LIMIT &&
           (fds[count] = perf_sys->open(&attr, 0, -1, count ? fds[0] : -1, 0)) >= 0)
        count++;
    for (size_t i = count; i > 0; i--)
        perf_sys->close(fds[i - 1]);
    return count;
}

static struct finding check_counters(const struct check_context *context)
{
    struct test_open test_open = event_try("cycles");

    if (test_open.result != TEST_OPEN_WORKS)
        return (struct finding){.verdict = VERDICT_LIMITED, .advice = test_open.advice};
    if (context->privileges.nmi_watchdog == 1)
        return found(VERDICT_WORKS, "to free it: sudo sysctl kernel.nmi_watchdog=0",
                     "cycles count; %zu counters, of which the NMI watchdog holds one",
                     count_counters());
    return found(VERDICT_WORKS, "", "cycles count; %zu counters", count_counters());
}

static struct finding check_branch_records(const struct check_context *context)
{
    struct perf_event_attr attr = user_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);

    attr.disabled = 1;
    attr.sample_period = 1000003;
    attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
    attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
    return try_open(context, attr, 0, "-j can be used");
}

/* Maps a ring for each CPU, all at once. */
static struct finding check_locked_memory(const struct check_context *context)
{
    struct perf_event_attr attr = user_clock();
    struct refusal refusal = {.event = "cpu-clock", .attr = &attr, .cpu = -1};
    VEC(struct perf_event_mmap_page *) rings = {0};
    size_t wanted = (size_t)cpu_set_count(&context->cpus);

    attr.disabled = 1;
    while (refusal.error >= 0 && rings.count < wanted) {
        struct perf_event_mmap_page *page;
        int fd = perf_sys->open(&attr, 0, -1, -1, 0);

        refusal.is_mmap = fd >= 0;
        refusal.error = fd < 0 ? fd : perf_sys->map(fd, RING_BYTES, &page);
        if (fd >= 0 && refusal.error >= 0)
            vec_push(&rings, page);
        if (fd >= 0)
            perf_sys->close(fd);
    }
    vec_each (page, &rings)
        perf_sys->unmap(*page, RING_BYTES);
    vec_free(&rings);
    if (refusal.error < 0)
        return refused(context, refusal);
    return found(VERDICT_WORKS, "", "a buffer of %zu KiB for each CPU can be mapped",
                 RING_BYTES / 1024);
}

static struct finding check_descriptors(const struct check_context *context)
{
    uint64_t wanted =
        SPARE_DESCRIPTORS + DESCRIPTORS_PER_CPU * (uint64_t)cpu_set_count(&context->cpus);
    uint64_t limit = context->privileges.files_hard;

    if (limit < wanted)
        return found(VERDICT_LIMITED, "raise ulimit -Hn, or watch fewer CPUs (-C) or threads (-t)",
                     "the hard limit is %" PRIu64 ", and all CPUs can take about %" PRIu64, limit,
                     wanted);
    return found(VERDICT_WORKS, "", "up to %" PRIu64, limit);
}

/* 1 if addresses are shown, 0 if they are hidden, or -errno. */
static int kernel_shows_addresses(void)
{
    struct kallsyms_reader reader = {.file = fopen(KALLSYMS_PATH, "re")};
    struct kernel_symbol symbol;

    if (!reader.file)
        return -errno;

    bool has_address = kallsyms_next(&reader, &symbol) && symbol.address;

    fclose(reader.file);
    return has_address;
}

static struct finding check_kernel_symbols(const struct check_context *context)
{
    const struct privileges *privileges = &context->privileges;
    int status = kernel_shows_addresses();

    if (status > 0)
        return found(VERDICT_WORKS, "", "kernel functions can be named");
    if (status < 0)
        return found(VERDICT_LIMITED, "use a kernel built with CONFIG_KALLSYMS, and mount /proc",
                     "cannot read " KALLSYMS_PATH ": %s", strerror(-status));

    const char *fix = "run pmutop with sudo or CAP_SYSLOG, or: sudo sysctl kernel.kptr_restrict=0 "
                      "kernel.perf_event_paranoid=1";

    if (privileges->kptr_restrict >= 2 && privileges->has_syslog)
        fix = "sudo sysctl kernel.kptr_restrict=1";
    else if (privileges->kptr_restrict >= 2 ||
             (privileges->kptr_restrict == 1 && privileges->paranoid <= 1))
        fix = privileges->paranoid <= 1
                  ? "sudo sysctl kernel.kptr_restrict=0"
                  : "sudo sysctl kernel.kptr_restrict=1, and run pmutop with sudo";
    else if (privileges->kptr_restrict == 0)
        fix = "run pmutop with sudo or CAP_SYSLOG, or: sudo sysctl kernel.perf_event_paranoid=1";
    return found(VERDICT_LIMITED, fix,
                 KALLSYMS_PATH " hides addresses: kernel.kptr_restrict is %ld, and "
                               "kernel.perf_event_paranoid is %ld",
                 privileges->kptr_restrict, privileges->paranoid);
}

static struct finding check_tracepoints(const struct check_context *context)
{
    int status = tracepoints_access();

    (void)context;
    if (status == -ENOENT)
        return found(VERDICT_LIMITED, TRACEFS_MOUNT_FIX, "tracefs is not mounted");
    if (status < 0)
        return found(VERDICT_LIMITED, "run pmutop with sudo", "cannot read /sys/kernel/tracing: %s",
                     strerror(-status));

    struct test_open test_open = event_try("sched:sched_switch");

    if (test_open.result != TEST_OPEN_WORKS)
        return (struct finding){.verdict = VERDICT_LIMITED, .advice = test_open.advice};
    return found(VERDICT_WORKS, "", "they can be named in -e");
}

/* From the setting: to try would take a process that is not our descendant. */
static struct finding check_memory_reads(const struct check_context *context)
{
    long scope = context->privileges.ptrace_scope;

    if (scope >= 3)
        return found(
            VERDICT_LIMITED, "boot with a lower value, as 3 cannot be undone",
            "kernel.yama.ptrace_scope is 3: no Python frames, nor sleeping threads' stacks");
    if (scope >= 1 && !context->privileges.has_ptrace)
        return found(VERDICT_LIMITED,
                     "run pmutop with sudo, or: sudo sysctl kernel.yama.ptrace_scope=0",
                     "kernel.yama.ptrace_scope is %ld: no Python frames, nor sleeping threads' "
                     "stacks%s",
                     scope, scope == 1 ? ", except under -- COMMAND" : "");
    return found(VERDICT_WORKS, "",
                 "Python frames and sleeping threads can be read in %s processes",
                 context->privileges.has_ptrace ? "all" : "this user's");
}

static struct finding check_accounting(const struct check_context *context)
{
    struct self_check check;
    struct error error;

    (void)context;
    if (self_check_run(&check, &error) < 0)
        return found(VERDICT_LIMITED, "", "%.*s", (int)strcspn(error.text, "\n"), error.text);

    int64_t ms = check.run_ns / (int64_t)NS_PER_MS;
    int64_t true_ms = check.true_ns / (int64_t)NS_PER_MS;
    int64_t samples = check.health[HEALTH_SAMPLES];
    int64_t due = check.health[HEALTH_SAMPLE_HZ] * check.true_user_ns / (int64_t)NS_PER_S;
    bool is_right = llabs(ms - true_ms) <= true_ms / 10 && samples >= due / 4;

    return found(is_right ? VERDICT_WORKS : VERDICT_FAILS,
                 is_right ? "" : "try --software, and end any other profiler",
                 "a known %" PRId64 " ms of work read %" PRId64 " ms, %s, with %" PRId64
                 " samples of about %" PRId64,
                 true_ms, ms,
                 check.health[HEALTH_ACCOUNTING] == ACCOUNTING_EXACT ? "exact" : "estimated",
                 samples, due);
}

static const struct {
    const char *subject;
    struct finding (*run)(const struct check_context *context);
    bool needs_events;
} checks[] = {
    {.subject = "own processes", .run = check_own_tasks},
    {.subject = "kernel", .run = check_kernel},
    {.subject = "whole machine", .run = check_whole_machine},
    {.subject = "PMU", .run = check_counters, .needs_events = true},
    {.subject = "branch records", .run = check_branch_records, .needs_events = true},
    {.subject = "sample rate", .run = check_sample_rate, .needs_events = true},
    {.subject = "locked memory", .run = check_locked_memory, .needs_events = true},
    {.subject = "tracepoints", .run = check_tracepoints, .needs_events = true},
    {.subject = "accounting", .run = check_accounting, .needs_events = true},
    {.subject = "descriptors", .run = check_descriptors},
    {.subject = "kernel symbols", .run = check_kernel_symbols},
    {.subject = "process memory", .run = check_memory_reads},
};

void checks_run(struct findings *findings)
{
    struct check_context context;
    bool has_events = true;

    *findings = (struct findings){0};
    privileges_read(&context.privileges);
    host_online_cpus(&context.cpus);
    for (size_t i = 0; i < LENGTH(checks); i++) {
        struct finding finding = checks[i].needs_events && !has_events
                                     ? found(VERDICT_UNTRIED, "", "not tried, as no event opens")
                                     : checks[i].run(&context);

        finding.subject = checks[i].subject;
        has_events &= finding.verdict != VERDICT_FAILS;
        vec_push(&findings->list, finding);
    }
}
