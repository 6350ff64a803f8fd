#include "collect/symbols/names/bounds.h"

#include "collect/dso/elf_file.h"

/* Version 1; a relative pointer to .eh_frame; a 32-bit count; pairs of 32-bit offsets. */
#define USUAL_HEADER "\x01\x1b\x03\x3b"
#define HEADER_SIZE 12

#define ENTRY_LIMIT (1 << 21)

/* A section's bytes. */
struct area {
    struct byte_reader bytes;
    uint64_t address;
};

static struct area area_of(Elf *elf, const char *name)
{
    GElf_Shdr header;
    struct byte_reader bytes = elf_section_bytes(elf, name, &header);

    return (struct area){bytes, bytes.left ? header.sh_addr : 0};
}

/* Sign-extended; 0 outside. */
static uint64_t number_at(struct area area, uint64_t at)
{
    return (uint64_t)(int32_t)reader_number_at(area.bytes, at, sizeof(int32_t));
}

/* A record has its length, its CIE, then the start and size in the form that compilers all use. */
static struct symbol_range span_at(struct area frames, uint64_t at)
{
    uint64_t start = frames.address + at + 8 + number_at(frames, at + 8);

    return (struct symbol_range){.start = start,
                                 .end = start + (uint32_t)number_at(frames, at + 12)};
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct bounds_entry *)a)->start,
                   ((const struct bounds_entry *)b)->start);
}

static void make_index(struct bounds *bounds, struct area frames)
{
    uint32_t length;

    for (uint64_t at = 0; (length = (uint32_t)number_at(frames, at)); at += length + UINT64_C(4))
        if (number_at(frames, at + 4) && bounds->entries.count < ENTRY_LIMIT)
            vec_push(&bounds->entries,
                     (struct bounds_entry){(int32_t)(span_at(frames, at).start - frames.address),
                                           (int32_t)at});
    vec_sort(&bounds->entries, by_start);
    bounds->is_made = true;
}

static struct area index_of(struct bounds *bounds, Elf *elf, struct area frames)
{
    struct area own = area_of(elf, ".eh_frame_hdr");

    if (own.bytes.left >= HEADER_SIZE && !memcmp(own.bytes.at, USUAL_HEADER, 4)) {
        struct byte_reader rest = reader_from(own.bytes, HEADER_SIZE);
        struct byte_reader entries =
            reader_part(&rest, (uint32_t)number_at(own, 8) * sizeof(struct bounds_entry));

        if (!rest.overran)
            return (struct area){entries, own.address};
    }
    if (!bounds->is_made)
        make_index(bounds, frames);
    return (struct area){{.at = (const uint8_t *)bounds->entries.items,
                          .left = bounds->entries.count * sizeof(struct bounds_entry)},
                         frames.address};
}

bool bounds_find(struct bounds *bounds, Elf *elf, uint64_t address, struct symbol_range *span)
{
    const size_t step = sizeof(struct bounds_entry);
    struct area frames = area_of(elf, ".eh_frame");
    struct area index = index_of(bounds, elf, frames);
    size_t after = 0;

    *span = (struct symbol_range){.end = UINT64_MAX};
    for (size_t high = index.bytes.left / step; after < high;) {
        size_t middle = after + (high - after) / 2;
        uint64_t start = index.address + number_at(index, middle * step);

        if (start <= address) {
            after = middle + 1;
        } else {
            high = middle;
            span->end = start;
        }
    }
    if (!after)
        return false;

    uint64_t at = (after - 1) * step;
    struct symbol_range found =
        span_at(frames, index.address + number_at(index, at + 4) - frames.address);

    if (found.start != index.address + number_at(index, at))
        return false;
    if (address < found.end)
        *span = found;
    else
        span->start = found.end;
    return address < found.end;
}
