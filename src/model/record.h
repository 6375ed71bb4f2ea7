/*
 * record.h: structs as JSON objects, by a table of their members.
 *
 * A member that is zero is left out, and one that is absent reads as zero, so a format may gain
 * members. What a double cannot hold exactly is written as text, since users pass these objects
 * through jq and JavaScript.
 */
#pragma once

#include "codec/json.h"
#include "model/value.h"

typedef enum {
    LP_MEMBER_BOOLEAN,
    LP_MEMBER_INT32,
    LP_MEMBER_INT64,
    LP_MEMBER_DOUBLE,
    LP_MEMBER_ENUM,
    LP_MEMBER_TEXT,  /* a C string, or NULL */
    LP_MEMBER_BYTES, /* an lp_cursor */
    LP_MEMBER_VALUE, /* an lp_value */
} lp_member_kind;

/* A table ends with a zeroed item. */
typedef struct {
    const char *key;
    lp_member_kind kind;
    size_t offset;
    const char *const *names; /* of an enum's values; ends with NULL */
} lp_member;

#define LP_MEMBER(type, member, member_kind) \
    .key = #member, .kind = LP_MEMBER_##member_kind, .offset = offsetof(type, member)

/* Running out of memory is sticky, as in json.h. */
lp_json *lp_record_write(const lp_member *members, const void *record, lp_arena *arena);

/* Texts are borrowed from the object. LP_CORRUPT names the key. */
lp_status lp_record_read(const lp_member *members, const lp_json *object, lp_arena *arena,
                         void *record, lp_error *err);

/* The same for one member's value, such as an item of an array. */
lp_json *lp_member_write(lp_member_kind kind, const void *from, lp_arena *arena);

/* An array of plain members, and a new C array from one. */
lp_json *lp_members_write(lp_member_kind kind, const void *items, size_t count, lp_arena *arena);
lp_status lp_members_read(lp_member_kind kind, const lp_json *array, lp_arena *arena, void **items,
                          size_t *count, lp_error *err);

/* The same for an array of structs of `size` bytes. */
lp_json *lp_records_write(const lp_member *members, const void *items, size_t count, size_t size,
                          lp_arena *arena);
lp_status lp_records_read(const lp_member *members, const lp_json *array, size_t size,
                          lp_arena *arena, void **items, size_t *count, lp_error *err);
