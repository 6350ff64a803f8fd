#include "ui/widgets/keys.h"

#include "base/alloc.h"

const struct key_row key_rows[] = {
    {
        .section = "Moving",
        .keys = "1-6",
        .help = "CPUs, Threads, Functions, Chains, Flame, Timeline",
        .bindings = {{'1', ACTION_VIEW},
                     {'2', ACTION_VIEW},
                     {'3', ACTION_VIEW},
                     {'4', ACTION_VIEW},
                     {'5', ACTION_VIEW},
                     {'6', ACTION_VIEW}},
    },
    {
        .keys = "Tab Shift-Tab",
        .help = "next and previous view",
        .bindings = {{'\t', ACTION_NEXT_VIEW}, {CODE_BACK_TAB, ACTION_PREVIOUS_VIEW}},
    },
    {
        .keys = "Up Down k j",
        .hint = "↑ ↓",
        .help = "move the cursor; it then stays on its row",
        .bindings =
            {{CODE_UP, ACTION_UP}, {'k', ACTION_UP}, {CODE_DOWN, ACTION_DOWN}, {'j', ACTION_DOWN}},
    },
    {
        .keys = "Left Right",
        .hint = "← →",
        .help = "close and open a branch of a tree; move sideways",
        .bindings = {{CODE_LEFT, ACTION_LEFT}, {CODE_RIGHT, ACTION_RIGHT}},
    },
    {
        .keys = "PgUp PgDn",
        .help = "move by a page",
        .bindings = {{CODE_PAGE_UP, ACTION_PAGE_UP}, {CODE_PAGE_DOWN, ACTION_PAGE_DOWN}},
    },
    {
        .keys = "Home End",
        .help = "rest on whichever row is on top; go to the last row",
        .bindings = {{CODE_HOME, ACTION_HOME}, {CODE_END, ACTION_END}},
    },
    {
        .keys = "Enter",
        .help = "drill into the row: CPU, thread, function, source",
        .bindings = {{CODE_ENTER, ACTION_ENTER}},
    },
    {
        .keys = "Esc Backspace",
        .hint = "Esc",
        .help = "go back; at the top, clear the search and the filter",
        .bindings = {{CODE_ESCAPE, ACTION_BACK}, {CODE_BACKSPACE, ACTION_BACK}},
    },
    {
        .keys = "+ -",
        .help = "zoom the timeline or the flame graph in and out",
        .bindings = {{'+', ACTION_ZOOM_IN}, {'=', ACTION_ZOOM_IN}, {'-', ACTION_ZOOM_OUT}},
    },
    {
        .keys = "mouse",
        .help = "click a row, header, tab, key or moment; double-click to drill; scroll",
        .bindings = {{CODE_CLICK, ACTION_CLICK},
                     {CODE_DOUBLE_CLICK, ACTION_DOUBLE_CLICK},
                     {CODE_WHEEL_UP, ACTION_WHEEL_UP},
                     {CODE_WHEEL_DOWN, ACTION_WHEEL_DOWN}},
    },
    {
        .section = "Rows",
        .keys = "< >",
        .help = "sort by the column to the left or right",
        .bindings = {{'<', ACTION_SORT_LEFT}, {'>', ACTION_SORT_RIGHT}},
    },
    {
        .keys = "I",
        .help = "invert the order, the call tree or the flame graph",
        .bindings = {{'I', ACTION_INVERT}},
    },
    {
        .keys = "P M N",
        .hint = "P",
        .help = "sort by CPU, memory or id",
        .bindings = {{'P', ACTION_SORT_BY_CPU},
                     {'M', ACTION_SORT_BY_MEMORY},
                     {'N', ACTION_SORT_BY_ID}},
    },
    {
        .keys = "/",
        .help = "search names and command lines",
        .bindings = {{'/', ACTION_SEARCH}},
    },
    {
        .keys = "n p",
        .help = "next and previous match",
        .bindings = {{'n', ACTION_NEXT_MATCH},
                     {CODE_F3, ACTION_NEXT_MATCH},
                     {'p', ACTION_PREVIOUS_MATCH}},
    },
    {
        .keys = "\\",
        .help = "filter threads by name, id, user, cgroup or command line; or functions by name",
        .bindings = {{'\\', ACTION_FILTER}},
    },
    {
        .keys = "g",
        .help = "group threads by process, name, tree or cgroup; CPUs by core, cache, node or "
                "kind; functions by library or line",
        .bindings = {{'g', ACTION_GROUP}},
    },
    {
        .keys = "c",
        .help = "names or command lines",
        .bindings = {{'c', ACTION_COMMAND_LINES}},
    },
    {
        .keys = "i",
        .help = "details of the row, files that lack symbols, and all notices",
        .bindings = {{'i', ACTION_DETAILS}},
    },
    {
        .keys = "a",
        .help = "annotate the row's function: source lines and instructions",
        .bindings = {{'a', ACTION_ANNOTATE}},
    },
    {
        .keys = "D",
        .help = "download missing debug files from the servers in DEBUGINFOD_URLS, or stop",
        .bindings = {{'D', ACTION_DOWNLOAD}},
    },
    {
        .section = "What is measured",
        .keys = "e",
        .help = "choose the sampled event",
        .bindings = {{'e', ACTION_EVENT}},
    },
    {
        .keys = "E",
        .help = "sample the event of the sorted counter column, to see which code causes it; again "
                "to stop",
        .bindings = {{'E', ACTION_SAMPLE_COLUMN}},
    },
    {
        .keys = "s",
        .help = "next counter screen",
        .bindings = {{'s', ACTION_SCREEN}},
    },
    {
        .keys = "o",
        .help = "weigh stacks by time on the CPU, off it, or both",
        .bindings = {{'o', ACTION_OFF_CPU}},
    },
    {
        .keys = "l",
        .help = "Python or native frames",
        .bindings = {{'l', ACTION_FRAMES}},
    },
    {
        .keys = "K",
        .help = "fold or unfold kernel frames",
        .bindings = {{'K', ACTION_KERNEL}},
    },
    {
        .keys = "t",
        .help = "chains or a call tree",
        .bindings = {{'t', ACTION_TREE}},
    },
    {
        .section = "Time",
        .keys = "Space",
        .help = "pause, or return to the present; collection goes on",
        .bindings = {{' ', ACTION_PAUSE}},
    },
    {
        .keys = "[ ]",
        .help = "step back and forward in time",
        .bindings = {{'[', ACTION_EARLIER}, {']', ACTION_LATER}},
    },
    {
        .keys = "{ }",
        .help = "shorter or longer window",
        .bindings = {{'{', ACTION_SHORTER}, {'}', ACTION_LONGER}},
    },
    {
        .keys = "b",
        .help = "mark the window as the baseline to compare with, or clear it",
        .bindings = {{'b', ACTION_BASELINE}},
    },
    {
        .keys = "w",
        .help = "write what is in focus to a file",
        .bindings = {{'w', ACTION_WRITE}},
    },
    {
        .section = "Other",
        .keys = "? F1",
        .hint = "?",
        .help = "help, with what each column means",
        .bindings = {{'?', ACTION_HELP}, {'h', ACTION_HELP}, {CODE_F1, ACTION_HELP}},
    },
    {
        .keys = "q F10",
        .hint = "q",
        .help = "quit",
        .bindings = {{'q', ACTION_QUIT}, {CODE_F10, ACTION_QUIT}},
    },
    {0},
};

enum action key_action(int code)
{
    for (const struct key_row *row = key_rows; row->keys; row++)
        for (size_t i = 0; i < LENGTH(row->bindings); i++)
            if (row->bindings[i].code == code)
                return row->bindings[i].action;
    return ACTION_NONE;
}
