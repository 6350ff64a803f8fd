/* split [CPU_SECONDS]: spends 60, 30 and 10% of its time in one function under three callers. */
#include "workload.h"

static NAMED void work(long rounds)
{
    BURN(rounds);
}

static NAMED void sixty(long rounds)
{
    work(6 * rounds);
}

static NAMED void thirty(long rounds)
{
    work(3 * rounds);
}

static NAMED void ten(long rounds)
{
    work(rounds);
}

int main(int argc, char **argv)
{
    double seconds = argument(argc, argv, 1, 60);

    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < seconds) {
        sixty(3000000);
        thirty(3000000);
        ten(3000000);
    }
    return 0;
}
