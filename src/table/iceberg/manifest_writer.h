/*
 * manifest_writer.h: building manifests. Entries are encoded and packed into blocks apart from
 * the writer, on any thread; the writer joins the blocks and keeps the figures for the list.
 */
#pragma once

#include "table/iceberg/manifest.h"

void lp_ice_entry_encode(const lp_ice_entry *entry, int format_version,
                         const lp_partition_spec *spec, lp_buffer *out);

typedef struct lp_ice_value_range lp_ice_value_range;

/* Zero is closed. */
typedef struct {
    lp_avro_writer avro; /* takes the blocks, and holds the file */

    const lp_partition_spec *spec;
    lp_ice_manifest manifest;
    lp_ice_value_range *ranges;
    lp_arena arena;
} lp_ice_manifest_writer;

/* Starts a manifest, in place of any earlier one. The spec is borrowed. */
lp_status lp_ice_manifest_writer_start(lp_ice_manifest_writer *writer,
                                       const lp_ice_metadata *metadata, const lp_ice_spec *spec,
                                       bool holds_deletes, lp_error *err);

/* Accounts for an entry in a block. Its partition values are borrowed until the next start. */
void lp_ice_manifest_writer_count(lp_ice_manifest_writer *writer, lp_ice_status status,
                                  int64_t sequence, int64_t rows, const lp_value *partition);

/* Describes the manifest in `arena`, but for its location and what a commit assigns. */
lp_status lp_ice_manifest_writer_describe(const lp_ice_manifest_writer *writer, lp_arena *arena,
                                          lp_ice_manifest *out, lp_error *err);

void lp_ice_manifest_writer_close(lp_ice_manifest_writer *writer);
