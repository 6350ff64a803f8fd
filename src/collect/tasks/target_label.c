#include "collect/tasks/target_label.h"

#include "collect/host/host.h"
#include "os/users.h"

#include <stdio.h>

static void part_from_last(FILE *out, const char *separator)
{
    if (ftell(out))
        fputs(separator, out);
}

static void write_ids(FILE *out, const char *kind, const struct pid_list *list)
{
    vec_each (id, &list->ids) {
        if (id == list->ids.items) {
            part_from_last(out, ", ");
            fprintf(out, "%s %d", kind, *id);
        } else {
            fprintf(out, ",%d", *id);
        }
    }
}

static void write_user(FILE *out, uid_t uid)
{
    char *name;

    part_from_last(out, ", ");
    if (user_find_name(uid, &name) == 0)
        fprintf(out, "user %s", name);
    else
        fprintf(out, "uid %u", uid);
    free(name);
}

char *target_label(const struct target *target)
{
    char *label = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&label, &size));

    if (target->launched_pid && !target->is_all)
        fputs(basename(target->launched_name), out);
    write_ids(out, "pid", &target->pids);
    write_ids(out, "tid", &target->tids);
    if (target->has_uid)
        write_user(out, target->uid);
    if (target->cgroup) {
        part_from_last(out, ", ");
        fprintf(out, "cgroup %s", target->cgroup);
    }
    if (target->has_cpus) {
        char *list = cpu_set_format(&target->cpus);

        part_from_last(out, " on ");
        fprintf(out, "CPU%s %s", cpu_set_count(&target->cpus) > 1 ? "s" : "", list);
        free(list);
    }
    fclose(out);
    if (size)
        return label;
    free(label);
    return NULL;
}

static int refuse_cpu(struct error *error, int cpu, const char *fault, const struct cpu_set *online)
{
    char *list = cpu_set_format(online);

    error_usage(error, "CPU %d %s; give -C some of those online: %s", cpu, fault, list);
    free(list);
    return -1;
}

int target_check_cpus(const struct target *target, struct error *error)
{
    struct cpu_set present;
    struct cpu_set online;
    bool has_online = false;

    if (!target->has_cpus)
        return 0;
    host_present_cpus(&present);
    host_online_cpus(&online);
    cpu_set_each (cpu, &target->cpus) {
        if (!cpu_set_has(&present, cpu))
            return refuse_cpu(error, cpu, "does not exist", &online);
        has_online |= cpu_set_has(&online, cpu);
    }
    if (!has_online)
        return refuse_cpu(error, cpu_set_next(&target->cpus, -1), "is offline", &online);
    return 0;
}
