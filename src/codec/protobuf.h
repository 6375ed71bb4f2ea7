/*
 * protobuf.h: reading the wire format of Protocol Buffers, in which ORC keeps its metadata.
 */
#pragma once

#include "base/bytes.h"

typedef struct {
    uint64_t number;
    bool has_bytes;   /* a string, a message or packed numbers */
    lp_cursor bytes;  /* empty unless `has_bytes` */
    uint64_t integer; /* a varint, or the bits of a fixed-width number; else zero */
} lp_protobuf_field;

/* Takes the next field of a message that is not empty. */
lp_status lp_protobuf_next(lp_cursor *message, lp_protobuf_field *out, lp_error *err);

/*
 * Sets `fields[n]` to the last field numbered n, for each n below `count`. An absent one has the
 * number zero.
 */
lp_status lp_protobuf_read(lp_cursor message, lp_protobuf_field *fields, size_t count,
                           lp_error *err);
