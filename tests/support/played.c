#include "support/played.h"

#include "base/vec.h"
#include "support/test.h"

#include <string.h>
#include <unistd.h>

/* clang-format off */
static const struct played_model models[] = {
    {"skylake-sp",      4, 3, .has_pebs = true, .has_lbr = true, .has_topdown = true},
    {"skylake-vm",      4, 3, .has_topdown = true},
    {"icelake-sp",      8, 4, .has_pebs = true, .has_lbr = true, .has_topdown = true,
                              .has_fixed_metrics = true},
    {"sapphire-rapids", 8, 4, .has_pebs = true, .has_lbr = true, .has_topdown = true,
                              .has_fixed_metrics = true},
    {"alder-lake",      8, 4, .has_pebs = true, .has_lbr = true, .has_topdown = true,
                              .has_fixed_metrics = true, .is_hybrid = true},
    {"zen2",            6, 0, .is_amd = true},
    {"zen3",            6, 0, .is_amd = true},
    {"zen4",            6, 0, .is_amd = true, .has_lbr = true, .has_topdown = true},
};
/* clang-format on */

const struct played_model *played_model(void)
{
    const char *name = getenv("PMUTOP_GUEST_MODEL");

    for (size_t i = 0; name && i < LENGTH(models); i++)
        if (strcmp(models[i].name, name) == 0)
            return &models[i];
    require(!name, "no played values for %s", name);
    skip_because("needs scripts/guest --model");
}

struct played_core played_core(int cpu)
{
    bool is_hybrid = played_model()->is_hybrid;

    if (is_hybrid && cpu >= (sysconf(_SC_NPROCESSORS_CONF) + 1) / 2)
        return (struct played_core){.pmu = "cpu_atom", .ghz = 1, .ipc = 0.5};
    return (struct played_core){.pmu = is_hybrid ? "cpu_core" : "cpu", .ghz = 2, .ipc = 1.5};
}

void set_watchdog(bool is_on)
{
    played_model(); /* never on a real machine */
    shell_ok("echo %d >/proc/sys/kernel/nmi_watchdog", is_on);
}

const json_t *busiest_thread(const json_t *lines, const char *comm)
{
    const json_t *busiest = NULL;
    const json_t *line;
    double most = 0;
    size_t i;

    json_array_foreach (lines, i, line) {
        const json_t *thread = find_thread(line, comm);
        double ran = thread ? json_at(thread, "cpu_pct") * json_at(line, "duration_s") : 0;

        if (ran > most) {
            most = ran;
            busiest = thread;
        }
    }
    require(busiest, "no thread named %s ran", comm);
    return busiest;
}

double thread_metric(const json_t *lines, const char *comm, const char *metric)
{
    return json_at(json_object_get(busiest_thread(lines, comm), "metrics"), metric);
}

void need_model(const char *names)
{
    if (!strstr(names, played_model()->name))
        skip_because("tells nothing new on this model");
}

int played_set_up(void **state)
{
    (void)state;
    played_model();
    shell_ok("for online in /sys/devices/system/cpu/cpu[1-9]*/online; do "
             "[ ! -e $online ] || echo 1 >$online; done; "
             "echo 2 >/proc/sys/kernel/perf_event_paranoid; echo 1 >" PLAYED_INTERRUPTS);
    set_watchdog(true);
    return 0;
}

/* Reading clears the log, so a warning fails one test: the first, if it came during the boot. */
int played_tear_down(void **state)
{
    (void)state;
    played_model();

    const char *log = shell_ok("dmesg -c");
    const char *warning = strstr(log, "WARNING:");

    if (!warning)
        warning = strstr(log, "BUG:");
    require(!warning, "the kernel logged %.4000s", warning);
    return 0;
}
