/* pmutop doctor: what works here, what does not, and the fix. */
#include "app/commands.h"
#include "app/user_screens.h"
#include "base/text.h"
#include "collect/live/checks.h"

#include <stdio.h>

static const char *const verdict_names[] = {
    [VERDICT_WORKS] = "ok",
    [VERDICT_LIMITED] = "no",
    [VERDICT_FAILS] = "FAIL",
    [VERDICT_UNTRIED] = "-",
};

static void print_settings(void)
{
    struct privileges own;

    privileges_read(&own);
    printf("uid %u%s; capabilities:%s%s%s%s%s%s; seccomp filter: %s; ", (unsigned)own.uid,
           own.in_user_namespace ? " in a user namespace" : "", own.has_perfmon ? " PERFMON" : "",
           own.has_sys_admin ? " SYS_ADMIN" : "", own.has_ipc_lock ? " IPC_LOCK" : "",
           own.has_syslog ? " SYSLOG" : "", own.has_ptrace ? " SYS_PTRACE" : "",
           own.has_perfmon || own.has_sys_admin || own.has_ipc_lock || own.has_syslog ||
                   own.has_ptrace
               ? ""
               : " none",
           own.has_seccomp ? "yes" : "no");
    if (own.paranoid == SETTING_UNKNOWN)
        puts("perf_event_paranoid: absent\n");
    else
        printf("perf_event_paranoid: %ld\n\n", own.paranoid);
}

static void print_finding(const struct finding *finding)
{
    char *cause = text_clean(finding->advice.cause);

    printf("%-5s%-16s%s\n", verdict_names[finding->verdict], finding->subject, cause);
    if (*finding->advice.fix)
        printf("%21s%s%s\n", "",
               finding->verdict == VERDICT_WORKS ? "" : "fix: ", finding->advice.fix);
    free(cause);
}

static struct finding check_screens(struct options *options)
{
    struct finding finding = {.subject = "screens", .advice.cause = "no mistakes in any file"};
    struct error error;
    int status = load_screens(options, &error);

    vec_each (screen, &options->screens.list)
        if (status == 0)
            status = screens_check_events(&options->screens, screen, &error);
    if (status) {
        finding.verdict = VERDICT_FAILS;
        finding.advice = (struct advice){.fix = "correct that file, or move it away"};
        snprintf(finding.advice.cause, sizeof finding.advice.cause, "%.*s",
                 (int)strcspn(error.text, "\n"), error.text);
    }
    return finding;
}

int run_doctor(struct options *options, struct error *error)
{
    struct findings findings;
    struct finding screens = check_screens(options);
    int status = EXIT_SUCCESS;

    (void)error;
    checks_run(&findings);
    vec_push(&findings.list, screens);
    print_settings();
    vec_each (finding, &findings.list) {
        print_finding(finding);
        if (finding->verdict == VERDICT_FAILS)
            status = EXIT_FAILURE;
    }
    vec_free(&findings.list);
    return status;
}
