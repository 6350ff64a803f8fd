/* The input is a perf.data, in either form. */
#include "fuzz/fuzz.h"
#include "support/replayed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct model model;

    unsetenv("DEBUGINFOD_URLS");
    /* Each leap in time makes intervals, and a few show all that many would. */
    replay_bytes(&model, data, size, &(struct file_config){.interval_limit = 16});
    query_everything(&model);
    model_fini(&model);
    return 0;
}
