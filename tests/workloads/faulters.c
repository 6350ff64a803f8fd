/* faulters [THREADS [PAGES [together]]]: threads named "faulter" each touch so many pages and exit.
 */
#include "workload.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static size_t pages;

static void *touch(void *unused)
{
    size_t page_size = (size_t)getpagesize();
    size_t size = pages * page_size;
    volatile char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    prctl(PR_SET_NAME, "faulter");
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page_size)
        memory[at] = 1;
    munmap((void *)memory, size);
    return unused;
}

int main(int argc, char **argv)
{
    int count = (int)argument(argc, argv, 1, 40);
    pthread_t *threads = calloc((size_t)count, sizeof *threads);

    pages = (size_t)argument(argc, argv, 2, 200);
    for (int i = 0; i < count; i++) {
        pthread_create(&threads[i], NULL, touch, NULL);
        if (argc <= 3)
            pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < count && argc > 3; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    return 0;
}
