#include "codec/deletion_vector.h"

#include "codec/compress.h"
#include "codec/roaring.h"

enum { PORTABLE_MAGIC = 1681511377, DELTA_NATIVE_MAGIC = 1681511376 };

static lp_status take_big_endian(lp_cursor *in, uint32_t *out, lp_error *err)
{
    LP_TRY(lp_cursor_u32(in, out, err));
    *out = __builtin_bswap32(*out);
    return LP_OK;
}

lp_status lp_deletion_vector_unwrap(lp_cursor stored, lp_cursor *vector, lp_error *err)
{
    uint32_t length;
    uint32_t checksum;
    LP_TRY_NOTE(take_big_endian(&stored, &length, err), err, "reading a deletion vector's length");
    if (stored.len != (uint64_t)length + sizeof checksum) {
        return lp_fail(err, LP_CORRUPT,
                       "a deletion vector says that it has %u bytes and a checksum, but %zu follow",
                       length, stored.len);
    }
    LP_TRY(lp_cursor_take(&stored, length, vector, err));
    LP_TRY(take_big_endian(&stored, &checksum, err));
    if (lp_crc32(*vector) != checksum) {
        return lp_fail(err, LP_CORRUPT, "a deletion vector does not match its checksum");
    }
    return LP_OK;
}

/* Delta's older form: a count, then for each upper half in turn a length and a 32-bit bitmap. */
static lp_status read_native(lp_cursor *in, lp_roaring_target *target, lp_error *err)
{
    uint32_t count;
    LP_TRY(lp_cursor_u32(in, &count, err));
    for (uint32_t high = 0; high < count; high++) {
        uint32_t length;
        LP_TRY(lp_cursor_u32(in, &length, err));
        const size_t available = in->len;
        LP_TRY(lp_roaring_read32(in, high, target, err));
        if (available - in->len != length) {
            return lp_fail(err, LP_CORRUPT, "a bitmap does not have its stated length");
        }
    }
    return LP_OK;
}

static lp_status read_vector(lp_cursor in, lp_roaring_target *target, lp_error *err)
{
    uint32_t magic;
    LP_TRY(lp_cursor_u32(&in, &magic, err));
    if (magic == PORTABLE_MAGIC) {
        LP_TRY(lp_roaring_read64(&in, target, err));
    } else if (magic == DELTA_NATIVE_MAGIC) {
        LP_TRY(read_native(&in, target, err));
    } else {
        return lp_fail(err, LP_CORRUPT, "unknown magic number %u", magic);
    }
    return in.len == 0 ? LP_OK : lp_fail(err, LP_CORRUPT, "%zu bytes follow the bitmap", in.len);
}

lp_status lp_deletion_vector_mark(lp_cursor vector, uint64_t *bits, uint64_t rows,
                                  int64_t *cardinality, lp_error *err)
{
    lp_roaring_target target = {.bits = bits, .rows = rows};
    LP_TRY_NOTE(read_vector(vector, &target, err), err, "decoding a deletion vector");
    *cardinality = target.cardinality;
    return LP_OK;
}
