/*
 * schema.h: a table's columns, as a tree. A schema is a struct field without a name.
 */
#pragma once

#include "model/value.h"

enum {
    LP_NO_ID = -1,
    LP_MAX_NESTING = 100, /* deeper schemas are refused, so code may recurse over one */
};

typedef struct lp_field lp_field;

struct lp_field {
    const char *name;        /* as users know it */
    const char *stored_name; /* in data files; differs under Delta's column mapping */
    int32_t id;              /* unique in the schema; invented where the format has none */
    int32_t stored_id;       /* the Parquet field id, or LP_NO_ID */
    lp_type type;
    bool required;

    /* A struct's fields; a list's "element"; a map's "key" and "value". */
    lp_field *children;
    size_t child_count;

    /* The names it may have in files that lack field ids: Iceberg's name mapping. */
    lp_texts aliases;

    /*
     * What rows written before the field existed hold. For a struct, `has_default` alone says
     * that it is present, with its fields' own defaults.
     */
    bool has_default;
    lp_value initial_default;

    /* The false-positive rate of its Bloom filter in new files; zero for none. */
    double bloom_rate;

    /* In a write spec that has an origin: the origin's field that fills this one, or NULL. */
    const lp_field *origin;
};

static inline bool lp_field_is_nested(const lp_field *field)
{
    return field->type.kind >= LP_TYPE_STRUCT;
}

/* A field of a data file's own schema, known by its name alone. The name is borrowed. */
static inline lp_field lp_field_named(const char *name, int32_t id)
{
    return (lp_field){.name = name, .stored_name = name, .id = id, .stored_id = LP_NO_ID};
}

/* At any depth; NULL if absent. */
const lp_field *lp_schema_find_id(const lp_field *schema, int32_t id);

/* Of a field and all that it holds. */
int32_t lp_schema_highest_id(const lp_field *field);

/* A direct child: an exact match, else the only one that matches without regard to case. */
const lp_field *lp_field_child(const lp_field *parent, const char *name);

/* The direct child that is, or holds, the field of that id; NULL if none does. */
const lp_field *lp_field_child_toward(const lp_field *parent, int32_t id);

/* Appends a field's dotted path, such as "device.os". False if the id is absent. */
bool lp_schema_format_path(const lp_field *schema, int32_t id, lp_buffer *out);

/* Appends the whole type, such as "list<struct<a: int>>". */
void lp_field_format_type(const lp_field *field, lp_buffer *out);
