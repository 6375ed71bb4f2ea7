/*
 * sql_shell.c: statements typed at a terminal, with libedit's line editing.
 */
#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/utf8.h"
#include "cli/signals.h"
#include "cli/sql_command.h"
#include "cli/sql_completion.h"
#include "model/sql_lexer.h"
#include "state/folder.h"

enum { REMEMBERED = 1000, MOST_LISTED = 100, POLL_MS = 100 };

typedef struct {
    lp_sql_console *console;
    EditLine *editor;
    History *history;
    const char *history_path; /* NULL if it cannot be kept */
    lp_arena arena;
    lp_buffer pending; /* the lines of a statement that has not ended */

    lp_arena table_arena;
    lp_texts tables; /* listed at the first Tab after each statement */
    bool has_tables;
} shell;

static shell *shell_of(EditLine *editor)
{
    void *self = NULL;
    el_get(editor, EL_CLIENTDATA, &self);
    return self;
}

static char *prompt(EditLine *editor)
{
    static char first[] = "lakepack> ";
    static char further[] = "      ... ";
    return shell_of(editor)->pending.len > 0 ? further : first;
}

/* It polls, since a read would be restarted after Ctrl-C. A byte that is not UTF-8 is skipped. */
static int read_character(EditLine *editor, wchar_t *out)
{
    lp_context *context = shell_of(editor)->console->session->context;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    uint8_t bytes[4];
    for (size_t length = 0;;) {
        while (poll(&input, 1, POLL_MS) <= 0) {
            if (atomic_load(&context->cancelled)) {
                errno = EINTR;
                return -1;
            }
        }
        if (read(STDIN_FILENO, &bytes[length], 1) != 1) {
            return 0;
        }
        if (!lp_utf8_continues(bytes[length])) {
            bytes[0] = bytes[length];
            length = 0;
        }
        uint32_t code;
        if (lp_utf8_decode(lp_cursor_of(bytes, ++length), &code) > 0) {
            *out = (wchar_t)code;
            return 1;
        }
        length %= sizeof bytes;
    }
}

static void list_candidates(shell *self, const lp_texts *candidates)
{
    lp_screen *out = &self->console->printer->out;
    lp_screen_newline(out);
    for (size_t i = 0; i < LP_MIN(candidates->count, MOST_LISTED); i++) {
        lp_screen_print(out, "%s  ", candidates->items[i]);
    }
    lp_screen_line(out, "%s", candidates->count > MOST_LISTED ? "..." : "");
    lp_screen_flush(out);
}

static unsigned char insert_completion(shell *self, lp_cursor word, lp_arena *arena)
{
    lp_texts candidates = {0};
    if (!lp_completion_find(word, &self->tables, arena, &candidates) || candidates.count == 0) {
        return CC_REFRESH_BEEP;
    }
    const size_t length = lp_completion_shared_length(&candidates);
    if (length <= word.len && candidates.count > 1) {
        list_candidates(self, &candidates);
        return CC_REDISPLAY;
    }
    const lp_cursor shared = lp_cursor_of(candidates.items[0], length);
    const char *text = lp_arena_copy(arena, shared);
    /* A name from a catalog must not drive the terminal. */
    if (!text || lp_screen_width(shared) != lp_utf8_count(shared)) {
        return CC_REFRESH_BEEP;
    }
    el_deletestr(self->editor, (int)lp_utf8_count(word));
    el_insertstr(self->editor, text);
    if (candidates.count == 1 && !strchr(text, '.')) {
        el_insertstr(self->editor, " ");
    }
    return CC_REFRESH;
}

static unsigned char complete(EditLine *editor, int key)
{
    shell *self = shell_of(editor);
    const LineInfo *line = el_line(editor);
    const lp_cursor word =
        lp_completion_word(lp_cursor_of(line->buffer, (size_t)(line->cursor - line->buffer)));
    (void)key;
    if (word.len == 0) { /* most likely the indentation of a pasted script */
        el_insertstr(editor, " ");
        return CC_REFRESH;
    }
    if (!self->has_tables) {
        lp_error unused;
        lp_arena_reset(&self->table_arena);
        self->has_tables = true;
        if (lp_sql_list_tables(self->console->session, &self->console->state, &self->table_arena,
                               &self->tables, &unused) != LP_OK) {
            self->tables = (lp_texts){0};
        }
    }
    lp_arena arena = {0};
    const unsigned char outcome = insert_completion(self, word, &arena);
    lp_arena_release(&arena);
    return outcome;
}

static void load_history(shell *self)
{
    HistEvent event;
    lp_error unused;
    const char *folder;
    history(self->history, &event, H_SETSIZE, REMEMBERED);
    history(self->history, &event, H_SETUNIQUE, 1);
    if (lp_state_folder(&self->arena, &folder, &unused) == LP_OK &&
        lp_state_make_folder(folder, &unused) == LP_OK) {
        self->history_path = lp_arena_format(&self->arena, "%s/sql_history", folder);
    }
    if (self->history_path) {
        history(self->history, &event, H_LOAD, self->history_path);
    }
}

