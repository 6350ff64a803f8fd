#include "ui/views/view.h"

extern const struct view cpus_view, threads_view, functions_view, chains_view, flame_view,
    timeline_view, annotate_view;

const struct view *const views[VIEW_COUNT] = {
    [VIEW_CPUS] = &cpus_view,           [VIEW_THREADS] = &threads_view,
    [VIEW_FUNCTIONS] = &functions_view, [VIEW_CHAINS] = &chains_view,
    [VIEW_FLAME] = &flame_view,         [VIEW_TIMELINE] = &timeline_view,
    [VIEW_ANNOTATE] = &annotate_view,
};
