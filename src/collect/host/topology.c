#include "collect/host/topology.h"

#include <errno.h>
#include <hwloc.h>

static struct cpu_set cpus_of(hwloc_const_cpuset_t bitmap)
{
    struct cpu_set set = {0};

    for (int cpu = hwloc_bitmap_first(bitmap); cpu >= 0 && cpu < CPU_LIMIT;
         cpu = hwloc_bitmap_next(bitmap, cpu))
        cpu_set_add(&set, cpu);
    return set;
}

static void add_cache(struct topology *topology, const struct hwloc_obj *object)
{
    static const char *const kinds[] = {
        [HWLOC_OBJ_CACHE_UNIFIED] = "unified",
        [HWLOC_OBJ_CACHE_DATA] = "data",
        [HWLOC_OBJ_CACHE_INSTRUCTION] = "instruction",
    };
    struct cache_kind cache = {
        .level = object->attr->cache.depth,
        .kind = kinds[object->attr->cache.type],
        .bytes = object->attr->cache.size,
        .line_bytes = object->attr->cache.linesize,
        .ways = object->attr->cache.associativity,
        .cpus_each = hwloc_bitmap_weight(object->cpuset),
        .count = 1,
    };

    vec_each (other, &topology->caches) {
        if (other->level == cache.level && other->kind == cache.kind &&
            other->bytes == cache.bytes && other->cpus_each == cache.cpus_each) {
            other->count++;
            return;
        }
    }
    vec_push(&topology->caches, cache);
}

static int by_level(const void *first, const void *second)
{
    const struct cache_kind *a = first;
    const struct cache_kind *b = second;
    int order = a->level != b->level ? COMPARE(a->level, b->level) : strcmp(a->kind, b->kind);

    return order ? order : COMPARE(b->bytes, a->bytes);
}

static void find_caches(struct topology *topology, hwloc_topology_t machine)
{
    for (int depth = 0; depth < hwloc_topology_get_depth(machine); depth++)
        for (hwloc_obj_t object = hwloc_get_obj_by_depth(machine, depth, 0);
             object && hwloc_obj_type_is_cache(object->type); object = object->next_cousin)
            add_cache(topology, object);
    vec_sort(&topology->caches, by_level);
}

static void find_nodes(struct topology *topology, hwloc_topology_t machine)
{
    hwloc_obj_t first = hwloc_get_obj_by_type(machine, HWLOC_OBJ_NUMANODE, 0);
    struct hwloc_distances_s *distances = NULL;
    unsigned count = 1;

    hwloc_distances_get_by_type(machine, HWLOC_OBJ_NUMANODE, &count, &distances,
                                HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
    for (hwloc_obj_t object = first; object; object = object->next_cousin) {
        struct numa_node node = {
            .number = object->os_index,
            .bytes = object->attr->numanode.local_memory,
            .cpus = cpus_of(object->cpuset),
        };
        hwloc_uint64_t there;
        hwloc_uint64_t back;

        for (hwloc_obj_t other = first; distances && other; other = other->next_cousin)
            if (hwloc_distances_obj_pair_values(distances, object, other, &there, &back) == 0)
                vec_push(&node.distances, there);
        vec_push(&topology->nodes, node);
    }
    if (distances)
        hwloc_distances_release(machine, distances);
}

/* Kinds of core differ in their TLBs, and a CPU tells only of its own. */
static void find_tlbs(struct core_kind *kind, hwloc_topology_t machine, hwloc_const_cpuset_t cpus)
{
    hwloc_cpuset_t before = must(hwloc_bitmap_alloc());

    if (hwloc_get_cpubind(machine, before, HWLOC_CPUBIND_THREAD) == 0 &&
        hwloc_set_cpubind(machine, cpus, HWLOC_CPUBIND_THREAD) == 0) {
        arch_find_tlbs(&kind->tlbs);
        hwloc_set_cpubind(machine, before, HWLOC_CPUBIND_THREAD);
    }
    hwloc_bitmap_free(before);
}

/* hwloc also tells cores apart by their top frequency alone; those are one kind here. */
static void add_kind(struct topology *topology, hwloc_topology_t machine, hwloc_const_cpuset_t cpus,
                     const struct hwloc_info_s *infos, unsigned info_count)
{
    struct core_kind kind = {.name = arch_cpu_model(hwloc_bitmap_first(cpus)),
                             .cpus = cpus_of(cpus)};

    for (unsigned i = 0; i < info_count; i++) {
        if (strcmp(infos[i].name, "FrequencyMaxMHz") == 0) {
            kind.most_mhz = strtoul(infos[i].value, NULL, 10);
        } else if (strcmp(infos[i].name, "CoreType") == 0) {
            free(kind.name);
            kind.name = xstrdup(infos[i].value);
        }
    }
    if (!kind.name)
        kind.name = xstrdup("unknown");
    vec_each (other, &topology->kinds) {
        if (strcmp(other->name, kind.name) == 0) {
            cpu_set_each (cpu, &kind.cpus)
                cpu_set_add(&other->cpus, cpu);
            other->most_mhz = other->most_mhz > kind.most_mhz ? other->most_mhz : kind.most_mhz;
            free(kind.name);
            return;
        }
    }
    find_tlbs(&kind, machine, cpus);
    vec_push(&topology->kinds, kind);
}

static void find_kinds(struct topology *topology, hwloc_topology_t machine)
{
    hwloc_cpuset_t cpus = must(hwloc_bitmap_alloc());
    struct hwloc_info_s *infos;
    unsigned info_count;

    /* hwloc lists the weakest first. */
    for (int i = hwloc_cpukinds_get_nr(machine, 0) - 1; i >= 0; i--)
        if (hwloc_cpukinds_get_info(machine, (unsigned)i, cpus, NULL, &info_count, &infos, 0) == 0)
            add_kind(topology, machine, cpus, infos, info_count);
    if (topology->kinds.count == 0)
        add_kind(topology, machine, hwloc_topology_get_topology_cpuset(machine), NULL, 0);
    hwloc_bitmap_free(cpus);
}

int topology_load(struct topology *topology)
{
    hwloc_topology_t machine;

    *topology = (struct topology){0};

    /* hwloc's plugins look for devices, which takes long and may wake a GPU. */
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    if (hwloc_topology_init(&machine))
        return -errno;
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_icache_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_ALL);

    int status = hwloc_topology_load(machine) ? -errno : 0;

    if (status == 0) {
        topology->packages = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PACKAGE);
        topology->cores = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_CORE);
        find_caches(topology, machine);
        find_nodes(topology, machine);
        find_kinds(topology, machine);
    }
    hwloc_topology_destroy(machine);
    return status;
}

void topology_fini(struct topology *topology)
{
    vec_each (node, &topology->nodes)
        vec_free(&node->distances);
    vec_each (kind, &topology->kinds) {
        free(kind->name);
        vec_free(&kind->tlbs.tlbs);
    }
    vec_free(&topology->caches);
    vec_free(&topology->nodes);
    vec_free(&topology->kinds);
}
