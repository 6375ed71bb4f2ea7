#include "text/csv_rows.h"

#include "base/ascii.h"
#include "model/facts.h"

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    lp_csv_syntax syntax;
    lp_csv_row *row;
} splitter;

static void pass_plain(splitter *s)
{
    const uint8_t *at = s->at;
    while (at < s->end && *at != s->syntax.delimiter && *at != '\n' && *at != '\r') {
        at++;
    }
    s->at = at;
}

/* From an opening quote to just after its closing one. False if there is none. */
static bool pass_quoted(splitter *s)
{
    for (const uint8_t *at = s->at + 1; at < s->end; at++) {
        const bool has_next = at + 1 < s->end;
        if (*at == '"' && !(has_next && at[1] == '"')) {
            s->at = at + 1;
            return true;
        }
        s->row->line_breaks += *at == '\n';
        at += has_next && (*at == '"' || (*at == '\\' && s->syntax.backslash_escapes));
    }
    return false;
}

static bool take_cell(splitter *s, lp_cursor *cell)
{
    while (s->at < s->end && *s->at == ' ') {
        s->at++;
    }
    const uint8_t *start = s->at;
    const bool is_quoted = start < s->end && *start == '"';
    if (is_quoted && !pass_quoted(s)) {
        return false;
    }
    const uint8_t *rest = s->at;
    pass_plain(s);
    *cell = lp_cursor_trim(lp_cursor_of(rest, (size_t)(s->at - rest)));
    if (is_quoted && cell->len == 0) {
        *cell = lp_cursor_trim(lp_cursor_of(start + 1, (size_t)(rest - start) - 2));
    } else if (is_quoted) {
        s->row->stray_quotes++;
        *cell = lp_cursor_of(start, (size_t)(s->at - start));
    }
    return true;
}

lp_csv_outcome lp_csv_take_row(lp_cursor *text, bool at_end, lp_csv_syntax syntax, lp_csv_row *row)
{
    if (text->len == 0) {
        return at_end ? LP_CSV_END : LP_CSV_NEEDS_MORE;
    }
    *row = (lp_csv_row){.storage = row->storage};
    row->storage.len = 0;
    splitter s = {.at = text->data, .end = text->data + text->len, .syntax = syntax, .row = row};
    for (;; s.at++) {
        lp_cursor cell;
        if (!take_cell(&s, &cell)) {
            return at_end ? LP_CSV_OPEN_QUOTE : LP_CSV_NEEDS_MORE;
        }
        if (row->width++ < LP_MAX_FILE_FIELDS) {
            lp_buffer_append(&row->storage, &cell, sizeof cell);
        }
        row->filled += cell.len > 0;
        if (s.at == s.end || *s.at == '\n' || *s.at == '\r') {
            break;
        }
    }
    /* A carriage return at the very end may be half of a line ending. */
    if (!at_end && (s.at == s.end || (*s.at == '\r' && s.at + 1 == s.end))) {
        return LP_CSV_NEEDS_MORE;
    }
    lp_cursor_skip(text, (size_t)(s.at - text->data));
    const bool has_return = lp_cursor_accept(text, '\r');
    row->line_breaks += lp_cursor_accept(text, '\n') || has_return;
    row->cells = (const lp_cursor *)row->storage.data;
    return LP_CSV_ROW;
}
