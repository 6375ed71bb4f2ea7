/*
 * schema.h: an Avro schema as a tree, with the field ids that Iceberg adds to it.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

typedef enum {
    LP_AVRO_NULL,
    LP_AVRO_BOOLEAN,
    LP_AVRO_INT,
    LP_AVRO_LONG,
    LP_AVRO_FLOAT,
    LP_AVRO_DOUBLE,
    LP_AVRO_BYTES,
    LP_AVRO_STRING,
    LP_AVRO_FIXED,
    LP_AVRO_ENUM,
    LP_AVRO_ARRAY,
    LP_AVRO_MAP,
    LP_AVRO_RECORD,
    LP_AVRO_UNION,
} lp_avro_kind;

/* Schemas and values that nest deeper are refused. */
enum { LP_AVRO_MAX_DEPTH = 200 };

typedef struct lp_avro_type lp_avro_type;

typedef struct {
    const char *name; /* NULL for a union's branch */
    int32_t id;       /* its "field-id", or -1 */
    const lp_avro_type *type;
} lp_avro_field;

/* A named type may contain itself, so a walk over the tree needs a depth bound. */
struct lp_avro_type {
    lp_avro_kind kind;
    const char *logical;         /* its "logicalType", or NULL */
    int64_t size;                /* of a fixed */
    int64_t precision;           /* of a decimal */
    int64_t scale;               /* of a decimal */
    const lp_avro_type *items;   /* an array's items; a map's values */
    const lp_avro_field *fields; /* a record's fields; a union's branches */
    size_t field_count;
    bool is_empty; /* its values take no bytes */
};

lp_status lp_avro_schema_parse(lp_cursor text, lp_arena *arena, const lp_avro_type **out,
                               lp_error *err);

/*
 * Appends a name that Avro allows, escaped as Iceberg does it: "2nd" becomes "_2nd", and "a.b"
 * becomes "a_x2Eb". Characters beyond ASCII, which strict readers reject, stay if `keep_unicode`.
 */
void lp_avro_format_name(const char *name, bool keep_unicode, lp_buffer *out);
