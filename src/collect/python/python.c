#include "collect/python/python.h"

struct python {
    struct tasks *tasks;
    struct builder *builder;
};

struct python *python_new(struct tasks *tasks, struct builder *builder)
{
    return xmemdup(&(struct python){tasks, builder}, sizeof(struct python));
}

void python_free(struct python *python)
{
    free(python);
}

void python_wish(struct python *python, const struct wishes *wishes)
{
    (void)python, (void)wishes;
}

void python_note(struct python *python, struct task *task, uint64_t time_ns)
{
    (void)python, (void)task, (void)time_ns;
}

void python_forget(struct python *python, int pid)
{
    (void)python, (void)pid;
}

uint64_t python_deadline(const struct python *python)
{
    (void)python;
    return UINT64_MAX;
}

void python_tick(struct python *python, uint64_t now_ns)
{
    (void)python, (void)now_ns;
}
