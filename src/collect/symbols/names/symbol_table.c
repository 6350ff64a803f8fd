#include "collect/symbols/names/symbol_table.h"

#include "base/sorted.h"

#include <sys/param.h>
#include <unistd.h>

#define NAME_LIMIT 8192

/* How far back a symbol is sought that encloses others, and how many aliases are weighed. */
#define NEIGHBOUR_LIMIT 64

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct symbol *)a)->start, ((const struct symbol *)b)->start);
}

void symbol_table_sort(struct symbol_table *table)
{
    vec_trim(&table->symbols);
    for (size_t i = 1; i < table->symbols.count; i++) {
        if (table->symbols.items[i].start < table->symbols.items[i - 1].start) {
            vec_sort(&table->symbols, by_start);
            return;
        }
    }
}

/* Without its version, as in "memcpy@@GLIBC_2.14". NULL if it is empty or cannot be read. */
static char *read_name(const struct symbol_table *table, const struct symbol *symbol)
{
    const struct strings *strings = &table->strings[symbol->strings];
    char name[NAME_LIMIT];

    if (symbol->name_at >= strings->size)
        return NULL;
    if (strings->memory)
        return xstrdup(strings->memory + symbol->name_at);

    uint64_t left = strings->size - symbol->name_at;
    ssize_t length = 0;

    for (size_t size = 256; size <= NAME_LIMIT && !memchr(name, 0, (size_t)length); size *= 32) {
        length = pread(strings->fd, name, left < size - 1 ? left : size - 1,
                       (off_t)(strings->offset + symbol->name_at));
        if (length <= 0)
            return NULL;
    }
    name[length] = '\0';
    name[strcspn(name, "@")] = '\0';
    return name[0] ? xstrdup(name) : NULL;
}

/* Lower is better: the name that a programmer would have typed, `write` and not `__libc_write`. */
static uint64_t alias_rank(const struct symbol *symbol, const char *name)
{
    uint64_t underscores = strspn(name, "_");

    return (uint64_t)symbol->is_open_ended << 60 | underscores << 40 |
           (uint64_t)symbol->binding << 32 | strlen(name) << 1 | (symbol->size == 1);
}

struct symbol_range symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *symbols = table->symbols.items;
    size_t after = COUNT_UP_TO(&table->symbols, start, address);
    uint64_t next_start = after < table->symbols.count ? symbols[after].start : UINT64_MAX;
    struct symbol_range best = {.end = next_start};
    uint64_t best_rank = UINT64_MAX;

    for (size_t i = after; i > 0 && after - i < NEIGHBOUR_LIMIT; i--) {
        const struct symbol *symbol = &symbols[i - 1];

        /* A label without a size gives way to the function around it. */
        if (best.name && !best.is_open_ended && symbol->start != best.start)
            break;
        if (symbol->is_open_ended && symbol->start != symbols[after - 1].start)
            continue;
        if (address - symbol->start >= symbol->size) {
            if (best.name && best.is_open_ended && symbol->start == best.start &&
                !symbol->is_open_ended) {
                free(best.name);
                return (struct symbol_range){.start = symbol->start + symbol->size,
                                             .end = next_start};
            }
            if (!best.name && symbol->start + symbol->size > best.start)
                best.start = symbol->start + symbol->size;
            continue;
        }

        char *name = read_name(table, symbol);
        uint64_t rank = name ? alias_rank(symbol, name) : UINT64_MAX;

        if (rank < best_rank ||
            (name && best.name && rank == best_rank && strcmp(name, best.name) < 0)) {
            uint64_t end = symbol->start + symbol->size;

            free(best.name);
            best = (struct symbol_range){symbol->start,
                                         symbol->is_open_ended ? MIN(next_start, end) : end, name,
                                         symbol->is_open_ended};
            best_rank = rank;
        } else {
            free(name);
        }
    }
    return best;
}
