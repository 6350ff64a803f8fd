/* sprawl: holds 50,000 mappings of code, and runs new code at ever-new addresses, as a JIT does. */
#include "workload.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAPPINGS 50000
#define FIRST_ADDRESS 0x100000000000UL
#define ANY_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

/* Counts its argument down. */
#ifdef __aarch64__
static const unsigned code[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
static const unsigned char code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#endif

int main(void)
{
    size_t page = (size_t)getpagesize();

    /* Neighbours with the same rights would be one mapping. */
    for (int i = 0; i < MAPPINGS; i++)
        if (mmap(NULL, page, i % 2 ? ANY_ACCESS : PROT_READ | PROT_EXEC,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            return 1;
    for (char *wanted = (char *)FIRST_ADDRESS;; wanted += 2 * page) {
        char *fresh = mmap(wanted, page, ANY_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        if (fresh == MAP_FAILED)
            return 1;
        memcpy(fresh, code, sizeof code);
        __builtin___clear_cache(fresh, fresh + sizeof code);
        ((void (*)(unsigned long))fresh)(2000000);
        munmap(fresh, page);
        usleep(3000);
    }
}
