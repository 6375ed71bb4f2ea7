/*
 * screen.h: all that the command line prints passes through here, and stays text. Control
 * characters, marks that reorder a line and bytes that are not UTF-8 are written as escapes, so a
 * name in a table can neither drive the terminal nor forge a line.
 */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/buffer.h"

/* Failure is sticky: after it, nothing more is written. */
typedef struct {
    FILE *file;
    int error; /* the errno of the first failure */
} lp_screen;

/* Valid JSON on one line stays valid, since JSON reads the escapes back. */
void lp_screen_write(lp_screen *screen, lp_cursor text);
void lp_screen_print(lp_screen *screen, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void lp_screen_newline(lp_screen *screen);
void lp_screen_line(lp_screen *screen, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Fills lines of 80 columns with words. The cursor stands at `indent`, where each line starts. */
void lp_screen_paragraph(lp_screen *screen, size_t indent, const char *text);

/* The characters that lp_screen_write shows for it. */
size_t lp_screen_width(lp_cursor text);

void lp_screen_flush(lp_screen *screen);

/* Cells that are printed in aligned columns. Zero, with a layout, is empty. */
typedef struct {
    const char *layout; /* a letter for each column: 'l' or 'r', the side that it is aligned to */
    size_t indent;
    lp_texts cells; /* row by row */
    lp_arena arena;
    bool failed;
} lp_grid;

void lp_grid_add(lp_grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the grid, and releases it. */
void lp_grid_print(lp_grid *grid, lp_screen *screen);
