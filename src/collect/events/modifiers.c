#include "collect/events/modifiers.h"

#define MOST_PRECISE 3

bool modifiers_are_valid(const char *letters)
{
    return !letters[strspn(letters, MODIFIER_LETTERS)];
}

static void apply(struct perf_event_attr *attr, const char *letters, bool is_leader)
{
    if (strpbrk(letters, "ukh")) {
        attr->exclude_user = !strchr(letters, 'u');
        attr->exclude_kernel = !strchr(letters, 'k');
        attr->exclude_hv = !strchr(letters, 'h');
    }
    if (strpbrk(letters, "GH")) {
        attr->exclude_guest = !strchr(letters, 'G');
        attr->exclude_host = !strchr(letters, 'H');
    }
    attr->exclude_idle = strchr(letters, 'I') != NULL;
    attr->pinned = is_leader && strchr(letters, 'D');
    attr->exclusive = is_leader && strchr(letters, 'e');
}

/* S and W ask for what happens anyway: groups are read together, and split if they do not fit. */
int modifiers_apply(struct event *event, const char *letters, bool is_leader, struct error *error)
{
    unsigned precision = 0;

    for (const char *letter = letters; *letter; letter++)
        precision += *letter == 'p';
    if (precision > MOST_PRECISE)
        return error_usage(error, "'%s' asks for more precision than :ppp", event->name);
    vec_each (part, &event->parts) {
        apply(&part->attr, letters, is_leader);
        part->attr.precise_ip = precision & MOST_PRECISE;
        event->has_levels |=
            part->attr.exclude_user || part->attr.exclude_kernel || strpbrk(letters, "ukh");
    }
    event->wants_most_precise = strchr(letters, 'P');
    return 0;
}
