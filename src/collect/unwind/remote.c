#include "collect/unwind/remote.h"

#include "collect/dso/elf_file.h"
#include "collect/unwind/table.h"

#include <dwarf.h>
#include <libunwind.h>

/* Exported for libunwind's own ptrace and coredump libraries, but in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t addresses, unw_word_t ip, unw_dyn_info_t *table,
                        unw_proc_info_t *info, int needs_unwind_info, void *context);

/* An expression may loop for ever. */
#define READ_LIMIT 50000

struct remote {
    unw_addr_space_t addresses;

    /* Of the step in progress. */
    const struct mapping *mapping;
    uint64_t bias; /* added to the file's addresses, gives the process's */
    struct registers registers;
    struct stack_copy *stack;
    unsigned reads;
};

static bool read_file(const struct remote *remote, uint64_t address, void *bytes, size_t size)
{
    struct dso *dso = remote->mapping->dso;
    uint64_t offset;

    return elf_offset_of(dso_elf(dso), address - remote->bias, &offset) &&
           table_read(dso, offset, bytes, size);
}

static int access_memory(unw_addr_space_t addresses, unw_word_t address, unw_word_t *value,
                         int writes, void *context)
{
    struct remote *remote = context;

    (void)addresses;
    if (writes || ++remote->reads > READ_LIMIT)
        return -UNW_EINVAL;
    return read_file(remote, address, value, sizeof *value) ||
                   (remote->stack && stack_read(remote->stack, address, value))
               ? 0
               : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t addresses, unw_regnum_t number, unw_word_t *value,
                           int writes, void *context)
{
    const struct remote *remote = context;

    (void)addresses;
    if (writes || number < 0 || number >= REGISTER_COUNT ||
        !registers_have(&remote->registers, number))
        return -UNW_EBADREG;
    *value = remote->registers.value[number];
    return 0;
}

/* Never gives UNW_ENOINFO, on which libunwind would go on by guessing. */
static int find_procedure(unw_addr_space_t addresses, unw_word_t ip, unw_proc_info_t *info,
                          int needs_unwind_info, void *context)
{
    const struct remote *remote = context;
    GElf_Phdr segment;
    struct {
        uint8_t version, frame_encoding, count_encoding, entry_encoding;
        uint32_t frame, count;
    } index;

    if (!elf_next_segment(dso_elf(remote->mapping->dso), PT_GNU_EH_FRAME, &(int){0}, &segment) ||
        !read_file(remote, segment.p_vaddr + remote->bias, &index, sizeof index) ||
        index.count_encoding != DW_EH_PE_udata4 ||
        index.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return -UNW_EINVAL;

    unw_dyn_info_t table = {
        .start_ip = ip,
        .end_ip = ip + 1,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = segment.p_vaddr + remote->bias,
                  .table_len = index.count,
                  .table_data = segment.p_vaddr + remote->bias + sizeof index},
    };

    return search_unwind_table(addresses, ip, &table, info, needs_unwind_info, context)
               ? -UNW_EINVAL
               : 0;
}

static void put_procedure(unw_addr_space_t addresses, unw_proc_info_t *info, void *context)
{
    (void)addresses, (void)info, (void)context;
}

static int find_dynamic_list(unw_addr_space_t addresses, unw_word_t *list, void *context)
{
    (void)addresses, (void)context;
    *list = 0;
    return -UNW_ENOINFO;
}

struct remote *remote_new(void)
{
    return xcalloc(1, sizeof(struct remote));
}

void remote_free(struct remote *remote)
{
    if (remote->addresses)
        unw_destroy_addr_space(remote->addresses);
    free(remote);
}

static bool begin(struct remote *remote, const struct mapping *mapping, uint64_t address)
{
    uint64_t in_file;

    if (!remote->addresses) {
        unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                     .put_unwind_info = put_procedure,
                                     .get_dyn_info_list_addr = find_dynamic_list,
                                     .access_mem = access_memory,
                                     .access_reg = access_register};

        remote->addresses = must(unw_create_addr_space(&accessors, 0));
        /* Its cache goes by address alone, and one address space serves all processes. */
        unw_set_caching_policy(remote->addresses, UNW_CACHE_NONE);
    }
    if (!dso_elf(mapping->dso) || address + 1 == 0 ||
        !elf_address_of(dso_elf(mapping->dso), mapping_offset(mapping, address), &in_file))
        return false;
    *remote = (struct remote){remote->addresses, mapping, .bias = address - in_file};
    return true;
}

enum remote_result remote_step(struct remote *remote, const struct mapping *mapping,
                               uint64_t address, struct registers *registers,
                               struct stack_copy *stack)
{
    unw_cursor_t cursor;

    if (!begin(remote, mapping, address))
        return REMOTE_FAILED;
    remote->stack = stack;
    remote->registers = *registers;
    remote->registers.value[REGISTER_PC] = address;
    if (unw_init_remote(&cursor, remote->addresses, remote))
        return REMOTE_FAILED;

    int result = unw_step(&cursor);

    /* On arm64 it gives 0 for a failure too. */
    if (result <= 0)
        return result || HAS_LINK_REGISTER ? REMOTE_FAILED : REMOTE_OUTERMOST;

    uint64_t wanted = arch.preserved | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);

    registers->known = 0;
    for (; wanted; wanted &= wanted - 1) {
        int number = __builtin_ctzll(wanted);
        unw_word_t value;

        if (!unw_get_reg(&cursor, number == REGISTER_PC ? UNW_REG_IP : number, &value))
            registers_set(registers, number, number == REGISTER_PC ? arch_strip(value) : value);
    }
    return REMOTE_STEPPED;
}

uint64_t remote_function_start(struct remote *remote, const struct mapping *mapping,
                               uint64_t address)
{
    unw_proc_info_t info = {0};

    return begin(remote, mapping, address) &&
                   !find_procedure(remote->addresses, address, &info, false, remote)
               ? info.start_ip
               : 0;
}
