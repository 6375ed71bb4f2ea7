/*
 * avro_layout.h: the Avro schemas of the manifests and manifest lists that we write.
 * The encoders in manifest_writer.c and manifest_list.c follow them field by field.
 */
#pragma once

#include "avro/binary.h"
#include "table/iceberg/manifest.h"

/* Deflate, which every reader has; at a low level, since entries are mostly paths and numbers. */
#define LP_ICE_AVRO_COMPRESSION ((lp_compression){.codec = LP_CODEC_DEFLATE, .level = 1})

/* Each appends JSON text. */
void lp_ice_format_manifest_schema(int format_version, const lp_partition_spec *spec,
                                   lp_buffer *out);
void lp_ice_format_list_schema(int format_version, lp_buffer *out);

/* Encoders for optional fields, which take LP_ICE_NONE and empty bytes for null. */
static inline void lp_ice_put_number(lp_buffer *out, int64_t value)
{
    if (lp_avro_put_optional(out, value != LP_ICE_NONE)) {
        lp_avro_put_long(out, value);
    }
}

static inline void lp_ice_put_encoded(lp_buffer *out, lp_cursor encoded)
{
    if (lp_avro_put_optional(out, encoded.len > 0)) {
        lp_buffer_append(out, encoded.data, encoded.len);
    }
}
