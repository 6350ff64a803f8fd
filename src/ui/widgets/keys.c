#include "ui/widgets/keys.h"

#include "base/alloc.h"

const struct key_row key_rows[] = {
    {
        .section = "Moving",
        .keys = "1-6",
        .help = "CPUs, Threads, Functions, Chains, Flame, Timeline",
        .bindings = {{'1', REQUEST_VIEW},
                     {'2', REQUEST_VIEW},
                     {'3', REQUEST_VIEW},
                     {'4', REQUEST_VIEW},
                     {'5', REQUEST_VIEW},
                     {'6', REQUEST_VIEW}},
    },
    {
        .keys = "Tab Shift-Tab",
        .help = "next and previous view",
        .bindings = {{'\t', REQUEST_NEXT_VIEW}, {CODE_BACK_TAB, REQUEST_PREVIOUS_VIEW}},
    },
    {
        .keys = "Up Down k j",
        .help = "move the cursor; it then stays on its row",
        .bindings = {{CODE_UP, REQUEST_UP},
                     {'k', REQUEST_UP},
                     {CODE_DOWN, REQUEST_DOWN},
                     {'j', REQUEST_DOWN}},
    },
    {
        .keys = "Left Right",
        .help = "close and open a branch of a tree; move sideways",
        .bindings = {{CODE_LEFT, REQUEST_LEFT}, {CODE_RIGHT, REQUEST_RIGHT}},
    },
    {
        .keys = "PgUp PgDn",
        .help = "move by a page",
        .bindings = {{CODE_PAGE_UP, REQUEST_PAGE_UP}, {CODE_PAGE_DOWN, REQUEST_PAGE_DOWN}},
    },
    {
        .keys = "Home End",
        .help = "rest on whichever row is on top; go to the last row",
        .bindings = {{CODE_HOME, REQUEST_HOME}, {CODE_END, REQUEST_END}},
    },
    {
        .keys = "Enter",
        .help = "drill into the row: CPU, thread, function, source",
        .bindings = {{CODE_ENTER, REQUEST_ENTER}},
    },
    {
        .keys = "Esc Backspace",
        .help = "go back; at the top, clear the search and the filter",
        .bindings = {{CODE_ESCAPE, REQUEST_BACK}, {CODE_BACKSPACE, REQUEST_BACK}},
    },
    {
        .keys = "+ -",
        .help = "zoom the timeline or the flame graph in and out",
        .bindings = {{'+', REQUEST_ZOOM_IN}, {'=', REQUEST_ZOOM_IN}, {'-', REQUEST_ZOOM_OUT}},
    },
    {
        .keys = "mouse",
        .help = "click a row, header, tab, key or moment; double-click to drill; scroll",
        .bindings = {{CODE_CLICK, REQUEST_CLICK},
                     {CODE_DOUBLE_CLICK, REQUEST_DOUBLE_CLICK},
                     {CODE_WHEEL_UP, REQUEST_WHEEL_UP},
                     {CODE_WHEEL_DOWN, REQUEST_WHEEL_DOWN}},
    },
    {
        .section = "Rows",
        .keys = "< >",
        .help = "sort by the column to the left or right",
        .bindings = {{'<', REQUEST_SORT_LEFT}, {'>', REQUEST_SORT_RIGHT}},
    },
    {
        .keys = "I",
        .help = "invert the order, the call tree or the flame graph",
        .bindings = {{'I', REQUEST_INVERT}},
    },
    {
        .keys = "P M N",
        .help = "sort by CPU, memory or id",
        .bindings = {{'P', REQUEST_SORT_BY_CPU},
                     {'M', REQUEST_SORT_BY_MEMORY},
                     {'N', REQUEST_SORT_BY_ID}},
    },
    {
        .keys = "/",
        .help = "search names and command lines",
        .bindings = {{'/', REQUEST_SEARCH}},
    },
    {
        .keys = "n p",
        .help = "next and previous match",
        .bindings = {{'n', REQUEST_NEXT_MATCH},
                     {CODE_F3, REQUEST_NEXT_MATCH},
                     {'p', REQUEST_PREVIOUS_MATCH}},
    },
    {
        .keys = "\\",
        .help = "filter threads by name, id, user, cgroup or command line; or functions by name",
        .bindings = {{'\\', REQUEST_FILTER}},
    },
    {
        .keys = "g",
        .help = "group threads by process, name, tree or cgroup; CPUs by core, cache, node or "
                "kind; functions by library or line",
        .bindings = {{'g', REQUEST_GROUP}},
    },
    {
        .keys = "c",
        .help = "names or command lines",
        .bindings = {{'c', REQUEST_COMMAND_LINES}},
    },
    {
        .keys = "i",
        .help = "details of the row, files that lack symbols, and all notices",
        .bindings = {{'i', REQUEST_DETAILS}},
    },
    {
        .keys = "a",
        .help = "annotate the row's function: source lines and instructions",
        .bindings = {{'a', REQUEST_ANNOTATE}},
    },
    {
        .section = "What is measured",
        .keys = "e",
        .help = "choose the sampled event",
        .bindings = {{'e', REQUEST_EVENT}},
    },
    {
        .keys = "s",
        .help = "next counter screen",
        .bindings = {{'s', REQUEST_SCREEN}},
    },
    {
        .keys = "o",
        .help = "weigh stacks by time on the CPU, off it, or both",
        .bindings = {{'o', REQUEST_OFF_CPU}},
    },
    {
        .keys = "l",
        .help = "Python or native frames",
        .bindings = {{'l', REQUEST_FRAMES}},
    },
    {
        .keys = "K",
        .help = "fold or unfold kernel frames",
        .bindings = {{'K', REQUEST_KERNEL}},
    },
    {
        .keys = "t",
        .help = "chains or a call tree",
        .bindings = {{'t', REQUEST_TREE}},
    },
    {
        .section = "Time",
        .keys = "Space",
        .help = "pause, or return to the present; collection goes on",
        .bindings = {{' ', REQUEST_PAUSE}},
    },
    {
        .keys = "[ ]",
        .help = "step back and forward in time",
        .bindings = {{'[', REQUEST_EARLIER}, {']', REQUEST_LATER}},
    },
    {
        .keys = "{ }",
        .help = "shorter or longer window",
        .bindings = {{'{', REQUEST_SHORTER}, {'}', REQUEST_LONGER}},
    },
    {
        .keys = "b",
        .help = "mark the window as the baseline to compare with, or clear it",
        .bindings = {{'b', REQUEST_BASELINE}},
    },
    {
        .keys = "w",
        .help = "write what is in focus to a file",
        .bindings = {{'w', REQUEST_WRITE}},
    },
    {
        .section = "Other",
        .keys = "? F1",
        .help = "help, with what each column means",
        .bindings = {{'?', REQUEST_HELP}, {'h', REQUEST_HELP}, {CODE_F1, REQUEST_HELP}},
    },
    {
        .keys = "q F10",
        .help = "quit",
        .bindings = {{'q', REQUEST_QUIT}, {CODE_F10, REQUEST_QUIT}},
    },
    {0},
};

enum request key_request(int code)
{
    for (const struct key_row *row = key_rows; row->keys; row++)
        for (size_t i = 0; i < LENGTH(row->bindings); i++)
            if (row->bindings[i].code == code)
                return row->bindings[i].request;
    return REQUEST_NONE;
}
