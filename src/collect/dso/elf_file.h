/* ELF files that may be damaged, or cut short while in use. Any thread, one Elf to a thread. */
#pragma once

#include "base/byte_reader.h"

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

/* From now on, pages that a mapped file loses read as zeros on this thread: SIGBUS is handled. */
void survive_truncated_maps(void);

/* Maps the file, with that protection. NULL unless it is sane ELF. The descriptor must outlive the
 * Elf. */
Elf *elf_open(int fd);

/* Gives back the memory of the pages that have been read. They return when touched. */
void elf_release_pages(Elf *elf);

/* The same in mid-job, where faulting them in again is worth it only for a large file. */
void elf_limit_pages(Elf *elf);

/* The next segment of that type, from `*index` on, which starts at 0. */
bool elf_next_segment(Elf *elf, GElf_Word type, int *index, GElf_Phdr *segment);

/* The address that the file's own tables use for an offset, and back. False outside its code. */
bool elf_address_of(Elf *elf, uint64_t offset, uint64_t *address);
bool elf_offset_of(Elf *elf, uint64_t address, uint64_t *offset);

/* Whether the address is in a segment of variables, .bss included. */
bool elf_is_variable(Elf *elf, uint64_t address);

/* NULL if there is none of that name with contents in this file. */
Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header);

/* The contents of such a section, as in the file; NULL or empty if it has none. */
Elf_Data *elf_section_data(Elf *elf, const char *name, GElf_Shdr *header);
struct byte_reader elf_section_bytes(Elf *elf, const char *name, GElf_Shdr *header);

/*
 * Goes once through the table of that type, SHT_DYNSYM or SHT_SYMTAB. Fills in the symbols that it
 * defines, and leaves the others as they were.
 */
void elf_find_symbols(Elf *elf, GElf_Word type, const char *const *names, GElf_Sym *symbols,
                      size_t count);

/* Build ids in hex, for the caller to free. NULL if there is none. */
char *build_id_text(const void *bytes, size_t size);
char *file_build_id(int fd);

/* Whether a recorded id, which perf may have cut or padded to 20 bytes, is the file's. */
bool build_id_matches(const char *recorded, const char *actual);
