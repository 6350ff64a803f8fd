#include "os/library.h"

#include <dlfcn.h>
#include <string.h>

void *library_load(const char *name, const struct library_function *functions, size_t count)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);

    for (size_t i = 0; library && i < count; i++) {
        void *function = dlsym(library, functions[i].name);

        if (!function) {
            dlclose(library);
            return NULL;
        }
        memcpy(functions[i].pointer_at, &function, sizeof function);
    }
    return library;
}
