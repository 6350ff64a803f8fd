/* The Python frame reader, over an interpreter whose memory is the input. */
#include "collect/samplers/python/frames.h"
#include "fuzz/fuzz.h"

#include <assert.h>
#include <errno.h>

/* Small addresses are what mutation finds. The first byte is the version, and the second the tid.
 */
#define MEMORY_SIZE 8192
#define RUNTIME_AT 512
#define STATE_AT 1024
#define CODE_TYPE 1

static uint8_t memory[MEMORY_SIZE];

static ssize_t read_input(pid_t pid, const struct iovec *local, unsigned long local_count,
                          const struct iovec *remote, unsigned long remote_count,
                          unsigned long flags)
{
    size_t done = 0;

    (void)pid, (void)local_count, (void)flags;
    for (; remote_count; remote_count--, remote++) {
        uintptr_t address = (uintptr_t)remote->iov_base;

        if (address > MEMORY_SIZE || remote->iov_len > MEMORY_SIZE - address)
            break;
        assert(done + remote->iov_len <= local->iov_len);
        memcpy((uint8_t *)local->iov_base + done, memory + address, remote->iov_len);
        done += remote->iov_len;
    }
    errno = EFAULT;
    return done ? (ssize_t)done : -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct runtime runtime = {.key = 1, .address = RUNTIME_AT, .code_type = CODE_TYPE};
    struct frame_reader reader = {.memory.reader = read_input};
    struct thread_state state = {0};

    if (size < 2)
        return 0;
    memset(memory, 0, sizeof memory);
    memcpy(memory + RUNTIME_AT, data + 2,
           size - 2 < MEMORY_SIZE - RUNTIME_AT ? size - 2 : MEMORY_SIZE - RUNTIME_AT);
    if (!layout_init(&runtime.layout, data[0], memory + RUNTIME_AT))
        return 0;
    if (!frames_find_thread(&reader, &runtime, data[1], &state))
        state.address = STATE_AT;
    for (uint64_t now_ns = 1; now_ns <= 3; now_ns++) {
        if (frames_read(&reader, &runtime, &state, now_ns) == FRAMES_READ) {
            assert(reader.places.count && reader.places.count < STACK_DEPTH_LIMIT);
            vec_each (place, &reader.places)
                assert(place->file->key && strlen(place->name) <= 4 * MEMORY_SIZE);
        }
        /* The process runs on. */
        memory[RUNTIME_AT + data[size - 1] * 8] ^= data[size - 2];
    }
    vec_free(&state.footprint.blocks);
    frame_reader_fini(&reader);
    return 0;
}
