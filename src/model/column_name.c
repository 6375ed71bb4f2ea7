#include "model/column_name.h"

#include "base/suggest.h"

enum { MOST_NAMES_LISTED = 12 };

const char *lp_column_join(lp_arena *arena, const lp_texts *parts, size_t count)
{
    lp_buffer path = {0};
    for (size_t i = 0; i < count; i++) {
        lp_buffer_format(&path, "%s%s", i > 0 ? "." : "", parts->items[i]);
    }
    return lp_arena_take(arena, &path);
}

static void append_name(lp_buffer *list, size_t index, const char *name)
{
    if (index <= MOST_NAMES_LISTED) {
        lp_buffer_format(list, "%s%s", index > 0 ? ", " : "",
                         index < MOST_NAMES_LISTED ? name : "...");
    }
}

/* `parent` is what the parts before `missing` name. */
static lp_status reject_name(lp_arena *arena, const lp_texts *parts, size_t missing,
                             const lp_field *parent, lp_error *err)
{
    const char *path = lp_column_join(arena, parts, parts->count);
    const char *parent_path = lp_column_join(arena, parts, missing);
    LP_TRY_ALLOC(path && parent_path, err);
    if (parent->type.kind != LP_TYPE_STRUCT && missing > 0) {
        return lp_fail(err, LP_USAGE, "there is no column '%s': '%s' is not a struct", path,
                       parent_path);
    }
    lp_suggestion nearest = {.typed = parts->items[missing]};
    lp_buffer names = {0};
    for (size_t i = 0; i < parent->child_count; i++) {
        lp_suggestion_offer(&nearest, parent->children[i].name);
        append_name(&names, i, parent->children[i].name);
    }
    if (nearest.best) {
        lp_error_set(err, "there is no column '%s'; did you mean '%s%s%s'?", path, parent_path,
                     missing > 0 ? "." : "", nearest.best);
    } else {
        lp_error_set(err, "there is no column '%s'; %s has %s", path,
                     missing > 0 ? parent_path : "the table", lp_buffer_string(&names));
    }
    lp_buffer_release(&names);
    return LP_USAGE;
}

lp_status lp_column_find(const lp_field *schema, const lp_texts *parts, lp_arena *arena,
                         const lp_field **out, lp_error *err)
{
    const lp_field *field = schema;
    for (size_t i = 0; i < parts->count; i++) {
        /* A list's element and a map's key and value are many for each row. */
        const bool is_row = i == 0 || field->type.kind == LP_TYPE_STRUCT;
        const lp_field *child = is_row ? lp_field_child(field, parts->items[i]) : NULL;
        if (!child) {
            /* The dots may be part of one name. */
            const char *whole = lp_column_join(arena, parts, parts->count);
            LP_TRY_ALLOC(whole, err);
            *out = lp_field_child(schema, whole);
            return *out ? LP_OK : reject_name(arena, parts, i, field, err);
        }
        field = child;
    }
    *out = field;
    return LP_OK;
}
