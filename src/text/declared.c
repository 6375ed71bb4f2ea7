/*
 * declared.c: the text files of a metastore's table. Nothing is guessed: rows are counted as its
 * engines count them, a short row has nulls, and cells beyond the columns are ignored.
 */
#include "text/facts.h"

#include "base/ascii.h"
#include "text/inference.h"
#include "text/stream.h"

typedef struct {
    lp_text_stream stream;
    lp_declared_syntax syntax;
    const lp_field *declared;
    lp_inference *columns;
    int64_t rows; /* with the header and the footer */
    lp_error *err;
} reader;

/* The first delimiter outside quotes or line break, or else the end. */
static const uint8_t *find_cell_end(const lp_declared_syntax *syntax, const uint8_t *at,
                                    const uint8_t *end)
{
    const bool may_quote = syntax->quote && at < end && *at == syntax->quote;
    bool is_quoted = false;
    bool is_escaped = false;
    for (; at < end; at++) {
        if ((*at == '\n' || *at == '\r') && !(is_quoted && syntax->quotes_hold_lines)) {
            break;
        }
        if (is_escaped) {
            is_escaped = false;
        } else if (may_quote && *at == syntax->quote) {
            is_quoted = !is_quoted;
        } else if (*at == syntax->delimiter && !is_quoted) {
            break;
        } else {
            is_escaped = syntax->escape && *at == syntax->escape &&
                         (is_quoted || !syntax->escapes_in_quotes_only);
        }
    }
    return at;
}

static void note_cell(const reader *r, lp_inference *column, lp_cursor cell)
{
    const uint8_t quote = r->syntax.quote;
    if (quote && cell.len >= 2 && cell.data[0] == quote && cell.data[cell.len - 1] == quote) {
        cell = lp_cursor_of(cell.data + 1, cell.len - 2);
    }
    lp_infer_cell(column, lp_cursor_trim(cell), LP_DECIMAL_POINT);
}

/* Finds where a row ends. With `columns`, it also notes the row's cells. */
static const uint8_t *pass_row(const reader *r, const uint8_t *at, const uint8_t *end,
                               lp_inference *columns)
{
    for (size_t i = 0;; i++) {
        const uint8_t *stop = find_cell_end(&r->syntax, at, end);
        if (columns && i < r->declared->child_count) {
            note_cell(r, &columns[i], lp_cursor_of(at, (size_t)(stop - at)));
        }
        if (stop == end || *stop == '\n' || *stop == '\r') {
            return stop;
        }
        at = stop + 1;
    }
}

/* False if the row may go on beyond the text. */
static bool take_row(reader *r, lp_cursor *text)
{
    const lp_declared_syntax *syntax = &r->syntax;
    const uint8_t *end = text->data + text->len;
    const uint8_t *stop = pass_row(r, text->data, end, NULL);
    if (!r->stream.at_end && end - stop < 2) {
        return false; /* a carriage return may be half of a line ending */
    }
    const lp_cursor row = lp_cursor_of(text->data, (size_t)(stop - text->data));
    const bool is_skipped = (syntax->skips_blank_lines && lp_cursor_trim(row).len == 0) ||
                            (syntax->comment && row.len > 0 && row.data[0] == syntax->comment);
    /* A footer's values only widen the bounds, so they need not be told from the rows'. */
    if (!is_skipped && r->rows++ >= syntax->header_rows) {
        pass_row(r, row.data, stop, r->columns);
    }
    lp_cursor_skip(text, row.len);
    lp_cursor_accept(text, '\r');
    lp_cursor_accept(text, '\n');
    return true;
}

static lp_status read_rows(reader *r)
{
    lp_buffer *held = &r->stream.text;
    if (lp_text_is_binary(lp_buffer_bytes(held))) {
        return lp_fail(r->err, LP_REFUSED, "the file is binary, or compressed and not with gzip");
    }
    for (;;) {
        lp_cursor text = lp_buffer_bytes(held);
        while (text.len > 0 && take_row(r, &text)) {
        }
        if (r->stream.at_end) {
            return LP_OK;
        }
        if (text.len >= LP_TEXT_MAX_ITEM) {
            return lp_fail(r->err, LP_REFUSED, "row %" PRId64 " is longer than 16 MB", r->rows + 1);
        }
        lp_buffer_drop_front(held, held->len - text.len);
        LP_TRY(lp_text_fill(&r->stream, 2 * held->len + 1, r->err));
    }
}

static lp_status report(const reader *r, lp_arena *arena, lp_file_facts *out)
{
    const size_t width = r->declared->child_count;
    lp_field *root = LP_NEW(arena, lp_field, 1 + width);
    lp_column_stats *stats = LP_NEW(arena, lp_column_stats, width);
    LP_TRY_ALLOC(root && stats, r->err);
    *root = *r->declared;
    root->children = root + 1;
    const int64_t rows =
        LP_MAX(LP_MAX(r->rows - r->syntax.header_rows, 0) - r->syntax.footer_rows, 0);
    *out =
        (lp_file_facts){.schema = root, .types_are_inferred = true, .rows = rows, .columns = stats};
    for (size_t i = 0; i < width; i++) {
        lp_field *field = &root->children[i];
        lp_column_stats *next = &stats[out->column_count];
        *field = lp_field_named(r->declared->children[i].name, (int32_t)i + 1);
        field->type = lp_inferred_type(&r->columns[i]);
        if (lp_inferred_stats(&r->columns[i], field->id, rows, next)) {
            next->nulls = LP_UNKNOWN; /* each engine has its own cells that it reads as null */
            out->column_count++;
        }
    }
    return LP_OK;
}

lp_status lp_declared_text_read_facts(lp_store *store, const char *location, int64_t size,
                                      const lp_declaration *declaration, lp_arena *arena,
                                      lp_file_facts *out, lp_error *err)
{
    reader r = {.syntax = declaration->syntax, .declared = declaration->columns, .err = err};
    LP_TRY_ALLOC(r.columns = LP_NEW(arena, lp_inference, r.declared->child_count), err);
    lp_status status = lp_text_open(&r.stream, store, location, size, err);
    status = status == LP_OK ? read_rows(&r) : status;
    lp_text_close(&r.stream);
    return status == LP_OK ? report(&r, arena, out) : status;
}
