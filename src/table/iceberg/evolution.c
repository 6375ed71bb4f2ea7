#include "table/iceberg/evolution.h"

#include "catalog/layout_updates.h"
#include "model/layout_text.h"

typedef struct {
    const lp_ice_metadata *metadata;
    const lp_field *schema;
    lp_partition_fields fields;
    int64_t last_id;
    lp_arena *arena;
    lp_error *err;
} evolver;

static bool is_same_term(const lp_partition_field *a, const lp_partition_field *b)
{
    return a->source_id == b->source_id && a->transform.kind == b->transform.kind &&
           a->transform.width == b->transform.width;
}

static bool is_void(const lp_partition_field *field)
{
    return field->transform.kind == LP_TRANSFORM_VOID;
}

/* A field that can stand for the wanted one. */
static const lp_partition_field *find_in(const lp_partition_spec *spec,
                                         const lp_partition_field *wanted)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const lp_partition_field *field = &spec->fields[i];
        if (is_same_term(field, wanted) &&
            (wanted->id != LP_NO_ID ? wanted->id == field->id
                                    : !wanted->name || strcmp(wanted->name, field->name) == 0)) {
            return field;
        }
    }
    return NULL;
}

/* Version 1 cannot bring a dropped field back, since its id stays with the void in its place. */
static const lp_partition_field *find_earlier(const lp_ice_metadata *metadata,
                                              const lp_partition_field *wanted)
{
    const lp_partition_field *found = find_in(&metadata->default_spec->spec, wanted);
    for (size_t i = 0; !found && metadata->format_version > 1 && i < metadata->spec_count; i++) {
        found = find_in(&metadata->specs[i].spec, wanted);
    }
    return found;
}

/* The names that Iceberg's own library gives. NULL when out of memory. */
static const char *default_name(const evolver *e, const lp_partition_field *field)
{
    lp_buffer name = {0};
    lp_schema_format_path(e->schema, field->source_id, &name);
    if (field->transform.width > 0) {
        lp_buffer_format(&name, "_%s_%" PRId32,
                         field->transform.kind == LP_TRANSFORM_BUCKET ? "bucket" : "trunc",
                         field->transform.width);
    } else if (field->transform.kind != LP_TRANSFORM_IDENTITY) {
        lp_buffer_byte(&name, '_');
        lp_transform_format(field->transform, &name);
    }
    return lp_arena_take(e->arena, &name);
}

static lp_status identify(evolver *e, lp_partition_field *field)
{
    const lp_partition_field *earlier = find_earlier(e->metadata, field);
    if (earlier) {
        field->id = earlier->id;
        field->name = field->name ? field->name : earlier->name;
        return LP_OK;
    }
    if (e->last_id >= INT32_MAX) {
        return lp_fail(e->err, LP_REFUSED, "the table has no partition field id left");
    }
    field->id = (int32_t)++e->last_id;
    field->name = field->name ? field->name : default_name(e, field);
    return field->name ? LP_OK : lp_no_memory(e->err);
}

/* Version 1 numbers fields by their places, so one that is dropped leaves a void behind. */
static lp_status hold_places(evolver *e)
{
    const lp_partition_spec *current = &e->metadata->default_spec->spec;
    for (size_t i = 0; i < current->field_count; i++) {
        lp_partition_field field = current->fields[i];
        field.transform = (lp_transform){.kind = LP_TRANSFORM_VOID};
        LP_TRY_ALLOC(LP_PUSH(e->arena, &e->fields, field), e->err);
    }
    return LP_OK;
}

static lp_status place(evolver *e, lp_partition_field field)
{
    LP_TRY(identify(e, &field));
    for (size_t i = 0; i < e->fields.count; i++) {
        if (e->fields.items[i].id == field.id) {
            e->fields.items[i] = field;
            return LP_OK;
        }
    }
    LP_TRY_ALLOC(LP_PUSH(e->arena, &e->fields, field), e->err);
    return LP_OK;
}

static lp_status reject_name(const evolver *e, const lp_partition_field *field, const char *owner)
{
    return lp_fail(e->err, LP_USAGE,
                   "the partition field cannot be called '%s', as %s is; name it with AS",
                   field->name, owner);
}

/* A void gives its name up to a field that needs it. */
static lp_status claim_name(evolver *e, const lp_partition_field *field)
{
    const lp_field *column = lp_field_child(e->schema, field->name);
    const bool is_own_column =
        column && column->id == field->source_id && field->transform.kind == LP_TRANSFORM_IDENTITY;
    if (column && !is_own_column && strcmp(column->name, field->name) == 0) {
        return reject_name(e, field, "a column");
    }
    for (size_t i = 0; i < e->fields.count; i++) {
        lp_partition_field *other = &e->fields.items[i];
        if (other == field || strcmp(other->name, field->name) != 0) {
            continue;
        }
        if (!is_void(other)) {
            return reject_name(e, field, "another");
        }
        other->name = lp_arena_format(e->arena, "%s_%" PRId32, other->name, other->id);
        LP_TRY_ALLOC(other->name, e->err);
    }
    return LP_OK;
}

static bool has_fields(const lp_partition_spec *spec, const lp_partition_fields *fields)
{
    bool equal = spec->field_count == fields->count;
    for (size_t i = 0; equal && i < fields->count; i++) {
        const lp_partition_field *a = &spec->fields[i];
        const lp_partition_field *b = &fields->items[i];
        equal = a->id == b->id && is_same_term(a, b) && strcmp(a->name, b->name) == 0;
    }
    return equal;
}

static int32_t choose_spec_id(const evolver *e)
{
    const lp_ice_metadata *metadata = e->metadata;
    if (has_fields(&metadata->default_spec->spec, &e->fields)) {
        return metadata->default_spec->spec.id;
    }
    int32_t highest = 0;
    for (size_t i = 0; i < metadata->spec_count; i++) {
        const lp_partition_spec *spec = &metadata->specs[i].spec;
        if (has_fields(spec, &e->fields)) {
            return spec->id;
        }
        highest = LP_MAX(highest, spec->id);
    }
    return highest + (highest < INT32_MAX);
}

lp_status lp_ice_evolve_spec(const lp_ice_metadata *metadata, const lp_partition_spec *wanted,
                             lp_arena *arena, lp_partition_spec *out, lp_error *err)
{
    evolver e = {.metadata = metadata,
                 .schema = &metadata->schemas[0].root,
                 .last_id = lp_layout_updates_last_partition_id(metadata->stored.metadata),
                 .arena = arena,
                 .err = err};
    if (metadata->format_version == 1) {
        LP_TRY(hold_places(&e));
    }
    for (size_t i = 0; i < wanted->field_count; i++) {
        LP_TRY(place(&e, wanted->fields[i]));
    }
    for (size_t i = 0; i < e.fields.count; i++) {
        const lp_partition_field *field = &e.fields.items[i];
        const lp_partition_field *now = find_in(&metadata->default_spec->spec, field);
        if (!is_void(field) && (!now || strcmp(now->name, field->name) != 0)) {
            LP_TRY(claim_name(&e, field));
        }
    }
    *out = (lp_partition_spec){choose_spec_id(&e), e.fields.items, e.fields.count};
    return LP_OK;
}
