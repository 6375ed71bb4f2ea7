#include "store/aws/profile.h"

#include <unistd.h>

#include "base/ascii.h"
#include "store/settings.h"

typedef struct {
    const char *profile;
    bool is_config; /* whose sections are "[profile NAME]", but for the default */
    lp_arena *arena;
    lp_properties *out;
    bool found;
    bool is_inside;
    const char *group; /* the last key, if it had no value */
} reader;

static bool names_profile(const reader *r, lp_cursor section)
{
    static const char word[] = "profile";
    const size_t length = sizeof word - 1;
    section = lp_cursor_trim(section);
    if (r->is_config && section.len > length && memcmp(section.data, word, length) == 0 &&
        lp_is_space(section.data[length])) {
        section = lp_cursor_trim(lp_cursor_of(section.data + length, section.len - length));
    } else if (r->is_config && !lp_cursor_is(section, "default")) {
        return false;
    }
    if (section.len >= 2 && section.data[0] == '"' && section.data[section.len - 1] == '"') {
        section = lp_cursor_of(section.data + 1, section.len - 2);
    }
    return lp_cursor_is(section, r->profile);
}

static lp_cursor without_comment(lp_cursor line)
{
    for (size_t i = 0; i < line.len; i++) {
        if ((line.data[i] == '#' || line.data[i] == ';') &&
            (i == 0 || lp_is_space(line.data[i - 1]))) {
            line.len = i;
        }
    }
    return lp_cursor_trim(line);
}

static lp_status read_key(reader *r, lp_cursor name, lp_cursor text, bool is_indented,
                          lp_error *err)
{
    const bool is_nested = is_indented && r->group;
    char *key = lp_arena_format(r->arena, "%s%s%.*s", is_nested ? r->group : "",
                                is_nested ? "." : "", (int)name.len, (const char *)name.data);
    const char *value = lp_arena_copy(r->arena, text);
    LP_TRY_ALLOC(key && value, err);
    for (char *c = key; *c; c++) {
        *c = (char)lp_to_lower(*c);
    }
    if (!is_nested) {
        r->group = value[0] ? NULL : key;
    }
    LP_TRY_ALLOC(lp_properties_set(r->out, r->arena, key, value), err);
    return LP_OK;
}

static lp_status read_line(reader *r, lp_cursor whole, lp_error *err)
{
    const lp_cursor line = without_comment(whole);
    if (line.len == 0) {
        return LP_OK;
    }
    const bool is_section = line.data[0] == '[';
    const uint8_t *mark = memchr(line.data, is_section ? ']' : '=', line.len);
    const size_t before = mark ? (size_t)(mark - line.data) : 0;
    if (is_section) {
        r->is_inside = mark && names_profile(r, lp_cursor_of(line.data + 1, before - 1));
        r->found |= r->is_inside;
        r->group = NULL;
    } else if (mark && r->is_inside) {
        return read_key(r, lp_cursor_trim(lp_cursor_of(line.data, before)),
                        lp_cursor_trim(lp_cursor_of(mark + 1, line.len - before - 1)),
                        line.data != whole.data, err);
    }
    return LP_OK;
}

static lp_status read_file(reader *r, const char *variable, const char *usual, lp_error *err)
{
    const char *path = lp_setting(NULL, variable);
    const char *home = lp_setting(NULL, "HOME");
    path = path ? path : usual;
    if (home && lp_starts_with(path, "~/")) {
        LP_TRY_ALLOC(path = lp_arena_format(r->arena, "%s%s", home, path + 1), err);
    }
    if (access(path, F_OK) != 0) {
        return LP_OK;
    }
    const char *text;
    LP_TRY(lp_setting_read_file(path, r->arena, &text, err));
    r->is_inside = false;
    while (*text) {
        const size_t length = strcspn(text, "\n");
        LP_TRY(read_line(r, lp_cursor_of(text, length), err));
        text += length + (text[length] == '\n');
    }
    return LP_OK;
}

lp_status lp_aws_profile_read(const char *name, lp_arena *arena, lp_properties *out, bool *found,
                              lp_error *err)
{
    reader r = {.profile = name, .is_config = true, .arena = arena, .out = out};
    LP_TRY(read_file(&r, "AWS_CONFIG_FILE", "~/.aws/config", err));
    r.is_config = false;
    LP_TRY(read_file(&r, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials", err));
    *found = r.found;
    return LP_OK;
}
