#include "collect/counters/load_stats.h"

#include "base/clock.h"

#include <math.h>

struct load load_stats_take(struct load_stats *load_stats, uint64_t duration_ns)
{
    double per_second = (double)NS_PER_S / (double)duration_ns;
    struct load load = {
        .duration_ns = duration_ns,
        .forks = (double)load_stats->forks * per_second,
        .exits = (double)load_stats->exits * per_second,
        .target_samples = (double)load_stats->target_samples * per_second,
        .samples = (double)load_stats->samples * per_second,
        .has_lost = load_stats->lost > 0,
    };

    vec_each (cpu, &load_stats->cpus) {
        load.switches = fmax(load.switches, (double)cpu->switches * per_second);
        load.faults = fmax(load.faults, (double)cpu->faults * per_second);
        load.all_switches += (double)cpu->switches * per_second;
    }
    load_stats->cpus.count = 0;
    *load_stats = (struct load_stats){.cpus = load_stats->cpus};
    return load;
}
