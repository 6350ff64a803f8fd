/* spin [CPU_SECONDS]: main calls outer, middle and hot, and hot loops. */
#include "workload.h"

static NAMED void hot(void)
{
    BURN(5000000);
}

static NAMED void middle(void)
{
    hot();
}

static NAMED void outer(void)
{
    middle();
}

int main(int argc, char **argv)
{
    double seconds = argument(argc, argv, 1, 60);

    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < seconds)
        outer();
    return 0;
}
