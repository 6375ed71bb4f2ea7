#include "table/delta/outline.h"

#include "base/ascii.h"

/* Inside a JSON string a quote is escaped, so a quoted word and a colon can only be a key. */
static const char VECTOR_KEY[] = "\"deletionVector\"";
static const char TIME_KEY[] = "\"deletionTimestamp\":";

/* What follows `key` and the spaces after it. NULL unless `text` starts with that key. */
static const char *value_after(const char *text, const char *key)
{
    if (!text || !lp_starts_with(text, key)) {
        return NULL;
    }
    text += strlen(key);
    return text + strspn(text, " ");
}

static bool may_have_vector(const char *members)
{
    for (const char *at = members; (at = strstr(at, VECTOR_KEY));) {
        at += strlen(VECTOR_KEY);
        if (!lp_starts_with(at, ":null")) {
            return true;
        }
    }
    return false;
}

/* A partition or a tag of that name has a string for its value, and is never taken for it. */
static bool read_removal_time(const char *members, int64_t *time_ms)
{
    const char *at = value_after(strstr(members, TIME_KEY), TIME_KEY);
    if (!at) {
        return false;
    }
    for (*time_ms = 0; lp_is_digit(*at) && *time_ms < INT64_MAX / 100; at++) {
        *time_ms = *time_ms * 10 + (*at - '0');
    }
    return *time_ms > 0 && (*at == ',' || *at == '}');
}

/* False for any line that is not in the usual form. */
static bool read_line(const char *line, size_t length, lp_cursor *path, lp_delta_file *file)
{
    const char *add = value_after(line, "{\"add\":");
    const char *start = value_after(add ? add : value_after(line, "{\"remove\":"), "{\"path\":");
    if (!start || *start != '"' || strcmp(line + length - 2, "}}") != 0) {
        return false;
    }
    file->is_live = add != NULL;
    start++;
    *path = lp_cursor_of(start, strcspn(start, "\"\\"));
    const char *members = start + path->len;
    return path->len > 0 && *members == '"' && !may_have_vector(members) &&
           (file->is_live || read_removal_time(members, &file->time_ms));
}

lp_status lp_delta_outline_take(lp_buffer *text, int64_t version, lp_arena *arena,
                                lp_delta_file **out, lp_error *err)
{
    lp_buffer_byte(text, '\n');
    LP_TRY(lp_buffer_check(text, err));
    char *const bytes = (char *)text->data;
    size_t kept = 0;
    *out = NULL;
    for (size_t at = 0, length; at < text->len; at += length + 1) {
        char *line = bytes + at;
        length = (size_t)((char *)memchr(line, '\n', text->len - at) - line);
        line[length] = '\0';
        lp_cursor path;
        lp_delta_file file = {.version = version};
        if (read_line(line, length, &path, &file)) {
            LP_TRY_ALLOC(file.path = lp_arena_copy(arena, path), err);
            LP_TRY_ALLOC(*out = LP_NEW(arena, lp_delta_file, 1), err);
            **out = file;
            out = &(*out)->next;
        } else {
            memmove(bytes + kept, line, length);
            kept += length;
        }
        bytes[kept++] = '\n'; /* so that the parser's errors still count lines rightly */
    }
    text->len = kept;
    return LP_OK;
}
