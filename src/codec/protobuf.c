#include "codec/protobuf.h"

enum { VARINT = 0, FIXED64 = 1, LENGTH_PREFIXED = 2, FIXED32 = 5 };

static lp_status take_fixed(lp_cursor *message, size_t size, uint64_t *out, lp_error *err)
{
    lp_cursor bytes;
    LP_TRY(lp_cursor_take(message, size, &bytes, err));
    memcpy(out, bytes.data, size);
    return LP_OK;
}

lp_status lp_protobuf_next(lp_cursor *message, lp_protobuf_field *out, lp_error *err)
{
    uint64_t tag;
    uint64_t length;
    LP_TRY(lp_cursor_varint(message, &tag, err));
    *out = (lp_protobuf_field){.number = tag >> 3};
    switch (tag & 7) {
    case VARINT:
        return lp_cursor_varint(message, &out->integer, err);
    case FIXED64:
        return take_fixed(message, sizeof(uint64_t), &out->integer, err);
    case FIXED32:
        return take_fixed(message, sizeof(uint32_t), &out->integer, err);
    case LENGTH_PREFIXED:
        out->has_bytes = true;
        LP_TRY(lp_cursor_varint(message, &length, err));
        return lp_cursor_take(message, length, &out->bytes, err);
    default:
        return lp_fail(err, LP_CORRUPT, "a field has the unknown wire type %d", (int)(tag & 7));
    }
}

lp_status lp_protobuf_read(lp_cursor message, lp_protobuf_field *fields, size_t count,
                           lp_error *err)
{
    memset(fields, 0, count * sizeof *fields);
    while (message.len > 0) {
        lp_protobuf_field field;
        LP_TRY(lp_protobuf_next(&message, &field, err));
        if (field.number < count) {
            fields[field.number] = field;
        }
    }
    return LP_OK;
}
