#include "model/query/samples.h"

#include "model/path.h"

#define LAYER_BIT(layer) (1U << (layer))

struct sample_walk {
    const struct scope *scope;
    struct catalog *catalog;
    struct thread_filter threads;
    struct unit unit;
    unsigned layers;
    bool converts_to_time;     /* the event is not a clock, but stands beside weights that are */
    struct map python;         /* the processes with Python samples in this interval */
    struct map run_ns;         /* by thread, in this interval */
    struct map event_weight;   /* likewise */
    VEC(uint8_t) has_function; /* by path: 0 not asked yet, 1 no, 2 yes */
    uint32_t idle_path;
};

bool scope_has_layer(const struct scope *scope, enum layer layer)
{
    struct thread_filter threads;
    bool found = false;

    thread_filter_init(&threads, scope);
    span_each (interval, scope->span) {
        if (layer == LAYER_PYTHON && interval->health[HEALTH_PYTHON_SAMPLES] <= 0)
            continue;
        for (size_t i = 0; i < interval->samples.count && !found; i++) {
            const struct sample *sample = &interval->samples.items[i];

            found = sample->layer == layer &&
                    thread_filter_passes(&threads, sample->thread, sample->cpu);
        }
    }
    thread_filter_fini(&threads);
    return found;
}

struct unit scope_unit(const struct scope *scope)
{
    static const struct unit fixed[] = {
        [WEIGH_OFF_CPU] = {.name = "off-cpu", .is_time = true},
        [WEIGH_WALL] = {.name = "wall", .is_time = true},
        [WEIGH_BRANCHES] = {.name = "branches"},
        [WEIGH_MISPREDICTS] = {.name = "mispredictions"},
    };
    const struct catalog *catalog = &scope->model->catalog;
    const struct focus *focus = scope->focus;
    struct unit unit = fixed[focus->weighting];

    if (focus->event[0])
        unit.counter = catalog_find_counter(catalog, focus->event);
    else if (scope->span.count)
        unit.counter = scope->span.items[scope->span.count - 1]->sampled_counter;
    if (unit.name)
        return unit;

    const struct counter *counter = &catalog->counters.items[unit.counter];

    unit.name = unit.counter ? counter->name : focus->event;
    unit.is_time = counter->is_time;
    if (!unit.is_time &&
        (focus->frames == FRAMES_PYTHON ||
         (focus->frames == FRAMES_BY_PROCESS && scope_has_layer(scope, LAYER_PYTHON)))) {
        unit.name = "cpu-clock";
        unit.is_time = true;
    }
    return unit;
}

static unsigned layers_of(const struct focus *focus)
{
    static const unsigned on_cpu[] = {
        [FRAMES_NATIVE] = LAYER_BIT(LAYER_CPU),
        [FRAMES_PYTHON] = LAYER_BIT(LAYER_PYTHON),
        [FRAMES_BY_PROCESS] = LAYER_BIT(LAYER_CPU) | LAYER_BIT(LAYER_PYTHON),
    };
    const unsigned layers[] = {
        [WEIGH_ON_CPU] = on_cpu[focus->frames],
        [WEIGH_OFF_CPU] = LAYER_BIT(LAYER_WAIT),
        [WEIGH_WALL] = on_cpu[focus->frames] | LAYER_BIT(LAYER_WAIT),
        [WEIGH_BRANCHES] = LAYER_BIT(LAYER_BRANCH),
        [WEIGH_MISPREDICTS] = LAYER_BIT(LAYER_MISPREDICT),
    };

    return layers[focus->weighting];
}

static void index_interval(struct sample_walk *walk, const struct interval *interval)
{
    map_clear(&walk->python);
    map_clear(&walk->run_ns);
    map_clear(&walk->event_weight);
    if ((walk->layers & LAYER_BIT(LAYER_PYTHON)) && interval->health[HEALTH_PYTHON_SAMPLES] > 0)
        vec_each (sample, &interval->samples)
            if (sample->layer == LAYER_PYTHON)
                map_insert(&walk->python, walk->catalog->threads.items[sample->thread].process);
    if (!walk->converts_to_time)
        return;
    vec_each (row, &interval->tables[ENTITY_THREAD].rows)
        if (row->value[THREAD_RUN_NS] > 0)
            map_insert(&walk->run_ns, row->id)->value += (uint64_t)row->value[THREAD_RUN_NS];
    vec_each (sample, &interval->samples)
        if (sample->layer == LAYER_CPU && sample->counter == walk->unit.counter)
            map_insert(&walk->event_weight, sample->thread)->value += sample->weight;
}

/* The sample's part of its thread's running time. */
static uint64_t as_time(const struct sample_walk *walk, const struct sample *sample)
{
    uint64_t whole = map_get(&walk->event_weight, sample->thread);

    if (!whole)
        return 0;
    return (uint64_t)((unsigned __int128)sample->weight * map_get(&walk->run_ns, sample->thread) /
                      whole);
}

