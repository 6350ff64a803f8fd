/*
 * heir SECONDS PROGRAM [ARGS]: forks and exits. The child burns so much CPU time in inherited_work,
 * and then becomes the program.
 */
#include "workload.h"

#include <unistd.h>

static NAMED void inherited_work(double seconds)
{
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < seconds)
        BURN(1000000);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    if (fork() != 0)
        return 0;
    inherited_work(argument(argc, argv, 1, 0));
    execvp(argv[2], argv + 2);
    return 1;
}
