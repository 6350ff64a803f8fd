/* Folded stacks, as flame graph tools read them: one line for each chain. */
#include "model/query/stack_tree.h"
#include "ui/output/writer.h"

#include <inttypes.h>

#define KERNEL_SUFFIX "_[k]"

struct line {
    FILE *out;
    VEC(char) text;
    VEC(size_t) length_at; /* by depth: where the frames so far end */
};

/* Replaces the frames from the frame's depth on with its own. */
static void set_frame(struct line *line, const struct stack_frame *frame)
{
    size_t length = line->length_at.items[frame->depth - 1];

    vec_reserve(&line->text, length + 1 + strlen(frame->name) + sizeof KERNEL_SUFFIX);

    char *name = stpcpy(line->text.items + length, frame->depth > 1 ? ";" : "");
    char *end = stpcpy(stpcpy(name, frame->name), frame->kind == FILE_KERNEL ? KERNEL_SUFFIX : "");

    /* The format has no escape for its separator, which Java's and Rust's names hold. */
    for (char *at = name; (at = strchr(at, ';'));)
        *at = ':';
    vec_resize(&line->length_at, frame->depth + 1);
    line->length_at.items[frame->depth] = (size_t)(end - line->text.items);
}

static bool put_line(void *context, const struct stack_frame *frame)
{
    struct line *line = context;

    if (frame->depth)
        set_frame(line, frame);
    if (frame->self)
        fprintf(line->out, "%s %" PRIu64 "\n", line->text.items, frame->self);
    return true;
}

static int write_folded(struct writer_run *run, const struct scope *scope, struct error *error)
{
    struct profile profile;
    struct line line = {.out = run->out};

    (void)error;
    profile_query_by_name(&profile, scope);
    vec_push(&line.length_at, 0);
    stacks_visit(&profile, put_line, &line);
    vec_free(&line.text);
    vec_free(&line.length_at);
    profile_fini(&profile);
    return 0;
}

const struct writer folded_writer = {
    .name = "folded",
    .extensions = ".folded .collapsed",
    .delivery = DELIVER_WHOLE,
    .end = write_folded,
};
