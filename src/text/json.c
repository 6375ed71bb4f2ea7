/*
 * json.c: yajl's events, counted as rows and folded into a shape. No row is ever held.
 */
#include "text/facts.h"

#include <yajl/yajl_parse.h>

#include "base/ascii.h"
#include "codec/json.h"
#include "text/json_shape.h"
#include "text/stream.h"

typedef struct {
    lp_json_shape *container; /* NULL if what it holds no longer matters */
    lp_json_shape *next;      /* where the next value belongs; likewise */
} level;

typedef struct {
    lp_text_stream stream;
    yajl_handle yajl;
    int64_t line;       /* on which the stream's text starts */
    size_t quiet_bytes; /* given to yajl since its last event, and so perhaps held by it */
    bool has_value;

    bool in_array_of_rows;
    level open[LP_MAX_NESTING];
    size_t depth; /* zero between rows */
    int64_t rows;
    lp_json_shape_tree shapes;

    lp_status status;
    lp_error *err;
} reader;

/* Callbacks return zero to stop the parse. */
static int proceed(reader *r, lp_status status)
{
    r->status = status;
    return status == LP_OK;
}

static int refuse_row(reader *r, const char *found)
{
    return proceed(r, lp_fail(r->err, LP_REFUSED, "row %" PRId64 " is %s, not a JSON object",
                              r->rows + 1, found));
}

/* The shape that a value of this kind adds to, or NULL. */
static lp_json_shape *place(reader *r, lp_json_shape_kind kind)
{
    lp_json_shape *shape = r->open[r->depth - 1].next;
    r->quiet_bytes = 0;
    return shape && lp_json_shape_accept(shape, kind) ? shape : NULL;
}

static int on_null(void *state)
{
    reader *r = state;
    r->quiet_bytes = 0;
    return r->depth > 0 || refuse_row(r, "null");
}

static int on_boolean(void *state, int value)
{
    reader *r = state;
    if (r->depth == 0) {
        return refuse_row(r, "a boolean");
    }
    lp_json_shape *shape = place(r, LP_SHAPE_SCALAR);
    if (shape) {
        lp_infer_boolean(&shape->values, value != 0);
    }
    return 1;
}

static int on_number(void *state, const char *digits, size_t length)
{
    reader *r = state;
    if (r->depth == 0) {
        return refuse_row(r, "a number");
    }
    lp_json_shape *shape = place(r, LP_SHAPE_SCALAR);
    if (shape) {
        lp_infer_number(&shape->values, lp_cursor_of(digits, length));
    }
    return 1;
}

static int on_string(void *state, const unsigned char *text, size_t length)
{
    reader *r = state;
    if (r->depth == 0) {
        return refuse_row(r, "a string");
    }
    lp_json_shape *shape = place(r, LP_SHAPE_SCALAR);
    if (shape) {
        lp_infer_string(&shape->values, lp_cursor_of(text, length));
    }
    return 1;
}

static int on_key(void *state, const unsigned char *text, size_t length)
{
    reader *r = state;
    level *top = &r->open[r->depth - 1];
    top->next = NULL;
    if (!top->container || top->container->kind != LP_SHAPE_OBJECT) {
        return 1;
    }
    const lp_status status = lp_json_shape_member(&r->shapes, top->container,
                                                  lp_cursor_of(text, length), &top->next, r->err);
    if (top->next) {
        top->next->is_repeated |= top->next->last_row == r->rows;
        top->next->last_row = r->rows;
    }
    return proceed(r, status);
}

static int enter(reader *r, lp_json_shape *container)
{
    if (r->depth + 1 == LP_MAX_NESTING) {
        return proceed(r, lp_fail(r->err, LP_REFUSED, "row %" PRId64 " is nested %d deep", r->rows,
                                  LP_MAX_NESTING));
    }
    level *top = &r->open[r->depth++];
    *top = (level){.container = container};
    return !container || container->kind != LP_SHAPE_ARRAY ||
           proceed(r, lp_json_shape_element(&r->shapes, container, &top->next, r->err));
}

static int on_object(void *state)
{
    reader *r = state;
    if (r->depth > 0) {
        return enter(r, place(r, LP_SHAPE_OBJECT));
    }
    r->has_value = true;
    r->quiet_bytes = 0;
    r->rows++;
    return enter(r, &r->shapes.root);
}

static int on_array(void *state)
{
    reader *r = state;
    if (r->depth > 0) {
        return enter(r, place(r, LP_SHAPE_ARRAY));
    }
    if (r->in_array_of_rows) {
        return refuse_row(r, "an array");
    }
    r->has_value = r->in_array_of_rows = true;
    return 1;
}

