#include "table/delta/path.h"

#include "base/ascii.h"
#include "store/location.h"

void lp_delta_path_decode(const char *path, lp_buffer *out)
{
    for (const char *escape; (escape = strchr(path, '%'));) {
        /* A percent sign that starts no escape is literal, as is %00, which no name can hold. */
        const int byte = lp_hex_byte((const uint8_t *)escape + 1);
        lp_buffer_append(out, path, (size_t)(escape - path));
        lp_buffer_byte(out, byte > 0 ? (uint8_t)byte : '%');
        path = escape + (byte > 0 ? 3 : 1);
    }
    lp_buffer_text(out, path);
}

static bool has_scheme(const char *path)
{
    const char *at = path;
    while (lp_is_letter(*at) || lp_is_digit(*at) || *at == '+' || *at == '-' || *at == '.') {
        at++;
    }
    return lp_is_letter(path[0]) && at[0] == ':' && at[1] == '/';
}

/* The length of "s3://bucket" in a root; zero in a local one. */
static size_t authority_length(const char *root)
{
    const char *slashes = lp_location_local_path(root) ? NULL : strstr(root, "://");
    return slashes ? (size_t)(slashes + 3 - root) + strcspn(slashes + 3, "/") : 0;
}

void lp_delta_path_locate(const char *root, const char *path, lp_buffer *out)
{
    if (path[0] == '/') {
        lp_buffer_append(out, root, authority_length(root));
    } else if (!has_scheme(path)) {
        lp_buffer_text(out, root);
        lp_buffer_byte(out, '/');
    }
    lp_delta_path_decode(path, out);
}

/* delta-rs escapes a path anew when it removes it, so ours must escape the same characters. */
static void encode(const char *text, lp_buffer *out)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (lp_is_letter(*at) || lp_is_digit(*at) || strchr("-._~/=", *at)) {
            lp_buffer_byte(out, *at);
        } else {
            lp_buffer_format(out, "%%%02X", *at);
        }
    }
}

void lp_delta_path_of(const char *root, const char *location, lp_buffer *out)
{
    const char *below = lp_location_below(root, location);
    const char *local = lp_location_local_path(location);
    if (below) {
        encode(below, out);
    } else if (local) {
        lp_buffer_text(out, "file://");
        encode(local, out);
    } else {
        const size_t kept = authority_length(location);
        lp_buffer_append(out, location, kept);
        encode(location + kept, out);
    }
}

const char *lp_delta_path_key(const char *path)
{
    const char *local = lp_starts_with(path, "file:/") ? lp_location_local_path(path) : NULL;
    return local ? local : path;
}
