/* Folded stacks, as flame graph tools read them: one line for each chain. */
#include "model/query/stack_tree.h"
#include "ui/output/writer.h"

#include <inttypes.h>

#define KERNEL_SUFFIX "_[k]"

struct line {
    VEC(char) text;
    VEC(size_t) length_at; /* by depth: where the frames so far end */
};

/* Replaces the frames from the node's depth on with its own. */
static void set_frame(struct line *line, const struct stack_node *node)
{
    size_t length = line->length_at.items[node->depth - 1];

    vec_reserve(&line->text, length + 1 + strlen(node->name) + sizeof KERNEL_SUFFIX);

    char *name = stpcpy(line->text.items + length, node->depth > 1 ? ";" : "");
    char *end = stpcpy(stpcpy(name, node->name), node->kind == FILE_KERNEL ? KERNEL_SUFFIX : "");

    /* The format has no escape for its separator, which Java's and Rust's names hold. */
    for (char *at = name; (at = strchr(at, ';'));)
        *at = ':';
    vec_resize(&line->length_at, node->depth + 1);
    line->length_at.items[node->depth] = (size_t)(end - line->text.items);
}

static int write_folded(struct writer_run *run, const struct scope *scope, struct error *error)
{
    struct stack_tree tree;
    struct line line = {0};

    (void)error;
    stack_tree_query(&tree, scope);
    vec_push(&line.length_at, 0);
    for (size_t id = 1; id < tree.nodes.count; id++) {
        set_frame(&line, &tree.nodes.items[id]);
        if (tree.nodes.items[id].self)
            fprintf(run->out, "%s %" PRIu64 "\n", line.text.items, tree.nodes.items[id].self);
    }
    vec_free(&line.text);
    vec_free(&line.length_at);
    stack_tree_fini(&tree);
    return 0;
}

const struct writer folded_writer = {
    .name = "folded",
    .extensions = ".folded .collapsed",
    .delivery = DELIVER_WHOLE,
    .end = write_folded,
};