static void remember(shell *self, lp_cursor statement)
{
    HistEvent event;
    const char *text = lp_arena_copy(&self->table_arena, statement);
    if (text && history(self->history, &event, H_ENTER, text) >= 0 && self->history_path) {
        history(self->history, &event, H_SAVE, self->history_path);
    }
}

typedef enum { INPUT_EMPTY, INPUT_OPEN, INPUT_COMPLETE, INPUT_EXIT, INPUT_HELP } input_state;

static input_state judge(lp_cursor text, lp_arena *arena)
{
    lp_lexer lexer;
    lp_error err;
    if (lp_lexer_start(&lexer, text, arena, &err) != LP_OK) {
        const char *found = strstr(err.message, "is never closed");
        return found && found < strchr(err.message, '\n') ? INPUT_OPEN : INPUT_COMPLETE;
    }
    const size_t count = lexer.tokens.count - 1;
    if (count == 0) {
        return INPUT_EMPTY;
    }
    const lp_token *first = &lexer.tokens.items[0];
    const bool has_ended = lp_token_is(&lexer.tokens.items[count - 1], ";");
    if (count == 1U + has_ended && (lp_token_is(first, "exit") || lp_token_is(first, "quit"))) {
        return INPUT_EXIT;
    }
    if (count == 1U + has_ended && lp_token_is(first, "help")) {
        return INPUT_HELP;
    }
    return has_ended ? INPUT_COMPLETE : INPUT_OPEN;
}

static void run_pending(shell *self)
{
    lp_sql_console *console = self->console;
    lp_printer *printer = console->printer;
    lp_progress *progress = &console->session->context->progress;
    lp_error err;
    remember(self, lp_cursor_trim(lp_buffer_bytes(&self->pending)));
    atomic_store(&progress->phase, NULL);
    if (!printer->quiet) {
        lp_progress_bar_start(printer->bar, progress);
    }
    const lp_status status = lp_sql_console_run(console, lp_buffer_bytes(&self->pending), &err);
    lp_progress_bar_stop(printer->bar);
    if (status != LP_OK) {
        lp_printer_show_error(printer, status, &err);
    }
    self->has_tables = false;
}

static void show_help(lp_screen *out)
{
    lp_screen_paragraph(out, 0,
                        "End a statement with a semicolon. It starts with OPTIMIZE, VACUUM, CALL, "
                        "ALTER TABLE, RESTORE, ROLLBACK, REORG, FSCK, CONVERT, DESCRIBE, SHOW, "
                        "SELECT, USE or SET; EXPLAIN before it makes it a dry run. Tab completes "
                        "keywords and tables, Ctrl-C cancels, and Ctrl-D or exit leaves.");
    lp_screen_flush(out);
}

/* False once the user has left. */
static bool take_line(shell *self)
{
    lp_context *context = self->console->session->context;
    lp_screen *out = &self->console->printer->out;
    int length = 0;
    const char *line = el_gets(self->editor, &length);
    input_state state = INPUT_EMPTY;
    if (line) {
        lp_arena arena = {0};
        lp_buffer_text(&self->pending, line);
        state = self->pending.failed ? INPUT_EXIT : judge(lp_buffer_bytes(&self->pending), &arena);
        lp_arena_release(&arena);
    } else {
        lp_screen_newline(out);
        lp_screen_flush(out);
        state = atomic_load(&context->cancelled) ? INPUT_EMPTY : INPUT_EXIT;
    }
    if (state == INPUT_COMPLETE) {
        run_pending(self);
    } else if (state == INPUT_HELP) {
        show_help(out);
    }
    self->pending.len = state == INPUT_OPEN ? self->pending.len : 0;
    return state != INPUT_EXIT && lp_signals_resume(context);
}

static void configure(shell *self)
{
    EditLine *editor = self->editor;
    el_set(editor, EL_CLIENTDATA, self);
    el_set(editor, EL_PROMPT, prompt);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_HIST, history, self->history);
    el_set(editor, EL_GETCFN, read_character);
    el_wset(editor, EL_ADDFN, L"complete", L"Complete a word", complete); /* el_set would leak */
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_source(editor, NULL);
}

lp_status lp_sql_shell(lp_sql_console *console, lp_error *err)
{
    /* Statements are UTF-8, whatever the user's locale. */
    (void)(setlocale(LC_CTYPE, "C.UTF-8") || setlocale(LC_CTYPE, ""));
    lp_progress_bar_stop(console->printer->bar);
    shell self = {.console = console,
                  .editor = el_init("lakepack", stdin, stdout, stderr),
                  .history = history_init()};
    const bool is_ready = self.editor && self.history;
    if (is_ready) {
        configure(&self);
        load_history(&self);
        lp_screen_line(&console->printer->out,
                       "End statements with a semicolon. Type help or exit.");
        lp_screen_flush(&console->printer->out);
        while (take_line(&self)) {
        }
    }
    const lp_status status = is_ready && !self.pending.failed
                                 ? lp_check_cancelled(console->session->context, err)
                                 : lp_no_memory(err);
    if (self.editor) {
        el_end(self.editor);
    }
    if (self.history) {
        history_end(self.history);
    }
    lp_buffer_release(&self.pending);
    lp_arena_release(&self.table_arena);
    lp_arena_release(&self.arena);
    return status;
}
