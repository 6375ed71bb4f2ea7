/*
 * protocol.h: the gate. A table names the features that it uses, and one that we do not know is
 * refused by that name (PROTOCOL.md, "Table Features").
 */
#pragma once

#include "codec/json.h"

typedef struct {
    int64_t reader_version;
    int64_t writer_version;
    lp_texts features; /* the readers' and the writers', with those that a version implies */
} lp_delta_protocol;

/* Parses the value of "protocol", which it borrows. LP_REFUSED unless we can read the table. */
lp_status lp_delta_protocol_parse(const lp_json *json, lp_arena *arena, lp_delta_protocol *out,
                                  lp_error *err);

/* LP_REFUSED unless we know every writer feature. */
lp_status lp_delta_protocol_check_writer(const lp_delta_protocol *protocol, lp_error *err);

/* Whether the feature, or its preview, is supported. A property may still switch it off. */
bool lp_delta_protocol_has(const lp_delta_protocol *protocol, const char *feature);

bool lp_delta_protocol_equal(const lp_delta_protocol *a, const lp_delta_protocol *b);

/* Whether `wider` supports all that `other` does. */
bool lp_delta_protocol_covers(const lp_delta_protocol *wider, const lp_delta_protocol *other);

/* The value of "protocol" that supports what either does. NULL when out of memory. */
lp_json *lp_delta_protocol_merge(const lp_delta_protocol *a, const lp_delta_protocol *b,
                                 lp_arena *arena);
