#include "ui/shell/terminal.h"

#include "base/clock.h"
#include "base/text.h"
#include "ui/shell/tty_restore.h"
#include "ui/widgets/keys.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <term.h>
#include <unistd.h>

#define DOUBLE_CLICK_NS (400 * NS_PER_MS)
#define ESCAPE_MS 25
#define SIGNAL_WAIT_MS 100
#define SIZE_LIMIT 2000

/* Any thread may get a signal, so each is passed to the screen's through this pipe. */
static int signal_pipe[2] = {-1, -1};

static void on_signal(int number)
{
    int saved = errno;
    ssize_t written = write(signal_pipe[1], &(char){(char)number}, 1);

    (void)written;
    errno = saved;
}

static void handle_signals(void (*handler)(int))
{
    static const int numbers[] = {SIGWINCH, SIGTSTP, SIGCONT};

    for (size_t i = 0; i < LENGTH(numbers); i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART},
                  NULL);
}

static const char *capability(const char *name)
{
    const char *text = tigetstr(name);

    return text && !strstr(text, "$<") ? text : "";
}

static void fit_canvas(struct terminal *terminal, struct canvas *canvas)
{
    canvas_resize(canvas, MIN(COLS, SIZE_LIMIT), MIN(LINES, SIZE_LIMIT));
    free(terminal->shown);
    terminal->shown =
        xmemdup(canvas->cells, (size_t)(canvas->width * canvas->height) * sizeof *canvas->cells);
    clear();
}

static void start(struct terminal *terminal, struct canvas *canvas)
{
    const char *no_color = getenv("NO_COLOR");
    char *reset =
        xasprintf("%s%s%s%s%s", *capability("kmous") ? "\033[?1006;1000l" : "", capability("sgr0"),
                  capability("cnorm"), capability("rmkx"), capability("rmcup"));
    /* The console's font and old terminals lack the glyphs, whatever the locale says. */
    bool is_ascii = strcmp(nl_langinfo(CODESET), "UTF-8") != 0 ||
                    text_starts_with(termname(), "vt") || strcmp(termname(), "linux") == 0;

    reset_shell_mode();
    tty_restore_arm(terminal->key_fd, reset);
    reset_prog_mode();
    free(reset);
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    leaveok(stdscr, true);
    curs_set(0);
    typeahead(-1);
    /* Terminals disagree on these two, and TERM often names another. */
    define_key("\033[H", KEY_HOME);
    define_key("\033[1~", KEY_HOME);
    define_key("\033[F", KEY_END);
    define_key("\033[4~", KEY_END);
    set_escdelay(ESCAPE_MS);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    terminal->has_color = !(no_color && *no_color) && has_colors() && start_color() == OK &&
                          use_default_colors() == OK;
    canvas_init(canvas, is_ascii, terminal->has_color);
    fit_canvas(terminal, canvas);
}

/* A shell kills a stopped job with SIGTERM and SIGCONT, so the first gets time to arrive. */
bool terminal_await_foreground(int quit_fd)
{
    for (pid_t group; (group = tcgetpgrp(STDOUT_FILENO)) > 0 && group != getpgrp();) {
        if (poll(&(struct pollfd){.fd = quit_fd, .events = POLLIN}, 1, SIGNAL_WAIT_MS) > 0)
            return false;
        if (tcgetpgrp(STDOUT_FILENO) != getpgrp())
            kill(0, SIGTTOU);
    }
    return true;
}

int terminal_open(struct terminal *terminal, struct canvas *canvas, struct error *error)
{
    const char *name = getenv("TERM");
    int status;

    *terminal = (struct terminal){.input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re")};
    if (!terminal->input)
        return error_set(error, "no terminal to read keys from: %s; -b needs none",
                         strerror(errno));
    terminal->key_fd = fileno(terminal->input);

    bool is_known = setupterm(NULL, STDOUT_FILENO, &status) == OK;
    bool can_draw = is_known && tigetstr("cup");

    if (is_known)
        del_curterm(cur_term);
    if (!can_draw) {
        error_set(error,
                  "cannot draw on terminal type '%s'; set TERM, as to xterm-256color, or use -b",
                  name ? name : "");
    } else if (pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) < 0) {
        error_set(error, "cannot set up the screen: %s", strerror(errno));
    } else {
        /* Before curses starts, so that it leaves these signals alone. */
        handle_signals(on_signal);
        terminal->signal_fd = signal_pipe[0];
        terminal->curses = must(newterm(NULL, stdout, terminal->input));
        start(terminal, canvas);
        return 0;
    }
    if (terminal->input != stdin)
        fclose(terminal->input);
    return -1;
}

void terminal_close(struct terminal *terminal)
{
    if (!isendwin())
        endwin();
    tty_restore_disarm();
    handle_signals(SIG_DFL);
    delscreen(terminal->curses);
    if (terminal->input != stdin)
        fclose(terminal->input);
    free(terminal->shown);
}

bool terminal_attend(struct terminal *terminal, struct canvas *canvas, int quit_fd)
{
    struct winsize size;

    for (char number; read(terminal->signal_fd, &number, 1) == 1;) {
        if (number == SIGTSTP) {
            endwin();
            handle_signals(SIG_DFL);
            raise(SIGTSTP);
            handle_signals(on_signal);
        }
        if (number != SIGWINCH && !terminal_await_foreground(quit_fd))
            return false;
        if (number == SIGTSTP)
            refresh();
        else if (number == SIGCONT)
            reset_prog_mode();
    }
    /* Only a lack of memory makes a resize fail, and curses is unusable afterwards. */
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        resize_term(MIN(size.ws_row, SIZE_LIMIT), MIN(size.ws_col, SIZE_LIMIT)) == ERR)
        must(NULL);
    fit_canvas(terminal, canvas);
    return true;
}

