#include "collect/tasks/slices.h"

void slices_add(struct slices *slices, struct builder *builder, struct slice slice, bool joins)
{
    struct interval *interval = builder_interval(builder);
    struct map_entry *entry = map_insert(&slices->last, (uint16_t)slice.cpu);
    struct slice *last = entry->value ? &interval->slices.items[entry->value - 1] : NULL;
    bool is_full = interval->slices.count >= slices->limit;

    slice.start_ns += builder->wall_offset_ns;
    slice.end_ns += builder->wall_offset_ns;
    if (last && slice.start_ns < last->end_ns)
        slice.start_ns = last->end_ns;
    if (slice.start_ns >= slice.end_ns)
        return;
    if (is_full || slice.end == SLICE_LOST) {
        slice.thread = 0;
        slice.priority = PRIORITY_UNKNOWN;
        slice.end = SLICE_LOST;
        joins = true;
    }
    if (last && joins && last->thread == slice.thread &&
        (is_full || last->end_ns == slice.start_ns)) {
        last->end_ns = slice.end_ns;
        last->end = slice.end;
        return;
    }
    vec_push(&interval->slices, slice);
    entry->value = interval->slices.count;
}

void slices_restart(struct slices *slices)
{
    map_clear(&slices->last);
}

void slices_fini(struct slices *slices)
{
    map_fini(&slices->last);
}
