/*
 * Many runtimes build their locks on conditions or semaphores, which the kernel cannot tell from
 * an idle wait. The functions that the wait is called from can, once they have names.
 */
#include "model/path.h"

/* Further out, a locking function is more likely to hold its lock than to wait for it. */
#define CALLER_LIMIT 10

struct lock_call {
    const char *part;    /* of the function's name */
    const char *through; /* if not NULL, part of the name of a function nearer to the wait */
    const char *mark;
    bool is_idle;
    bool is_ambiguous; /* it serves locks and idle waits alike, so its callers are asked too */
};

static const struct lock_call calls[] = {
    {.part = "sem_wait", .mark = MARK_WAIT, .is_ambiguous = true},
    {.part = "sem_timedwait", .mark = MARK_WAIT, .is_ambiguous = true},
    {.part = "uv_sem_wait", .mark = MARK_CONDITION, .is_idle = true},
    {.part = "pthread_rwlock_", .mark = "[lock rwlock]"},
    {.part = "::Mutex::LockSlow", .mark = "[lock mutex]"},

    /* PostgreSQL */
    {.part = "PGSemaphoreLock", .mark = "[lock semaphore]"},
    {.part = "LWLockAcquire", .mark = "[lock semaphore]"},

    /* Rust's std and parking_lot */
    {.part = "::read_contended", .mark = "[lock rwlock]"},
    {.part = "::write_contended", .mark = "[lock rwlock]"},
    {.part = "RawMutex::lock_slow", .mark = "[lock mutex]"},
    {.part = "RawRwLock::", .mark = "[lock rwlock]"},

    /* Go's runtime. A goroutine that waits for a sync.Mutex has no thread. */
    {.part = "runtime.lock2", .mark = "[lock runtime]"},

    /* HotSpot. Java methods have names only with a perf map. */
    {.part = "ObjectMonitor::EnterI", .mark = "[lock monitor]"},
    {.part = "ObjectMonitor::ReenterI", .mark = "[lock monitor]"},
    {.part = "ObjectMonitor::enter", .mark = "[lock monitor]"},
    {.part = "JVM_Sleep", .mark = "[sleep]", .is_idle = true},
    {.part = "PosixSemaphore::", .mark = MARK_CONDITION, .is_idle = true},
    {.part = "Unsafe_Park", .mark = MARK_WAIT, .is_ambiguous = true},
    {.part = "$ConditionObject", .mark = MARK_CONDITION, .is_idle = true},
    {.part = "ForkJoinPool", .mark = MARK_CONDITION, .is_idle = true},
    {.part = "SynchronousQueue", .mark = MARK_CONDITION, .is_idle = true},
    {.part = "ReentrantLock", .mark = "[lock mutex]"},
    {.part = "ReentrantReadWriteLock", .mark = "[lock rwlock]"},

    /* CPython, whose only use for a condition is the GIL. Queues and events are built on Lock. */
    {.part = "take_gil", .mark = "[lock GIL]"},
    {.part = "PyEval_", .through = "pthread_cond_", .mark = "[lock GIL]"},
    {.part = "rlock_acquire", .mark = "[lock mutex]"},
    {.part = "PyThread_acquire_lock", .mark = MARK_WAIT, .is_ambiguous = true},
    {.part = "PyEvent_Wait", .mark = MARK_CONDITION, .is_idle = true},
    {.part = "SimpleQueue_get", .mark = MARK_CONDITION, .is_idle = true},
};

/* Whether callers[at] was reached through that function, with nothing between but its own file. */
static bool leads_to(const struct function *const *callers, size_t at, const char *through)
{
    for (size_t i = at; i-- > 0;) {
        if (strstr(callers[i]->name, through))
            return true;
        if (callers[i]->library_key != callers[at]->library_key)
            break;
    }
    return false;
}

static const struct lock_call *telling_call(const struct function *const *callers, size_t count)
{
    const struct lock_call *found = NULL;

    for (size_t at = 0; at < count; at++) {
        for (const struct lock_call *call = calls; call < calls + LENGTH(calls); call++) {
            if (!strstr(callers[at]->name, call->part) ||
                (call->through && !leads_to(callers, at, call->through)))
                continue;
            if (!call->is_ambiguous)
                return call;
            found = call;
        }
    }
    return found;
}

uint32_t lock_calls_refine(struct catalog *catalog, uint32_t callers, uint32_t condition)
{
    const struct function *functions[CALLER_LIMIT];
    size_t count = 0;

    for (uint32_t id = callers; id && count < CALLER_LIMIT; id = catalog->paths.items[id].parent)
        functions[count++] = &catalog->functions.items[catalog->paths.items[id].function];

    const struct lock_call *call = telling_call(functions, count);

    if (!call)
        return condition;
    return catalog_add_function(
        catalog, call->mark, "",
        (struct function){.kind = call->is_idle ? FILE_IDLE_WAIT : FILE_WAIT});
}
