#include "model/query/lanes.h"

#include "base/sorted.h"
#include "model/query/keyed.h"

#include <sys/param.h>

#define MINOR_RATIO 50
#define HANDOVER_NS 20000 /* the longest pause between two slices that still follow at once */
#define SLOW_WAKEUP_SHARE 0.1
#define RIVAL_LIMIT 8 /* threads told apart within one tile */

/* Light enough for dark text, and none is the orange of waiting. */
static const uint8_t colors[] = {75, 114, 176, 227, 80, 210, 141, 149, 218, 69, 72, 189};

static bool lacks_detail(const struct interval *interval)
{
    vec_each (row, &interval->tables[ENTITY_THREAD].rows)
        if (row->value[THREAD_RUN_NS] > 0)
            return !interval->slices.count;
    return false;
}

struct sorter {
    struct lanes *lanes;
    struct thread_filter filter;
    struct stretch ranked;
    struct map by_key;       /* index + 1 */
    VEC(uint32_t) by_cpu;    /* likewise, to spare each slice a hash */
    VEC(uint32_t) by_thread; /* likewise */
};

static struct lane *lane_with(struct sorter *sorter, uint32_t *known, uint64_t key, int16_t cpu)
{
    if (!*known) {
        struct lane *lane = keyed_item(&sorter->lanes->all, &sorter->by_key, key,
                                       (struct lane){.key = key, .cpu = cpu});

        *known = (uint32_t)(lane - sorter->lanes->all.items) + 1;
    }
    return &sorter->lanes->all.items[*known - 1];
}

static void add_slice(struct sorter *sorter, const struct slice *slice)
{
    const struct thread *thread = &sorter->lanes->catalog->threads.items[slice->thread];

    if (slice->end == SLICE_LOST)
        vec_push(&sorter->lanes->uncertain, (struct stretch){slice->start_ns, slice->end_ns});

    struct lane *lane =
        lane_with(sorter, &sorter->by_cpu.items[slice->cpu], (uint64_t)slice->cpu + 1, slice->cpu);

    vec_push(&lane->slices, slice);
    if (!thread_has_lane(thread) || !thread_filter_has(&sorter->filter, slice->thread))
        return;
    lane = lane_with(sorter, &sorter->by_thread.items[slice->thread], thread->key, CPU_UNKNOWN);
    lane->thread = slice->thread;
    if (slice->start_ns < sorter->ranked.end_ns && slice->end_ns > sorter->ranked.start_ns)
        lane->rank_ns += MIN(slice->end_ns, sorter->ranked.end_ns) -
                         MAX(slice->start_ns, sorter->ranked.start_ns);
    if (focus_has_cpu(sorter->filter.focus, slice->cpu))
        lane->run_ns += slice->end_ns - slice->start_ns;
    vec_push(&lane->slices, slice);
}

static int slice_order(const void *first, const void *second)
{
    return COMPARE((*(const struct slice *const *)first)->start_ns,
                   (*(const struct slice *const *)second)->start_ns);
}

static void sort_slices(struct lane *lane)
{
    for (size_t i = 1; i < lane->slices.count; i++) {
        if (slice_order(&lane->slices.items[i - 1], &lane->slices.items[i]) > 0) {
            vec_sort(&lane->slices, slice_order);
            return;
        }
    }
}

/* Unless ranked, threads go by id, so that their lanes stay put; the barely active go last. */
static int lane_order(const void *first, const void *second, void *context)
{
    const struct thread *threads = ((const struct lanes *)context)->catalog->threads.items;
    const struct lane *a = first;
    const struct lane *b = second;

    if (a->cpu != b->cpu)
        return COMPARE((uint32_t)a->cpu, (uint32_t)b->cpu);
    if (a->rank_ns != b->rank_ns)
        return COMPARE(b->rank_ns, a->rank_ns);
    if (a->is_minor != b->is_minor)
        return COMPARE(a->is_minor, b->is_minor);
    return COMPARE(threads[a->thread].tid, threads[b->thread].tid);
}

