#include "base/shell.h"

void lp_shell_quote(const char *text, lp_buffer *out)
{
    static const char PLAIN[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@%+,";
    if (text[0] && !text[strspn(text, PLAIN)]) {
        lp_buffer_text(out, text);
        return;
    }
    lp_buffer_byte(out, '\'');
    for (const char *at = text; *at; at++) {
        if (*at == '\'') {
            lp_buffer_text(out, "'\\''");
        } else {
            lp_buffer_append(out, at, 1);
        }
    }
    lp_buffer_byte(out, '\'');
}
