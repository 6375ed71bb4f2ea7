/*
 * metadata.h: what a version's protocol and metaData actions mean together.
 */
#pragma once

#include "model/partition.h"
#include "model/properties.h"
#include "table/delta/protocol.h"
#include "table/delta/schema.h"

typedef enum { LP_DELTA_UNMAPPED, LP_DELTA_MAPPED_BY_NAME, LP_DELTA_MAPPED_BY_ID } lp_delta_mapping;

typedef struct {
    lp_delta_protocol protocol;
    const char *id; /* or NULL */
    lp_properties properties;
    lp_delta_mapping mapping;
    lp_delta_schema schema;
    lp_partition_spec spec;
    const lp_field **partition_columns; /* one for each field of the spec */
} lp_delta_metadata;

/* Borrows both actions' values. LP_REFUSED unless we can read the table. */
lp_status lp_delta_metadata_parse(const lp_json *protocol, const lp_json *metadata, lp_arena *arena,
                                  lp_delta_metadata *out, lp_error *err);

/* Whether the feature is supported and its property is true. */
bool lp_delta_is_enabled(const lp_delta_metadata *metadata, const char *feature,
                         const char *property);

bool lp_delta_is_partition_column(const lp_delta_metadata *metadata, const lp_field *field);

/*
 * NULL if files written under `before` are as good under `after`; else what changed. Appends
 * change metadata when they add a column or advance an identity, and must not fail us.
 */
const char *lp_delta_metadata_difference(const lp_delta_metadata *before,
                                         const lp_delta_metadata *after);
