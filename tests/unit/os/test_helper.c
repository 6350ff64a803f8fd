/* Calls to a real helper process. */
#include "os/helper.h"
#include "os/process_memory.h"
#include "support/test.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The helper is refused process_vm_readv(), as it is under Yama. */
static int start(void **state)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    (void)state;
    if (helper_pid())
        return 0;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(steps), steps});
    helper_start();
    helper_wait_patiently(NULL);
    return !helper_pid();
}

/* Waits for a byte on the descriptor, and gives it. */
static int read_byte(const struct message_body *request, struct message_body *reply)
{
    char byte;

    (void)reply;
    return read(request->fd, &byte, 1) == 1 ? byte : -EIO;
}

static int call_once(int fd, uint64_t key, bool takes_late_reply)
{
    struct message_body reply;
    int result = helper_call(&(struct helper_call){read_byte, .fd = &fd, .key = key,
                                                   .takes_late_reply = takes_late_reply},
                             &reply);

    message_body_fini(&reply);
    return result;
}

/* A loaded machine may answer late. */
static int call_until_answered(int fd, uint64_t key)
{
    int result = -ETIMEDOUT;

    for (int i = 0; i < 3000 && (result = call_once(fd, key, true)) == -ETIMEDOUT; i++)
        usleep(10000);
    return result;
}

static void a_stuck_call_delays_no_other_and_its_reply_is_kept(void **state)
{
    int stuck[2];
    int ready[2];

    (void)state;
    require(!pipe(stuck) && !pipe(ready) && write(ready[1], "ab", 2) == 2, "no pipes");
    assert_int_equal(call_once(stuck[0], 1, true), -ETIMEDOUT);
    assert_int_equal(call_once(ready[0], 1, false), -ETIMEDOUT);
    assert_int_equal(call_until_answered(ready[0], 2), 'a');
    assert_int_equal(write(stuck[1], "z", 1), 1);
    assert_int_equal(call_until_answered(ready[0], 1), 'z');
    assert_int_equal(call_until_answered(ready[0], 1), 'b');
}

static int fail_in_the_helper(const struct message_body *request, struct message_body *reply)
{
    (void)request, (void)reply;
    return helper_is_current() ? -EPIPE : 0;
}

/* A FUSE server chooses its errno, and may hang the next time. */
static void no_result_has_a_call_repeated_in_place(void **state)
{
    struct helper_call call = {fail_in_the_helper, .takes_late_reply = true};
    struct message_body reply;
    int result;

    (void)state;
    for (int i = 0; (result = helper_call(&call, &reply)) == -ETIMEDOUT && i < 3000; i++)
        usleep(10000);
    message_body_fini(&reply);
    assert_int_equal(result, -EPIPE);
}

static void memory_is_read_where_only_an_ancestor_may(void **state)
{
    char source[] = "written after the fork";
    char copy[12] = "";
    const struct iovec ranges[] = {{source, 8}, {source + 18, 4}, {NULL, 1}};

    (void)state;
    assert_int_equal(
        process_read_memory(getpid(), &(struct iovec){copy, sizeof copy}, 1, ranges, 2, 0), 12);
    assert_memory_equal(copy, "written fork", 12);
    assert_int_equal(process_read_memory(getpid(), &(struct iovec){copy, 1}, 1, ranges + 2, 1, 0),
                     -1);
    assert_int_equal(errno, EFAULT);
}

TEST_MAIN(cmocka_unit_test_setup(no_result_has_a_call_repeated_in_place, start),
          cmocka_unit_test_setup(memory_is_read_where_only_an_ancestor_may, start),
          cmocka_unit_test_setup(a_stuck_call_delays_no_other_and_its_reply_is_kept, start))
