#include "rewrite/binding.h"

#include <strings.h>

typedef struct {
    const lp_write_spec *spec;
    bool file_has_ids;
    bool adopt_variants; /* reshape the target, and bind nothing */
    lp_arena *arena;
    lp_binding *binding;
    lp_column_binding *columns;
    lp_error *err;

    /* Along the path being bound: the target's level for each of the file's. */
    uint8_t levels[UINT8_MAX + 1];
} binder;

/* The definition levels at which a node exists, in the file and in the target. */
typedef struct {
    uint8_t stored;
    uint8_t target;
} presence;

static lp_status refuse_column(binder *self, const lp_pq_node *target)
{
    char path[LP_PQ_PATH_SIZE];
    return lp_fail(self->err, LP_REFUSED,
                   "the column %s is stored as a type that does not fit the table's",
                   lp_pq_node_path(target, path));
}

/* Steps from a parent to a child, either of which may be optional on either side. */
static presence descend(binder *self, presence parent, uint8_t stored, uint8_t target)
{
    if (stored > parent.stored) {
        self->levels[parent.stored] = target > parent.target ? parent.target : LP_FORBIDDEN_LEVEL;
    }
    self->levels[stored] = target;
    return (presence){stored, target};
}

static lp_status keep_levels(binder *self, uint8_t highest, lp_column_binding *column)
{
    const lp_cursor levels = lp_cursor_of(self->levels, (size_t)highest + 1);
    LP_TRY_ALLOC(column->levels = (const uint8_t *)lp_arena_copy(self->arena, levels), self->err);
    return LP_OK;
}

/* ---- Columns that the file lacks ---- */

/* Of the leaves under a group, one with the fewest entries. */
static const lp_pq_node *shallowest_leaf(const lp_pq_node *node)
{
    const lp_pq_node *best = node->physical == LP_PQ_GROUP ? NULL : node;
    for (size_t i = 0; i < node->child_count; i++) {
        const lp_pq_node *leaf = shallowest_leaf(&node->children[i]);
        if (leaf && (!best || leaf->repetition_level < best->repetition_level)) {
            best = leaf;
        }
        if (best && best->repetition_level == node->repetition_level) {
            break;
        }
    }
    return best;
}

static void spread_absence(binder *self, const lp_pq_node *target, lp_column_binding column)
{
    if (column.takes_filler) {
        column.null_level = target->repetition == LP_PQ_REQUIRED ? LP_FORBIDDEN_LEVEL
                                                                 : target->parent->definition_level;
    }
    if (target->physical != LP_PQ_GROUP) {
        column.target = target;
        self->columns[target->first_leaf] = column;
        return;
    }
    const lp_field *field = target->field;
    column.takes_filler &= field && field->type.kind == LP_TYPE_STRUCT && field->has_default;
    for (size_t i = 0; i < target->child_count; i++) {
        spread_absence(self, &target->children[i], column);
    }
}

static lp_status bind_absent(binder *self, const lp_pq_node *target, const lp_pq_node *enclosing,
                             presence parent, bool takes_filler)
{
    if (self->adopt_variants) {
        return LP_OK;
    }
    lp_column_binding column = {
        .leaf = LP_NO_LEAF,
        .enclosed_from = parent.stored,
        .enclosed_repetition = target->parent->repetition_level,
        .null_level = target->repetition == LP_PQ_REQUIRED ? LP_FORBIDDEN_LEVEL : parent.target,
        .takes_filler = takes_filler,
    };
    if (parent.stored > 0) {
        column.leaf = shallowest_leaf(enclosing)->first_leaf;
        LP_TRY(keep_levels(self, parent.stored, &column));
    }
    spread_absence(self, target, column);
    return LP_OK;
}

/* ---- Finding a struct's fields ---- */

typedef enum { BY_ID, BY_ALIAS, BY_NAME, BY_NAME_IN_ANY_CASE } rule;

