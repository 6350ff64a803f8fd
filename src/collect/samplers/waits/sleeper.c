#include "collect/samplers/waits/sleeper.h"

#include "collect/samplers/waits/kinds.h"
#include "os/file.h"

#include <errno.h>

#define TEXT_SIZE 256
#define CALL_ARGUMENTS 6

enum sleeper_state sleeper_parse(struct sleeper *sleeper, const char *text)
{
    char *next;

    *sleeper = (struct sleeper){.call.number = strtoll(text, &next, 10)};
    if (next == text)
        return text[0] == 'r' ? SLEEPER_AWAKE : SLEEPER_GONE;
    for (size_t i = 0; sleeper->call.number >= 0 && i < CALL_ARGUMENTS; i++) {
        uint64_t argument = strtoull(next, &next, 16);

        if (i < LENGTH(sleeper->call.arguments))
            sleeper->call.arguments[i] = argument;
    }
    sleeper->sp = strtoull(next, &next, 16);
    sleeper->pc = strtoull(next, &next, 16);
    /* A zombie has no registers. */
    return sleeper->pc ? SLEEPER_ASLEEP : SLEEPER_GONE;
}

uint32_t unknown_callers(struct builder *builder)
{
    struct place unknown = place_of_mark(FILE_MARK, "[unknown]");

    return builder_stack_push(builder, 0, &unknown);
}

static ssize_t read_call(char text[TEXT_SIZE], const struct task *task)
{
    return file_read(text, TEXT_SIZE, "/proc/%d/task/%d/syscall", task->process->pid, task->tid);
}

enum sleeper_state sleeper_stack(struct tasks *tasks, struct unwinder *unwinder, struct task *task,
                                 uint64_t sp, uint32_t *stack)
{
    struct maps *maps = &task->process->maps;
    struct sleeper sleeper;
    char before[TEXT_SIZE];
    char after[TEXT_SIZE];
    ssize_t length = read_call(before, task);

    if (length == -EACCES || length == -EPERM)
        return SLEEPER_DENIED;

    enum sleeper_state state = sleeper_parse(&sleeper, before);

    if (state != SLEEPER_ASLEEP)
        return state;
    if (sp && sleeper.sp != sp)
        return SLEEPER_AWAKE;

    struct trace trace = unwind_live(unwinder, maps, sleeper.sp, sleeper.pc);

    /* If it has moved meanwhile, what we read of its stack may be a mixture. */
    read_call(after, task);

    uint32_t callers = strcmp(before, after) == 0
                           ? builder_stack(tasks->builder, trace.places, trace.count)
                           : unknown_callers(tasks->builder);
    struct place mark = wait_mark(wait_kind_of_call(sleeper.call.number), &sleeper.call, maps);

    *stack = builder_stack_push(tasks->builder, callers, &mark);
    return SLEEPER_ASLEEP;
}
