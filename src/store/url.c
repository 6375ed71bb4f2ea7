#include "store/url.h"

#include <stdio.h>
#include <time.h>

#include <curl/curl.h>

#include "base/ascii.h"
#include "base/iso8601.h"

static void encode(lp_cursor text, bool keep_slashes, lp_buffer *out)
{
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < text.len; i++) {
        const uint8_t c = text.data[i];
        if (lp_is_letter(c) || lp_is_digit(c) || c == '-' || c == '.' || c == '_' || c == '~' ||
            (c == '/' && keep_slashes)) {
            lp_buffer_byte(out, c);
        } else {
            lp_buffer_append(out, (char[]){'%', digits[c >> 4], digits[c & 15]}, 3);
        }
    }
}

void lp_url_encode(lp_cursor text, lp_buffer *out)
{
    encode(text, false, out);
}

void lp_url_encode_path(lp_cursor text, lp_buffer *out)
{
    encode(text, true, out);
}

static void add_pair(lp_buffer *out, const char *separator, const char *name, const char *value)
{
    if (value) {
        lp_buffer_format(out, "%s%s=", separator, name);
        lp_url_encode(lp_cursor_of_text(value), out);
    }
}

void lp_url_add_query(lp_buffer *url, const char *name, const char *value)
{
    add_pair(url, strchr(lp_buffer_string(url), '?') ? "&" : "?", name, value);
}

void lp_url_add_field(lp_buffer *form, const char *name, const char *value)
{
    add_pair(form, form->len > 0 ? "&" : "", name, value);
}

char *lp_url_decode(lp_arena *arena, lp_cursor text, bool plus_is_space)
{
    char *decoded = lp_arena_copy(arena, text);
    if (!decoded) {
        return NULL;
    }
    size_t length = 0;
    for (size_t i = 0; i < text.len; i++) {
        int byte = text.data[i] == '%' && i + 2 < text.len ? lp_hex_byte(text.data + i + 1) : -1;
        if (byte >= 0) {
            i += 2;
        } else {
            byte = plus_is_space && text.data[i] == '+' ? ' ' : text.data[i];
        }
        decoded[length++] = (char)byte;
    }
    decoded[length] = '\0';
    return decoded;
}

lp_url lp_url_split(const char *url)
{
    const size_t scheme = strcspn(url, ":/?#");
    const bool has_scheme = lp_starts_with(url + scheme, "://");
    const char *host = has_scheme ? url + scheme + 3 : url;
    const char *path = host + strcspn(host, "/?#");
    const char *user_end = memrchr(host, '@', (size_t)(path - host));
    host = user_end ? user_end + 1 : host;
    const char *path_end = path + strcspn(path, "?#");
    const char *query = path_end + (*path_end == '?');
    return (lp_url){.scheme = lp_cursor_of(url, has_scheme ? scheme : 0),
                    .host = lp_cursor_of(host, (size_t)(path - host)),
                    .path = lp_cursor_of(path, (size_t)(path_end - path)),
                    .query = lp_cursor_of(query, strcspn(query, "#"))};
}

bool lp_parse_http_date(const char *text, int64_t *ms)
{
    const time_t seconds = text ? curl_getdate(text, NULL) : -1;
    if (seconds < 0 || seconds > INT64_MAX / 1000) {
        return false;
    }
    *ms = (int64_t)seconds * 1000;
    return true;
}

bool lp_parse_iso_date(const char *text, int64_t *ms)
{
    lp_int128 nanos;
    if (!text || !lp_iso_parse_timestamp(lp_cursor_of_text(text), &nanos)) {
        return false;
    }
    *ms = (int64_t)lp_floor_divide_wide(nanos, 1000000);
    return true;
}

const char *lp_format_http_date(int64_t ms, char text[LP_HTTP_DATE_SIZE])
{
    static const char days[][4] = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
    static const char months[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    const time_t seconds = ms / 1000;
    struct tm utc = {0};
    gmtime_r(&seconds, &utc);
    if (snprintf(text, LP_HTTP_DATE_SIZE, "%s, %02d %s %04d %02d:%02d:%02d GMT", days[utc.tm_wday],
                 utc.tm_mday, months[utc.tm_mon], utc.tm_year + 1900, utc.tm_hour, utc.tm_min,
                 utc.tm_sec) < 0) {
        text[0] = '\0';
    }
    return text;
}
