/* A user's file of screens. One that is refused must change nothing. */
#include "fuzz/fuzz.h"

#include "model/query/screens.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct screens screens;
    struct error error;
    char events[REQUEST_TEXT_SIZE];

    screens_init(&screens);

    size_t before = screens.metrics.count + screens.list.count;

    if (screens_add(&screens, "fuzz.ini", (const char *)data, size, &error))
        assert(screens.metrics.count + screens.list.count == before);
    vec_each (screen, &screens.list)
        counter_screen_events(screen, events);
    screens_fini(&screens);
    return 0;
}