static int on_end(void *state)
{
    reader *r = state;
    if (r->depth > 0) {
        r->depth--;
    } else {
        r->in_array_of_rows = false;
    }
    return 1;
}

static const yajl_callbacks CALLBACKS = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_key,
    .yajl_end_map = on_end,
    .yajl_start_array = on_array,
    .yajl_end_array = on_end,
};

static int64_t count_line_feeds(lp_cursor text)
{
    int64_t count = 0;
    for (const uint8_t *at; text.len > 0 && (at = memchr(text.data, '\n', text.len)); count++) {
        lp_cursor_skip(&text, (size_t)(at - text.data) + 1);
    }
    return count;
}

static lp_status report_syntax(reader *r, lp_cursor piece)
{
    enum { SHOWN = 20 };
    const size_t consumed = LP_MIN(yajl_get_bytes_consumed(r->yajl), piece.len);
    const size_t at = consumed - (consumed > 0);
    size_t shown = 0;
    while (shown < SHOWN && at + shown < piece.len && piece.data[at + shown] >= ' ' &&
           piece.data[at + shown] <= '~') {
        shown++;
    }
    unsigned char *message = yajl_get_error(r->yajl, 0, NULL, 0);
    LP_TRY_ALLOC(message, r->err);
    const lp_cursor fault = lp_json_fault(message);
    lp_error_set(r->err, "invalid JSON on line %" PRId64 " at '%.*s': %.*s",
                 r->line + count_line_feeds(lp_cursor_of(piece.data, at)), (int)shown,
                 (const char *)piece.data + at, (int)fault.len, (const char *)fault.data);
    yajl_free_error(r->yajl, message);
    return LP_CORRUPT;
}

static lp_status feed(reader *r, lp_cursor piece)
{
    r->quiet_bytes += piece.len;
    if (piece.len > 0 && yajl_parse(r->yajl, piece.data, piece.len) == yajl_status_error) {
        return report_syntax(r, piece);
    }
    LP_TRY(r->status);
    r->line += count_line_feeds(piece);
    if (r->quiet_bytes > LP_TEXT_MAX_ITEM) {
        return lp_fail(r->err, LP_REFUSED, "a value on line %" PRId64 " is longer than 16 MB",
                       r->line);
    }
    return LP_OK;
}

static lp_status finish(reader *r)
{
    /* yajl overlooks a string that is left open between rows, but not a line feed in it. */
    const bool ends_well = yajl_parse(r->yajl, (const uint8_t *)"\n", 1) == yajl_status_ok;
    LP_TRY(r->status);
    if (!ends_well || r->depth > 0 || r->in_array_of_rows) {
        return lp_fail(r->err, LP_CORRUPT,
                       "the JSON ends inside a value: it is cut short, or still being written");
    }
    return r->has_value ? LP_OK : lp_fail(r->err, LP_CORRUPT, "the file is empty");
}

static lp_status read_rows(reader *r)
{
    LP_TRY_ALLOC(r->yajl = yajl_alloc(&CALLBACKS, NULL, r), r->err);
    yajl_config(r->yajl, yajl_allow_multiple_values, 1);
    yajl_config(r->yajl, yajl_allow_comments, 1);
    yajl_config(r->yajl, yajl_dont_validate_strings, 1);
    for (;;) {
        LP_TRY(feed(r, lp_buffer_bytes(&r->stream.text)));
        if (r->stream.at_end) {
            return finish(r);
        }
        /* yajl scans an unfinished value anew with each piece, so pieces grow with the value. */
        r->stream.text.len = 0;
        LP_TRY(lp_text_fill(&r->stream, r->quiet_bytes + 1, r->err));
    }
}

lp_status lp_json_read_facts(lp_store *store, const char *location, int64_t size, lp_arena *arena,
                             lp_file_facts *out, lp_error *err)
{
    reader r = {.line = 1, .shapes.root.kind = LP_SHAPE_OBJECT, .err = err};
    lp_status status = lp_text_open(&r.stream, store, location, size, err);
    if (status == LP_OK) {
        status = read_rows(&r);
    }
    if (status == LP_OK) {
        status = lp_json_shape_facts(&r.shapes, r.rows, arena, out, err);
    }
    if (r.yajl) {
        yajl_free(r.yajl);
    }
    lp_json_shape_tree_release(&r.shapes);
    lp_text_close(&r.stream);
    return status;
}
