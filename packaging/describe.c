/* describe man|bash|zsh|fish: writes the manual page or a completion from pmutop's own tables. */
#include "app/commands.h"
#include "ui/widgets/keys.h"

#include <stdio.h>

#define each_command(command) \
    for (const struct command *command = commands; command->name; command++)
#define each_option(row) for (const struct option_row *row = option_rows; row->name; row++)

static const char manual[] = {
#include "pmutop.1.in.inc"
};

/* Prints text with `escape` before each of the `special` characters. */
static void put(const char *text, const char *special, const char *escape)
{
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? escape : "", *text);
}

static void put_roff(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '\\' || *text == '-')
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*text);
    }
}

static void put_entry(char *term, const char *help)
{
    fputs(".TP\n\\fB", stdout);
    put_roff(term);
    fputs("\\fR\n", stdout);
    put_roff(help);
    putchar('\n');
    free(term);
}

static void man_commands(void)
{
    each_command (command)
        put_entry(
            xasprintf("pmutop %s%s%s", command->name, *command->name ? " " : "", command->usage),
            command->help);
}

static void man_options(void)
{
    each_option (row) {
        char letter[] = {'-', row->letter, ',', ' ', '\0'};
        const char *comma = "(";

        put_entry(xasprintf("%s--%s %s", row->letter ? letter : "", row->name,
                            row->value ? row->value : ""),
                  row->help);
        each_command (command) {
            if (row->commands & command->kind & ~(unsigned)FOR_REPORT &&
                !(row->commands & FOR_REPORT)) {
                printf("%s%s", comma, *command->name ? command->name : "live");
                comma = ", ";
            }
        }
        if (*comma != '(')
            puts(")");
    }
}

static void man_keys(void)
{
    for (const struct key_row *row = key_rows; row->keys; row++) {
        if (row->section)
            printf(".SS %s\n", row->section);
        put_entry(xstrdup(row->keys), row->help);
    }
}

static void write_man(void)
{
    static const struct {
        const char *line;
        void (*write)(void);
    } parts[] = {{"@COMMANDS@", man_commands}, {"@OPTIONS@", man_options}, {"@KEYS@", man_keys}};
    char *text = xstrdup(manual);

    printf(".TH PMUTOP 1 \"\" \"pmutop %s\"\n", PMUTOP_VERSION);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;) {
        size_t i = 0;

        while (i < LENGTH(parts) && strcmp(line, parts[i].line) != 0)
            i++;
        if (i < LENGTH(parts))
            parts[i].write();
        else
            puts(line);
    }
    free(text);
}

/* How each shell completes a kind of value. */
static const struct value_kind {
    const char *value;
    const char *bash;
    const char *zsh;
    const char *fish;
} value_kinds[] = {
    {"FILE", "-f", "_files", "-F"},
    {"USER", "-u", "_users", "-f -a '(__fish_complete_users)'"},
    {"PID,...", "-W \"$(ps -eo pid=)\"", "_pids", "-f -a '(__fish_complete_pids)'"},
    {NULL, "-W ''", " ", "-f"},
};

static const struct value_kind *kind_of(const struct option_row *row)
{
    const struct value_kind *kind = value_kinds;

    while (kind->value && strcmp(kind->value, row->value) != 0)
        kind++;
    return kind;
}

static void put_command_names(void)
{
    each_command (command)
        printf("%s ", command->name);
}

static void write_bash(void)
{
    puts("_pmutop() {\n    local word=${COMP_WORDS[COMP_CWORD]} how\n"
         "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *' -- '* ]] || how=(-c -f)\n"
         "    [[ $how ]] || case ${COMP_WORDS[COMP_CWORD - 1]} in");
    each_option (row) {
        if (!row->value)
            continue;
        printf("    --%s", row->name);
        if (row->letter)
            printf("|-%c", row->letter);
        if (row->choices)
            printf(") how=(-W '%s') ;;\n", row->choices);
        else
            printf(") how=(%s) ;;\n", kind_of(row)->bash);
    }
    puts("    esac\n    [[ $how ]] || case ${COMP_WORDS[1]} in");
    for (const struct command *command = commands + 1;; command++) {
        const struct command *shown = command->name ? command : commands;

        printf("    %s) how=(%s-W '", command->name ? command->name : "*",
               shown->kind & (FOR_REPLAY | FOR_DIFF) ? "-f " : "");
        each_option (row)
            if (row->commands & shown->kind)
                printf("--%s ", row->name);
        puts("') ;;");
        if (!command->name)
            break;
    }
    fputs("    esac\n    ((COMP_CWORD > 1)) || [[ $word == -* ]] || how=(-W '", stdout);
    put_command_names();
    puts("')\n    mapfile -t COMPREPLY < <(compgen \"${how[@]}\" -- \"$word\")\n}\n"
         "complete -o filenames -F _pmutop pmutop");
}

static void zsh_arguments(const struct command *command)
{
    fputs("        _arguments -s -S", stdout);
    each_option (row) {
        if (!(row->commands & command->kind))
            continue;
        if (row->letter)
            printf(" \\\n            {-%c,--%s}\"[", row->letter, row->name);
        else
            printf(" \\\n            \"--%s[", row->name);
        put(row->help, "[]:\"$`", "\\");
        if (row->choices)
            printf("]:%s:(%s)\"", row->value, row->choices);
        else if (row->value)
            printf("]:%s:%s\"", row->value, kind_of(row)->zsh);
        else
            fputs("]\"", stdout);
    }
    if (command->kind & (FOR_REPLAY | FOR_DIFF))
        fputs(" '*:file:_files'", stdout);
    else if (command->kind != FOR_REPORT)
        fputs(" '*::command:_normal'", stdout);
    puts("\n        ;;");
}

static void write_zsh(void)
{
    fputs("#compdef pmutop\nif ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then\n    compadd ",
          stdout);
    put_command_names();
    puts("\n    return\nfi\ncase $words[2] in");
    for (const struct command *command = commands + 1; command->name; command++) {
        printf("    %s)\n        shift words\n        ((CURRENT--))\n", command->name);
        zsh_arguments(command);
    }
    puts("    *)");
    zsh_arguments(commands);
    puts("esac");
}

static void write_fish(void)
{
    for (const struct command *command = commands + 1; command->name; command++)
        printf("complete -c pmutop -n __fish_use_subcommand -f -a %s -d \"%s\"\n", command->name,
               command->help);
    each_command (command) {
        each_option (row) {
            if (!(row->commands & command->kind))
                continue;
            printf("complete -c pmutop -n '%s__fish_seen_subcommand_from %s",
                   *command->name ? "" : "not ", command->name);
            if (!*command->name)
                put_command_names();
            printf("' -l %s", row->name);
            if (row->letter)
                printf(" -s %c", row->letter);
            if (row->choices)
                printf(" -x -a '%s'", row->choices);
            else if (row->value)
                printf(" -r %s", kind_of(row)->fish);
            fputs(" -d \"", stdout);
            put(row->help, "\"$\\", "\\");
            puts("\"");
        }
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*write)(void);
    } outputs[] = {
        {"man", write_man}, {"bash", write_bash}, {"zsh", write_zsh}, {"fish", write_fish}};

    for (size_t i = 0; argc == 2 && i < LENGTH(outputs); i++) {
        if (strcmp(argv[1], outputs[i].name) == 0) {
            outputs[i].write();
            return fclose(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
        }
    }
    fputs("usage: describe man|bash|zsh|fish\n", stderr);
    return EXIT_FAILURE;
}
