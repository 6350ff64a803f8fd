#include "app/screen_check.h"

#include "collect/events/events.h"
#include "collect/events/names.h"

static bool shows(const struct counter_screen *screen, const struct metric *metric)
{
    vec_each (shown, &screen->metrics)
        if (*shown == metric)
            return true;
    return false;
}

static int check_event(const struct metric *metric, const char *name, struct error *error)
{
    struct event_list list;
    struct error cause;
    int status = events_parse(&list, name, &cause);

    event_list_fini(&list);
    if (status == 0 || !cause.is_usage)
        return 0;
    return error_set(error, "%s: %.800s", metric->origin, cause.text);
}

int screens_check_events(const struct screens *screens, const struct counter_screen *chosen,
                         struct error *error)
{
    vec_each (metric, &screens->metrics) {
        if (!(*metric)->origin)
            continue;
        vec_each (name, &(*metric)->formula.names)
            if (!metric_name_is_variable(*name) &&
                ((chosen && shows(chosen, *metric)) || event_name_is_near_portable(*name)) &&
                check_event(*metric, *name, error))
                return -1;
    }
    return 0;
}
