/*
 * value.h: the types of table columns, and single values of them.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/number.h"

typedef enum {
    LP_TYPE_VOID, /* always null and never stored: Iceberg's `unknown`, Delta's `void` */
    LP_TYPE_BOOLEAN,
    LP_TYPE_INT8,
    LP_TYPE_INT16,
    LP_TYPE_INT32,
    LP_TYPE_INT64,
    LP_TYPE_FLOAT,
    LP_TYPE_DOUBLE,
    LP_TYPE_DECIMAL,
    LP_TYPE_DATE,      /* days since 1970 */
    LP_TYPE_TIME,      /* microseconds since midnight */
    LP_TYPE_TIMESTAMP, /* microseconds or nanoseconds since 1970 */
    LP_TYPE_STRING,
    LP_TYPE_BINARY,
    LP_TYPE_FIXED,
    LP_TYPE_UUID,
    LP_TYPE_GEOMETRY,
    LP_TYPE_GEOGRAPHY,
    LP_TYPE_VARIANT,
    LP_TYPE_STRUCT,
    LP_TYPE_LIST,
    LP_TYPE_MAP,
} lp_type_kind;

typedef struct {
    lp_type_kind kind;
    int32_t precision;     /* decimal */
    int32_t scale;         /* decimal */
    int32_t length;        /* fixed */
    bool utc;              /* timestamp: an instant, not a wall-clock time */
    bool nanos;            /* timestamp */
    const char *crs;       /* geometry and geography; NULL for the default */
    const char *algorithm; /* geography's edges, in lower case; NULL for the default */
} lp_type;

static inline bool lp_type_is_integer(const lp_type *type)
{
    return type->kind >= LP_TYPE_INT8 && type->kind <= LP_TYPE_INT64;
}

typedef enum {
    LP_VALUE_NULL,
    LP_VALUE_INTEGER, /* booleans (0, 1), integers, dates, times and timestamps */
    LP_VALUE_REAL,    /* floats and doubles */
    LP_VALUE_DECIMAL, /* unscaled */
    LP_VALUE_BYTES,   /* strings, binary, fixed, UUIDs (16 bytes) and geospatial values */
} lp_value_kind;

/* Zero is null. Bytes are borrowed. Its lp_type says what a value means. */
typedef struct {
    lp_value_kind kind;
    union {
        int64_t integer;
        double real;
        lp_int128 decimal;
        lp_cursor bytes;
    };
} lp_value;

static inline lp_value lp_value_integer(int64_t integer)
{
    return (lp_value){.kind = LP_VALUE_INTEGER, .integer = integer};
}

static inline lp_value lp_value_real(double real)
{
    return (lp_value){.kind = LP_VALUE_REAL, .real = real};
}

static inline lp_value lp_value_decimal(lp_int128 unscaled)
{
    return (lp_value){.kind = LP_VALUE_DECIMAL, .decimal = unscaled};
}

static inline lp_value lp_value_bytes(lp_cursor bytes)
{
    return (lp_value){.kind = LP_VALUE_BYTES, .bytes = bytes};
}

/* Which member holds a value of this type. LP_VALUE_NULL for void, variant and nested types. */
lp_value_kind lp_type_value_kind(const lp_type *type);

/* The least and the greatest value of a type that is held as an integer or a decimal. */
void lp_type_range(const lp_type *type, lp_int128 *least, lp_int128 *greatest);

/* The nanoseconds in one unit of a date, a time or a timestamp. */
int64_t lp_type_unit_nanos(const lp_type *type);

/* Appends a name for people: "long", "decimal(9,2)", "timestamptz", "struct". */
void lp_type_format(const lp_type *type, lp_buffer *out);

/* A total order over values of one type: null first, -0 before +0, NaN last, bytes unsigned. */
int lp_value_compare(const lp_value *a, const lp_value *b);

/* Moves the value's bytes, if any, into the arena. False when out of memory. */
bool lp_value_keep(lp_value *value, lp_arena *arena);

/*
 * Appends the value as text that lp_value_parse reads back exactly: ISO 8601 times
 * ("2026-10-01T12:00:00.5", with "+00:00" on instants), all of a decimal's digits, the shortest
 * exact float ("NaN", "Infinity"), binary in hexadecimal, "null".
 */
void lp_value_format(const lp_type *type, const lp_value *value, lp_buffer *out);

/*
 * Reads text as a value of the type, never as null. A timestamp may be a date alone, have a space
 * or a T, and end in Z or an offset; it is UTC otherwise. LP_USAGE if the text does not fit.
 */
lp_status lp_value_parse(const lp_type *type, lp_cursor text, lp_arena *arena, lp_value *out,
                         lp_error *err);

/* Big-endian two's complement, as Parquet, Avro and Iceberg store decimals. */
bool lp_decimal_from_bytes(lp_cursor bytes, lp_int128 *out); /* false if empty or too large */
void lp_decimal_to_bytes(lp_int128 value, size_t length, uint8_t *out); /* length <= 16 */
size_t lp_decimal_shortest_length(lp_int128 value);
size_t lp_decimal_length_for_precision(int precision);