static bool matches(const lp_pq_node *stored, const lp_field *field, rule how)
{
    if (how == BY_ID) {
        return stored->field_id == field->stored_id;
    }
    if (how == BY_ALIAS) {
        const lp_texts *aliases = &field->aliases;
        for (size_t i = 0; i < aliases->count; i++) {
            if (strcmp(stored->name, aliases->items[i]) == 0) {
                return true;
            }
        }
        return false;
    }
    const char *name = field->stored_name ? field->stored_name : field->name;
    return (how == BY_NAME ? strcmp : strcasecmp)(stored->name, name) == 0;
}

/* The field as the table that the file belongs to knows it; NULL if that has none such. */
static const lp_field *field_in_file(const binder *self, const lp_pq_node *target)
{
    return self->spec->origin ? target->field->origin : target->field;
}

static bool matches_by_id(const binder *self)
{
    return (self->spec->origin ? self->spec->origin : self->spec)->matching == LP_MATCH_BY_ID;
}

/* Starts at the field's own position, where it nearly always is. */
static const lp_pq_node *search(const lp_pq_node *group, const lp_pq_node *target,
                                const lp_field *field, rule how)
{
    const size_t position = (size_t)(target - target->parent->children);
    for (size_t i = 0; i < group->child_count; i++) {
        const lp_pq_node *child = &group->children[(position + i) % group->child_count];
        if (child->leaf_count > 0 && matches(child, field, how)) {
            return child;
        }
    }
    return NULL;
}

static const lp_pq_node *find_field(const binder *self, const lp_pq_node *group,
                                    const lp_pq_node *target)
{
    const lp_field *field = field_in_file(self, target);
    if (!field) {
        return NULL;
    }
    if (matches_by_id(self) && field->stored_id != LP_NO_ID) {
        return search(group, target, field, self->file_has_ids ? BY_ID : BY_ALIAS);
    }
    const lp_pq_node *exact = search(group, target, field, BY_NAME);
    return exact ? exact : search(group, target, field, BY_NAME_IN_ANY_CASE);
}

/* Without ids or a mapping every field would look absent, and be written as null. */
static lp_status check_resolvable(binder *self, const lp_pq_node *target, const lp_pq_node *stored)
{
    bool resolvable = !matches_by_id(self);
    for (size_t i = 0; i < stored->child_count; i++) {
        resolvable |= stored->children[i].field_id != LP_NO_ID;
    }
    for (size_t i = 0; i < target->child_count && !self->file_has_ids; i++) {
        /* A mapping that names none of a nested struct's fields says that all were dropped. */
        const lp_field *field = field_in_file(self, &target->children[i]);
        resolvable |= target->parent || (field && field->aliases.count > 0);
    }
    if (!resolvable) {
        return lp_fail(
            self->err, LP_REFUSED,
            "its columns have no field ids, and no name mapping of the table covers them");
    }
    return LP_OK;
}

/* ---- Variants ---- */

static bool same_annotation(const lp_pq_logical *a, const lp_pq_logical *b)
{
    return a->kind == b->kind && a->precision == b->precision && a->scale == b->scale &&
           a->unit == b->unit && a->utc == b->utc && a->bits == b->bits &&
           a->is_unsigned == b->is_unsigned;
}

static bool same_layout(const lp_pq_node *target, const lp_pq_node *stored)
{
    if (target->child_count != stored->child_count) {
        return false;
    }
    for (size_t i = 0; i < target->child_count; i++) {
        const lp_pq_node *ours = &target->children[i];
        const lp_pq_node *theirs = lp_pq_node_child(stored, ours->name);
        if (!theirs || ours->repetition != theirs->repetition || ours->length != theirs->length ||
            ours->physical != theirs->physical ||
            !same_annotation(&ours->logical, &theirs->logical) || !same_layout(ours, theirs)) {
            return false;
        }
    }
    return true;
}

