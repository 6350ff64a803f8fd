#include "collect/unwind/join.h"

#include "base/hash.h"

#define FRAME_LIMIT 12000
#define THREAD_LIMIT 4000
#define JOIN_AMBIGUOUS UINT64_MAX

/* Until a thread has a stack truncated, one in so many of its deep ones is remembered. */
#define DEEP_STRIDE 8

void joins_fini(struct joins *joins)
{
    vec_free(&joins->frames);
    map_fini(&joins->by_path);
    map_fini(&joins->by_position);
    map_fini(&joins->truncated_threads);
}

static uint64_t position_key(uint64_t thread_key, struct position position)
{
    return hash_pair(thread_key + position.pc, position.sp);
}

static struct root *roots_of(struct joins *joins, const struct maps *maps)
{
    return joins->roots[(unsigned)maps->pid % ROOT_SLOTS];
}

/* A process has two roots, the main thread's and the others'; the older of any more gives way. */
static void remember_root(struct joins *joins, const struct walk *walk)
{
    struct root *roots = roots_of(joins, walk->maps);
    struct root root = {.generation = walk->maps->generation};

    if (walk->count <= ROOT_DEPTH)
        return;
    for (size_t i = 0; i < ROOT_DEPTH; i++)
        root.pcs[i] = walk->positions[walk->count - 1 - i].pc;
    if (roots[0].pcs[0] != root.pcs[0])
        roots[1] = roots[0];
    roots[0] = root;
}

void joins_add_root(struct joins *joins, struct walk *walk)
{
    const struct root *roots = roots_of(joins, walk->maps);

    for (const struct root *root = roots; root < roots + 2; root++) {
        for (size_t depth = 1; depth < ROOT_DEPTH; depth++) {
            if (root->generation != walk->maps->generation || root->pcs[depth] != walk_pc(walk))
                continue;
            while (depth-- > 0 && walk->count < walk->limit)
                walk->places[walk->count++] = maps_place(walk->maps, root->pcs[depth] - 1);
            return;
        }
    }
}

void joins_remember(struct joins *joins, uint64_t thread_key, const struct walk *walk, bool is_deep)
{
    uint64_t path = 0;
    uint32_t caller = 0;

    remember_root(joins, walk);
    if (!map_find(&joins->truncated_threads, thread_key) &&
        (!is_deep || joins->passed_over++ % DEEP_STRIDE))
        return;
    if (joins->frames.count > FRAME_LIMIT) {
        joins->frames.count = 0;
        map_clear(&joins->by_path);
        map_clear(&joins->by_position);
    }
    /* The innermost frame is at no call, so no other stack can pass through it. */
    for (size_t i = walk->count; i-- > 1;) {
        uint64_t key = position_key(thread_key, walk->positions[i]);

        path = hash_mix(path + key + walk->places[i].file->key);

        struct map_entry *entry = map_insert(&joins->by_path, path);

        if (!entry->value) {
            struct map_entry *seen = map_insert(&joins->by_position, key);

            vec_push(&joins->frames,
                     (struct join_frame){walk->places[i].file->key, walk->places[i].offset, caller,
                                         (uint32_t)(walk->count - i)});
            entry->value = joins->frames.count;
            seen->value = seen->value ? JOIN_AMBIGUOUS : entry->value;
        }
        caller = (uint32_t)entry->value;
    }
}

bool joins_finish(struct joins *joins, uint64_t thread_key, struct walk *walk)
{
    if (joins->truncated_threads.count > THREAD_LIMIT)
        map_clear(&joins->truncated_threads);
    map_insert(&joins->truncated_threads, thread_key);

    const struct place *last = &walk->places[walk->count - 1];
    struct position position = walk->positions[walk->count - 1];
    uint64_t number = map_get(&joins->by_position, position_key(thread_key, position));

    if (!position.sp || !number || number == JOIN_AMBIGUOUS)
        return false;

    const struct join_frame *frame = &joins->frames.items[number - 1];
    size_t count = walk->count;

    if (frame->file_key != last->file->key || count + frame->depth > walk->limit)
        return false;
    while (frame->caller) {
        frame = &joins->frames.items[frame->caller - 1];

        const struct dso *dso = dsos_find(walk->maps->dsos, frame->file_key);

        if (!dso || dso->file.key != frame->file_key)
            return false;
        walk->places[count++] = (struct place){.file = &dso->file, .offset = frame->offset};
    }
    walk->count = count;
    return true;
}
