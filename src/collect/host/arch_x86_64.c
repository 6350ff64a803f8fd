/* The model and TLBs of an x86-64 CPU, from CPUID. */
#include "collect/host/arch.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <stdbool.h>
#include <stdio.h>

#define LEAF_INTEL_TLBS 0x18
#define LEAF_BRAND 0x80000002
#define LEAF_AMD_L1_TLBS 0x80000005
#define LEAF_AMD_L2_TLBS 0x80000006
#define LEAF_AMD_1G_TLBS 0x80000019
#define LEAF_AMD_FEATURES 0x80000021
#define AMD_L2_TLB_SIZE_X32 (1U << 14)
#define FAMILY_ZEN_5 0x1a

struct leaf {
    unsigned eax, ebx, ecx, edx;
};

/* Zero if the CPU has no such leaf. */
static struct leaf read_leaf(unsigned number, unsigned index)
{
    struct leaf leaf = {0};

    __get_cpuid_count(number, index, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
    return leaf;
}

char *arch_cpu_model(int cpu)
{
    const struct leaf brand[4] = {read_leaf(LEAF_BRAND, 0), read_leaf(LEAF_BRAND + 1, 0),
                                  read_leaf(LEAF_BRAND + 2, 0)};
    const char *text = (const char *)brand + strspn((const char *)brand, " ");
    size_t length = strlen(text);

    (void)cpu;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length ? must(strndup(text, length)) : NULL;
}

static void add(struct tlb_list *list, unsigned level, const char *kind, const char *pages,
                unsigned entries)
{
    struct tlb tlb = {.level = level, .kind = kind, .entries = entries};

    snprintf(tlb.pages, sizeof tlb.pages, "%s", pages);
    if (entries)
        vec_push(&list->tlbs, tlb);
}

/* A register holds the data TLB's entries in its upper half, and the code's in its lower. */
static void add_amd_pair(struct tlb_list *list, unsigned level, const char *pages, unsigned word,
                         unsigned mask, unsigned scale)
{
    add(list, level, "data", pages, (word >> 16 & mask) * scale);
    add(list, level, "instruction", pages, (word & mask) * scale);
}

static void find_amd_tlbs(struct tlb_list *list)
{
    struct leaf first = read_leaf(LEAF_AMD_L1_TLBS, 0);
    struct leaf second = read_leaf(LEAF_AMD_L2_TLBS, 0);
    struct leaf huge = read_leaf(LEAF_AMD_1G_TLBS, 0);
    unsigned family = 0xf + (read_leaf(1, 0).eax >> 20 & 0xff);

    /* Zen 5 gives these sizes in units of 32, and hypervisors hide the bit that says so. */
    bool is_scaled =
        read_leaf(LEAF_AMD_FEATURES, 0).eax & AMD_L2_TLB_SIZE_X32 || family == FAMILY_ZEN_5;
    unsigned scale = is_scaled ? 32 : 1;

    add_amd_pair(list, 1, "4K", first.ebx, 0xff, 1);
    add_amd_pair(list, 1, "2M", first.eax, 0xff, 1);
    add_amd_pair(list, 1, "1G", huge.eax, 0xfff, 1);
    add_amd_pair(list, 2, "4K", second.ebx, 0xfff, scale);
    add_amd_pair(list, 2, "2M", second.eax, 0xfff, scale);
    add_amd_pair(list, 2, "1G", huge.ebx, 0xfff, scale);
}

static void find_intel_tlbs(struct tlb_list *list)
{
    static const char *const kinds[] = {NULL, "data", "instruction", "unified", "load", "store"};
    unsigned last = read_leaf(LEAF_INTEL_TLBS, 0).eax & 0xff;

    for (unsigned index = 0; index <= last; index++) {
        struct leaf leaf = read_leaf(LEAF_INTEL_TLBS, index);
        unsigned kind = leaf.edx & 0x1f;
        char pages[16] = "";

        snprintf(pages, sizeof pages, "%s%s%s%s", leaf.ebx & 1 ? " 4K" : "",
                 leaf.ebx & 2 ? " 2M" : "", leaf.ebx & 4 ? " 4M" : "", leaf.ebx & 8 ? " 1G" : "");
        if (kind > 0 && kind < LENGTH(kinds))
            add(list, leaf.edx >> 5 & 7, kinds[kind], pages + 1, (leaf.ebx >> 16) * leaf.ecx);
    }
}

/* Each maker leaves the other's leaves zero. */
void arch_find_tlbs(struct tlb_list *list)
{
    find_intel_tlbs(list);
    find_amd_tlbs(list);
}

#endif
