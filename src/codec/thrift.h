/*
 * thrift.h: Thrift's compact protocol.
 *
 * Malformed input is sticky: the reader is marked and emptied, later reads give zeros and loops
 * end, and one lp_thrift_check afterwards reports it. A struct is read as
 *
 *     lp_thrift_field field = {0};
 *     while (lp_thrift_next(in, &field)) {
 *         switch (field.id) { ...; default: lp_thrift_skip(in, field.type); }
 *     }
 */
#pragma once

#include "base/buffer.h"

typedef enum {
    LP_THRIFT_STOP,
    LP_THRIFT_TRUE,
    LP_THRIFT_FALSE,
    LP_THRIFT_I8,
    LP_THRIFT_I16,
    LP_THRIFT_I32,
    LP_THRIFT_I64,
    LP_THRIFT_DOUBLE,
    LP_THRIFT_BINARY,
    LP_THRIFT_LIST,
    LP_THRIFT_SET,
    LP_THRIFT_MAP,
    LP_THRIFT_STRUCT,
    LP_THRIFT_UUID,
} lp_thrift_type;

enum { LP_THRIFT_MAX_DEPTH = 64 }; /* of a value that is skipped */

typedef struct {
    lp_cursor rest;
    bool malformed;
    bool too_deep; /* why it is malformed */
} lp_thrift_reader;

typedef struct {
    int id;
    lp_thrift_type type;
} lp_thrift_field;

/* Moves to the struct's next field. False at its end. */
bool lp_thrift_next(lp_thrift_reader *in, lp_thrift_field *field);

/* Each takes the type that the field or list announced, which must be the one wanted. */
bool lp_thrift_bool(lp_thrift_reader *in, lp_thrift_type type);
int32_t lp_thrift_i32(lp_thrift_reader *in, lp_thrift_type type);
int64_t lp_thrift_i64(lp_thrift_reader *in, lp_thrift_type type);
lp_cursor lp_thrift_binary(lp_thrift_reader *in, lp_thrift_type type);
bool lp_thrift_struct(lp_thrift_reader *in, lp_thrift_type type);

/* The length of a list of structs, which is never more than the bytes that remain. */
size_t lp_thrift_struct_list(lp_thrift_reader *in, lp_thrift_type type);

void lp_thrift_skip(lp_thrift_reader *in, lp_thrift_type type);
void lp_thrift_reject(lp_thrift_reader *in);

static inline lp_status lp_thrift_check(const lp_thrift_reader *in, const char *what, lp_error *err)
{
    if (in->too_deep) {
        return lp_fail(err, LP_CORRUPT, "damaged %s: it is nested more than %d deep", what,
                       LP_THRIFT_MAX_DEPTH);
    }
    return in->malformed ? lp_fail(err, LP_CORRUPT, "damaged %s", what) : LP_OK;
}

/* One struct being written. Fields go in rising order of id; lp_thrift_end closes it. */
typedef struct {
    lp_buffer *out;
    int last_id;
} lp_thrift_writer;

/* Starts a struct that stands alone or in a list. */
static inline lp_thrift_writer lp_thrift_begin(lp_buffer *out)
{
    return (lp_thrift_writer){.out = out};
}

void lp_thrift_end(lp_thrift_writer *writer);

/* Writes a field's header alone; the caller appends its value. */
void lp_thrift_put_header(lp_thrift_writer *writer, int id, lp_thrift_type type);
void lp_thrift_put_bool(lp_thrift_writer *writer, int id, bool value);
void lp_thrift_put_i32(lp_thrift_writer *writer, int id, int32_t value);
void lp_thrift_put_i64(lp_thrift_writer *writer, int id, int64_t value);
void lp_thrift_put_binary(lp_thrift_writer *writer, int id, lp_cursor value);
void lp_thrift_put_text(lp_thrift_writer *writer, int id, const char *value);
lp_thrift_writer lp_thrift_put_struct(lp_thrift_writer *writer, int id);

/* Writes a union whose chosen member is an empty struct, as enumerations are often spelled. */
void lp_thrift_put_choice(lp_thrift_writer *writer, int id, int choice);

/* Starts a list; the caller appends `count` items. */
void lp_thrift_put_list(lp_thrift_writer *writer, int id, lp_thrift_type item, size_t count);
void lp_thrift_item_bool(lp_buffer *out, bool value);
void lp_thrift_item_integer(lp_buffer *out, int64_t value);
void lp_thrift_item_binary(lp_buffer *out, lp_cursor value);
void lp_thrift_item_choice(lp_buffer *out, int choice);
