#include "model/declaration.h"

/* Gives a field that was copied its own name and children. A declared field has no other texts. */
static bool keep_field(lp_field *field, lp_arena *arena)
{
    const lp_field *children = field->children;
    field->children = LP_NEW(arena, lp_field, field->child_count);
    bool is_kept = field->children && lp_arena_keep(arena, &field->name);
    field->stored_name = field->name;
    for (size_t i = 0; is_kept && i < field->child_count; i++) {
        field->children[i] = children[i];
        is_kept = keep_field(&field->children[i], arena);
    }
    return is_kept;
}

static bool keep_schema(const lp_field **schema, lp_arena *arena)
{
    if (!*schema) {
        return true;
    }
    lp_field *copy = LP_NEW(arena, lp_field, 1);
    if (copy) {
        *copy = **schema;
        *schema = copy;
    }
    return copy && keep_field(copy, arena);
}

static bool keep_partition(lp_declared_partition *partition, size_t key_count, lp_arena *arena)
{
    const char **values = LP_NEW(arena, const char *, key_count);
    bool is_kept = values && lp_arena_keep(arena, &partition->location);
    for (size_t i = 0; is_kept && i < key_count; i++) {
        values[i] = partition->values[i];
        is_kept = lp_arena_keep(arena, &values[i]);
    }
    partition->values = values;
    return is_kept;
}

const lp_declaration *lp_declaration_copy(const lp_declaration *declaration, lp_arena *arena)
{
    const size_t count = declaration->partitions.count;
    lp_declaration *copy = LP_NEW(arena, lp_declaration, 1);
    lp_declared_partition *partitions = LP_NEW(arena, lp_declared_partition, count);
    if (!copy || !partitions) {
        return NULL;
    }
    *copy = *declaration;
    copy->partitions.items = partitions;
    copy->partitions.capacity = count;
    bool is_kept = lp_arena_keep(arena, &copy->location) && keep_schema(&copy->columns, arena) &&
                   keep_schema(&copy->keys, arena);
    for (size_t i = 0; is_kept && i < count; i++) {
        partitions[i] = declaration->partitions.items[i];
        is_kept = keep_partition(&partitions[i], copy->keys->child_count, arena);
    }
    return is_kept ? copy : NULL;
}
