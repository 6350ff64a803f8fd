/* two_loops [CPU_SECONDS]: one function, with 75 and 25% of its time on two inlined lines. */
#include "workload.h"

/* Each round waits for the last, so that its speed does not depend on where the code lies. */
#define CHURN(rounds)                                     \
    for (unsigned long i = 0, x = 3; i < (rounds); i++) { \
        x *= x;                                           \
        __asm__ volatile("" : "+r"(x));                   \
        x *= x;                                           \
        __asm__ volatile("" : "+r"(x));                   \
    }

static inline void light(unsigned long rounds)
{
    CHURN(rounds)
}

static inline void heavy(unsigned long rounds)
{
    CHURN(3 * rounds)
}

static NAMED void both(unsigned long rounds)
{
    light(rounds);
    heavy(rounds);
}

int main(int argc, char **argv)
{
    double seconds = argument(argc, argv, 1, 60);

    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < seconds)
        both(1234567);
    return 0;
}
