/*
 * Spins on the clock for three seconds, and prints the percent of that time which it lost to
 * pauses. Timing a fixed job instead varies by a tenth from run to run in a virtual machine.
 */
#include "base/clock.h"

#include <stdio.h>

#define RUN_NS (3 * NS_PER_S)
#define PAUSE_NS 500 /* far more than a reading takes, and less than any interrupt */

int main(void)
{
    uint64_t start_ns = monotonic_ns();
    uint64_t last_ns = start_ns;
    uint64_t lost_ns = 0;

    while (last_ns < start_ns + RUN_NS) {
        uint64_t now_ns = monotonic_ns();

        if (now_ns - last_ns > PAUSE_NS)
            lost_ns += now_ns - last_ns;
        last_ns = now_ns;
    }
    printf("%f\n", 100.0 * (double)lost_ns / (double)(last_ns - start_ns));
    return 0;
}
