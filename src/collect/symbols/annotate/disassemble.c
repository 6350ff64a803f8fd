#include "collect/symbols/annotate/disassemble.h"

#include "base/text.h"
#include "os/library.h"

#include <capstone/capstone.h>
#include <inttypes.h>
#include <pthread.h>

#define QUOTE(value) #value
#define SONAME_OF(major) "libcapstone.so." QUOTE(major)
#define SONAME SONAME_OF(CS_API_MAJOR)

/* Loading capstone relocates the tables of a dozen architectures, which takes megabytes. */
static struct {
    typeof(cs_open) *open;
    typeof(cs_close) *close;
    typeof(cs_option) *option;
    typeof(cs_malloc) *malloc;
    typeof(cs_free) *free;
    typeof(cs_disasm_iter) *disasm_iter;
    typeof(cs_insn_group) *insn_group;
} capstone;

static bool is_loaded;

static void load(void)
{
#define FUNCTION(name) LIBRARY_FUNCTION(capstone, cs_, name)
    static const struct library_function functions[] = {
        FUNCTION(open), FUNCTION(close),       FUNCTION(option),     FUNCTION(malloc),
        FUNCTION(free), FUNCTION(disasm_iter), FUNCTION(insn_group),
    };

    is_loaded = library_load(SONAME, functions, LENGTH(functions));
}

/* The addresses that an instruction refers to; 0 for none. */
struct reference {
    uint64_t target;
    uint64_t memory;
};

static struct reference x86_reference(const cs_insn *instruction, bool is_branch)
{
    const cs_x86 *detail = &instruction->detail->x86;
    struct reference reference = {0};

    for (size_t i = 0; i < detail->op_count; i++) {
        const cs_x86_op *operand = &detail->operands[i];

        if (is_branch && operand->type == X86_OP_IMM)
            reference.target = (uint64_t)operand->imm;
        else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
            reference.memory =
                instruction->address + instruction->size + (uint64_t)operand->mem.disp;
    }
    return reference;
}

static struct reference arm64_reference(const cs_insn *instruction, bool is_branch)
{
    const cs_arm64 *detail = &instruction->detail->arm64;
    const cs_arm64_op *last = &detail->operands[detail->op_count ? detail->op_count - 1 : 0];

    is_branch |= instruction->id == ARM64_INS_BL;
    return (struct reference){.target = is_branch && detail->op_count && last->type == ARM64_OP_IMM
                                            ? (uint64_t)last->imm
                                            : 0};
}

/*
 * An instruction that capstone does not know must be stepped over whole, or what follows is read
 * wrongly. Nearly all are vector instructions, whose prefix and ModRM byte tell their length.
 */
static size_t x86_unknown_size(const uint8_t *bytes, size_t left)
{
    size_t prefix = bytes[0] == 0x62 ? 4 : bytes[0] == 0xc4 ? 3 : bytes[0] == 0xc5 ? 2 : 0;

    if (!prefix || left < prefix + 3)
        return 1;

    unsigned map = prefix == 2 ? 1 : bytes[1] & 7;
    unsigned opcode = bytes[prefix];
    unsigned mode = bytes[prefix + 1] >> 6;
    unsigned base = bytes[prefix + 1] & 7;
    bool has_index = mode != 3 && base == 4;
    bool has_immediate =
        map == 3 || (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
                                  (opcode >= 0xc4 && opcode <= 0xc6)));

    if (has_index)
        base = bytes[prefix + 2] & 7;
    return prefix + 2 + has_index + has_immediate +
           (mode == 1                               ? 1
            : mode == 2 || (mode == 0 && base == 5) ? 4
                                                    : 0);
}

static const struct architecture {
    uint16_t machine;
    cs_arch arch;
    cs_mode mode;
} architectures[] = {
    {EM_X86_64, CS_ARCH_X86, CS_MODE_64},
    {EM_386, CS_ARCH_X86, CS_MODE_32},
    {EM_AARCH64, CS_ARCH_ARM64, CS_MODE_ARM},
};

/* " <name+0x10>" or "". Takes the span's name. */
static char *label_of(struct symbol_range span, uint64_t address)
{
    char *label = !span.name ? xstrdup("")
                  : address == span.start
                      ? xasprintf(" <%s>", span.name)
                      : xasprintf(" <%s+0x%" PRIx64 ">", span.name, address - span.start);

    free(span.name);
    return label;
}

static char *label_reference(struct reference reference, struct machine_code code,
                             struct elf_names *names)
{
    if (reference.target > code.address && reference.target - code.address < code.size)
        return xasprintf(" <+0x%" PRIx64 ">", reference.target - code.address);
    if (reference.target)
        return label_of(elf_names_function(names, reference.target), reference.target);
    if (!reference.memory)
        return xstrdup("");

    struct symbol_range span = elf_names_variable(names, reference.memory);

    if (!span.name)
        span = (struct symbol_range){reference.memory, 0, elf_names_import(names, reference.memory),
                                     false};
    return label_of(span, reference.memory);
}

static char *text_of(csh handle, const cs_insn *instruction, struct machine_code code,
                     struct elf_names *names)
{
    bool is_branch = capstone.insn_group(handle, instruction, CS_GRP_JUMP) ||
                     capstone.insn_group(handle, instruction, CS_GRP_CALL);
    char *label =
        label_reference(code.machine == EM_AARCH64 ? arm64_reference(instruction, is_branch)
                                                   : x86_reference(instruction, is_branch),
                        code, names);
    char *text = instruction->op_str[0]
                     ? xasprintf("%-7s %s%s", instruction->mnemonic, instruction->op_str, label)
                     : xstrdup(instruction->mnemonic);
    char *clean = text_clean(text);

    free(text);
    free(label);
    return clean;
}

static char *text_of_unknown(const uint8_t *bytes, size_t size)
{
    char text[64] = "(unknown)";

    for (size_t i = 0; i < size; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), " %02x", bytes[i]);
    return xstrdup(text);
}

static void decode(struct annotation *annotation, csh handle, struct machine_code code,
                   struct elf_names *names)
{
    cs_insn *decoded = must(capstone.malloc(handle));

    for (size_t at = 0, size; at < code.size; at += size) {
        const uint8_t *bytes = code.bytes + at;
        size_t left = code.size - at;
        uint64_t address = code.address + at;
        char *text;

        if (capstone.disasm_iter(handle, &bytes, &left, &address, decoded)) {
            size = decoded->size;
            text = text_of(handle, decoded, code, names);
        } else {
            size =
                code.machine == EM_AARCH64 ? 4 : x86_unknown_size(code.bytes + at, code.size - at);
            size = size < code.size - at ? size : code.size - at;
            text = text_of_unknown(code.bytes + at, size);
        }
        vec_push(
            &annotation->instructions,
            (struct instruction){code.offset + at, code.address + at, (uint32_t)size, -1, text});
    }
    capstone.free(decoded, 1);
}

const char *disassemble(struct annotation *annotation, struct machine_code code,
                        struct elf_names *names)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct architecture *architecture = NULL;
    csh handle;

    pthread_once(&once, load);
    if (!is_loaded)
        return "Instructions need the capstone library, " SONAME ". Install it.";
    for (size_t i = 0; i < LENGTH(architectures); i++)
        if (architectures[i].machine == code.machine)
            architecture = &architectures[i];
    if (!architecture || capstone.open(architecture->arch, architecture->mode, &handle))
        return "Only x86 and arm64 code can be shown.";
    capstone.option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    if (architecture->arch == CS_ARCH_X86)
        capstone.option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    decode(annotation, handle, code, names);
    capstone.close(&handle);
    return NULL;
}
