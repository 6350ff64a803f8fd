/*
 * What the PMU costs here. A hypervisor may trap each access to it, which is many times slower.
 */
#pragma once

#include <stdbool.h>

/* Of any one CPU: what watching may take. */
#define CPU_BUDGET 0.07

/*
 * For one hardware counter, beyond what a software one costs. On a machine that is slow at
 * everything, as an emulator is, the times are scaled to those of an ordinary one.
 */
struct pmu_cost {
    bool is_tried;
    bool is_known;
    double read_ns;
    double schedule_ns; /* onto the PMU and off again */
};

/* Does nothing the second time. `cost` starts zeroed, and stays unknown if no counter runs. */
void pmu_cost_measure(struct pmu_cost *cost);

/* The share of a busy CPU that the PMU's interrupts take at this rate, and that multiplexing does.
 */
double pmu_cost_of_sampling(const struct pmu_cost *cost, double hz);
double pmu_cost_of_multiplexing(const struct pmu_cost *cost);

/* For the defaults only. Whether to sample cycles, and to count more than IPC needs. */
bool pmu_cost_allows_sampling(const struct pmu_cost *cost, double hz);
bool pmu_cost_allows_counters(const struct pmu_cost *cost);

/* What the defaults leave out, and how to have it; NULL if nothing. */
const char *pmu_cost_notice(const struct pmu_cost *cost, double hz);
