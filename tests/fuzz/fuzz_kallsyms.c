/* The bytes as /proc/kallsyms. */
#include "collect/symbols/names/kernel_names.h"
#include "fuzz/fuzz.h"
#include "support/memory_file.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct unnamed_frame frames[] = {{1, 0}, {1, 0x180}, {1, 0x2010}, {1, UINT64_MAX}, {2, 0x2010}};
    struct answers answers = {0};
    int fd = memory_file(data, size);
    char *path = xasprintf("/proc/self/fd/%d", fd);
    struct kernel_names *names = kernel_names_new(path);

    kernel_names_answer(names, &(struct kernel_identity){.file_key = 1},
                        &(struct questions){{frames, LENGTH(frames), LENGTH(frames)}}, &answers);
    assert(answers.names.count == LENGTH(frames));
    vec_each (name, &answers.names) {
        assert(!name->function || name->offset - name->start < name->size);
        free(name->function);
    }
    vec_free(&answers.names);
    free(answers.advice);
    kernel_names_free(names);
    free(path);
    close(fd);
    return 0;
}
