/* The bytes as a program: its symbols, stubs, unwind tables and Go table. */
#include "collect/symbols/names/elf_names.h"
#include "fuzz/fuzz.h"
#include "support/memory_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[] = "/none/program";
    struct binary binary = {.fd = memory_file(data, size), .path = path, .fs_view = OWN_FS_VIEW};
    Elf *elf = elf_open(binary.fd);

    if (elf) {
        struct elf_names *names = elf_names_new(&binary, elf, binary.fd);

        for (uint64_t address = 0; address < 4096; address += 61) {
            free(elf_names_function(names, address).name);
            free(elf_names_variable(names, address).name);
        }
        elf_names_free(names);
    }
    elf_end(elf);
    close(binary.fd);
    return 0;
}
