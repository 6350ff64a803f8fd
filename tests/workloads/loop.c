/* loop [ROUNDS [NAME]]: runs exactly two instructions a round, under that thread name. */
#include "workload.h"

#include <sys/prctl.h>

static NAMED void count_down(unsigned long rounds)
{
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(rounds) : : "cc");
#else
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(rounds) : : "cc");
#endif
}

int main(int argc, char **argv)
{
    if (argc > 2)
        prctl(PR_SET_NAME, argv[2]);
    count_down((unsigned long)argument(argc, argv, 1, 2e8));
    return 0;
}
