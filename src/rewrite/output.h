/*
 * output.h: one new data file of a table, from its name to its entry.
 */
#pragma once

#include "model/file.h"
#include "model/write_spec.h"
#include "parquet/writer.h"

/* Zero is closed. */
typedef struct {
    lp_pq_writer *writer; /* for the rows */
    const lp_write_spec *spec;
    const lp_partition *partition;
    const lp_pq_schema *schema;
    const char *location;
    lp_upload *upload;
    lp_arena arena;
} lp_output;

/*
 * Starts a file under a fresh name. `schema` must be a target for the spec. With a NULL store the
 * bytes are only counted. Arguments are borrowed until the output is closed.
 */
lp_status lp_output_open(lp_output *output, lp_context *context, lp_store *store,
                         const lp_write_spec *spec, const lp_pq_schema *schema,
                         const lp_partition *partition, lp_compression compression, lp_error *err);

/* Makes the file durable, and describes it in `arena`. `marks` are more footer keys, or NULL. */
lp_status lp_output_finish(lp_output *output, const lp_properties *marks, lp_arena *arena,
                           lp_data_file **out, lp_error *err);

/* Discards the file unless it was finished. */
void lp_output_close(lp_output *output);
