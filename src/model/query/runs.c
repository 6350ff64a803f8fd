/* Longest runs, and the stalls among them. */
#include "base/clock.h"
#include "base/hash.h"
#include "model/query/functions.h"
#include "model/query/sample_gaps.h"

#include <sys/param.h>

/* A longest run is shown if the gaps in doubt could add no more than one part in so many. */
#define DOUBT_PARTS 4

#define STALL_NS (20 * NS_PER_MS)
#define STALL_SAMPLES 4
#define STALL_CONCENTRATION 0.8 /* of its samples lie in long runs */
#define STALL_TURNOVER 10       /* quick calls that the thread makes for each long run */
#define TURNOVER_DEPTHS 64

struct open_run {
    uint32_t path;
    uint32_t first_time;
    uint64_t start_ns;
};

/* One thread's samples, in order. */
struct track {
    VEC(struct open_run) open; /* the current path, outermost first */
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t period_ns;
    uint32_t sample_times;
    uint32_t turnover[TURNOVER_DEPTHS]; /* how often the path changed at each depth */
    struct sample_gaps gaps;
};

struct run {
    uint32_t function;
    uint32_t sample_times;
    uint64_t length_ns;
};

struct run_tally {
    uint64_t longest_ns;
    uint32_t longest_samples;
    uint32_t path; /* where the longest run was */
    uint32_t depth;
    const struct track *track;
    uint64_t sample_times;
    uint64_t long_samples;
    uint32_t long_runs;
    bool is_stall;
    const struct open_run *leaving; /* scratch, while a path changes */
};

struct run_search {
    const struct scope *scope;
    const struct catalog *catalog;
    const struct interval *interval;
    VEC(uint32_t) paths; /* of the interval's samples; 0 if out of focus */
    struct map tracks;
    VEC(struct run_tally) tallies; /* by function */
    VEC(struct run) runs;          /* those long enough to matter to a stall */
    VEC(struct open_run) entering;
    struct slice_list losses; /* of the interval */
    bool lacks_detail;
    bool joins_doubts; /* a gap that the thread may have slept in does not end a run */
    bool has_doubts;
};

static struct run_tally *tally_of(struct run_search *search, uint32_t path)
{
    return &search->tallies.items[search->catalog->paths.items[path].function];
}

static void end_run(struct run_search *search, const struct track *track,
                    const struct open_run *open)
{
    struct run_tally *tally = tally_of(search, open->path);
    struct run run = {
        .function = search->catalog->paths.items[open->path].function,
        .sample_times = track->sample_times - open->first_time,
        .length_ns = track->last_ns - open->start_ns + track->period_ns,
    };

    if (track->last_ns < span_start_ns(search->scope->span))
        return;
    tally->sample_times += run.sample_times;
    if (run.length_ns >= STALL_NS / 4)
        vec_push(&search->runs, run);
    /* One sample says nothing of a length. */
    if (run.sample_times > 1 && run.length_ns > tally->longest_ns) {
        tally->longest_ns = run.length_ns;
        tally->longest_samples = run.sample_times;
        tally->path = open->path;
        tally->depth = (uint32_t)(open - track->open.items);
        tally->track = track;
    }
}

/* Ends the runs of the functions that leave the stack, and begins those of the ones that enter. */
static void move_to(struct run_search *search, struct track *track, uint32_t path, uint64_t time_ns)
{
    const struct path *paths = search->catalog->paths.items;
    size_t shared = track->open.count;

    /* A parent's id is below its children's, so the higher of two paths is never the shared one. */
    search->entering.count = 0;
    for (uint32_t old; path != (old = shared ? track->open.items[shared - 1].path : 0);) {
        if (path > old) {
            vec_push(&search->entering, (struct open_run){path, track->sample_times, time_ns});
            path = paths[path].parent;
        } else if (!paths[old].is_repeat) {
            tally_of(search, old)->leaving = &track->open.items[--shared];
        } else {
            shared--;
        }
    }
    vec_each (entering, &search->entering) {
        struct run_tally *tally = tally_of(search, entering->path);

        if (tally->leaving && !paths[entering->path].is_repeat) {
            entering->first_time = tally->leaving->first_time;
            entering->start_ns = tally->leaving->start_ns;
            tally->leaving = NULL;
        }
    }
    for (size_t depth = shared; depth < track->open.count; depth++) {
        struct run_tally *tally = tally_of(search, track->open.items[depth].path);

        if (tally->leaving)
            end_run(search, track, tally->leaving);
        tally->leaving = NULL;
    }
    if (shared < track->open.count && shared < TURNOVER_DEPTHS)
        track->turnover[shared]++;
    track->open.count = shared;
    for (size_t i = search->entering.count; i-- > 0;)
        vec_push(&track->open, search->entering.items[i]);
}

