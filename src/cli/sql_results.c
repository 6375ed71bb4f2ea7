/*
 * sql_results.c: a statement's rows, as a table for people or as CSV.
 */
#include <errno.h>

#include "cli/sql_command.h"

/* A wider cell is shown whole, but does not push its column's neighbours aside in other rows. */
enum { WIDEST_COLUMN = 200 };

/* Structs, lists and maps are shown as JSON. The result may lie in `room`. */
static lp_cursor text_of(const lp_json *cell, const char *null_text, lp_buffer *room)
{
    if (cell->kind == LP_JSON_NULL) {
        return lp_cursor_of_text(null_text);
    }
    if (cell->kind == LP_JSON_STRING || cell->kind == LP_JSON_NUMBER) {
        return lp_cursor_of(cell->text, cell->length);
    }
    lp_error unused;
    room->len = 0;
    room->failed |= lp_json_write(cell, LP_JSON_COMPACT, room, &unused) != LP_OK;
    return lp_buffer_bytes(room);
}

static const lp_json *cell_at(const lp_json *row, size_t column)
{
    return row->members.items[column].value;
}

typedef struct {
    size_t width;
    bool is_numeric;
} column_shape;

static void repeat(lp_screen *screen, const char *character, size_t count)
{
    while (count-- > 0) {
        lp_screen_write(screen, lp_cursor_of(character, 1));
    }
}

static void measure(const lp_json *row, column_shape *shapes, lp_buffer *room)
{
    for (size_t i = 0; i < lp_json_count(row); i++) {
        const size_t width = lp_screen_width(text_of(cell_at(row, i), "NULL", room));
        shapes[i].width = LP_MAX(shapes[i].width, LP_MIN(width, WIDEST_COLUMN));
        shapes[i].is_numeric |= cell_at(row, i)->kind == LP_JSON_NUMBER;
    }
}

static void print_row(const lp_json *row, const column_shape *shapes, lp_buffer *room,
                      lp_screen *screen)
{
    size_t spaces = 0;
    for (size_t i = 0; i < lp_json_count(row); i++) {
        const lp_cursor text = text_of(cell_at(row, i), "NULL", room);
        const size_t width = lp_screen_width(text);
        const size_t slack = shapes[i].width - LP_MIN(width, shapes[i].width);
        repeat(screen, " ", spaces + (shapes[i].is_numeric ? slack : 0));
        lp_screen_write(screen, text);
        spaces = (shapes[i].is_numeric ? 0 : slack) + 2;
    }
    lp_screen_newline(screen);
}

void lp_sql_print_table(const lp_json *statement, lp_screen *screen)
{
    const lp_json *names = lp_json_get(statement, "columns");
    const lp_json *rows = lp_json_get(statement, "rows");
    column_shape *shapes = lp_alloc_zeroed(lp_json_count(names), sizeof *shapes);
    lp_buffer room = {0};
    if (!shapes) {
        screen->error = ENOMEM;
        return;
    }
    measure(names, shapes, &room);
    for (size_t i = 0; i < lp_json_count(rows); i++) {
        measure(lp_json_at(rows, i), shapes, &room);
    }
    print_row(names, shapes, &room, screen);
    for (size_t i = 0; i < lp_json_count(names); i++) {
        repeat(screen, " ", i > 0 ? 2 : 0);
        repeat(screen, "-", shapes[i].width);
    }
    lp_screen_newline(screen);
    for (size_t i = 0; i < lp_json_count(rows); i++) {
        print_row(lp_json_at(rows, i), shapes, &room, screen);
    }
    if (lp_json_count(rows) != 1) {
        lp_screen_line(screen, "(%zu rows)", lp_json_count(rows));
    }
    screen->error = room.failed ? ENOMEM : screen->error;
    lp_buffer_release(&room);
    lp_free(shapes);
}

/* Spreadsheets skip blanks before they look for a formula. Tabs and returns become escapes. */
static bool may_be_formula(lp_cursor text)
{
    static const char *const starts[] = {"=",      "+",      "-",      "@",
                                         "\uff1d", "\uff0b", "\uff0d", "\uff20"};
    size_t at = 0;
    while (at < text.len && text.data[at] <= ' ') {
        at++;
    }
    for (size_t i = 0; i < LP_COUNT(starts); i++) {
        if (text.len - at >= strlen(starts[i]) &&
            memcmp(text.data + at, starts[i], strlen(starts[i])) == 0) {
            return true;
        }
    }
    return false;
}

/* Null is nothing, and empty text is "". A semicolon separates cells in some locales. */
static void print_field(const lp_json *cell, lp_buffer *room, lp_screen *screen)
{
    const lp_cursor text = text_of(cell, "", room);
    const bool is_text = cell->kind == LP_JSON_STRING;
    bool is_quoted = is_text && text.len == 0;
    for (size_t i = 0; i < text.len; i++) {
        is_quoted |= strchr(",;\"\n", text.data[i]) != NULL;
    }
    repeat(screen, "\"", is_quoted);
    repeat(screen, "'", is_text && may_be_formula(text));
    size_t written = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == '"' || text.data[i] == '\n') {
            lp_screen_write(screen, lp_cursor_of(text.data + written, i - written));
            if (text.data[i] == '"') {
                repeat(screen, "\"", 2);
            } else {
                lp_screen_newline(screen);
            }
            written = i + 1;
        }
    }
    lp_screen_write(screen, lp_cursor_of(text.data + written, text.len - written));
    repeat(screen, "\"", is_quoted);
}

void lp_sql_print_csv(const lp_json *statement, lp_screen *screen)
{
    const lp_json *rows = lp_json_get(statement, "rows");
    lp_buffer room = {0};
    for (size_t r = 0; r <= lp_json_count(rows); r++) {
        const lp_json *row = r == 0 ? lp_json_get(statement, "columns") : lp_json_at(rows, r - 1);
        for (size_t i = 0; i < lp_json_count(row); i++) {
            repeat(screen, ",", i > 0);
            print_field(cell_at(row, i), &room, screen);
        }
        lp_screen_newline(screen);
    }
    screen->error = room.failed ? ENOMEM : screen->error;
    lp_buffer_release(&room);
}
