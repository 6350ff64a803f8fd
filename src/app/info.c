/* pmutop info: CPUs, caches, TLBs, NUMA nodes and PMUs. */
#include "app/commands.h"
#include "collect/events/native.h"
#include "collect/host/host.h"
#include "collect/host/pmu.h"
#include "collect/host/topology.h"
#include "ui/present/format.h"

#include <inttypes.h>
#include <stdio.h>

static void print_cpus(const char *lead, const struct cpu_set *cpus)
{
    char *list = cpu_set_format(cpus);

    printf("%s%s", lead, *list ? list : "none");
    free(list);
}

static void print_count(const char *lead, long count, const char *noun)
{
    printf("%s%ld %s%s", lead, count, noun, count == 1 ? "" : "s");
}

static void print_cores(const struct topology *topology)
{
    struct machine *described = host_describe();
    struct machine *machine = machine_copy(described);
    struct cpu_set online;
    struct cpu_set offline = {0};

    host_online_cpus(&online);
    vec_each (cpu, &machine->cpus)
        if (!cpu_set_has(&online, cpu->cpu))
            cpu_set_add(&offline, cpu->cpu);
    printf("CPU\n  %s\n", machine->cpu_model ? machine->cpu_model : "unknown model");
    print_count("  ", topology->packages, "package");
    print_count(", ", topology->cores, "core");
    print_count(", ", cpu_set_count(&online), "CPU");
    print_cpus("; online: ", &online);
    if (cpu_set_count(&offline))
        print_cpus("; offline: ", &offline);
    vec_each (kind, &topology->kinds) {
        if (topology->kinds.count > 1) {
            printf("\n  %s", kind->name);
            print_cpus(": CPUs ", &kind->cpus);
        }
        if (kind->most_mhz)
            printf("; up to %lu MHz", kind->most_mhz);
    }
    putchar('\n');
    machine_free(machine);
    machine_free(described);
}

static void print_caches(const struct topology *topology)
{
    puts("\nCaches");
    vec_each (cache, &topology->caches) {
        printf("  L%u %-12s %3u x %-5s", cache->level, cache->kind, cache->count,
               cache->bytes ? format_bytes((double)cache->bytes).text : "?");
        print_count(" for ", cache->cpus_each, "CPU");
        if (cache->ways > 0)
            printf(", %d-way", cache->ways);
        if (cache->line_bytes)
            printf(", %u-byte lines", cache->line_bytes);
        putchar('\n');
    }
    if (topology->caches.count == 0)
        puts("  not reported");
}

static void print_tlbs(const struct topology *topology)
{
    vec_each (kind, &topology->kinds) {
        if (topology->kinds.count > 1)
            printf("\nTLBs of %s\n", kind->name);
        else
            puts("\nTLBs");
        vec_each (tlb, &kind->tlbs.tlbs)
            printf("  L%u %-12s %5u entries for %s pages\n", tlb->level, tlb->kind, tlb->entries,
                   tlb->pages);
        if (kind->tlbs.tlbs.count == 0)
            puts("  not reported by this CPU");
    }
}

static void print_nodes(const struct topology *topology)
{
    puts("\nNUMA nodes");
    vec_each (node, &topology->nodes) {
        printf("  node %u: %s", node->number, format_bytes((double)node->bytes).text);
        print_cpus(", CPUs ", &node->cpus);
        vec_each (distance, &node->distances)
            printf("%s %" PRIu64, distance == node->distances.items ? ", distances" : "",
                   *distance);
        putchar('\n');
    }
}

/* Numbered twins, such as uncore_cha_0 to uncore_cha_59, are named once. */
static void print_pmus_of_kind(const struct pmu_list *list, enum pmu_kind kind, const char *title)
{
    const struct pmu *end = list->pmus.items + list->pmus.count;
    size_t printed = 0;

    vec_each (pmu, &list->pmus) {
        const char *last_word = strrchr(pmu->name, '_');
        size_t stem = last_word && strspn(last_word + 1, "0123456789")
                          ? (size_t)(last_word - pmu->name) + 1
                          : 0;
        size_t twins = 1;

        if (pmu->kind != kind)
            continue;
        while (stem && pmu + 1 < end && strncmp(pmu->name, pmu[1].name, stem) == 0 &&
               strspn(pmu[1].name + stem, "0123456789")) {
            pmu++;
            twins++;
        }
        fputs(printed++ ? ", " : title, stdout);
        if (twins > 1)
            printf("%.*s* (%zu)", (int)stem, pmu->name, twins);
        else
            fputs(pmu->name, stdout);
    }
    if (printed)
        putchar('\n');
}

static void print_pmus(void)
{
    struct pmu_list list;
    const char *model;
    size_t cores = 0;

    puts("\nPMUs");
    pmus_find_all(&list);
    vec_each (pmu, &list.pmus) {
        if (pmu->kind != PMU_CORE)
            continue;
        cores++;
        printf("  core:    %s, type %" PRIu32, pmu->name, pmu->type);
        if (pmu->has_cpus)
            print_cpus(", CPUs ", &pmu->cpus);
        putchar('\n');
    }
    if (cores == 0)
        puts("  core:    none, so there are no hardware counters");
    else if (!native_model(0))
        puts("  libpfm4: does not know this CPU, so presets use the kernel's events");
    for (size_t i = 0; cores > 0 && (model = native_model(i)); i++)
        printf("  libpfm4: %s\n", model);
    print_pmus_of_kind(&list, PMU_UNCORE, "  uncore:  ");
    print_pmus_of_kind(&list, PMU_OTHER, "  other:   ");
    vec_free(&list.pmus);
}

int run_info(struct options *options, struct error *error)
{
    struct topology topology;
    int status = topology_load(&topology);

    (void)options;
    if (status < 0)
        return error_set(error, "hwloc cannot read the topology: %s; is /sys mounted?",
                         strerror(-status));
    print_cores(&topology);
    print_caches(&topology);
    print_tlbs(&topology);
    print_nodes(&topology);
    print_pmus();
    topology_fini(&topology);
    return 0;
}
