#include "collect/events/native.h"

#include "base/text.h"
#include "os/library.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <strings.h>

#define LIBRARY "libpfm.so.4"

static struct {
    bool was_tried;
    void *library;
    VEC(pfm_pmu_info_t) models;
    typeof(pfm_initialize) *initialize;
    typeof(pfm_terminate) *terminate;
    typeof(pfm_get_pmu_info) *get_pmu_info;
    typeof(pfm_get_event_info) *get_event_info;
    typeof(pfm_get_event_attr_info) *get_event_attr_info;
    typeof(pfm_get_event_next) *get_event_next;
    typeof(pfm_get_os_event_encoding) *get_os_event_encoding;
} pfm;

static void load(void)
{
#define FUNCTION(name) LIBRARY_FUNCTION(pfm, pfm_, name)
    static const struct library_function functions[] = {
        FUNCTION(initialize),
        FUNCTION(terminate),
        FUNCTION(get_pmu_info),
        FUNCTION(get_event_info),
        FUNCTION(get_event_attr_info),
        FUNCTION(get_event_next),
        FUNCTION(get_os_event_encoding),
    };

    if (pfm.was_tried)
        return;
    pfm.was_tried = true;
    pfm.library = library_load(LIBRARY, functions, LENGTH(functions));
    if (!pfm.library || pfm.initialize() != PFM_SUCCESS)
        return;

    /* The library may know more models than its header did. */
    for (unsigned id = 0; id < 4 * PFM_PMU_MAX; id++) {
        pfm_pmu_info_t info = {.size = sizeof info};

        if (pfm.get_pmu_info((pfm_pmu_t)id, &info) == PFM_SUCCESS && info.is_present &&
            info.type == PFM_PMU_TYPE_CORE && !text_starts_with(info.name, "perf"))
            vec_push(&pfm.models, info);
    }
}

void native_unload(void)
{
    if (pfm.library) {
        pfm.terminate();
        dlclose(pfm.library);
    }
    vec_free(&pfm.models);
    memset(&pfm, 0, sizeof pfm);
}

const char *native_model(size_t index)
{
    load();
    return index < pfm.models.count ? pfm.models.items[index].name : NULL;
}

bool native_encode(struct native_code *code, const char *model, const char *name)
{
    struct perf_event_attr attr = {0};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof argument};
    size_t length = strlen(model);

    if (strncasecmp(name, model, length) == 0 && strncmp(name + length, "::", 2) == 0)
        name += length + 2;

    char *qualified = xasprintf("%s::%s", model, name);
    int status =
        pfm.get_os_event_encoding(qualified, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);

    free(qualified);
    *code = (struct native_code){
        .type = attr.type,
        .config = attr.config,
        .config1 = attr.config1,
        .exclude_user = attr.exclude_user,
        .exclude_kernel = attr.exclude_kernel,
    };
    return status == PFM_SUCCESS;
}

static void list_event(struct event_names *names, int index)
{
    pfm_event_info_t event = {.size = sizeof event};
    size_t before = names->names.count;

    if (pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};

        if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
            event_names_add(names, EVENT_NATIVE, xasprintf("%s:%s", event.name, mask.name),
                            mask.desc);
    }
    if (names->names.count == before)
        event_names_add(names, EVENT_NATIVE, xstrdup(event.name), event.desc);
}

void native_list_names(struct event_names *names)
{
    load();
    vec_each (model, &pfm.models)
        for (int index = model->first_event; index >= 0; index = pfm.get_event_next(index))
            list_event(names, index);
}

uint32_t native_model_type(const char *model)
{
    struct event_names names = {0};
    struct native_code code = {.type = PERF_TYPE_RAW};

    vec_each (info, &pfm.models)
        if (strcmp(info->name, model) == 0)
            list_event(&names, info->first_event);
    vec_each (name, &names.names)
        if (native_encode(&code, model, name->name))
            break;
    event_names_fini(&names);
    return code.type;
}
