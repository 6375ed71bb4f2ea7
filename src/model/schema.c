#include "model/schema.h"

#include "base/ascii.h"

/* Recursion here is as deep as the schema, which is at most LP_MAX_NESTING. */

const lp_field *lp_schema_find_id(const lp_field *schema, int32_t id)
{
    for (size_t i = 0; i < schema->child_count; i++) {
        const lp_field *child = &schema->children[i];
        const lp_field *found = child->id == id ? child : lp_schema_find_id(child, id);
        if (found) {
            return found;
        }
    }
    return NULL;
}

int32_t lp_schema_highest_id(const lp_field *field)
{
    int32_t highest = field->id;
    for (size_t i = 0; i < field->child_count; i++) {
        const int32_t below = lp_schema_highest_id(&field->children[i]);
        highest = LP_MAX(highest, below);
    }
    return highest;
}

const lp_field *lp_field_child(const lp_field *parent, const char *name)
{
    const lp_cursor wanted = lp_cursor_of_text(name);
    const lp_field *similar = NULL;
    size_t similar_count = 0;
    for (size_t i = 0; i < parent->child_count; i++) {
        const lp_field *child = &parent->children[i];
        if (strcmp(child->name, name) == 0) {
            return child;
        }
        if (lp_cursor_is_word(wanted, child->name)) {
            similar = child;
            similar_count++;
        }
    }
    return similar_count == 1 ? similar : NULL;
}

const lp_field *lp_field_child_toward(const lp_field *parent, int32_t id)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const lp_field *child = &parent->children[i];
        if (child->id == id || lp_schema_find_id(child, id)) {
            return child;
        }
    }
    return NULL;
}

bool lp_schema_format_path(const lp_field *schema, int32_t id, lp_buffer *out)
{
    for (size_t i = 0; i < schema->child_count; i++) {
        const lp_field *child = &schema->children[i];
        if (child->id == id) {
            lp_buffer_text(out, child->name);
            return true;
        }
        if (lp_schema_find_id(child, id)) {
            lp_buffer_format(out, "%s.", child->name);
            return lp_schema_format_path(child, id, out);
        }
    }
    return false;
}

void lp_field_format_type(const lp_field *field, lp_buffer *out)
{
    lp_type_format(&field->type, out);
    if (!lp_field_is_nested(field)) {
        return;
    }
    lp_buffer_byte(out, '<');
    for (size_t i = 0; i < field->child_count; i++) {
        lp_buffer_text(out, i > 0 ? ", " : "");
        if (field->type.kind == LP_TYPE_STRUCT) {
            lp_buffer_format(out, "%s: ", field->children[i].name);
        }
        lp_field_format_type(&field->children[i], out);
    }
    lp_buffer_byte(out, '>');
}
