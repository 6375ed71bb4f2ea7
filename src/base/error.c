#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void lp_error_set(lp_error *err, const char *format, ...)
{
    /* Formatted aside, because an argument may be the previous message. */
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(err->message, message, strlen(message) + 1);
    err->context[0] = '\0';
}

void lp_error_note(lp_error *err, const char *format, ...)
{
    size_t used = strlen(err->context);
    if (used + sizeof "; " >= sizeof err->context) {
        return;
    }
    if (used > 0) {
        err->context[used++] = ';';
        err->context[used++] = ' ';
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->context + used, sizeof err->context - used, format, arguments);
    va_end(arguments);
}

const char *lp_error_text(const lp_error *err, char text[LP_ERROR_TEXT_SIZE])
{
    snprintf(text, LP_ERROR_TEXT_SIZE, "%s%s%s", err->message, err->context[0] ? "; " : "",
             err->context);
    return text;
}
