/* Picks the command, runs it, and reports its failure. */
#include "app/commands.h"
#include "app/quit.h"
#include "base/text.h"
#include "os/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#define EXIT_USAGE 2

static void print_help(const struct command *chosen)
{
    const char *lead = "usage:";

    for (const struct command *command = commands; command->name; command++) {
        if (command == chosen || chosen == commands) {
            printf("%6s pmutop %s%s%s\n%11s%s\n", lead, command->name, *command->name ? " " : "",
                   command->usage, "", command->help);
            lead = "";
        }
    }
    puts("\noptions:");
    for (const struct option_row *row = option_rows; row->name; row++) {
        char *form = xasprintf("--%s %s", row->name, row->value ? row->value : "");

        if (row->commands & chosen->kind)
            printf("  %c%c%c %-22s %s\n", row->letter ? '-' : ' ', row->letter ? row->letter : ' ',
                   row->letter ? ',' : ' ', form, row->help);
        free(form);
    }
    puts("\nOn the screen, ? lists the keys. More: man pmutop");
}

static int run(const struct command *command, struct options *options, struct error *error)
{
    size_t count = options->operands.count;

    if (options->wants_help)
        print_help(command);
    else if (options->wants_version)
        puts("pmutop " PMUTOP_VERSION);
    else if (count > command->most_operands && command == commands)
        return error_usage(error, "'%s' is not a pmutop command; to watch it run: pmutop -- %s",
                           options->operands.items[0], options->operands.items[0]);
    else if (count < command->least_operands || count > command->most_operands)
        return error_usage(error, "expected: pmutop %s %s", command->name, command->usage);
    else
        return command->run(options, error);
    return 0;
}

static void report(struct error *error)
{
    const char *lead = "pmutop: ";

    for (char *rest = error->text, *line; (line = strsep(&rest, "\n")); lead = "        ") {
        char *clean = text_clean(line);

        fprintf(stderr, "%s%s\n", lead, clean);
        free(clean);
    }
}

/*
 * A file that took the number of a closed standard descriptor would get what is meant for that.
 * Input and output still fail, and a launched command finds them closed.
 */
static void reserve_standard_fds(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", (fd == STDOUT_FILENO ? O_RDONLY : O_WRONLY) | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    const struct command *command = commands;
    struct options options;
    struct error error = {0};

    reserve_standard_fds();
    /* Only character types: numbers in output keep their point in every locale. */
    setlocale(LC_CTYPE, "");
    for (const struct command *other = commands + 1; argc > 1 && other->name; other++)
        if (strcmp(argv[1], other->name) == 0)
            command = other;

    int skipped = command != commands;
    int status = options_parse(&options, command->kind, argc - skipped, argv + skipped, &error);

    if (status == 0) {
        helper_start();
        status = run(command, &options, &error);
    }
    /* A monitor checks its own writes, and its terminal may have gone. */
    if (status >= 0 && options.ui.quit_fd < 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status = error_set(&error, "cannot write to standard output: %s", strerror(errno));
    if (*error.text)
        report(&error);
    options_fini(&options);
    quit_pass_on_signal();
    if (status >= 0)
        return status;
    return error.is_usage ? EXIT_USAGE : EXIT_FAILURE;
}
