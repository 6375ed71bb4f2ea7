/*
 * schema.h: a Parquet file's schema. Enumerations are numbered as in parquet.thrift.
 */
#pragma once

#include "model/schema.h"

typedef enum {
    LP_PQ_GROUP = -1,
    LP_PQ_BOOLEAN,
    LP_PQ_INT32,
    LP_PQ_INT64,
    LP_PQ_INT96,
    LP_PQ_FLOAT,
    LP_PQ_DOUBLE,
    LP_PQ_BYTE_ARRAY,
    LP_PQ_FIXED,
} lp_pq_physical;

typedef enum { LP_PQ_REQUIRED, LP_PQ_OPTIONAL, LP_PQ_REPEATED } lp_pq_repetition;

typedef enum {
    LP_PQ_UNANNOTATED,
    LP_PQ_STRING,
    LP_PQ_MAP,
    LP_PQ_LIST,
    LP_PQ_ENUM,
    LP_PQ_DECIMAL,
    LP_PQ_DATE,
    LP_PQ_TIME,
    LP_PQ_TIMESTAMP,
    LP_PQ_INTERVAL,
    LP_PQ_INTEGER,
    LP_PQ_NULL,
    LP_PQ_JSON,
    LP_PQ_BSON,
    LP_PQ_UUID,
    LP_PQ_FLOAT16,
    LP_PQ_VARIANT,
    LP_PQ_GEOMETRY,
    LP_PQ_GEOGRAPHY,
    LP_PQ_UNRECOGNISED, /* newer than we are; `encoded` holds it */
} lp_pq_logical_kind;

typedef enum { LP_PQ_MILLIS = 1, LP_PQ_MICROS, LP_PQ_NANOS } lp_pq_time_unit;

/* A logical type. An old file's converted type is read into the same form. */
typedef struct {
    lp_pq_logical_kind kind;
    int32_t precision; /* decimal */
    int32_t scale;
    lp_pq_time_unit unit; /* time and timestamp */
    bool utc;
    int bits; /* integer */
    bool is_unsigned;
    const char *crs;   /* geometry and geography; NULL for the default */
    int32_t algorithm; /* geography */
    lp_cursor encoded; /* the Thrift union, if unrecognised */
} lp_pq_logical;

typedef struct lp_pq_node lp_pq_node;

struct lp_pq_node {
    const char *name;
    int32_t field_id; /* or LP_NO_ID */
    lp_pq_repetition repetition;
    lp_pq_physical physical;
    int32_t length; /* of LP_PQ_FIXED */
    lp_pq_logical logical;
    lp_pq_node *children;
    size_t child_count;

    /* The table's field that this node was made for, if any. */
    const lp_field *field;

    /* Set by lp_pq_schema_index. The levels are those at which this node is present. */
    const lp_pq_node *parent;
    uint8_t definition_level;
    uint8_t repetition_level;
    size_t first_leaf;
    size_t leaf_count;
};

typedef struct {
    lp_pq_node *root;
    const lp_pq_node **leaves; /* in the order of a row group's columns */
    size_t leaf_count;
    lp_cursor verbatim; /* unless empty, its Thrift list, which is written as it is */
} lp_pq_schema;

/* Completes a tree of nodes: parents, levels and the list of leaves. */
lp_status lp_pq_schema_index(lp_pq_node *root, lp_arena *arena, lp_pq_schema *out, lp_error *err);

/*
 * The standard layout of a table's columns, under their stored names and ids: three-level lists,
 * 64-bit timestamps, the smallest physical type for a decimal, unshredded variants. Void columns,
 * and structs left empty by them, are omitted. The fields are borrowed.
 */
lp_status lp_pq_schema_from_fields(const lp_field *fields, lp_arena *arena, lp_pq_schema *out,
                                   lp_error *err);

/* A group's child of exactly that name, or NULL. */
const lp_pq_node *lp_pq_node_child(const lp_pq_node *group, const char *name);

/*
 * For a group annotated as a list, or a bare repeated field: the node that holds its elements,
 * by the backward-compatibility rules of LogicalTypes.md. In older layouts that is the repeated
 * node itself. NULL if `node` is no list.
 */
const lp_pq_node *lp_pq_list_element(const lp_pq_node *node);

/* For a map: the repeated group whose children are its key and, usually, value. Else NULL. */
const lp_pq_node *lp_pq_map_entries(const lp_pq_node *node);

/* The bytes that a decoded value takes: one for a boolean, and zero if they vary. */
size_t lp_pq_value_width(const lp_pq_node *leaf);

/* Writes the dotted path, cut if need be, and returns `text`. */
enum { LP_PQ_PATH_SIZE = 256 };
const char *lp_pq_node_path(const lp_pq_node *node, char text[LP_PQ_PATH_SIZE]);
