#include "collect/samplers/waits/kinds.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#define NO_CALL (-2)
#define CALL(name, kind)        \
    {                           \
#name, SYS_##name, kind \
    }
#define LOCK_PI2 13
#define TID_LIMIT (4 << 20)

/* A call's functions end in "sys_NAME". The rest are whole names, of where a tail call leads. */
static const struct {
    const char *name;
    int number;
    enum wait_kind kind;
} calls[] = {
    CALL(futex, WAIT_FUTEX),
    {"do_futex", NO_CALL, WAIT_FUTEX},
    CALL(flock, WAIT_FILE_LOCK),
    CALL(fcntl, WAIT_FILE_LOCK),
    CALL(semop, WAIT_SEMAPHORE),
    CALL(semtimedop, WAIT_SEMAPHORE),
    {"do_semtimedop", NO_CALL, WAIT_SEMAPHORE},

    CALL(wait4, WAIT_CONDITION),
    CALL(waitid, WAIT_CONDITION),
    {"do_wait", NO_CALL, WAIT_CONDITION},
    {"futex_waitv", 449, WAIT_CONDITION},

    CALL(nanosleep, WAIT_SLEEP),
    CALL(clock_nanosleep, WAIT_SLEEP),
    {"do_nanosleep", NO_CALL, WAIT_SLEEP},
    CALL(rt_sigsuspend, WAIT_SLEEP),
    CALL(rt_sigtimedwait, WAIT_SLEEP),

    CALL(ppoll, WAIT_POLL),
    CALL(pselect6, WAIT_POLL),
    CALL(epoll_pwait, WAIT_POLL),
    {"epoll_pwait2", 441, WAIT_POLL},
    {"do_epoll_wait", NO_CALL, WAIT_POLL},
    {"do_sys_poll", NO_CALL, WAIT_POLL},
    {"core_sys_select", NO_CALL, WAIT_POLL},
    CALL(accept, WAIT_POLL),
    CALL(accept4, WAIT_POLL),
    {"io_uring_enter", 426, WAIT_POLL},
#ifdef SYS_poll /* newer architectures have only the calls above */
    CALL(pause, WAIT_SLEEP),
    CALL(poll, WAIT_POLL),
    CALL(select, WAIT_POLL),
    CALL(epoll_wait, WAIT_POLL),
    CALL(open, WAIT_IO),
#endif

    CALL(read, WAIT_IO),
    CALL(readv, WAIT_IO),
    CALL(pread64, WAIT_IO),
    CALL(preadv, WAIT_IO),
    CALL(preadv2, WAIT_IO),
    CALL(write, WAIT_IO),
    CALL(writev, WAIT_IO),
    CALL(pwrite64, WAIT_IO),
    CALL(pwritev, WAIT_IO),
    CALL(pwritev2, WAIT_IO),
    CALL(recvfrom, WAIT_IO),
    CALL(recvmsg, WAIT_IO),
    CALL(recvmmsg, WAIT_IO),
    CALL(sendto, WAIT_IO),
    CALL(sendmsg, WAIT_IO),
    CALL(sendmmsg, WAIT_IO),
    CALL(connect, WAIT_IO),
    CALL(sendfile, WAIT_IO),
    CALL(splice, WAIT_IO),
    CALL(copy_file_range, WAIT_IO),
    CALL(openat, WAIT_IO),
    CALL(getdents64, WAIT_IO),
    CALL(fsync, WAIT_IO),
    CALL(fdatasync, WAIT_IO),
    CALL(sync, WAIT_IO),
    CALL(syncfs, WAIT_IO),
    CALL(msync, WAIT_IO),
    CALL(fallocate, WAIT_IO),
    CALL(io_getevents, WAIT_IO),
    CALL(msgrcv, WAIT_IO),
    CALL(mq_timedreceive, WAIT_IO),
    {"vfs_read", NO_CALL, WAIT_IO},
    {"vfs_write", NO_CALL, WAIT_IO},
    {"do_readv", NO_CALL, WAIT_IO},
    {"do_writev", NO_CALL, WAIT_IO},
    {"io_schedule", NO_CALL, WAIT_IO},
    {"io_schedule_timeout", NO_CALL, WAIT_IO},
};

enum wait_kind wait_kind_of_call(int64_t number)
{
    for (size_t i = 0; number >= 0 && i < LENGTH(calls); i++)
        if (calls[i].number == number)
            return calls[i].kind;
    return WAIT_OTHER;
}

enum wait_kind wait_kind_of_function(const char *name)
{
    const char *call = strstr(name, "sys_");

    /* This sees every name in the kernel, so most are turned away at once. */
    if (!call && !strchr("div", name[0]))
        return WAIT_OTHER;
    for (size_t i = 0; i < LENGTH(calls); i++) {
        bool is_call = calls[i].number != NO_CALL;

        if (is_call ? call && strcmp(call + 4, calls[i].name) == 0
                    : strcmp(name, calls[i].name) == 0)
            return calls[i].kind;
    }
    return WAIT_OTHER;
}

/*
 * The kernel sees only a word and the value that it should have. A contended mutex holds 2 in
 * glibc, Rust and Go, and a read-write lock 2 or 3; robust mutexes and musl's have the top bit set
 * beside an owner. Conditions, semaphores and joins wait on 0, a counter or a tid.
 */
enum wait_kind wait_kind_of_futex(const struct syscall_registers *call)
{
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    uint32_t value = (uint32_t)call->arguments[2];

    if (operation == FUTEX_LOCK_PI || operation == LOCK_PI2)
        return WAIT_LOCK;
    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
        return operation == FUTEX_WAIT_REQUEUE_PI ? WAIT_CONDITION : WAIT_OTHER;
    if (value == 2 || value == 3 ||
        (value & FUTEX_WAITERS && (value & FUTEX_TID_MASK) <= TID_LIMIT))
        return WAIT_LOCK;
    return WAIT_CONDITION;
}

struct place wait_mark(enum wait_kind kind, const struct syscall_registers *call, struct maps *maps)
{
    static const struct {
        const char *name;
        enum file_kind file;
    } marks[WAIT_KIND_COUNT] = {
        [WAIT_OTHER] = {MARK_WAIT, FILE_WAIT},
        [WAIT_FILE_LOCK] = {"[lock file]", FILE_WAIT},
        [WAIT_SEMAPHORE] = {"[lock semaphore]", FILE_WAIT},
        [WAIT_CONDITION] = {MARK_CONDITION, FILE_IDLE_WAIT},
        [WAIT_SLEEP] = {"[sleep]", FILE_IDLE_WAIT},
        [WAIT_POLL] = {"[poll]", FILE_IDLE_WAIT},
        [WAIT_IO] = {"[io]", FILE_WAIT},
        [WAIT_PREEMPTED] = {"[preempted]", FILE_WAIT},
    };

    if (kind == WAIT_FUTEX && call)
        kind = wait_kind_of_futex(call);
    if (kind == WAIT_LOCK && call)
        return maps_lock_place(maps, call->arguments[0]);
    if (!marks[kind].name)
        kind = WAIT_OTHER;
    return place_of_mark(marks[kind].file, marks[kind].name);
}
