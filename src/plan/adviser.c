#include "plan/adviser.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

const char *lp_adviser_text(lp_adviser *adviser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : LP_NEW(adviser->vitals->arena, char, (size_t)length + 1);
    if (!text) {
        adviser->failed = true;
        return "";
    }
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

const char *lp_adviser_take(lp_adviser *adviser, lp_buffer *text)
{
    const char *kept = lp_adviser_text(adviser, "%s", lp_buffer_string(text));
    adviser->failed |= text->failed;
    lp_buffer_release(text);
    return kept;
}

const char *lp_adviser_size(lp_adviser *adviser, double bytes)
{
    char text[LP_UNIT_TEXT_SIZE];
    return lp_adviser_text(adviser, "%s", lp_format_size((int64_t)fmin(bytes, 0x1p62), text));
}

const char *lp_adviser_count(lp_adviser *adviser, int64_t count)
{
    char text[LP_UNIT_TEXT_SIZE];
    return lp_adviser_text(adviser, "%s", lp_format_count(count, text));
}

const char *lp_adviser_command(lp_adviser *adviser, const char *command, const char *flags)
{
    return lp_adviser_text(adviser, "lakepack %s %s%s%s", command, adviser->subject,
                           flags[0] ? " " : "", flags);
}

void lp_adviser_add(lp_adviser *adviser, lp_finding finding)
{
    adviser->failed |= !LP_PUSH(adviser->vitals->arena, &adviser->advice->findings, finding);
}
