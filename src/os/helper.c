/* The caller's side of the helper: connections, and calls that are overdue. */
#include "base/clock.h"
#include "base/hash.h"
#include "os/helper_process.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define BRIEF_WAIT_NS (100 * NS_PER_MS)
#define PATIENT_WAIT_NS (700 * NS_PER_MS)
#define CANCEL_CHECK_NS (50 * NS_PER_MS)

/* What hangs seldom hangs alone, so for a while after a timeout a thread's waits are shorter. */
#define WARY_NS NS_PER_S
#define WARY_DIVISOR 16

#define IDLE_LIMIT 2
#define OVERDUE_LIMIT 512
#define LATE_REPLY_KEPT_NS (5 * NS_PER_S)

/* A call that has been sent. */
struct pending {
    int socket;
    uint64_t key;
    uint64_t sent_ns;
    uint64_t heard_ns; /* when it was sent, or last reported progress */
};

/* The lock is never held during a wait. A socket is either here or one thread's. */
static struct {
    pthread_mutex_t lock;
    int idle[IDLE_LIMIT];
    size_t idle_count;
    VEC(struct pending) overdue;
} sockets = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local struct {
    bool is_patient;
    atomic_bool *is_cancelled;
    uint64_t wary_until_ns;
} caller;

void helper_wait_patiently(atomic_bool *is_cancelled)
{
    caller.is_patient = true;
    caller.is_cancelled = is_cancelled;
}

static bool is_readable(int socket, uint64_t wait_ns)
{
    struct timespec timeout = timespec_of(wait_ns);

    return ppoll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, &timeout, NULL) > 0;
}

static bool take_overdue(struct pending *pending)
{
    bool is_found = false;

    pthread_mutex_lock(&sockets.lock);
    for (size_t i = 0; !is_found && i < sockets.overdue.count; i++) {
        is_found = sockets.overdue.items[i].key == pending->key;
        if (is_found) {
            *pending = sockets.overdue.items[i];
            sockets.overdue.items[i] = sockets.overdue.items[--sockets.overdue.count];
        }
    }
    pthread_mutex_unlock(&sockets.lock);
    return is_found;
}

/* A new one makes room: replies that nobody came back for are dropped. */
static void put_overdue(const struct pending *pending, bool is_new)
{
    pthread_mutex_lock(&sockets.lock);
    for (size_t i = is_new ? sockets.overdue.count : 0; i-- > 0;) {
        struct pending *old = &sockets.overdue.items[i];

        if (old->heard_ns + LATE_REPLY_KEPT_NS < pending->sent_ns && is_readable(old->socket, 0)) {
            close(old->socket);
            *old = sockets.overdue.items[--sockets.overdue.count];
        }
    }
    vec_push(&sockets.overdue, *pending);
    pthread_mutex_unlock(&sockets.lock);
}

/* Or -errno. */
static int take_socket(void)
{
    pthread_mutex_lock(&sockets.lock);

    int socket = sockets.idle_count ? sockets.idle[--sockets.idle_count] : -ETIMEDOUT;
    bool has_room = sockets.overdue.count < OVERDUE_LIMIT;

    pthread_mutex_unlock(&sockets.lock);
    return socket < 0 && has_room ? helper_connect() : socket;
}

static void put_socket(int socket)
{
    pthread_mutex_lock(&sockets.lock);
    if (sockets.idle_count < IDLE_LIMIT)
        sockets.idle[sockets.idle_count++] = socket;
    else
        close(socket);
    pthread_mutex_unlock(&sockets.lock);
}

static uint64_t time_left_ns(const struct pending *pending)
{
    uint64_t now_ns = monotonic_ns();
    uint64_t wait_ns = caller.is_patient ? PATIENT_WAIT_NS : BRIEF_WAIT_NS;
    bool has_progressed = caller.is_patient && pending->heard_ns != pending->sent_ns;

    if (caller.is_cancelled && atomic_load(caller.is_cancelled))
        return 0;
    if (!has_progressed && pending->sent_ns < caller.wary_until_ns)
        wait_ns /= WARY_DIVISOR;

    uint64_t deadline_ns = (has_progressed ? pending->heard_ns : pending->sent_ns) + wait_ns;

    return deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}

/* Apart from the result, which a file system may set to any errno. */
enum outcome {
    OUTCOME_ANSWERED,
    OUTCOME_OVERDUE,
    OUTCOME_HELPER_GONE,
};

/* Gives up the socket. */
static enum outcome await(struct pending *pending, bool is_new, struct message_body *reply,
                          int *result)
{
    for (;;) {
        uint64_t left_ns = time_left_ns(pending);
        int64_t word;

        if (!is_readable(pending->socket, MIN(left_ns, CANCEL_CHECK_NS))) {
            if (left_ns)
                continue;
            put_overdue(pending, is_new);
            return OUTCOME_OVERDUE;
        }
        *result = message_receive(pending->socket, &word, reply);
        if (*result == -EPIPE) {
            close(pending->socket);
            message_body_fini(reply);
            return OUTCOME_HELPER_GONE;
        }
        if (word != HELPER_PROGRESS) {
            *result = *result ? *result : (int)word;
            put_socket(pending->socket);
            return OUTCOME_ANSWERED;
        }
        pending->heard_ns = monotonic_ns();
    }
}

static int call_in_place(const struct helper_call *call, struct message_body *reply)
{
    const struct message_body request = {
        .bytes = {.items = (uint8_t *)(uintptr_t)call->request, .count = call->request_size},
        .fd = call->fd ? *call->fd : -1,
    };

    return call->function(&request, reply);
}

int helper_call(const struct helper_call *call, struct message_body *reply)
{
    struct pending pending = {.key = hash_pair((uintptr_t)call->function, call->key)};
    enum outcome outcome;
    int result;

    *reply = EMPTY_MESSAGE_BODY;
    if (take_overdue(&pending)) {
        outcome = await(&pending, false, reply, &result);
        if (outcome == OUTCOME_OVERDUE)
            return -ETIMEDOUT;
        if (call->takes_late_reply && outcome == OUTCOME_ANSWERED)
            return result;
        message_body_fini(reply);
    }
    pending.socket = take_socket();
    if (pending.socket < 0)
        return pending.socket == -ESRCH ? call_in_place(call, reply) : pending.socket;
    pending.sent_ns = pending.heard_ns = monotonic_ns();
    /* A failure shows as the end of the stream. */
    if (message_send(pending.socket, (intptr_t)call->function, call->request, call->request_size,
                     call->fd ? *call->fd : -1))
        shutdown(pending.socket, SHUT_RDWR);
    outcome = await(&pending, true, reply, &result);
    if (outcome != OUTCOME_OVERDUE)
        return outcome == OUTCOME_HELPER_GONE ? call_in_place(call, reply) : result;
    if (pending.sent_ns >= caller.wary_until_ns)
        caller.wary_until_ns = monotonic_ns() + WARY_NS;
    return -ETIMEDOUT;
}
