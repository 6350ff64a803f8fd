/* The model of an Arm CPU, from its main id register. Arm CPUs do not report their TLBs. */
#include "collect/host/arch.h"

#ifdef __aarch64__

#include "os/sysfs.h"

static const struct {
    long implementer;
    long part;
    const char *name;
} models[] = {
    {0x41, 0xd03, "Cortex-A53"},  {0x41, 0xd05, "Cortex-A55"},  {0x41, 0xd07, "Cortex-A57"},
    {0x41, 0xd08, "Cortex-A72"},  {0x41, 0xd09, "Cortex-A73"},  {0x41, 0xd0b, "Cortex-A76"},
    {0x41, 0xd0c, "Neoverse-N1"}, {0x41, 0xd40, "Neoverse-V1"}, {0x41, 0xd41, "Cortex-A78"},
    {0x41, 0xd49, "Neoverse-N2"}, {0x41, 0xd4f, "Neoverse-V2"}, {0x41, 0xd84, "Neoverse-V3"},
    {0x41, 0xd8e, "Neoverse-N3"}, {0x46, 0x001, "A64FX"},       {0x48, 0xd01, "Kunpeng-920"},
    {0xc0, 0xac3, "AmpereOne"},
};

char *arch_cpu_model(int cpu)
{
    long id = sysfs_number("/devices/system/cpu/cpu%d/regs/identification/midr_el1", cpu);
    long implementer = id >> 24 & 0xff;
    long part = id >> 4 & 0xfff;

    if (id < 0)
        return NULL;
    for (size_t i = 0; i < LENGTH(models); i++)
        if (models[i].implementer == implementer && models[i].part == part)
            return xstrdup(models[i].name);
    return xasprintf("Arm %#lx part %#lx", implementer, part);
}

void arch_find_tlbs(struct tlb_list *list)
{
    (void)list;
}

#endif
