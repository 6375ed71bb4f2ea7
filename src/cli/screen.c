#include "cli/screen.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>

#include "model/bounds.h"

enum { LINE_WIDTH = 80, MOST_COLUMNS = 8 };

/* One character, as it is shown. */
typedef struct {
    size_t length;   /* of its bytes in the text */
    char escape[12]; /* empty if it is shown as it is */
} glyph;

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x061c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static glyph glyph_at(lp_cursor text, size_t at)
{
    const uint8_t *bytes = text.data + at;
    glyph result = {.length = 1 + (bytes[0] >= 0xc0) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0)};
    uint32_t code = bytes[0];
    if (code >= 0x80) {
        if (result.length > text.len - at ||
            !lp_utf8_is_valid(lp_cursor_of(bytes, result.length))) {
            result.length = 1;
            snprintf(result.escape, sizeof result.escape, "\\x%02x", bytes[0]);
            return result;
        }
        code &= 0x7fU >> result.length;
        for (size_t i = 1; i < result.length; i++) {
            code = code << 6 | (bytes[i] & 0x3f);
        }
    }
    if (is_control(code)) {
        snprintf(result.escape, sizeof result.escape, "\\u%04" PRIx32, code);
    }
    return result;
}

size_t lp_screen_width(lp_cursor text)
{
    size_t width = 0;
    for (size_t at = 0; at < text.len;) {
        const glyph next = glyph_at(text, at);
        width += next.escape[0] ? strlen(next.escape) : 1;
        at += next.length;
    }
    return width;
}

static void put(lp_screen *screen, const void *bytes, size_t length)
{
    if (screen->error == 0 && fwrite(bytes, 1, length, screen->file) != length) {
        screen->error = errno ? errno : EIO;
    }
}

void lp_screen_write(lp_screen *screen, lp_cursor text)
{
    size_t written = 0;
    for (size_t at = 0; at < text.len;) {
        if (text.data[at] >= ' ' && text.data[at] <= '~') {
            at++; /* the usual case, of which a list of files has megabytes */
            continue;
        }
        const glyph next = glyph_at(text, at);
        if (next.escape[0]) {
            put(screen, text.data + written, at - written);
            put(screen, next.escape, strlen(next.escape));
            written = at + next.length;
        }
        at += next.length;
    }
    if (written < text.len) {
        put(screen, text.data + written, text.len - written);
    }
}

/* Whole locations and error messages fit; anything longer is cut, since it is for people. */
enum { FORMATTED_SIZE = 8192 };

__attribute__((format(printf, 2, 0))) static void print(lp_screen *screen, const char *format,
                                                        va_list arguments)
{
    char text[FORMATTED_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    lp_screen_write(screen, lp_cursor_of_text(text));
}

void lp_screen_print(lp_screen *screen, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(screen, format, arguments);
    va_end(arguments);
}

void lp_screen_newline(lp_screen *screen)
{
    put(screen, "\n", 1);
}

void lp_screen_line(lp_screen *screen, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(screen, format, arguments);
    va_end(arguments);
    lp_screen_newline(screen);
}

static void pad(lp_screen *screen, size_t spaces)
{
    while (spaces-- > 0) {
        put(screen, " ", 1);
    }
}

void lp_screen_paragraph(lp_screen *screen, size_t indent, const char *text)
{
    size_t column = indent;
    while (*text) {
        const size_t word = strcspn(text, " ");
        if (column > indent && column + 1 + word > LINE_WIDTH) {
            lp_screen_newline(screen);
            pad(screen, indent);
            column = indent;
        } else if (column > indent) {
            pad(screen, 1);
            column++;
        }
        lp_screen_write(screen, lp_cursor_of(text, word));
        column += word;
        text += word + strspn(text + word, " ");
    }
    lp_screen_newline(screen);
}

void lp_screen_flush(lp_screen *screen)
{
    if (screen->error == 0 && fflush(screen->file) != 0) {
        screen->error = errno ? errno : EIO;
    }
}

void lp_grid_add(lp_grid *grid, const char *format, ...)
{
    char text[FORMATTED_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *cell = lp_arena_text(&grid->arena, text);
    grid->failed |= !cell || !LP_PUSH(&grid->arena, &grid->cells, cell);
}

/* Spaces are written only when something follows them. */
static void print_row(const lp_grid *grid, const char *const *cells, const size_t *widths,
                      lp_screen *screen)
{
    size_t spaces = grid->indent;
    for (size_t i = 0; grid->layout[i]; i++) {
        const size_t slack = widths[i] - lp_screen_width(lp_cursor_of_text(cells[i]));
        const bool right = grid->layout[i] == 'r';
        spaces += right ? slack : 0;
        if (cells[i][0]) {
            pad(screen, spaces);
            lp_screen_write(screen, lp_cursor_of_text(cells[i]));
            spaces = 0;
        }
        spaces += (right ? 0 : slack) + 2;
    }
    lp_screen_newline(screen);
}

void lp_grid_print(lp_grid *grid, lp_screen *screen)
{
    const size_t columns = strlen(grid->layout);
    assert(columns > 0 && columns <= MOST_COLUMNS);
    if (grid->failed) {
        screen->error = ENOMEM;
        grid->cells.count = 0;
    }
    size_t widths[MOST_COLUMNS] = {0};
    for (size_t i = 0; i < grid->cells.count; i++) {
        const size_t width = lp_screen_width(lp_cursor_of_text(grid->cells.items[i]));
        widths[i % columns] = LP_MAX(widths[i % columns], width);
    }
    for (size_t i = 0; i + columns <= grid->cells.count; i += columns) {
        print_row(grid, grid->cells.items + i, widths, screen);
    }
    lp_arena_release(&grid->arena);
    *grid = (lp_grid){.layout = grid->layout, .indent = grid->indent};
}