static int read_mouse(struct terminal *terminal, int *x, int *y)
{
    MEVENT event;
    uint64_t now_ns = monotonic_ns();

    /* Events that came together are given newest first, so a release may hide its press. */
    do {
        if (getmouse(&event) != OK)
            return 0;
    } while (!(event.bstate & (BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED)));
    *x = event.x;
    *y = event.y;
    if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        return event.bstate & BUTTON4_PRESSED ? CODE_WHEEL_UP : CODE_WHEEL_DOWN;

    bool is_second = now_ns - terminal->click_ns < DOUBLE_CLICK_NS &&
                     event.x == terminal->click_x && event.y == terminal->click_y;

    terminal->click_ns = is_second ? 0 : now_ns;
    terminal->click_x = event.x;
    terminal->click_y = event.y;
    return is_second ? CODE_DOUBLE_CLICK : CODE_CLICK;
}

static int code_of(wint_t key)
{
    static const int codes[][2] = {
        {KEY_UP, CODE_UP},         {KEY_DOWN, CODE_DOWN},
        {KEY_LEFT, CODE_LEFT},     {KEY_RIGHT, CODE_RIGHT},
        {KEY_PPAGE, CODE_PAGE_UP}, {KEY_NPAGE, CODE_PAGE_DOWN},
        {KEY_HOME, CODE_HOME},     {KEY_END, CODE_END},
        {KEY_BTAB, CODE_BACK_TAB}, {KEY_F(1), CODE_F1},
        {KEY_F(3), CODE_F3},       {KEY_F(10), CODE_F10},
        {KEY_ENTER, CODE_ENTER},   {KEY_BACKSPACE, CODE_BACKSPACE},
    };

    for (size_t i = 0; i < LENGTH(codes); i++)
        if (codes[i][0] == (int)key)
            return codes[i][1];
    return 0;
}

/* After an Esc: drops the rest of a sequence that curses does not know, lest it act as keys. */
static bool skips_sequence(void)
{
    wint_t key;
    int kind = get_wch(&key);

    if (kind == OK && (key == '[' || key == 'O')) {
        while (get_wch(&key) == OK && (key < '@' || key == '['))
            continue;
        return true;
    }
    if (kind == OK)
        unget_wch((wchar_t)key);
    else if (kind == KEY_CODE_YES)
        ungetch((int)key);
    return false;
}

int terminal_read(struct terminal *terminal, int *x, int *y)
{
    wint_t key;

    for (int kind; (kind = get_wch(&key)) != ERR;) {
        int code = key == '\b' ? CODE_BACKSPACE : (int)key;

        if (kind == KEY_CODE_YES)
            code = key == KEY_MOUSE ? read_mouse(terminal, x, y) : code_of(key);
        if (code == CODE_ESCAPE && skips_sequence())
            continue;
        if (code == '\f')
            clearok(curscr, true);
        if (code)
            return code;
    }
    return 0;
}

bool terminal_is_gone(const struct terminal *terminal)
{
    int waiting = 0;

    return ioctl(terminal->key_fd, FIONREAD, &waiting) < 0 || !waiting;
}

/* The colour that curses knows for one of xterm's. */
static int color_for(uint8_t color)
{
    static const int levels[] = {0, 95, 135, 175, 215, 255};
    int cube = MAX(color - 16, 0);
    int gray = 8 + 10 * (color - 232);
    int red = color >= 232 ? gray : levels[cube / 36];
    int green = color >= 232 ? gray : levels[cube / 6 % 6];
    int blue = color >= 232 ? gray : levels[cube % 6];
    int half = MAX(MAX(red, MAX(green, blue)) * 4 / 5, 60);

    if (!color)
        return -1;
    if (COLORS > 256)
        return red << 16 | green << 8 | blue;
    if (COLORS == 256)
        return color;
    if (color >= 232)
        return -1;
    return (red >= half ? COLOR_RED : 0) | (green >= half ? COLOR_GREEN : 0) |
           (blue >= half ? COLOR_BLUE : 0);
}

static void set_style(const struct terminal *terminal, struct style style)
{
    bool is_gray = style.color >= 232 && (!terminal->has_color || COLORS < 256);
    bool is_reverse = (style.attributes & REVERSE) || (style.background && !terminal->has_color);
    attr_t attributes = (style.attributes & BOLD ? A_BOLD : 0) |
                        (style.attributes & UNDERLINE ? A_UNDERLINE : 0) |
                        (is_reverse ? A_REVERSE : 0) | (is_gray && terminal->has_color ? A_DIM : 0);
    int pair = terminal->has_color && (style.color || style.background)
                   ? alloc_pair(color_for(style.color), color_for(style.background))
                   : 0;

    pair = MAX(pair, 0);
    wattr_set(stdscr, attributes, 0, &pair);
}

void terminal_show(struct terminal *terminal, const struct canvas *canvas)
{
    size_t line_size = (size_t)canvas->width * sizeof *canvas->cells;
    struct style style = {0};

    set_style(terminal, style);
    for (int y = 0; y < canvas->height; y++) {
        const struct cell *cells = canvas->cells + y * canvas->width;
        struct cell *shown = terminal->shown + y * canvas->width;

        if (memcmp(cells, shown, line_size) == 0)
            continue;
        for (int x = 0; x < canvas->width; x++) {
            if (!cells[x].character || memcmp(&cells[x], &shown[x], sizeof *cells) == 0)
                continue;
            if (memcmp(&style, &cells[x].style, sizeof style) != 0)
                set_style(terminal, style = cells[x].style);
            mvaddnwstr(y, x, &cells[x].character, 1);
        }
        memcpy(shown, cells, line_size);
    }
    refresh();
}
