#include "model/query/series.h"

#include <math.h>

/* Spreads amounts over equal steps of time. */
struct grid {
    uint64_t start_ns;
    double step_ns;
    size_t points;
    double *parts; /* line by line */
    double *wholes;
};

static struct grid grid_of(struct span span, size_t lines, size_t points)
{
    return (struct grid){
        .start_ns = span_start_ns(span),
        .step_ns = ((double)span_end_ns(span) - (double)span_start_ns(span)) / (double)points,
        .points = points,
        .parts = xcalloc(lines * points, sizeof(double)),
        .wholes = xcalloc(lines * points, sizeof(double)),
    };
}

/* Where an interval lies, in steps. False if outside the grid. */
static bool grid_place(const struct grid *grid, const struct interval *interval, double *from,
                       double *to)
{
    *from = (double)(interval->start_ns - grid->start_ns) / grid->step_ns;
    *to = fmin((double)(interval->end_ns - grid->start_ns) / grid->step_ns, (double)grid->points);
    return *from >= 0 && *from < *to;
}

static void grid_spread(const struct grid *grid, double *line, const struct interval *interval,
                        int64_t amount)
{
    double from;
    double to;

    if (amount <= 0 || !grid_place(grid, interval, &from, &to))
        return;
    for (size_t point = (size_t)from; (double)point < to; point++)
        line[point] += (double)amount * (fmin(to, (double)point + 1) - fmax(from, (double)point)) /
                       (to - from);
}

static void grid_finish(struct grid *grid, size_t lines, bool shares_wholes, float *values)
{
    for (size_t at = 0; at < lines * grid->points; at++) {
        double whole = grid->wholes[shares_wholes ? at % grid->points : at];

        values[at] = whole > 0 ? (float)(100 * grid->parts[at] / whole) : NAN;
    }
    free(grid->parts);
    free(grid->wholes);
}

void series_of_tasks(const struct scope *scope, enum task_grouping grouping, const uint64_t *keys,
                     size_t key_count, size_t points, float *values)
{
    if (!key_count || !points)
        return;

    struct grid grid = grid_of(scope->span, key_count, points);
    struct thread_filter filter;
    struct map lines = {0};

    for (size_t i = 0; i < key_count; i++)
        map_insert(&lines, keys[i])->value = i + 1;
    thread_filter_init(&filter, scope);
    span_each (interval, scope->span) {
        grid_spread(&grid, grid.wholes, interval, (int64_t)interval_duration_ns(interval));
        vec_each (row, &interval->tables[ENTITY_THREAD].rows) {
            uint64_t own[TREE_DEPTH_LIMIT];
            size_t count = thread_filter_passes(&filter, row->id, row->cpu)
                               ? task_keys(filter.catalog, grouping, row->id, own)
                               : 0;

            for (size_t i = 0; i < count; i++) {
                size_t line = map_get(&lines, own[i]);

                if (line)
                    grid_spread(&grid, grid.parts + (line - 1) * points, interval,
                                row->value[THREAD_RUN_NS]);
            }
        }
    }
    grid_finish(&grid, key_count, true, values);
    thread_filter_fini(&filter);
    map_fini(&lines);
}

static int64_t cpu_measured_ns(const int64_t *value)
{
    return value[CPU_ONLINE_NS] > 0 && value[CPU_UNMEASURED_NS] > 0
               ? value[CPU_ONLINE_NS] - value[CPU_UNMEASURED_NS]
               : value[CPU_ONLINE_NS];
}

void series_of_cpus(const struct scope *scope, enum cpu_grouping grouping, const uint64_t *groups,
                    size_t group_count, size_t points, float *values)
{
    struct grid grid = grid_of(scope->span, group_count, points);
    struct map lines = {0};

    for (size_t i = 0; i < group_count; i++)
        map_insert(&lines, (uint32_t)groups[i])->value = i + 1;
    span_each (interval, scope->span) {
        vec_each (row, &interval->tables[ENTITY_CPU].rows) {
            int32_t group = machine_cpu_group(scope->model->machine, grouping, row->cpu);
            size_t line = map_get(&lines, (uint32_t)group);

            if (!line || row->value[CPU_BUSY_NS] == MISSING ||
                !focus_has_cpu(scope->focus, row->cpu))
                continue;
            grid_spread(&grid, grid.parts + (line - 1) * points, interval, row->value[CPU_BUSY_NS]);
            grid_spread(&grid, grid.wholes + (line - 1) * points, interval,
                        cpu_measured_ns(row->value));
        }
    }
    grid_finish(&grid, group_count, false, values);
    map_fini(&lines);
}

void series_of_focus(const struct scope *scope, size_t points, float *values)
{
    struct grid grid = grid_of(scope->span, 1, points);
    struct thread_filter filter;

    thread_filter_init(&filter, scope);
    span_each (interval, scope->span) {
        int64_t run_ns = 0;
        double from;
        double to;

        if (!grid_place(&grid, interval, &from, &to))
            continue;
        vec_each (row, &interval->tables[ENTITY_THREAD].rows)
            if (thread_filter_passes(&filter, row->id, row->cpu))
                value_add(&run_ns, row->value[THREAD_RUN_NS]);
        for (size_t point = (size_t)from; (double)point < to; point++) {
            grid.parts[point] =
                fmax(grid.parts[point], (double)run_ns / (double)interval_duration_ns(interval));
            grid.wholes[point] = 1;
        }
    }
    grid_finish(&grid, 1, false, values);
    thread_filter_fini(&filter);
}
