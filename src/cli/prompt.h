/*
 * prompt.h: asking on the terminal before a change. All of it goes to standard error, so that
 * standard output holds the result alone.
 */
#pragma once

#include "cli/printer.h"
#include "cli/progress.h"

typedef struct {
    lp_confirmer confirmer;
    lp_printer *printer;
    lp_progress_bar *bar; /* paused while the user reads */
    lp_context *context;
} lp_prompt;

/* NULL unless standard input and standard error are both terminals. It borrows its arguments. */
lp_confirmer *lp_prompt_open(lp_prompt *prompt, lp_printer *printer, lp_progress_bar *bar,
                             lp_context *context);
