/* The REPL's line editor, over libedit. lua/mooncube/repl/input.lua is the other half. */
#include "mooncube.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <string.h>
#include <sys/ioctl.h>

/* Gives the text to insert after `length` bytes of `line`, or NULL if it printed a list of choices instead.
 */
typedef const char *(*completer)(const char *line, int length, int columns);

static EditLine *editor;
static History *entries;
static completer complete;
static const char *current_prompt;
static bool dropped;

static const char *give_prompt(EditLine *unused) {
    (void)unused;
    return current_prompt;
}

static unsigned char on_tab(EditLine *self, int key) {
    (void)key;
    struct winsize window = {0};
    ioctl(fileno(stdout), TIOCGWINSZ, &window);
    const LineInfo *line = el_line(self);
    const char *addition = complete(line->buffer, (int)(line->cursor - line->buffer), window.ws_col);
    if (addition) return el_insertstr(self, addition) == 0 ? CC_REFRESH : CC_REFRESH_BEEP;
    el_set(self, EL_REFRESH);
    return CC_NORM;
}

static unsigned char on_ctrl_c(EditLine *self, int key) {
    (void)self;
    (void)key;
    dropped = true;
    return CC_EOF;
}

MC_API bool mc_editor_open(completer on_completion, int history_size) {
    /* In the C locale libedit drops every character outside ASCII. */
    const char *locale = setlocale(LC_CTYPE, "");
    if (!locale || strcmp(locale, "C") == 0) setlocale(LC_CTYPE, "C.UTF-8");

    entries = history_init();
    editor = entries ? el_init("mooncube", stdin, stdout, stderr) : NULL;
    if (!editor) return false;
    complete = on_completion;
    HistEvent event;
    history(entries, &event, H_SETSIZE, history_size);
    el_set(editor, EL_HIST, history, entries);
    el_set(editor, EL_PROMPT, give_prompt);
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_source(editor, NULL);

    el_set(editor, EL_ADDFN, "complete", "Complete a name", on_tab);
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    /* As a key, Ctrl-C keeps its place among the others; a signal could slip in between two reads. */
    el_set(editor, EL_SETTY, "-d", "-intr", NULL);
    el_set(editor, EL_ADDFN, "drop-line", "Drop the line", on_ctrl_c);
    el_set(editor, EL_BIND, "^C", "drop-line", NULL);
    return true;
}

/* The line, valid until the next call. NULL at the end of input, or with `*was_dropped` after Ctrl-C. */
MC_API const char *mc_editor_read(const char *prompt, bool *was_dropped) {
    current_prompt = prompt;
    dropped = false;
    el_set(editor, EL_PREP_TERM, 1); /* before the prompt invites typing */
    int count;
    const char *line = el_gets(editor, &count);
    *was_dropped = dropped || (count < 0 && errno == EINTR);
    return *was_dropped ? NULL : line;
}

MC_API void mc_editor_remember(const char *entry) {
    HistEvent event;
    history(entries, &event, H_ENTER, entry);
}
