#include "collect/counters/load_stats.h"

#include "base/clock.h"

#include <math.h>

struct load pulse_take(struct pulse *pulse, uint64_t duration_ns)
{
    double per_second = (double)NS_PER_S / (double)duration_ns;
    struct load load = {
        .duration_ns = duration_ns,
        .forks = (double)pulse->forks * per_second,
        .samples = (double)pulse->samples * per_second,
        .has_lost = pulse->lost > 0,
    };

    vec_each (cpu, &pulse->cpus) {
        load.switches = fmax(load.switches, (double)cpu->switches * per_second);
        load.faults = fmax(load.faults, (double)cpu->faults * per_second);
        load.all_switches += (double)cpu->switches * per_second;
    }
    pulse->cpus.count = 0;
    pulse->forks = pulse->samples = pulse->lost = 0;
    return load;
}
