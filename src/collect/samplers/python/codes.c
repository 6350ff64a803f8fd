#include "collect/samplers/python/codes.h"

#include "base/clock.h"
#include "base/hash.h"

#include <iconv.h>

#define CODES_BYTE_LIMIT (2 << 20)
#define LINE_TABLE_LIMIT (1 << 20)
#define TEXT_LENGTH_LIMIT 4096
#define TRUST_LIMIT_NS (2 * NS_PER_S)

struct code_fields {
    uint64_t name;
    uint64_t file;
    uint64_t lines;
    uint64_t first_line;
};

static void code_fini(struct code_object *code)
{
    free(code->name);
    free(code->file.path);
    free(code->lines.bytes);
}

void codes_fini(struct codes *codes)
{
    vec_each (code, &codes->all) {
        code_fini(*code);
        free(*code);
    }
    vec_free(&codes->all);
    map_fini(&codes->by_address);
    *codes = (struct codes){0};
}

void codes_trim(struct codes *codes)
{
    if (codes->bytes > CODES_BYTE_LIMIT)
        codes_fini(codes);
}

static char *to_utf8(uint8_t *units, size_t length, size_t unit_size)
{
    size_t size = length * unit_size;
    size_t room = 4 * length;
    char *text = xcalloc(room + 1, 1);
    char *in = (char *)units;
    char *out = text;
    iconv_t converter = iconv_open("UTF-8", unit_size == 1   ? "ISO-8859-1"
                                            : unit_size == 2 ? "UCS-2LE"
                                                             : "UCS-4LE");

    if (converter == (iconv_t)-1)
        return text;
    /* It stops at a surrogate, which stands for a byte of a file name that was not text. */
    while (iconv(converter, &in, &size, &out, &room) == (size_t)-1 && size && room) {
        in += unit_size;
        size -= unit_size;
        *out++ = '?';
        room--;
    }
    iconv_close(converter);
    return text;
}

/* A compact str: its characters follow its header, which is longer unless they are ASCII. */
static char *read_text(struct memory *memory, const struct layout *layout, uint64_t address)
{
    uint64_t length;
    uint64_t state;

    if (!memory_word(memory, address + layout->at[OBJECT_SIZE], &length) ||
        !memory_number(memory, address + layout->at[TEXT_STATE], 4, &state))
        return NULL;
    state >>= layout->text_kind_shift;

    size_t unit_size = state & 7;
    bool is_compact = state & 8;
    bool is_ascii = state & 16;
    uint64_t data = address + layout->at[TEXT_ASCII_SIZE] +
                    (is_ascii             ? 0
                     : layout->minor < 12 ? 24
                                          : 16);

    if (!is_compact || (unit_size != 1 && unit_size != 2 && unit_size != 4) || length > INT32_MAX)
        return NULL;
    if (length > TEXT_LENGTH_LIMIT)
        length = TEXT_LENGTH_LIMIT;

    uint8_t *units = xcalloc(length + 1, unit_size);
    bool was_read = memory_copy(memory, data, units, length * unit_size);

    if (was_read && is_ascii)
        return (char *)units;

    char *text = was_read ? to_utf8(units, length, unit_size) : NULL;

    free(units);
    return text;
}

static bool read_code(struct code_object *code, struct memory *memory, const struct layout *layout,
                      const struct code_fields *fields)
{
    uint64_t size;

    code->name = read_text(memory, layout, fields->name);
    code->file.path = code->name ? read_text(memory, layout, fields->file) : NULL;
    if (!code->file.path || !memory_word(memory, fields->lines + layout->at[OBJECT_SIZE], &size) ||
        size > INT32_MAX)
        return false;
    if (size > LINE_TABLE_LIMIT)
        size = 0;
    code->name_hash = hash_text(code->name);
    code->file.kind = FILE_PYTHON;
    code->file.key = hash_pair(hash_text(code->file.path), FILE_PYTHON) | 1;
    code->lines = (struct line_table){xmalloc(size + 1), size, (int32_t)fields->first_line};
    code->position = UINT64_MAX;
    return memory_copy(memory, fields->lines + layout->at[BYTES_DATA], code->lines.bytes, size);
}

static bool is_same(const struct code_object *a, const struct code_object *b)
{
    return a->fields_hash == b->fields_hash && a->name_hash == b->name_hash &&
           a->file.key == b->file.key && a->lines.size == b->lines.size &&
           !memcmp(a->lines.bytes, b->lines.bytes, a->lines.size);
}

struct code_object *codes_get(struct codes *codes, struct memory *memory,
                              const struct runtime *runtime, uint64_t address, uint64_t now_ns)
{
    const uint32_t *at = runtime->layout.at;
    struct code_fields fields;
    uint64_t type;

    if (!memory_word(memory, address + at[OBJECT_TYPE], &type) || type != runtime->code_type ||
        !memory_word(memory, address + at[CODE_NAME], &fields.name) ||
        !memory_word(memory, address + at[CODE_FILE], &fields.file) ||
        !memory_word(memory, address + at[CODE_LINES], &fields.lines) ||
        !memory_number(memory, address + at[CODE_FIRST_LINE], 4, &fields.first_line))
        return NULL;

    uint64_t key = hash_pair(runtime->key, address);
    struct code_object *known = map_pointer(&codes->by_address, key);
    struct code_object fresh = {.fields_hash = hash_bytes(&fields, sizeof fields),
                                .born_ns = now_ns};

    if (known && known->fields_hash == fresh.fields_hash && now_ns <= known->trusted_until_ns)
        return known;
    if (codes->bytes > 2 * CODES_BYTE_LIMIT ||
        !read_code(&fresh, memory, &runtime->layout, &fields)) {
        code_fini(&fresh);
        return NULL;
    }
    if (!known || !is_same(known, &fresh)) {
        known = map_insert(&codes->by_address, key)->pointer = xmemdup(&fresh, sizeof fresh);
        vec_push(&codes->all, known);
        codes->has_new = true;
        codes->bytes +=
            sizeof fresh + fresh.lines.size + strlen(fresh.name) + strlen(fresh.file.path);
        return known;
    }
    code_fini(&fresh);

    /*
     * New code can take the addresses of freed code and of its strings. So the text is read again,
     * at first at every poll, and less often the longer that it has stood.
     */
    uint64_t trust_ns = (now_ns - known->born_ns) / 2;

    known->trusted_until_ns = now_ns + (trust_ns < TRUST_LIMIT_NS ? trust_ns : TRUST_LIMIT_NS);
    return known;
}