static lp_status adopt_layout(binder *self, lp_pq_node *target, const lp_pq_node *stored)
{
    if (stored->logical.kind > LP_PQ_VARIANT) {
        return refuse_column(self, target);
    }
    target->logical = stored->logical;
    target->child_count = stored->child_count;
    LP_TRY_ALLOC(target->children = LP_NEW(self->arena, lp_pq_node, stored->child_count),
                 self->err);
    for (size_t i = 0; i < stored->child_count; i++) {
        lp_pq_node *child = &target->children[i];
        *child = stored->children[i];
        child->parent = target;
        LP_TRY_ALLOC(child->name = lp_arena_text(self->arena, child->name), self->err);
        LP_TRY(adopt_layout(self, child, &stored->children[i]));
    }
    return LP_OK;
}

/* ---- Columns that the file has ---- */

static lp_status bind_stored_leaf(binder *self, const lp_pq_node *target, const lp_pq_node *stored,
                                  lp_conversion conversion)
{
    lp_column_binding *column = &self->columns[target->first_leaf];
    *column = (lp_column_binding){
        .target = target, .leaf = stored->first_leaf, .is_stored = true, .conversion = conversion};
    for (unsigned level = 0; level <= stored->definition_level; level++) {
        if (self->levels[level] != level) {
            return keep_levels(self, stored->definition_level, column);
        }
    }
    return LP_OK;
}

static lp_status bind_same_layout(binder *self, const lp_pq_node *target, const lp_pq_node *stored,
                                  presence here)
{
    if (target->physical != LP_PQ_GROUP) {
        return bind_stored_leaf(self, target, stored, (lp_conversion){0});
    }
    for (size_t i = 0; i < target->child_count; i++) {
        const lp_pq_node *ours = &target->children[i];
        const lp_pq_node *theirs = lp_pq_node_child(stored, ours->name);
        LP_TRY(bind_same_layout(
            self, ours, theirs,
            descend(self, here, theirs->definition_level, ours->definition_level)));
    }
    return LP_OK;
}

static lp_status bind_variant(binder *self, lp_pq_node *target, const lp_pq_node *stored,
                              presence here)
{
    if (!lp_pq_node_child(stored, "metadata")) {
        return refuse_column(self, target);
    }
    if (self->adopt_variants) {
        return adopt_layout(self, target, stored);
    }
    self->binding->has_shredded_variant |= lp_pq_node_child(stored, "typed_value") != NULL;
    if (!same_layout(target, stored)) {
        self->binding->fits = false;
        return LP_OK;
    }
    return bind_same_layout(self, target, stored, here);
}

static lp_status bind_node(binder *self, lp_pq_node *target, const lp_pq_node *stored,
                           bool is_entry, presence parent);

static lp_status bind_struct(binder *self, lp_pq_node *target, const lp_pq_node *stored,
                             presence here)
{
    LP_TRY(check_resolvable(self, target, stored));
    for (size_t i = 0; i < target->child_count; i++) {
        lp_pq_node *field = &target->children[i];
        const lp_pq_node *found = find_field(self, stored, field);
        LP_TRY(found ? bind_node(self, field, found, false, here)
                     : bind_absent(self, field, stored, here, true));
    }
    return LP_OK;
}

static lp_status bind_list(binder *self, lp_pq_node *target, const lp_pq_node *stored,
                           bool is_entry, presence parent)
{
    /* A bare repeated field is a list that is never null, and its own element. */
    const bool bare = stored->repetition == LP_PQ_REPEATED && !is_entry;
    const bool annotated = stored->logical.kind == LP_PQ_LIST;
    const lp_pq_node *element = annotated ? lp_pq_list_element(stored) : stored;
    if (bare == annotated || !element) {
        return refuse_column(self, target);
    }
    const lp_pq_node *repeated = bare ? stored : &stored->children[0];
    lp_pq_node *entries = &target->children[0];
    presence here = descend(self, parent, repeated->definition_level - 1, target->definition_level);
    here = descend(self, here, repeated->definition_level, entries->definition_level);
    return bind_node(self, &entries->children[0], element, element == repeated, here);
}

