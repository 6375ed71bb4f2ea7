#include "text/facts.h"

#include "base/ascii.h"
#include "base/map.h"
#include "text/csv_dialect.h"
#include "text/stream.h"

typedef struct {
    const char *name; /* NULL if the header gives none */
    lp_inference values;
} column;

typedef struct {
    lp_text_stream stream;
    lp_csv_dialect dialect;
    size_t taken; /* of the stream's text */
    int64_t line; /* on which the current row starts */
    int64_t next_line;
    lp_csv_row row;

    column *columns;
    size_t width;
    size_t named_width; /* without the nameless cells that end the header */
    int64_t first_line;
    int64_t rows;

    lp_map names; /* to the number of times that each was asked for */
    lp_arena scratch;
    lp_arena *arena;
    lp_error *err;
} reader;

/* ---- Rows ---- */

static size_t count_lines(lp_cursor text, size_t enough)
{
    size_t count = 0;
    for (size_t i = 0; i < text.len && count < enough; i++) {
        count += text.data[i] == '\n' || text.data[i] == '\r';
    }
    return count;
}

static lp_status find_dialect(reader *r)
{
    enum { FEWEST_LINES = 20, LARGEST_SAMPLE = 4 * LP_MB };
    lp_buffer *text = &r->stream.text;
    while (!r->stream.at_end && text->len < LARGEST_SAMPLE &&
           count_lines(lp_buffer_bytes(text), FEWEST_LINES) < FEWEST_LINES) {
        LP_TRY(lp_text_fill(&r->stream, 2 * text->len + 1, r->err));
    }
    if (lp_text_is_binary(lp_buffer_bytes(text))) {
        return lp_fail(r->err, LP_CORRUPT, "the file holds binary data, not CSV");
    }
    LP_TRY(lp_csv_find_dialect(lp_buffer_bytes(text), r->stream.at_end, &r->dialect, r->err));
    r->taken = r->dialect.start;
    r->next_line = r->dialect.lines + 1;
    return LP_OK;
}

static lp_status read_more(reader *r)
{
    lp_buffer_drop_front(&r->stream.text, r->taken);
    r->taken = 0;
    if (r->stream.text.len >= LP_TEXT_MAX_ITEM) {
        return lp_fail(r->err, LP_CORRUPT,
                       "the row on line %" PRId64 " is longer than 16 MB; a quote may be unclosed",
                       r->line);
    }
    return lp_text_fill(&r->stream, 2 * r->stream.text.len + 1, r->err);
}

/*
 * The sample may have held no escaped quote. The first row that only backslashes explain changes
 * the syntax for the rest of the file.
 */
static lp_csv_outcome take_row(reader *r, lp_cursor *text)
{
    const lp_cursor before = *text;
    const bool at_end = r->stream.at_end;
    lp_csv_syntax *syntax = &r->dialect.syntax;
    lp_csv_outcome outcome = lp_csv_take_row(text, at_end, *syntax, &r->row);
    if (outcome == LP_CSV_END || syntax->backslash_escapes ||
        (r->row.stray_quotes == 0 && outcome != LP_CSV_OPEN_QUOTE)) {
        return outcome;
    }
    *text = before;
    syntax->backslash_escapes = true;
    outcome = lp_csv_take_row(text, at_end, *syntax, &r->row);
    syntax->backslash_escapes = outcome == LP_CSV_ROW && r->row.stray_quotes == 0;
    if (syntax->backslash_escapes || outcome == LP_CSV_NEEDS_MORE) {
        return outcome;
    }
    *text = before;
    return lp_csv_take_row(text, at_end, *syntax, &r->row);
}

/* Moves to the next row that is not blank. */
static lp_status next_row(reader *r, bool *found)
{
    for (*found = false; !*found;) {
        lp_cursor text = lp_buffer_bytes(&r->stream.text);
        lp_cursor_skip(&text, r->taken);
        r->line = r->next_line;
        switch (take_row(r, &text)) {
        case LP_CSV_END:
            return LP_OK;
        case LP_CSV_OPEN_QUOTE:
            return lp_fail(r->err, LP_CORRUPT,
                           "a quote in the row on line %" PRId64
                           " is never closed; the file may be cut short",
                           r->line);
        case LP_CSV_NEEDS_MORE:
            LP_TRY(read_more(r));
            break;
        case LP_CSV_ROW:
            r->taken = r->stream.text.len - text.len;
            r->next_line += r->row.line_breaks;
            *found = r->row.filled > 0;
            break;
        }
    }
    if (r->row.width > LP_MAX_FILE_FIELDS) {
        return lp_fail(r->err, LP_REFUSED, "line %" PRId64 " has more than %d fields", r->line,
                       LP_MAX_FILE_FIELDS);
    }
    return lp_buffer_check(&r->row.storage, r->err);
}

/* The row's width without the empty cells at its end. */
static size_t used_width(const lp_csv_row *row)
{
    size_t width = row->width;
    while (row->cells[width - 1].len == 0) {
        width--;
    }
    return width;
}

