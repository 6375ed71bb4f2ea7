#include "store/location.h"

#include "base/ascii.h"

lp_cursor lp_location_scheme(const char *location)
{
    size_t length = 0;
    if (lp_is_letter(location[0])) {
        while (lp_is_letter(location[length]) || lp_is_digit(location[length]) ||
               location[length] == '+' || location[length] == '-' || location[length] == '.') {
            length++;
        }
    }
    /* Without the slash, "backup:2026" is a folder's name. */
    return lp_cursor_of(location, lp_starts_with(location + length, ":/") ? length : 0);
}

/* Where the path starts, after any scheme and authority. */
static size_t path_start(const char *location)
{
    const size_t scheme = lp_location_scheme(location).len;
    if (scheme == 0) {
        return 0;
    }
    if (!lp_starts_with(location + scheme, "://")) {
        return scheme + 1;
    }
    return scheme + 3 + strcspn(location + scheme + 3, "/");
}

const char *lp_location_local_path(const char *location)
{
    static const char *const local_starts[] = {"", "file:", "file://", "file://localhost"};
    const size_t start = path_start(location);
    for (size_t i = 0; i < LP_COUNT(local_starts); i++) {
        if (lp_cursor_is_word(lp_cursor_of(location, start), local_starts[i])) {
            return location + start;
        }
    }
    return NULL;
}

const char *lp_location_name(const char *location)
{
    const char *slash = strrchr(location, '/');
    return slash ? slash + 1 : location;
}

/* Where the first `length` bytes end without trailing slashes. A root's own slash goes too. */
static size_t end_before_slashes(const char *location, size_t length)
{
    const size_t start = path_start(location);
    while (length > start && location[length - 1] == '/') {
        length--;
    }
    return length;
}

/* Copies the first `length` bytes without trailing slashes, but a local root keeps its own. */
static char *copy_trimmed(lp_arena *arena, const char *location, size_t length)
{
    const size_t end = end_before_slashes(location, length);
    const bool is_root = location + end == lp_location_local_path(location) && location[end] == '/';
    return lp_arena_copy(arena, lp_cursor_of(location, end + is_root));
}

char *lp_location_trim(lp_arena *arena, const char *location)
{
    return copy_trimmed(arena, location, strlen(location));
}

char *lp_location_join(lp_arena *arena, const char *folder, const char *relative)
{
    if (folder[0] == '\0') {
        return lp_arena_text(arena, relative);
    }
    relative += strspn(relative, "/");
    const size_t head = end_before_slashes(folder, strlen(folder));
    const size_t tail = strlen(relative) + 1;
    char *joined = LP_NEW(arena, char, head + 1 + tail);
    if (joined) {
        memcpy(joined, folder, head);
        joined[head] = '/';
        memcpy(joined + head + 1, relative, tail);
    }
    return joined;
}

char *lp_location_parent(lp_arena *arena, const char *location)
{
    const size_t start = path_start(location);
    size_t length = end_before_slashes(location, strlen(location));
    while (length > start && location[length - 1] != '/') {
        length--;
    }
    if (length == 0 && location[0] != '/') {
        return lp_arena_text(arena, ".");
    }
    return copy_trimmed(arena, location, length);
}

const char *lp_location_below(const char *folder, const char *location)
{
    const size_t length = end_before_slashes(folder, strlen(folder));
    if (folder[0] == '\0' || strncmp(location, folder, length) != 0 || location[length] != '/') {
        return NULL;
    }
    return location[length + 1] ? location + length + 1 : NULL;
}

bool lp_looks_like_location(const char *text)
{
    return strchr(text, '/') || text[0] == '.' || lp_location_scheme(text).len > 0;
}
