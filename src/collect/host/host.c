#include "collect/host/host.h"

#include "base/text.h"
#include "collect/host/arch.h"
#include "collect/host/pmu.h"
#include "os/sysfs.h"

#include <sched.h>
#include <stdio.h>
#include <sys/utsname.h>

#define CPU_DIR "/devices/system/cpu"
#define NODE_DIR "/devices/system/node"

void host_online_cpus(struct cpu_set *set)
{
    if (sysfs_cpus(set, CPU_DIR "/online"))
        return;

    cpu_set_t allowed[CPU_LIMIT / CPU_SETSIZE] = {0};

    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        cpu_set_add(set, 0);
    for (size_t cpu = 0; cpu < CPU_LIMIT; cpu++)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed))
            cpu_set_add(set, (int)cpu);
}

void host_present_cpus(struct cpu_set *set)
{
    if (!sysfs_cpus(set, CPU_DIR "/present"))
        host_online_cpus(set);
}

static void assign(struct machine *machine, enum cpu_grouping grouping,
                   const struct cpu_set *members, int32_t number)
{
    vec_each (cpu, &machine->cpus)
        if (cpu_set_has(members, cpu->cpu))
            cpu->group[grouping] = number;
}

static bool read_core(struct cpu_set *members, int cpu)
{
    return sysfs_cpus(members, CPU_DIR "/cpu%d/topology/thread_siblings_list", cpu);
}

/* The kernel numbers a CPU's caches from the innermost. */
static bool read_last_cache(struct cpu_set *members, int cpu)
{
    for (int index = 4; index >= 0; index--)
        if (sysfs_cpus(members, CPU_DIR "/cpu%d/cache/index%d/shared_cpu_list", cpu, index))
            return true;
    return false;
}

/* Numbers the groups in the order of their first CPUs, reading one list for each. */
static void number_groups(struct machine *machine, enum cpu_grouping grouping,
                          bool (*read_members)(struct cpu_set *members, int cpu))
{
    struct cpu_set members;
    int32_t number = 0;

    vec_each (cpu, &machine->cpus)
        if (cpu->group[grouping] < 0 && read_members(&members, cpu->cpu))
            assign(machine, grouping, &members, number++);
}

static void find_nodes(struct machine *machine)
{
    struct cpu_set nodes;
    struct cpu_set members;

    sysfs_cpus(&nodes, NODE_DIR "/online");
    cpu_set_each (node, &nodes)
        if (sysfs_cpus(&members, NODE_DIR "/node%d/cpulist", node))
            assign(machine, BY_NODE, &members, node);
}

static const char *kind_name(const struct pmu *pmu)
{
    static const struct {
        const char *prefix;
        const char *name; /* NULL for the rest of the PMU's */
    } kinds[] = {
        {"cpu_core", "P-core"}, {"cpu_atom", "E-core"}, {"cpu_lowpower", "LP-core"},
        {"armv8_", NULL},       {"armv9_", NULL},
    };

    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (text_starts_with(pmu->name, kinds[i].prefix))
            return kinds[i].name ? kinds[i].name : pmu->name + strlen(kinds[i].prefix);
    return pmu->name;
}

static void find_kinds(struct machine *machine)
{
    struct pmu_list cores;

    pmus_find_cores(&cores);
    vec_each (cpu, &machine->cpus) {
        cpu->group[BY_CORE_KIND] = cores.pmus.count > 1 ? -1 : 0;
        vec_each (pmu, &cores.pmus) {
            if (cores.pmus.count > 1 && pmu_has_cpu(pmu, cpu->cpu)) {
                cpu->group[BY_CORE_KIND] = (int32_t)(pmu - cores.pmus.items);
                snprintf(cpu->kind, sizeof cpu->kind, "%.23s", kind_name(pmu));
            }
        }
    }
    vec_free(&cores.pmus);
}

struct machine *host_describe(void)
{
    struct machine *machine = xcalloc(1, sizeof *machine);
    struct utsname system;
    struct cpu_set cpus;

    if (uname(&system) == 0)
        machine->host = xstrdup(system.nodename);
    host_online_cpus(&cpus);
    machine->cpu_model = arch_cpu_model(cpu_set_next(&cpus, -1));
    host_present_cpus(&cpus);
    cpu_set_each (number, &cpus) {
        struct machine_cpu cpu = {.cpu = number};

        for (size_t grouping = 0; grouping < CPU_GROUPING_COUNT; grouping++)
            cpu.group[grouping] = grouping == BY_CPU ? number : -1;
        vec_push(&machine->cpus, cpu);
    }
    number_groups(machine, BY_CORE, read_core);
    number_groups(machine, BY_CACHE, read_last_cache);
    find_nodes(machine);
    find_kinds(machine);
    return machine;
}
