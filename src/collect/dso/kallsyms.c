#include "collect/dso/kallsyms.h"

#include <stdlib.h>
#include <string.h>

static bool is_function(char type, const char *name)
{
    return (type == 't' || type == 'T' || type == 'w' || type == 'W') && name[0] &&
           name[0] != '$' && name[0] != '.' && strncmp(name, "__pfx_", 6) != 0 &&
           strncmp(name, "__cfi_", 6) != 0;
}

/* "ffffffffc0a01000 t xfs_iget\t[xfs]" */
bool kallsyms_next(struct kallsyms_reader *reader, struct kernel_symbol *symbol)
{
    while (fgets_unlocked(reader->line, sizeof reader->line, reader->file)) {
        char *at = strchr(reader->line, ' ');

        if (!at || !at[1] || at[2] != ' ' || !is_function(at[1], at + 3))
            continue;

        char *name = at + 3;
        char *end = name + strcspn(name, "\t\n");
        char *module = end[0] == '\t' && end[1] == '[' ? end + 2 : end;

        *end = '\0';
        module[strcspn(module, "]")] = '\0';
        *symbol = (struct kernel_symbol){strtoull(reader->line, NULL, 16), at[1], name, module};
        return true;
    }
    return false;
}
