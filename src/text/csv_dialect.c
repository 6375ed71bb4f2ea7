#include "text/csv_dialect.h"

#include "base/ascii.h"

enum { HIVE_DELIMITER = 1, NO_DELIMITER = '\n' };

/* Of two that split the rows equally well the first wins, since it is the rarer in values. */
static const uint8_t DELIMITERS[] = {HIVE_DELIMITER, '\t', ';', '|', ','};

typedef struct {
    lp_cursor text; /* from here to the end of the sample */
    int64_t lines_above;
    size_t width;
    size_t filled;
    lp_cursor first_cell;
    bool precedes_blank;
} row_shape;

/* The first rows that are not blank, as one syntax splits them. */
typedef struct {
    lp_csv_syntax syntax;
    row_shape rows[LP_CSV_SAMPLE_ROWS];
    size_t count;
    size_t faults;      /* quotes that this syntax cannot explain */
    size_t width;       /* the commonest above one, else one */
    size_t agreeing;    /* the rows of that width */
    size_t most_filled; /* in any of them */
} reading;

typedef struct {
    lp_cursor text;
    bool at_end;
    lp_csv_row row;
} sampler;

static void find_width(reading *r)
{
    r->width = 1;
    for (size_t i = 0; i < r->count; i++) {
        const size_t width = r->rows[i].width;
        size_t agreeing = 0;
        for (size_t j = i; width > 1 && width != r->width && j < r->count; j++) {
            agreeing += r->rows[j].width == width;
        }
        if (agreeing > r->agreeing ||
            (agreeing > 0 && agreeing == r->agreeing && width > r->width)) {
            r->width = width;
            r->agreeing = agreeing;
        }
    }
    for (size_t i = 0; i < r->count; i++) {
        if (r->rows[i].width == r->width) {
            r->most_filled = LP_MAX(r->most_filled, r->rows[i].filled);
        }
    }
}

static void read_as(sampler *s, lp_csv_syntax syntax, reading *out)
{
    *out = (reading){.syntax = syntax};
    row_shape next = {.text = s->text};
    while (out->count < LP_CSV_SAMPLE_ROWS) {
        row_shape shape = next;
        const lp_csv_outcome outcome = lp_csv_take_row(&next.text, s->at_end, syntax, &s->row);
        out->faults += outcome == LP_CSV_OPEN_QUOTE;
        if (outcome != LP_CSV_ROW || s->row.storage.failed) {
            break;
        }
        next.lines_above += s->row.line_breaks;
        out->faults += s->row.stray_quotes;
        if (s->row.filled > 0) {
            shape.width = s->row.width;
            shape.filled = s->row.filled;
            shape.first_cell = s->row.cells[0];
            out->rows[out->count++] = shape;
        } else if (out->count > 0) {
            out->rows[out->count - 1].precedes_blank = true;
        }
    }
    find_width(out);
}

/* Whether the delimiter makes a table, and does not merely occur in a few values of one column. */
static bool is_table(const reading *r)
{
    size_t first = 0;
    while (first < r->count && r->rows[first].width == 1) {
        first++;
    }
    if (first == 0 || r->agreeing == 0) {
        return r->agreeing > 0;
    }
    return 2 * r->agreeing > r->count - first &&
           (r->agreeing > 1 || r->rows[first - 1].precedes_blank);
}

static bool is_better(const reading *a, const reading *b)
{
    return a->agreeing != b->agreeing ? a->agreeing > b->agreeing : a->faults < b->faults;
}

static void read_with_best_escape(sampler *s, uint8_t delimiter, reading *out)
{
    read_as(s, (lp_csv_syntax){.delimiter = delimiter}, out);
    if (out->faults > 0) {
        reading escaped;
        read_as(s, (lp_csv_syntax){.delimiter = delimiter, .backslash_escapes = true}, &escaped);
        if (escaped.faults < out->faults) {
            *out = escaped;
        }
    }
}

/* Excel's "sep=;" line. */
static uint8_t take_declared_delimiter(sampler *s)
{
    const size_t at = strlen("sep=");
    const uint8_t *bytes = s->text.data;
    if (s->text.len < at + 2 || !lp_cursor_is_word(lp_cursor_of(bytes, at), "sep=") ||
        (bytes[at + 1] != '\r' && bytes[at + 1] != '\n')) {
        return 0;
    }
    lp_cursor_skip(&s->text, at + 1);
    return bytes[at];
}

