#include "base/cpu_set.h"

#include "base/alloc.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* -1 if no CPU number is next. */
static int take_number(const char **text)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return -1;

    unsigned long number = strtoul(*text, &end, 10);

    *text = end;
    return number < CPU_LIMIT ? (int)number : -1;
}

bool cpu_set_parse(struct cpu_set *set, const char *list)
{
    *set = (struct cpu_set){0};
    for (;; list++) {
        int first = take_number(&list);
        int last = first;

        if (*list == '-') {
            list++;
            last = take_number(&list);
        }
        if (first < 0 || last < first)
            return false;
        for (int cpu = first; cpu <= last; cpu++)
            cpu_set_add(set, cpu);
        if (*list != ',')
            return *list == '\0' || strcmp(list, "\n") == 0;
    }
}

char *cpu_set_format(const struct cpu_set *set)
{
    char *list;
    size_t size;
    FILE *out = must(open_memstream(&list, &size));
    const char *comma = "";

    cpu_set_each (cpu, set) {
        if (!cpu_set_has(set, cpu - 1))
            fprintf(out, "%s%d", comma, cpu);
        else if (!cpu_set_has(set, cpu + 1))
            fprintf(out, "-%d", cpu);
        comma = ",";
    }
    fclose(out);
    return must(list);
}

int cpu_set_count(const struct cpu_set *set)
{
    int count = 0;

    for (size_t i = 0; i < LENGTH(set->words); i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

int cpu_set_next(const struct cpu_set *set, int cpu)
{
    for (cpu++; cpu < CPU_LIMIT; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = set->words[cpu / 64] >> (cpu % 64);

        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}
