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

struct ranked_thread {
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

void thread_map_fini(struct thread_map *thread_map)
{
    vec_free(&thread_map->chosen.threads);
    map_fini(&thread_map->earlier);
    map_fini(&thread_map->latest);
}

static uint64_t read_run_ns(struct thread_number id)
{
    struct proc_schedstat stat;

    return proc_read_schedstat(&stat, id.pid, id.tid) ? stat.run_ns : 0;
}

static int busiest_first(const void *first, const void *second)
{
    return COMPARE(((const struct ranked_thread *)second)->recent_ns,
                   ((const struct ranked_thread *)first)->recent_ns);
}

/* Keeps the busiest of those that have lately run for `least_ns`. */
static void rank(struct thread_map *thread_map, struct thread_list *list, uint64_t least_ns)
{
    size_t most = MAX(1, MIN(thread_map->limit / 2, FIRST_CHOICE));
    uint64_t now_ns = monotonic_ns();
    VEC(struct ranked_thread) ranking = {0};

    /* Two generations of readings, so that the one compared with is never only a moment old. */
    bool renews = now_ns - thread_map->read_ns >= READING_AGE_NS;

    if (renews) {
        map_fini(&thread_map->earlier);
        thread_map->earlier = thread_map->latest;
        thread_map->latest = (struct map){0};
        thread_map->read_ns = now_ns;
    }
    vec_each (id, &list->threads) {
        uint64_t run_ns = read_run_ns(*id);
        uint64_t before_ns = map_get(&thread_map->earlier, (uint64_t)id->tid);

        if (renews)
            map_insert(&thread_map->latest, (uint64_t)id->tid)->value = run_ns;
        vec_push(&ranking,
                 (struct ranked_thread){*id, run_ns - (before_ns <= run_ns ? before_ns : 0)});
    }
    vec_sort(&ranking, busiest_first);
    list->threads.count = 0;
    vec_each (each, &ranking)
        if (list->threads.count < most && each->recent_ns >= least_ns)
            vec_push(&list->threads, each->id);
    vec_free(&ranking);
}

static void list_threads(struct thread_map *thread_map, struct tasks *tasks,
                         struct thread_list *list, uint64_t least_ns)
{
    target_list_threads(tasks, list);
    thread_map->listed = list->threads.count;
    if (thread_map_is_partial(thread_map))
        rank(thread_map, list, least_ns);
}

void thread_map_choose(struct thread_map *thread_map, struct tasks *tasks)
{
    list_threads(thread_map, tasks, &thread_map->chosen, 0);
}

void thread_map_list_worthy(struct thread_map *thread_map, struct tasks *tasks,
                            struct thread_list *list)
{
    list_threads(thread_map, tasks, list, BUSY_NS);
}