static lp_status count_row(reader *r)
{
    const lp_csv_row *row = &r->row;
    if (row->width < r->named_width || used_width(row) > r->width) {
        return lp_fail(r->err, LP_CORRUPT,
                       "line %" PRId64 " has %zu field%s, but line %" PRId64 " has %zu%s", r->line,
                       row->width, row->width == 1 ? "" : "s", r->first_line, r->width,
                       row->width > r->width   ? "; a value may lack its quotes"
                       : row->line_breaks == 0 ? "; the file may be cut short"
                                               : "");
    }
    for (size_t i = 0; i < LP_MIN(row->width, r->width); i++) {
        lp_infer_cell(&r->columns[i].values, row->cells[i], r->dialect.mark);
    }
    r->rows++;
    return LP_OK;
}

/* ---- Columns ---- */

static lp_status read_name(reader *r, lp_cursor cell, const char **out)
{
    char *plain = lp_arena_copy(&r->scratch, cell);
    LP_TRY_ALLOC(plain, r->err);
    const uint8_t escape = r->dialect.syntax.backslash_escapes ? '\\' : '"';
    size_t length = 0;
    for (size_t i = 0; i < cell.len; i++) {
        i += cell.data[i] == escape && i + 1 < cell.len && cell.data[i + 1] == '"';
        plain[length++] = (char)cell.data[i];
    }
    return lp_text_copy_name(lp_cursor_of(plain, length), r->arena, out, r->err);
}

static lp_status start_columns(reader *r)
{
    r->width = r->row.width;
    r->named_width = r->dialect.has_header ? used_width(&r->row) : r->width;
    r->first_line = r->line;
    LP_TRY_ALLOC(r->columns = LP_NEW(&r->scratch, column, r->width), r->err);
    if (!r->dialect.has_header) {
        return count_row(r);
    }
    for (size_t i = 0; i < r->width; i++) {
        if (r->row.cells[i].len > 0) {
            LP_TRY(read_name(r, r->row.cells[i], &r->columns[i].name));
        }
    }
    return LP_OK;
}

/* A second "id" becomes "id_1". */
static lp_status make_unique(reader *r, const char **name)
{
    for (;;) {
        LP_TRY_ALLOC(*name, r->err);
        lp_map_entry *entry = lp_map_insert(&r->names, lp_cursor_of_text(*name));
        LP_TRY_ALLOC(entry, r->err);
        if (!entry->value) {
            LP_TRY_ALLOC(entry->value = LP_NEW(&r->scratch, size_t, 1), r->err);
            return LP_OK;
        }
        *name = lp_arena_format(r->arena, "%s_%zu", *name, ++*(size_t *)entry->value);
    }
}

static lp_status report(reader *r, lp_file_facts *out)
{
    /* A delimiter at the end of every line makes no column. */
    while (r->width > r->named_width && r->columns[r->width - 1].values.seen == LP_SEEN_NOTHING) {
        r->width--;
    }
    lp_field *root = LP_NEW(r->arena, lp_field, 1 + r->width);
    lp_column_stats *stats = LP_NEW(r->arena, lp_column_stats, r->width);
    LP_TRY_ALLOC(root && stats, r->err);
    *root = lp_field_named("", 0);
    root->type.kind = LP_TYPE_STRUCT;
    root->children = root + 1;
    root->child_count = r->width;
    *out = (lp_file_facts){
        .schema = root, .types_are_inferred = true, .rows = r->rows, .columns = stats};
    for (size_t i = 0; i < r->width; i++) {
        const column *c = &r->columns[i];
        const char *name = c->name ? c->name : lp_arena_format(r->arena, "column%zu", i);
        LP_TRY(make_unique(r, &name));
        lp_field *field = &root->children[i];
        *field = lp_field_named(name, (int32_t)i + 1);
        field->type = lp_inferred_type(&c->values);
        out->column_count +=
            lp_inferred_stats(&c->values, field->id, r->rows, &stats[out->column_count]);
    }
    return LP_OK;
}

static lp_status read_facts(reader *r, lp_file_facts *out)
{
    bool found;
    LP_TRY(find_dialect(r));
    LP_TRY(next_row(r, &found));
    if (!found) {
        return lp_fail(r->err, LP_CORRUPT, "the file is empty");
    }
    LP_TRY(start_columns(r));
    for (;;) {
        LP_TRY(next_row(r, &found));
        if (!found) {
            return report(r, out);
        }
        LP_TRY(count_row(r));
    }
}

lp_status lp_csv_read_facts(lp_store *store, const char *location, int64_t size, lp_arena *arena,
                            lp_file_facts *out, lp_error *err)
{
    reader r = {.arena = arena, .err = err};
    lp_status status = lp_text_open(&r.stream, store, location, size, err);
    if (status == LP_OK) {
        status = read_facts(&r, out);
    }
    lp_text_close(&r.stream);
    lp_buffer_release(&r.row.storage);
    lp_map_release(&r.names);
    lp_arena_release(&r.scratch);
    return status;
}
