#include "model/brief_threads.h"

#include "base/hash.h"

/* The one thread that stands for all retired threads of this one's name and cgroup. */
static uint32_t stand_in(struct catalog *catalog, uint32_t id)
{
    struct thread thread = catalog->threads.items[id];
    struct process process = {
        .pid = -1, .key = hash_pair(hash_text(thread.comm), 0), .name = thread.comm};

    thread.process = catalog_find_process(catalog, process.key);
    if (!thread.process)
        thread.process = catalog_add_process(catalog, &process);
    thread.key = hash_pair(process.key, 1);
    thread.tid = -1;
    thread.birth_ns = 0;
    thread.kind = THREAD_KIND_OTHER;
    return catalog_add_thread(catalog, &thread);
}

static int largest_value_first(const void *first, const void *second)
{
    return COMPARE(((const struct map_entry *)second)->value,
                   ((const struct map_entry *)first)->value);
}

void brief_threads_find(struct map *brief, const struct catalog *catalog, struct span span,
                        size_t spared)
{
    VEC(struct map_entry) ranked = {0};

    span_each (interval, span)
        vec_each (row, &interval->tables[ENTITY_THREAD].rows)
            if (row->value[THREAD_EXIT_NS] != MISSING)
                map_insert(brief, catalog->threads.items[row->id].key);
    span_each (interval, span) {
        vec_each (row, &interval->tables[ENTITY_THREAD].rows) {
            struct map_entry *entry = map_find(brief, catalog->threads.items[row->id].key);

            if (entry && row->value[THREAD_RUN_NS] > 0)
                entry->value += (uint64_t)row->value[THREAD_RUN_NS];
        }
    }
    map_each (entry, brief)
        vec_push(&ranked, *entry);
    vec_sort(&ranked, largest_value_first);
    for (size_t i = 0; i < ranked.count && i < spared; i++)
        map_remove(brief, ranked.items[i].key);
    vec_free(&ranked);
}

static void retire(struct catalog *catalog, const struct map *brief, struct interval *interval)
{
    uint32_t last = 0;
    uint32_t last_shown = 0;

    vec_each (sample, &interval->samples) {
        if (sample->thread != last) {
            last = sample->thread;
            last_shown =
                map_find(brief, catalog->threads.items[last].key) ? stand_in(catalog, last) : last;
        }
        sample->thread = last_shown;
    }
    vec_each (row, &interval->tables[ENTITY_THREAD].rows) {
        if (map_find(brief, catalog->threads.items[row->id].key)) {
            row->id = stand_in(catalog, row->id);
            vec_each (field, &entity_fields[ENTITY_THREAD])
                if (field->over_time == MERGE_LAST)
                    row->value[field->index] = MISSING;
        }
    }
}

static void drop_threadless_processes(const struct catalog *catalog, struct interval *interval)
{
    struct table *processes = &interval->tables[ENTITY_PROCESS];
    struct map living = {0};
    size_t kept = 0;

    vec_each (row, &interval->tables[ENTITY_THREAD].rows)
        map_insert(&living, catalog->threads.items[row->id].process);
    vec_each (row, &processes->rows)
        if (map_find(&living, row->id))
            processes->rows.items[kept++] = *row;
    processes->rows.count = kept;
    vec_trim(&processes->rows);
    map_fini(&living);
}

bool brief_threads_are_in(const struct map *brief, const struct catalog *catalog,
                          const struct interval *interval)
{
    vec_each (row, &interval->tables[ENTITY_THREAD].rows)
        if (map_find(brief, catalog->threads.items[row->id].key))
            return true;
    return false;
}

struct interval *brief_threads_merge(const struct map *brief, struct catalog *catalog,
                                     struct span span)
{
    for (size_t i = 0; brief->count && i < span.count; i++)
        retire(catalog, brief, span.items[i]);

    struct interval *merged = span_merge(span);

    if (brief->count)
        drop_threadless_processes(catalog, merged);
    return merged;
}