static void choose_reading(sampler *s, reading *best)
{
    const uint8_t declared = take_declared_delimiter(s);
    read_with_best_escape(s, declared ? declared : NO_DELIMITER, best);
    for (size_t i = 0; !declared && s->text.len > 0 && i < LP_COUNT(DELIMITERS); i++) {
        if (memchr(s->text.data, DELIMITERS[i], s->text.len)) {
            reading candidate;
            read_with_best_escape(s, DELIMITERS[i], &candidate);
            if (is_table(&candidate) && is_better(&candidate, best)) {
                *best = candidate;
            }
        }
    }
}

/* A title, a comment or a line such as "Exported:,2026-10-01". */
static bool is_caption(const reading *r, const row_shape *row)
{
    const lp_cursor first = row->first_cell;
    if (first.len == 0) {
        return row->filled == 1 && r->most_filled > 2;
    }
    if (row->filled <= 2 && first.data[first.len - 1] == ':') {
        return true;
    }
    if (first.data[0] == '#' && row->width != r->width) {
        return true;
    }
    return row->filled < r->most_filled &&
           (row->filled == 1 || row->precedes_blank || 2 * row->filled <= r->most_filled ||
            (row->filled == 2 && row[1].filled == 2));
}

static bool is_typed(const lp_inference *column)
{
    return column->seen != LP_SEEN_NOTHING && column->seen != LP_SEEN_TEXT;
}

static void infer_row(sampler *s, const reading *r, size_t index, lp_decimal_mark mark,
                      lp_inference *columns, size_t width)
{
    lp_cursor text = r->rows[index].text;
    if (lp_csv_take_row(&text, s->at_end, r->syntax, &s->row) == LP_CSV_ROW &&
        !s->row.storage.failed) {
        for (size_t i = 0; i < LP_MIN(width, s->row.width); i++) {
            lp_infer_cell(&columns[i], s->row.cells[i], mark);
        }
    }
}

/* A row is data if it has a number or a date, and no text above a column of them. */
static lp_status is_data(sampler *s, const reading *r, size_t index, lp_decimal_mark mark,
                         bool *out, lp_error *err)
{
    enum { ROWS_COMPARED = 20 };
    const size_t width = LP_MIN(r->rows[index].width, LP_MAX_FILE_FIELDS);
    lp_inference *cells = lp_alloc_zeroed(2 * width, sizeof *cells);
    LP_TRY_ALLOC(cells, err);
    lp_inference *below = cells + width;
    infer_row(s, r, index, mark, cells, width);
    for (size_t i = index + 1; i < LP_MIN(r->count, index + ROWS_COMPARED); i++) {
        infer_row(s, r, i, mark, below, width);
    }
    bool has_value = false;
    bool has_name = false;
    for (size_t i = 0; i < width; i++) {
        has_value |= is_typed(&cells[i]);
        has_name |= cells[i].seen == LP_SEEN_TEXT && is_typed(&below[i]);
    }
    lp_free(cells);
    *out = has_value && !has_name;
    return LP_OK;
}

static lp_status find_table(sampler *s, const reading *r, lp_csv_dialect *out, size_t *first,
                            lp_error *err)
{
    *first = 0;
    if (r->syntax.delimiter == HIVE_DELIMITER) {
        return LP_OK; /* Hive writes nothing but rows */
    }
    while (*first + 1 < r->count && is_caption(r, &r->rows[*first])) {
        ++*first;
    }
    bool starts_with_data;
    LP_TRY(is_data(s, r, *first, out->mark, &starts_with_data, err));
    /* What stands right above data was no caption, but a header with gaps or a sparse row. */
    while (starts_with_data && *first > 0) {
        LP_TRY(is_data(s, r, --*first, out->mark, &starts_with_data, err));
    }
    out->has_header = !starts_with_data;
    return LP_OK;
}

static lp_status find_dialect(sampler *s, lp_csv_dialect *out, lp_error *err)
{
    const size_t size = s->text.len;
    reading best;
    choose_reading(s, &best);
    const uint8_t delimiter = best.syntax.delimiter;
    *out = (lp_csv_dialect){.syntax = best.syntax,
                            .mark = delimiter == ','   ? LP_DECIMAL_POINT
                                    : delimiter == ';' ? LP_DECIMAL_LIKELY_COMMA
                                                       : LP_DECIMAL_EITHER,
                            .start = size - s->text.len};
    if (best.count > 0) {
        size_t first;
        LP_TRY(find_table(s, &best, out, &first, err));
        out->start = size - best.rows[first].text.len;
        out->lines = best.rows[first].lines_above;
    }
    return lp_buffer_check(&s->row.storage, err);
}

lp_status lp_csv_find_dialect(lp_cursor sample, bool at_end, lp_csv_dialect *out, lp_error *err)
{
    sampler s = {.text = sample, .at_end = at_end};
    const lp_status status = find_dialect(&s, out, err);
    lp_buffer_release(&s.row.storage);
    return status;
}