static void keep_in_focus(struct lanes *lanes, const struct focus *focus)
{
    uint64_t most_ns = 0;
    size_t kept = 0;

    vec_each (lane, &lanes->all) {
        if (lane->thread ? lane->run_ns > 0 : focus_has_cpu(focus, lane->cpu)) {
            most_ns = MAX(most_ns, lane->run_ns);
            lanes->cpu_count += !lane->thread;
            sort_slices(lane);
            lanes->all.items[kept++] = *lane;
        } else {
            vec_free(&lane->slices);
        }
    }
    lanes->all.count = kept;
    vec_each (lane, &lanes->all)
        lane->is_minor = lane->run_ns < most_ns / MINOR_RATIO;
    if (kept)
        qsort_r(lanes->all.items, kept, sizeof *lanes->all.items, lane_order, lanes);
}

/* A colour follows from the id, so that it lasts, and gives way only to avoid an earlier lane's. */
static void dress_threads(struct lanes *lanes)
{
    unsigned taken = 0;

    for (size_t i = lanes->cpu_count; i < lanes->all.count; i++) {
        struct lane *lane = &lanes->all.items[i];
        size_t rank = i - lanes->cpu_count;
        size_t color = (uint32_t)lanes->catalog->threads.items[lane->thread].tid % LENGTH(colors);

        while (rank < LENGTH(colors) && taken >> color & 1)
            color = (color + 1) % LENGTH(colors);
        taken |= 1U << color;
        lane->color = colors[color];
        lane->letter = (char)(rank < 26 ? 'A' + rank : '#');
        vec_each (slice, &lane->slices)
            lanes->lane_of_thread[(*slice)->thread] = (uint32_t)i + 1;
    }
}

static int stretch_order(const void *first, const void *second)
{
    return COMPARE(((const struct stretch *)first)->start_ns,
                   ((const struct stretch *)second)->start_ns);
}

static void join_uncertain(struct lanes *lanes)
{
    struct stretch *kept = NULL;

    vec_each (blank, &lanes->blanks)
        vec_push(&lanes->uncertain, *blank);
    vec_sort(&lanes->uncertain, stretch_order);
    vec_each (next, &lanes->uncertain) {
        if (kept && next->start_ns <= kept->end_ns) {
            kept->end_ns = MAX(kept->end_ns, next->end_ns);
        } else {
            kept = kept ? kept + 1 : next;
            *kept = *next;
        }
    }
    lanes->uncertain.count = kept ? (size_t)(kept - lanes->uncertain.items) + 1 : 0;
}

/* A thread's row has all of its time on the run queue, and its slices only that after preemption.
 */
static void find_slow_wakeups(struct lanes *lanes, const struct interval *interval)
{
    struct stretch stretch = {interval->start_ns, interval->end_ns};

    vec_each (row, &interval->tables[ENTITY_THREAD].rows) {
        if (!lanes->lane_of_thread[row->id] || row->value[THREAD_PREEMPTED_NS] <= 0)
            continue;

        struct lane *lane = &lanes->all.items[lanes->lane_of_thread[row->id] - 1];
        struct tile tile = lane_tile(lanes, lane, stretch);
        double blocked_ns = (double)(tile.ns[LANE_BLOCKED] + tile.ns[LANE_WOKEN]);
        double queued_ns = (double)row->value[THREAD_PREEMPTED_NS] -
                           (double)(tile.ns[LANE_PREEMPTED] + tile.ns[LANE_UNKNOWN]);
        /* Where its state is not known, it is taken to have gone on in the same way. */
        double share = queued_ns / (blocked_ns + (double)tile.ns[LANE_EMPTY] + 1);

        if (blocked_ns > 0 && share >= SLOW_WAKEUP_SHARE) {
            vec_push(&lane->slow_wakeups, (struct slow_wakeups){stretch, MIN(share, 1)});
            lanes->has_slow_wakeups = true;
        }
    }
}