static struct track *track_of(struct run_search *search, uint32_t thread, bool adds)
{
    uint64_t key = search->catalog->threads.items[thread].key;
    struct track *track = map_pointer(&search->tracks, key);

    if (!track && adds)
        track = map_insert(&search->tracks, key)->pointer = xcalloc(1, sizeof *track);
    return track;
}

static void note_states(struct run_search *search)
{
    const struct interval *interval = search->interval;

    search->losses.count = 0;
    vec_each (slice, &interval->slices) {
        struct track *track = track_of(search, slice->thread, false);

        if (slice->end == SLICE_LOST)
            vec_push(&search->losses, slice);
        else if (track)
            vec_push(&track->gaps.slices, slice);
    }
    vec_each (row, &interval->tables[ENTITY_THREAD].rows) {
        struct track *track = track_of(search, row->id, false);

        if (track)
            sample_gaps_add_row(&track->gaps, interval, row);
    }
    map_each (entry, &search->tracks)
        sample_gaps_begin(&((struct track *)entry->pointer)->gaps);
}

static uint64_t period_ns(const struct run_search *search, const struct sample *sample)
{
    int64_t hz = search->interval->health[HEALTH_SAMPLE_HZ];

    if (sample->count &&
        (sample->layer == LAYER_PYTHON || search->catalog->counters.items[sample->counter].is_time))
        return sample->weight / sample->count;
    return hz > 0 ? NS_PER_S / (uint64_t)hz : 0;
}

static void follow_interval(struct run_search *search)
{
    const struct interval *interval = search->interval;

    if (!interval)
        return;
    search->lacks_detail |=
        !interval->sample_times.count && interval->start_ns >= span_start_ns(search->scope->span);
    vec_resize(&search->tallies, search->catalog->functions.count);
    note_states(search);
    vec_each (sample_time, &interval->sample_times) {
        const struct sample *sample = &interval->samples.items[sample_time->sample];
        uint32_t path = search->paths.items[sample_time->sample];
        uint64_t time_ns = interval->start_ns + sample_time->time_us * NS_PER_US;

        if (!path)
            continue;

        struct track *track = track_of(search, sample->thread, true);

        if (time_ns < track->last_ns)
            time_ns = track->last_ns;

        enum gap_kind gap = sample_gaps_next(&track->gaps, interval, &search->losses, time_ns,
                                             period_ns(search, sample));

        search->has_doubts |= gap == GAP_IN_DOUBT;
        if (gap == GAP_ASLEEP || (gap == GAP_IN_DOUBT && !search->joins_doubts))
            move_to(search, track, 0, time_ns);
        move_to(search, track, path, time_ns);
        if (!track->sample_times++)
            track->first_ns = time_ns;
        track->last_ns = time_ns;
        track->period_ns = period_ns(search, sample);
    }
    if (interval->health[HEALTH_TIMES_DROPPED] > 0)
        map_each (entry, &search->tracks)
            move_to(search, entry->pointer, 0, 0);
}

static void add_hit(void *context, const struct hit *hit)
{
    struct run_search *search = context;
    const struct interval *interval = hit->interval;

    if (hit->sample->layer != LAYER_CPU && hit->sample->layer != LAYER_PYTHON)
        return;
    if (interval != search->interval) {
        follow_interval(search);
        search->interval = interval;
        search->paths.count = 0;
        vec_resize(&search->paths, interval->samples.count);
    }
    search->paths.items[hit->sample - interval->samples.items] = hit->path;
    track_of(search, hit->sample->thread, true);
}

static double concentration(const struct run_tally *tally)
{
    return (double)tally->long_samples / (double)tally->sample_times;
}

/* Long runs, few of them, that hold up a thread which is otherwise turning over quickly. */
static bool looks_like_stall(const struct run_search *search, const struct run_tally *tally)
{
    const struct track *track = tally->track;
    uint64_t turnover = 0;

    if (tally->longest_ns < STALL_NS || tally->longest_samples < STALL_SAMPLES)
        return false;
    for (uint32_t depth = 0; depth <= tally->depth && depth < TURNOVER_DEPTHS; depth++)
        turnover += track->turnover[depth];
    return concentration(tally) >= STALL_CONCENTRATION &&
           tally->sample_times * 2 <= track->sample_times &&
           turnover >= (uint64_t)STALL_TURNOVER * tally->long_runs &&
           (track->last_ns - track->first_ns) * 2 >= span_duration_ns(search->scope->span) &&
           search->catalog->functions.items[tally - search->tallies.items].kind != FILE_MARK;
}

/*
 * A stall's callers and callees share its runs. The one that explains them is the outermost that
 * does nothing else: a caller that also dispatches quick work gives way to its callee.
 */