static lp_status bind_map(binder *self, lp_pq_node *target, const lp_pq_node *stored, presence here)
{
    const lp_pq_node *pairs = lp_pq_map_entries(stored);
    if (!pairs) {
        return refuse_column(self, target);
    }
    lp_pq_node *entries = &target->children[0];
    here = descend(self, here, pairs->definition_level, entries->definition_level);
    LP_TRY(bind_node(self, &entries->children[0], &pairs->children[0], false, here));
    return pairs->child_count == 2
               ? bind_node(self, &entries->children[1], &pairs->children[1], false, here)
               : bind_absent(self, &entries->children[1], pairs, here, false);
}

/* `is_entry`: the stored node is repeated, but stands here for one element of its list. */
static lp_status bind_node(binder *self, lp_pq_node *target, const lp_pq_node *stored,
                           bool is_entry, presence parent)
{
    const lp_type_kind kind = target->field->type.kind;
    if (stored->leaf_count == 0) {
        return refuse_column(self, target);
    }
    if (stored->logical.kind == LP_PQ_NULL && stored->repetition == LP_PQ_OPTIONAL) {
        return bind_absent(self, target, stored, parent, false);
    }
    if (kind == LP_TYPE_LIST) {
        return bind_list(self, target, stored, is_entry, parent);
    }
    if ((stored->repetition == LP_PQ_REPEATED && !is_entry) ||
        (stored->physical == LP_PQ_GROUP) != (target->physical == LP_PQ_GROUP)) {
        return refuse_column(self, target);
    }
    const presence here = descend(self, parent, stored->definition_level, target->definition_level);
    switch (kind) {
    case LP_TYPE_MAP:
        return bind_map(self, target, stored, here);
    case LP_TYPE_VARIANT:
        return bind_variant(self, target, stored, here);
    case LP_TYPE_STRUCT:
        return stored->logical.kind == LP_PQ_LIST || lp_pq_map_entries(stored)
                   ? refuse_column(self, target)
                   : bind_struct(self, target, stored, here);
    default:
        break;
    }
    lp_conversion conversion;
    if (!lp_conversion_choose(stored, target, &conversion)) {
        return refuse_column(self, target);
    }
    return self->adopt_variants ? LP_OK : bind_stored_leaf(self, target, stored, conversion);
}

/* ---- Whole schemas ---- */

static bool has_field_ids(const lp_pq_node *group)
{
    for (size_t i = 0; i < group->child_count; i++) {
        if (group->children[i].field_id != LP_NO_ID || has_field_ids(&group->children[i])) {
            return true;
        }
    }
    return false;
}

static lp_status walk(binder *self, const lp_pq_schema *target, const lp_pq_schema *file)
{
    self->file_has_ids = has_field_ids(file->root);
    return bind_struct(self, target->root, file->root, (presence){0});
}

lp_status lp_target_schema(const lp_write_spec *spec, const lp_pq_schema *file, lp_arena *arena,
                           lp_pq_schema *out, lp_error *err)
{
    LP_TRY(lp_pq_schema_from_fields(spec->schema, arena, out, err));
    binder self = {.spec = spec, .adopt_variants = true, .arena = arena, .err = err};
    LP_TRY(walk(&self, out, file));
    return lp_pq_schema_index(out->root, arena, out, err);
}

lp_status lp_bind(const lp_write_spec *spec, const lp_pq_schema *target, const lp_pq_schema *file,
                  lp_arena *arena, lp_binding *out, lp_error *err)
{
    binder self = {.spec = spec, .arena = arena, .binding = out, .err = err};
    LP_TRY_ALLOC(self.columns = LP_NEW(arena, lp_column_binding, target->leaf_count), err);
    *out = (lp_binding){.columns = self.columns, .fits = true};
    return walk(&self, target, file);
}