void lanes_query(struct lanes *lanes, const struct scope *scope, struct stretch ranked)
{
    struct sorter sorter = {.lanes = lanes, .ranked = ranked};
    uint64_t covered_ns = span_start_ns(scope->span);

    *lanes = (struct lanes){
        .catalog = &scope->model->catalog,
        .window = {covered_ns, span_end_ns(scope->span)},
        .lane_of_thread = xcalloc(scope->model->catalog.threads.count, sizeof(uint32_t)),
    };
    vec_resize(&sorter.by_cpu, CPU_LIMIT);
    vec_resize(&sorter.by_thread, scope->model->catalog.threads.count);
    thread_filter_init(&sorter.filter, scope);
    span_each (interval, scope->span) {
        uint64_t known_ns = lacks_detail(interval) ? interval->end_ns : interval->start_ns;

        if (known_ns > covered_ns)
            vec_push(&lanes->blanks, (struct stretch){covered_ns, known_ns});
        covered_ns = MAX(covered_ns, interval->end_ns);
        vec_each (slice, &interval->slices)
            if (slice->end_ns > slice->start_ns && slice->cpu >= 0)
                add_slice(&sorter, slice);
    }
    keep_in_focus(lanes, scope->focus);
    dress_threads(lanes);
    join_uncertain(lanes);
    span_each (interval, scope->span)
        find_slow_wakeups(lanes, interval);
    thread_filter_fini(&sorter.filter);
    map_fini(&sorter.by_key);
    vec_free(&sorter.by_cpu);
    vec_free(&sorter.by_thread);
}

void lanes_fini(struct lanes *lanes)
{
    vec_each (lane, &lanes->all) {
        vec_free(&lane->slices);
        vec_free(&lane->slow_wakeups);
    }
    vec_free(&lanes->all);
    vec_free(&lanes->blanks);
    vec_free(&lanes->uncertain);
    free(lanes->lane_of_thread);
    *lanes = (struct lanes){0};
}

