/*
 * sample_types.h: a type of each kind, and values of them from text.
 */
#pragma once

#include "expect.h"
#include "model/value.h"

static const lp_type boolean = {.kind = LP_TYPE_BOOLEAN};
static const lp_type int32 = {.kind = LP_TYPE_INT32};
static const lp_type int64 = {.kind = LP_TYPE_INT64};
static const lp_type float32 = {.kind = LP_TYPE_FLOAT};
static const lp_type float64 = {.kind = LP_TYPE_DOUBLE};
static const lp_type money = {.kind = LP_TYPE_DECIMAL, .precision = 9, .scale = 2};
static const lp_type date = {.kind = LP_TYPE_DATE};
static const lp_type time_of_day = {.kind = LP_TYPE_TIME};
static const lp_type timestamp = {.kind = LP_TYPE_TIMESTAMP};
static const lp_type timestamp_ns = {.kind = LP_TYPE_TIMESTAMP, .nanos = true};
static const lp_type instant = {.kind = LP_TYPE_TIMESTAMP, .utc = true};
static const lp_type string = {.kind = LP_TYPE_STRING};
static const lp_type binary = {.kind = LP_TYPE_BINARY};
static const lp_type uuid = {.kind = LP_TYPE_UUID};

/* Null for NULL. */
static inline lp_value value_of(const lp_type *type, const char *text)
{
    lp_value value = {0};
    if (text) {
        expect_ok(lp_value_parse(type, lp_cursor_of_text(text), &arena, &value, &error));
    }
    return value;
}
