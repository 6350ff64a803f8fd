/* shapes SHAPE CPU_SECONDS [SIZE]: main calls outer and middle, under which lies an awkward stack.
 */
#include "workload.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static long size;
static void (*shape)(void);

static NAMED void hot(void)
{
    BURN(2000000);
}

static NAMED void fill(void)
{
    static char buffer[1 << 22];

    memset(buffer, 1, sizeof buffer);
    KEEP(buffer);
}

static NAMED void large(void)
{
    char *array = alloca(size);

    memset(array, 1, size);
    KEEP(array);
    hot();
    KEEP(array);
}

/* Unlike large(), this needs no frame pointer. */
static NAMED void huge(void)
{
    char array[128 << 10];

    memset(array, 1, sizeof array);
    KEEP(array);
    hot();
    KEEP(array);
}

static NAMED void recurse(long depth, int burns_on_the_way)
{
    char array[512];

    KEEP(array);
    if (!depth || (burns_on_the_way && depth % 10 == 0))
        hot();
    if (depth)
        recurse(depth - 1, burns_on_the_way);
    KEEP(array);
}

static NAMED void deep(void)
{
    recurse(size, 0);
}

static NAMED void descend(void)
{
    recurse(size, 1);
}

/* gcc describes this frame by a DWARF expression. */
static NAMED void aligned(void)
{
    _Alignas(128) char fixed[128];
    char *variable = alloca(size + 1);

    KEEP(fixed);
    KEEP(variable);
    hot();
    KEEP(fixed);
}

static NAMED int compare(const void *a, const void *b)
{
    BURN(20000);
    return *(const char *)a - *(const char *)b;
}

static NAMED void sort(void)
{
    char letters[] = "the quick brown fox jumps over the lazy dog";

    qsort(letters, sizeof letters, 1, compare);
}

static NAMED void ask_time(void)
{
    for (int i = 0; i < 50000; i++)
        seconds_on(CLOCK_MONOTONIC);
}

static NAMED void call_library(void)
{
    for (int i = 0; i < 500000; i++)
        KEEP(strchr((const char *)&size, i));
}

static volatile sig_atomic_t was_signalled;

static NAMED void handler(int number)
{
    hot();
    was_signalled = number;
}

static NAMED void await_signal(int flags)
{
    static char stack[1 << 16];

    was_signalled = 0;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL);
    while (!was_signalled)
        continue;
}

static NAMED void on_signal(void)
{
    await_signal(0);
}

static NAMED void on_other_stack(void)
{
    await_signal(SA_ONSTACK);
}

static NAMED void *thread_main(void *unused)
{
    if (size)
        huge();
    return unused;
}

static NAMED void in_thread(void)
{
    pthread_t thread;

    if (!pthread_create(&thread, NULL, thread_main, NULL))
        pthread_join(thread, NULL);
}

static NAMED void run_program(void)
{
    pid_t child = fork();

    if (!child) {
        execl("/proc/self/exe", "shapes", "hot", "0", NULL);
        _exit(1);
    }
    waitpid(child, NULL, 0);
}

/* Neither has unwind tables or a size. The second uses the frame pointer as its counter. */
void bare_leaf(void);
void bare_scratch(void);

#ifdef __x86_64__
__asm__(".text\n.type bare_leaf, @function\nbare_leaf:\n"
        "mov $2000000, %eax\n1: dec %eax\njnz 1b\nret\n"
        ".type bare_scratch, @function\nbare_scratch:\n"
        "push %rbp\nmov $2000000, %ebp\n1: dec %ebp\njnz 1b\npop %rbp\nret\n");
#else
__asm__(".text\n.type bare_leaf, %function\nbare_leaf:\n"
        "mov x0, #0x200000\n1: subs x0, x0, #1\nb.ne 1b\nret\n"
        ".type bare_scratch, %function\nbare_scratch:\n"
        "stp x29, x30, [sp, #-16]!\nmov x29, #0x200000\n1: subs x29, x29, #1\nb.ne 1b\n"
        "ldp x29, x30, [sp], #16\nret\n");
#endif

static NAMED void assembly(void)
{
    if (size)
        bare_scratch();
    else
        bare_leaf();
}

static NAMED void middle(void)
{
    shape();
}

static NAMED void outer(void)
{
    middle();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {
        {"hot", hot},           {"fill", fill},
        {"large", large},       {"huge", huge},
        {"deep", deep},         {"descend", descend},
        {"aligned", aligned},   {"sort", sort},
        {"time", ask_time},     {"library", call_library},
        {"signal", on_signal},  {"altstack", on_other_stack},
        {"thread", in_thread},  {"exec", run_program},
        {"assembly", assembly},
    };
    double seconds = argument(argc, argv, 2, 60);

    size = (long)argument(argc, argv, 3, 0);
    for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++)
        if (!strcmp(argv[1], shapes[i].name))
            shape = shapes[i].run;
    while (shape && seconds_on(CLOCK_PROCESS_CPUTIME_ID) < seconds)
        outer();
    return !shape;
}
