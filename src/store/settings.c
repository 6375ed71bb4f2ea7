#include "store/settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/ascii.h"

enum { MAX_NAME = 128, MAX_FILE_SIZE = 4 << 20 };

const char *lp_setting(const lp_properties *settings, const char *names)
{
    while (*names) {
        char name[MAX_NAME];
        const size_t length = strcspn(names, " ");
        snprintf(name, sizeof name, "%.*s", (int)length, names);
        names += length + (names[length] == ' ');
        const bool is_variable = name[0] >= 'A' && name[0] <= 'Z';
        const char *value = is_variable ? getenv(name)
                            : settings  ? lp_properties_get(settings, name)
                                        : NULL;
        if (value && value[0]) {
            return value;
        }
    }
    return NULL;
}

static lp_status read_all(FILE *file, const char *path, lp_buffer *out, lp_error *err)
{
    char block[4096];
    while (!feof(file)) {
        lp_buffer_append(out, block, fread(block, 1, sizeof block, file));
        if (ferror(file)) {
            return lp_fail(err, LP_IO, "cannot read %s: %s", path, strerror(errno));
        }
        LP_TRY(lp_buffer_check(out, err));
        if (out->len > MAX_FILE_SIZE) {
            return lp_fail(err, LP_IO,
                           "cannot read %s: it is too large for a setting, whose limit is 4 MB",
                           path);
        }
    }
    return LP_OK;
}

lp_status lp_setting_read_file(const char *path, lp_arena *arena, const char **text, lp_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        return lp_fail(err, LP_IO, "cannot read %s: %s", path, strerror(errno));
    }
    lp_buffer contents = {0};
    lp_status status = read_all(file, path, &contents, err);
    fclose(file);
    if (status == LP_OK) {
        static const char byte_order_mark[] = "\xEF\xBB\xBF";
        const char *start = lp_buffer_string(&contents);
        start += lp_starts_with(start, byte_order_mark) ? strlen(byte_order_mark) : 0;
        *text = lp_arena_copy(arena, lp_cursor_trim(lp_cursor_of_text(start)));
        status = *text ? LP_OK : lp_no_memory(err);
    }
    lp_buffer_release(&contents);
    return status;
}
