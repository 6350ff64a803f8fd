#include "model/machine.h"

#include "base/text.h"

#include <stdio.h>

/* The copy's text is clean. */
struct machine *machine_copy(const struct machine *machine)
{
    struct machine *copy = xcalloc(1, sizeof *copy);

    copy->host = text_clean(machine->host);
    copy->cpu_model = text_clean(machine->cpu_model);
    copy->target = text_clean(machine->target);
    vec_copy(&copy->cpus, &machine->cpus);
    vec_each (cpu, &copy->cpus) {
        cpu->kind[sizeof cpu->kind - 1] = '\0';

        char *kind = text_clean(cpu->kind);

        snprintf(cpu->kind, sizeof cpu->kind, "%s", kind);
        free(kind);
    }
    return copy;
}

void machine_free(struct machine *machine)
{
    if (!machine)
        return;
    free(machine->host);
    free(machine->cpu_model);
    free(machine->target);
    vec_free(&machine->cpus);
    free(machine);
}
