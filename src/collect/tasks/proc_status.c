#include "collect/tasks/proc_status.h"

#include "os/file.h"
#include "os/procfs.h"

void proc_parse_status(struct proc_status *status, const char *text)
{
    static const struct {
        const char *label;
        enum process_value value;
    } sizes[] = {
        {"VmRSS:", PROCESS_RSS_BYTES},      {"VmHWM:", PROCESS_PEAK_BYTES},
        {"RssFile:", PROCESS_SHARED_BYTES}, {"RssShmem:", PROCESS_SHARED_BYTES},
        {"VmSwap:", PROCESS_SWAP_BYTES},    {"VmSize:", PROCESS_VIRTUAL_BYTES},
        {"RssAnon:", PROCESS_ANON_BYTES},
    };
    const char *uids = proc_after_label(text, "Uid:\t");
    const char *effective = uids ? strchr(uids, '\t') : NULL;

    status->pid = proc_field(text, "Tgid:");
    status->uid = effective ? strtoll(effective, NULL, 10) : MISSING;
    status->switches = status->sleeps = proc_field(text, "voluntary_ctxt_switches:");
    value_add(&status->switches, proc_field(text, "nonvoluntary_ctxt_switches:"));
    values_clear(status->memory, LENGTH(status->memory));
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        int64_t kib = proc_field(text, sizes[i].label);

        value_add(&status->memory[sizes[i].value], kib == MISSING ? MISSING : kib * 1024);
    }
}

bool proc_read_status(struct proc_status *status, int tid)
{
    char text[16384];

    if (file_read(text, sizeof text, "/proc/%d/status", tid) <= 0)
        return false;
    proc_parse_status(status, text);
    return true;
}

bool proc_read_io(int64_t values[PROCESS_VALUE_COUNT], int pid)
{
    char text[512];

    if (file_read(text, sizeof text, "/proc/%d/io", pid) <= 0)
        return false;
    values[PROCESS_READ_CALLS] = proc_field(text, "syscr:");
    values[PROCESS_READ_BYTES] = proc_field(text, "rchar:");
    values[PROCESS_WRITE_CALLS] = proc_field(text, "syscw:");
    values[PROCESS_WRITE_BYTES] = proc_field(text, "wchar:");
    return true;
}
