#include "collect/live/thread_map.h"

#include "base/clock.h"

#include <sys/param.h>
#include <sys/resource.h>

#define DESCRIPTORS_MOST 40000 /* each event holds about 2 kB of the kernel's memory */
#define DESCRIPTORS_SPARE_MOST 2048
#define DESCRIPTORS_SPARE_LEAST 32
#define BUSY_NS (2 * NS_PER_MS)
#define READING_AGE_NS (400 * NS_PER_MS)
#define FIRST_CHOICE 64

struct ranked {
    struct thread_number id;
    uint64_t recent_ns;
};

size_t descriptors_claim(void)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);

    /* The rest are for mapped files and /proc. */
    rlim_t spare = limit.rlim_cur / 8 + DESCRIPTORS_SPARE_LEAST;

    if (spare > DESCRIPTORS_SPARE_MOST)
        spare = DESCRIPTORS_SPARE_MOST;
    if (limit.rlim_cur <= spare)
        return 0;
    return limit.rlim_cur - spare < DESCRIPTORS_MOST ? limit.rlim_cur - spare : DESCRIPTORS_MOST;
}

void roster_fini(struct roster *roster)
{
    vec_free(&roster->chosen.threads);
    map_fini(&roster->earlier);
    map_fini(&roster->latest);
}

static uint64_t read_run_ns(struct thread_number id)
{
    struct proc_schedstat stat;

    return proc_read_schedstat(&stat, id.pid, id.tid) ? stat.run_ns : 0;
}

static int busiest_first(const void *first, const void *second)
{
    return COMPARE(((const struct ranked *)second)->recent_ns,
                   ((const struct ranked *)first)->recent_ns);
}

/* Keeps the busiest of those that have lately run for `least_ns`. */
static void rank(struct roster *roster, struct thread_list *list, uint64_t least_ns)
{
    size_t most = MAX(1, MIN(roster->limit / 2, FIRST_CHOICE));
    uint64_t now_ns = monotonic_ns();
    VEC(struct ranked) ranking = {0};

    /* Two generations of readings, so that the one compared with is never only a moment old. */
    bool renews = now_ns - roster->read_ns >= READING_AGE_NS;

    if (renews) {
        map_fini(&roster->earlier);
        roster->earlier = roster->latest;
        roster->latest = (struct map){0};
        roster->read_ns = now_ns;
    }
    vec_each (id, &list->threads) {
        uint64_t run_ns = read_run_ns(*id);
        uint64_t before_ns = map_get(&roster->earlier, (uint64_t)id->tid);

        if (renews)
            map_insert(&roster->latest, (uint64_t)id->tid)->value = run_ns;
        vec_push(&ranking, (struct ranked){*id, run_ns - (before_ns <= run_ns ? before_ns : 0)});
    }
    vec_sort(&ranking, busiest_first);
    list->threads.count = 0;
    vec_each (each, &ranking)
        if (list->threads.count < most && each->recent_ns >= least_ns)
            vec_push(&list->threads, each->id);
    vec_free(&ranking);
}

static void list_threads(struct roster *roster, struct tasks *tasks, struct thread_list *list,
                         uint64_t least_ns)
{
    target_list_threads(tasks, list);
    roster->listed = list->threads.count;
    if (roster_is_partial(roster))
        rank(roster, list, least_ns);
}

void roster_choose(struct roster *roster, struct tasks *tasks)
{
    list_threads(roster, tasks, &roster->chosen, 0);
}

void roster_list_worthy(struct roster *roster, struct tasks *tasks, struct thread_list *list)
{
    list_threads(roster, tasks, list, BUSY_NS);
}
