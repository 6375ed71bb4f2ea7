/*
 * transform.h: how a partition value derives from a column (Iceberg, "Partition Transforms").
 * Delta and Hive-style folders know only the identity.
 */
#pragma once

#include "model/value.h"

typedef enum {
    LP_TRANSFORM_IDENTITY,
    LP_TRANSFORM_YEAR,
    LP_TRANSFORM_MONTH,
    LP_TRANSFORM_DAY,
    LP_TRANSFORM_HOUR,
    LP_TRANSFORM_BUCKET,
    LP_TRANSFORM_TRUNCATE,
    LP_TRANSFORM_VOID,
    LP_TRANSFORM_UNKNOWN, /* readable, but no file may be added under it */
} lp_transform_kind;

typedef struct {
    lp_transform_kind kind;
    int32_t width; /* the number of buckets, or the width of a truncation */
} lp_transform;

static inline bool lp_transform_has_width(lp_transform_kind kind)
{
    return kind == LP_TRANSFORM_BUCKET || kind == LP_TRANSFORM_TRUNCATE;
}

/* Iceberg's spelling: "day", "bucket[16]". What is not understood is LP_TRANSFORM_UNKNOWN. */
lp_transform lp_transform_parse(const char *text);
void lp_transform_format(lp_transform transform, lp_buffer *out);

bool lp_transform_fits(lp_transform transform, const lp_type *source);

/* A date for `day`; int for the other times and for buckets; else the source's type. */
lp_type lp_transform_result_type(lp_transform transform, const lp_type *source);

/* The transform must fit. Null gives null. The result may borrow the value's bytes. */
lp_value lp_transform_apply(lp_transform transform, const lp_type *source, const lp_value *value);