static bool path_has_function(struct sample_walk *walk, uint32_t id)
{
    if (!id)
        return false;
    if (id >= walk->has_function.count)
        vec_resize(&walk->has_function, walk->catalog->paths.count);
    if (!walk->has_function.items[id]) {
        const struct path *path = &walk->catalog->paths.items[id];
        bool has = walk->catalog->functions.items[path->function].key ==
                       walk->scope->focus->function_key ||
                   path_has_function(walk, path->parent);

        walk->has_function.items[id] = has ? 2 : 1;
    }
    return walk->has_function.items[id] == 2;
}

/* The path to show for a sample, or 0 if the focus leaves it out. */
static uint32_t path_in_focus(struct sample_walk *walk, const struct sample *sample)
{
    struct catalog *catalog = walk->catalog;
    const struct focus *focus = walk->scope->focus;
    uint32_t path = catalog_path(catalog, sample->stack);
    uint32_t folded = path;

    if (focus->folds_kernel || focus->function_key)
        folded = catalog->paths.items[path].folded;
    if (!focus->library_key && !focus->function_key && sample->layer != LAYER_WAIT)
        return folded;

    const struct function *leaf = path_function(catalog, path);
    bool is_idle = sample->layer == LAYER_WAIT && leaf->kind == FILE_IDLE_WAIT;

    if (focus->library_key && leaf->library_key != focus->library_key)
        return 0;
    if (focus->function_key && !path_has_function(walk, path) && !path_has_function(walk, folded) &&
        !(is_idle && path_has_function(walk, walk->idle_path)))
        return 0;
    if (is_idle && focus->folds_idle_waits)
        return walk->idle_path;
    return focus->folds_kernel ? folded : path;
}

static void walk_init(struct sample_walk *walk, const struct scope *scope)
{
    struct catalog *catalog = &scope->model->catalog;

    *walk = (struct sample_walk){
        .scope = scope,
        .catalog = catalog,
        .unit = scope_unit(scope),
        .layers = layers_of(scope->focus),
    };
    walk->converts_to_time = (walk->layers & LAYER_BIT(LAYER_CPU)) && walk->unit.is_time &&
                             !catalog->counters.items[walk->unit.counter].is_time;
    thread_filter_init(&walk->threads, scope);
    if (walk->layers & LAYER_BIT(LAYER_WAIT))
        walk->idle_path = catalog_add_path(
            catalog, 0,
            catalog_add_function(catalog, MARK_IDLE_WAITS, "",
                                 (struct function){.kind = FILE_IDLE_WAIT, .is_idle_fold = true}));
}

void samples_visit(const struct scope *scope, void (*visit)(void *context, const struct hit *hit),
                   void *context)
{
    struct sample_walk walk;

    walk_init(&walk, scope);
    span_each (interval, scope->span) {
        index_interval(&walk, interval);
        vec_each (sample, &interval->samples) {
            struct hit hit = {.interval = interval, .sample = sample, .weight = sample->weight};

            if (!(walk.layers & LAYER_BIT(sample->layer)) ||
                !thread_filter_passes(&walk.threads, sample->thread, sample->cpu))
                continue;
            if (sample->layer == LAYER_CPU) {
                if (sample->counter != walk.unit.counter ||
                    (walk.python.count &&
                     map_find(&walk.python, walk.catalog->threads.items[sample->thread].process)))
                    continue;
                if (walk.converts_to_time)
                    hit.weight = as_time(&walk, sample);
            }
            hit.path = path_in_focus(&walk, sample);
            if (hit.path)
                visit(context, &hit);
        }
    }
    thread_filter_fini(&walk.threads);
    map_fini(&walk.python);
    map_fini(&walk.run_ns);
    map_fini(&walk.event_weight);
    vec_free(&walk.has_function);
}

struct kernel_share {
    const struct catalog *catalog;
    uint64_t in_kernel;
    uint64_t in_all;
    bool is_unfolded;
};

static void add_to_share(void *context, const struct hit *hit)
{
    struct kernel_share *share = context;
    const struct function *leaf = path_function(share->catalog, hit->path);

    share->in_all += hit->sample->count;
    if (leaf->kind == FILE_KERNEL) {
        share->in_kernel += hit->sample->count;
        share->is_unfolded |= !leaf->is_kernel_step;
    }
}

bool scope_shows_kernel(const struct scope *scope)
{
    struct kernel_share share = {.catalog = &scope->model->catalog};

    samples_visit(scope, add_to_share, &share);
    /* Three samples and 3% are what interrupts alone give a program that never calls it. */
    return share.is_unfolded || share.in_kernel > 3 + share.in_all * 3 / 100;
}
