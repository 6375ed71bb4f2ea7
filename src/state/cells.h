/*
 * cells.h: values that may be null, on their way into and out of the state database.
 */
#pragma once

#include "model/file.h"
#include "state/database.h"

/* Reads a row's cells from left to right. Running out of memory is sticky. */
typedef struct {
    lp_statement *statement;
    lp_arena *arena;
    int column;
    bool failed;
} lp_cells;

/* LP_UNKNOWN for null. */
static inline int64_t lp_cells_integer(lp_cells *cells)
{
    const int column = cells->column++;
    return lp_statement_is_null(cells->statement, column)
               ? LP_UNKNOWN
               : lp_statement_integer(cells->statement, column);
}

/* A copy in the arena; NULL for null. */
static inline const char *lp_cells_text(lp_cells *cells)
{
    const char *text = lp_statement_text(cells->statement, cells->column++);
    const char *copy = text ? lp_arena_text(cells->arena, text) : NULL;
    cells->failed |= text && !copy;
    return copy;
}

/* Steps to the next row. */
static inline bool lp_cells_next(lp_cells *cells)
{
    cells->column = 0;
    return !cells->failed && lp_statement_step(cells->statement);
}

/* Ends the statement. */
static inline lp_status lp_cells_end(lp_cells *cells, lp_error *err)
{
    LP_TRY(lp_statement_end(cells->statement, err));
    return cells->failed ? lp_no_memory(err) : LP_OK;
}

/* Binds null for LP_UNKNOWN. */
static inline void lp_statement_bind_known(lp_statement *statement, int64_t value)
{
    if (value == LP_UNKNOWN) {
        lp_statement_bind_text(statement, NULL);
    } else {
        lp_statement_bind_integer(statement, value);
    }
}
