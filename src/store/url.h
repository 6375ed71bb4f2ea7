/*
 * url.h: the text of URLs and of HTTP headers.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* Percent-encodes all but RFC 3986's unreserved characters; a path also keeps its slashes. */
void lp_url_encode(lp_cursor text, lp_buffer *out);
void lp_url_encode_path(lp_cursor text, lp_buffer *out);

/* Appends "?name=value" or "&name=value", encoding the value. Nothing for a NULL value. */
void lp_url_add_query(lp_buffer *url, const char *name, const char *value);

/* The same for the body of a form, which has no "?". */
void lp_url_add_field(lp_buffer *form, const char *name, const char *value);

/* NULL when out of memory. */
char *lp_url_decode(lp_arena *arena, lp_cursor text, bool plus_is_space);

typedef struct {
    lp_cursor scheme;
    lp_cursor host;  /* with its port, and without any user and password */
    lp_cursor path;  /* may be empty */
    lp_cursor query; /* without the "?" */
} lp_url;

lp_url lp_url_split(const char *url);

/* "Sun, 06 Nov 1994 08:49:37 GMT", and ISO 8601. Both are milliseconds since 1970. */
bool lp_parse_http_date(const char *text, int64_t *ms);
bool lp_parse_iso_date(const char *text, int64_t *ms);

enum { LP_HTTP_DATE_SIZE = 32 };
const char *lp_format_http_date(int64_t ms, char text[LP_HTTP_DATE_SIZE]);