static void choose_stalls(struct run_search *search)
{
    const struct path *paths = search->catalog->paths.items;

    for (int pass = 0; pass < 2; pass++) {
        vec_each (tally, &search->tallies) {
            for (uint32_t up = paths[tally->path].parent; tally->is_stall && up;
                 up = paths[up].parent) {
                struct run_tally *caller = tally_of(search, up);

                if (caller->is_stall && pass == 1)
                    tally->is_stall = false;
                else if (caller->is_stall && tally->longest_ns * 4 >= caller->longest_ns * 3 &&
                         concentration(tally) > concentration(caller) + 0.02)
                    caller->is_stall = false;
            }
        }
    }
}

static void find_stalls(struct run_search *search)
{
    vec_each (run, &search->runs) {
        struct run_tally *tally = &search->tallies.items[run->function];

        tally->long_runs += run->length_ns * 2 >= tally->longest_ns;
        if (run->length_ns * 4 >= tally->longest_ns)
            tally->long_samples += run->sample_times;
    }
    vec_each (tally, &search->tallies)
        tally->is_stall = looks_like_stall(search, tally);
    choose_stalls(search);
}

/* The span with the interval before it, so that a run across its start is seen whole. */
static struct span with_lead_in(const struct scope *scope)
{
    vec_each (interval, &scope->model->history.intervals)
        if (interval + 1 == scope->span.items && scope->span.count)
            return (struct span){interval, scope->span.count + 1};
    return scope->span;
}

/* A tally for each function that the catalog then has; all are zero if the span lacks detail. */
static struct run_tally *search_runs(const struct scope *scope, bool joins_doubts, bool *has_doubts)
{
    struct run_search search = {
        .scope = scope, .catalog = &scope->model->catalog, .joins_doubts = joins_doubts};
    struct focus focus = *scope->focus;

    /* Samples outside the function in focus still end its runs. */
    focus.function_key = focus.library_key = 0;
    samples_visit(&(struct scope){scope->model, with_lead_in(scope), &focus}, add_hit, &search);
    follow_interval(&search);
    vec_resize(&search.tallies, search.catalog->functions.count);
    map_each (entry, &search.tracks)
        move_to(&search, entry->pointer, 0, 0);
    find_stalls(&search);
    if (search.lacks_detail)
        memset(search.tallies.items, 0, search.tallies.count * sizeof *search.tallies.items);
    map_each (entry, &search.tracks) {
        struct track *track = entry->pointer;

        vec_free(&track->open);
        vec_free(&track->gaps.slices);
        free(track);
    }
    map_fini(&search.tracks);
    vec_free(&search.paths);
    vec_free(&search.runs);
    vec_free(&search.entering);
    vec_free(&search.losses);
    *has_doubts = search.has_doubts;
    return search.tallies.items;
}

/* Only the runs that are known to be whole, and that no other can be much longer than. */
static struct run_tally *tally_runs(const struct scope *scope)
{
    bool has_doubts;
    struct run_tally *tallies = search_runs(scope, false, &has_doubts);
    size_t count = scope->model->catalog.functions.count;
    struct run_tally *at_most = has_doubts ? search_runs(scope, true, &has_doubts) : NULL;

    for (size_t i = 0; at_most && i < count; i++)
        if (at_most[i].longest_ns > tallies[i].longest_ns + tallies[i].longest_ns / DOUBT_PARTS)
            tallies[i] = (struct run_tally){0};
    free(at_most);
    return tallies;
}

static void set_runs(struct function_row *row, const struct run_tally *tally, struct span span)
{
    if (!tally->longest_ns)
        return;
    row->longest_run_ns = (int64_t)MIN(tally->longest_ns, span_duration_ns(span));
    row->long_runs = tally->long_runs;
    row->is_stall = tally->is_stall;
}

void functions_find_runs(struct function_table *table, const struct scope *scope)
{
    struct run_tally *tallies = tally_runs(scope);

    vec_each (row, &table->rows)
        set_runs(row, &tallies[row->function], scope->span);
    free(tallies);
}

static bool is_in_focus(const struct scope *scope, uint32_t function)
{
    struct profile profile;
    bool found = false;

    if (!scope->focus->function_key && !scope->focus->library_key)
        return true;
    profile_query(&profile, scope);
    vec_each (node, &profile.nodes)
        found |= node->function == function;
    profile_fini(&profile);
    return found;
}

struct function_row worst_stall_query(const struct scope *scope)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct run_tally *tallies = tally_runs(scope);
    struct function_row worst = {0};

    for (uint32_t id = 1, count = (uint32_t)catalog->functions.count; id < count; id++) {
        if (tallies[id].is_stall && tallies[id].longest_ns > tallies[worst.function].longest_ns &&
            !catalog->functions.items[id].is_pending && is_in_focus(scope, id)) {
            worst.function = id;
            set_runs(&worst, &tallies[id], scope->span);
        }
    }
    free(tallies);
    return worst;
}
