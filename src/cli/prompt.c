#include "cli/prompt.h"

#include <poll.h>
#include <unistd.h>

#include "base/ascii.h"
#include "cli/views.h"

enum { POLL_MS = 100, LONGEST_ANSWER = 256 };

static void show_preview(lp_printer *printer, const lp_json *preview)
{
    const lp_view *view = lp_view_of(printer->operation);
    view->preview(preview, &printer->errors);
    lp_printer_show_warnings(printer, preview);
}

/* It polls, since a read would be restarted after Ctrl-C. Anything but a yes is a no. */
static lp_status read_answer(lp_context *context, bool *agreed, lp_error *err)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    while (poll(&input, 1, POLL_MS) <= 0) {
        LP_TRY(lp_check_cancelled(context, err));
    }
    char line[LONGEST_ANSWER];
    const ssize_t length = read(STDIN_FILENO, line, sizeof line);
    const lp_cursor answer = lp_cursor_trim(lp_cursor_of(line, (size_t)LP_MAX(length, 0)));
    *agreed = lp_cursor_is_word(answer, "y") || lp_cursor_is_word(answer, "yes");
    return LP_OK;
}

static lp_status ask(lp_confirmer *confirmer, const lp_json *preview, const char *question,
                     bool *agreed, lp_error *err)
{
    const lp_prompt *prompt = (lp_prompt *)confirmer;
    lp_screen *screen = &prompt->printer->errors;
    lp_progress *shown = prompt->bar->progress;
    lp_progress_bar_stop(prompt->bar);
    show_preview(prompt->printer, preview);
    lp_screen_print(screen, "%s [y/N] ", question);
    lp_screen_flush(screen);
    if (screen->error != 0) {
        return lp_fail(err, LP_IO, "cannot show the preview: %s", strerror(screen->error));
    }
    const lp_status status = read_answer(prompt->context, agreed, err);
    if (status != LP_OK) {
        lp_screen_newline(screen);
    } else if (shown && *agreed) {
        lp_progress_bar_start(prompt->bar, shown);
    }
    return status;
}

lp_confirmer *lp_prompt_open(lp_prompt *prompt, lp_printer *printer, lp_progress_bar *bar,
                             lp_context *context)
{
    *prompt = (lp_prompt){{ask}, printer, bar, context};
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO) ? &prompt->confirmer : NULL;
}