/* How many of the lane's slices have begun by a moment. */
static size_t lane_begun(const struct lane *lane, uint64_t time_ns)
{
    size_t low = 0;

    for (size_t high = lane->slices.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (lane->slices.items[middle]->start_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct slice *lanes_successor(const struct lanes *lanes, const struct slice *slice)
{
    for (size_t i = 0; i < lanes->cpu_count; i++) {
        const struct lane *lane = &lanes->all.items[i];
        size_t next = lane->cpu == slice->cpu ? lane_begun(lane, slice->start_ns) : SIZE_MAX;

        if (next < lane->slices.count && lane->slices.items[next]->end != SLICE_LOST &&
            lane->slices.items[next]->start_ns <= slice->end_ns + HANDOVER_NS)
            return lane->slices.items[next];
    }
    return NULL;
}

/*
 * Narrows a pause between slices to the part around the moment that is all known or all not.
 * After a loss nobody knows what a thread did, until it next runs.
 */
static struct moment doubted(const struct lanes *lanes, const struct lane *lane,
                             struct moment moment, uint64_t time_ns)
{
    const struct stretch *doubts = lane->thread ? lanes->uncertain.items : lanes->blanks.items;
    size_t count = lane->thread ? lanes->uncertain.count : lanes->blanks.count;

    for (size_t i = count_up_to(doubts, count, sizeof *doubts, offsetof(struct stretch, end_ns),
                                moment.stretch.start_ns);
         i < count && doubts[i].start_ns < moment.stretch.end_ns; i++) {
        struct stretch doubt = doubts[i];

        if (doubt.start_ns > time_ns) {
            moment.stretch.end_ns = doubt.start_ns;
            break;
        }
        moment.slice = NULL;
        moment.state = time_ns < doubt.end_ns ? LANE_UNKNOWN : LANE_EMPTY;
        moment.stretch.start_ns =
            time_ns < doubt.end_ns ? MAX(doubt.start_ns, moment.stretch.start_ns) : doubt.end_ns;
        if (time_ns < doubt.end_ns)
            moment.stretch.end_ns = MIN(doubt.end_ns, moment.stretch.end_ns);
    }
    return moment;
}

/* Of the interval in which a wait ends; or 0. */
static double queued_share_at(const struct lane *lane, uint64_t end_ns)
{
    size_t count = COUNT_UP_TO(&lane->slow_wakeups, stretch.start_ns, end_ns - 1);

    return count && end_ns <= lane->slow_wakeups.items[count - 1].stretch.end_ns
               ? lane->slow_wakeups.items[count - 1].share
               : 0;
}

/* `begun` is lane_begun() at that moment. */
static struct moment part_at(const struct lanes *lanes, const struct lane *lane, size_t begun,
                             uint64_t time_ns)
{
    const struct slice *last = begun ? lane->slices.items[begun - 1] : NULL;
    uint64_t next_ns = begun < lane->slices.count ? lane->slices.items[begun]->start_ns
                                                  : MAX(lanes->window.end_ns, time_ns + 1);
    struct moment moment = {
        LANE_EMPTY, {last ? last->end_ns : lanes->window.start_ns, next_ns}, last, 0};

    if (last && time_ns < last->end_ns) {
        bool is_idle = lanes->catalog->threads.items[last->thread].kind == THREAD_KIND_IDLE;

        moment.stretch = (struct stretch){last->start_ns, MIN(last->end_ns, next_ns)};
        moment.state = is_idle ? LANE_IDLE : LANE_RUNNING;
        if (last->end == SLICE_LOST)
            moment.state = LANE_UNKNOWN;
        return moment;
    }
    if (last && lane->thread && last->end == SLICE_EXITED)
        return moment;
    if (last && lane->thread && last->end != SLICE_CONTINUES)
        moment.state = last->end == SLICE_PREEMPTED ? LANE_PREEMPTED : LANE_BLOCKED;
    if (moment.state == LANE_BLOCKED && (moment.queued_share = queued_share_at(lane, next_ns)) > 0)
        moment.state = LANE_WOKEN;
    return doubted(lanes, lane, moment, time_ns);
}

static bool continues(const struct lane *lane, size_t index)
{
    const struct slice *const *slices = lane->slices.items;

    return index + 1 < lane->slices.count && slices[index]->end == SLICE_CONTINUES &&
           slices[index + 1]->thread == slices[index]->thread &&
           slices[index + 1]->start_ns == slices[index]->end_ns;
}

struct moment lane_moment(const struct lanes *lanes, const struct lane *lane, uint64_t time_ns)
{
    size_t begun = lane_begun(lane, time_ns);
    struct moment moment = part_at(lanes, lane, begun, time_ns);

    if (moment.state != LANE_RUNNING && moment.state != LANE_IDLE)
        return moment;
    for (size_t i = begun - 1; i > 0 && continues(lane, i - 1); i--)
        moment.stretch.start_ns = lane->slices.items[i - 1]->start_ns;
    for (size_t i = begun - 1; continues(lane, i); i++) {
        moment.slice = lane->slices.items[i + 1];
        moment.stretch.end_ns = moment.slice->end_ns;
    }
    return moment;
}

struct rivals {
    uint32_t threads[RIVAL_LIMIT];
    uint64_t ns[RIVAL_LIMIT];
};

/* When all places are taken, the thread that has run least gives up its own. */
static void add_rival(struct rivals *rivals, uint32_t thread, uint64_t ns)
{
    size_t least = 0;

    for (size_t i = 0; i < RIVAL_LIMIT; i++) {
        if (rivals->threads[i] == thread) {
            rivals->ns[i] += ns;
            return;
        }
        least = rivals->ns[i] < rivals->ns[least] ? i : least;
    }
    rivals->threads[least] = thread;
    rivals->ns[least] = ns;
}

struct tile lane_tile(const struct lanes *lanes, const struct lane *lane, struct stretch stretch)
{
    size_t begun = lane_begun(lane, stretch.start_ns);
    struct rivals rivals = {0};
    struct tile tile = {0};

    for (uint64_t at_ns = stretch.start_ns, end_ns; at_ns < stretch.end_ns; at_ns = end_ns) {
        while (begun < lane->slices.count && lane->slices.items[begun]->start_ns <= at_ns)
            begun++;

        struct moment part = part_at(lanes, lane, begun, at_ns);

        end_ns = MIN(part.stretch.end_ns, stretch.end_ns);
        tile.ns[part.state] += end_ns - at_ns;
        if (part.state == LANE_PREEMPTED)
            tile.queued_ns += end_ns - at_ns;
        else if (part.state == LANE_WOKEN)
            tile.queued_ns += (uint64_t)((double)(end_ns - at_ns) * part.queued_share);
        if (part.state == LANE_RUNNING) {
            add_rival(&rivals, part.slice->thread, end_ns - at_ns);
            tile.runs++;
        }
    }
    for (size_t i = 0; i < RIVAL_LIMIT; i++) {
        size_t place = rivals.ns[i] > tile.thread_ns[0] ? 0 : 1;

        if (rivals.ns[i] <= tile.thread_ns[place])
            continue;
        tile.threads[1] = tile.threads[0];
        tile.thread_ns[1] = tile.thread_ns[0];
        tile.threads[place] = rivals.threads[i];
        tile.thread_ns[place] = rivals.ns[i];
    }
    return tile;
}
