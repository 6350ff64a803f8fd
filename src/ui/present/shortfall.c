#include "ui/present/shortfall.h"

char *screen_shortfall(const struct ui_config *config, const struct catalog *catalog)
{
    struct error unused; /* the name was checked at the start */

    if (!config->screen)
        return NULL;
    vec_each (metric, &screens_find(config->screens, config->screen, &unused)->metrics)
        if (metric_bind(*metric, catalog).is_available)
            return NULL;
    return xasprintf("the screen '%s' has no columns, as its events were not counted; "
                     "'pmutop list screens' shows what works here",
                     config->screen);
}
