/*
 * json.h: JSON as a tree in an arena.
 *
 * A number keeps its text, so 64-bit ids and 38-digit decimals pass through exactly, and an
 * object keeps its members in order, so what other programs wrote survives our edits.
 *
 * Reading is forgiving: every accessor takes NULL, so look-ups chain. Building is sticky:
 * constructors return NULL when out of memory, and adding NULL marks the container, which
 * lp_json_write then reports. Callers check once, at the end.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

typedef enum {
    LP_JSON_NULL,
    LP_JSON_BOOLEAN,
    LP_JSON_NUMBER,
    LP_JSON_STRING,
    LP_JSON_ARRAY,
    LP_JSON_OBJECT,
} lp_json_kind;

typedef struct lp_json lp_json;

typedef struct {
    const char *key; /* NULL in an array */
    lp_json *value;
} lp_json_member;

struct lp_json {
    lp_json_kind kind;
    bool boolean;
    bool incomplete; /* a member could not be added */
    uint16_t line;   /* of its key, if it came from YAML; else zero */
    union {
        struct {
            const char *text; /* a string or a number, followed by a NUL; may also hold NULs */
            size_t length;
        };
        LP_LIST(lp_json_member) members; /* an array or an object */
    };
};

/* Parses one value, skipping a byte-order mark. LP_CORRUPT names the fault and its place. */
lp_status lp_json_parse(lp_cursor text, lp_arena *arena, lp_json **out, lp_error *err);

/*
 * Parses a stream of values, such as one a line, and visits each. A value lives in `scratch`,
 * which is reset after its visit.
 */
typedef lp_status (*lp_json_visitor)(void *argument, lp_json *value, lp_error *err);
lp_status lp_json_parse_each(lp_cursor text, lp_arena *scratch, lp_json_visitor visit,
                             void *argument, lp_error *err);

/* The part of an error message of yajl's that names the fault. */
lp_cursor lp_json_fault(const unsigned char *message);

/* Appends valid JSON. Bytes that are not UTF-8 become U+FFFD. */
typedef enum { LP_JSON_COMPACT, LP_JSON_INDENTED } lp_json_style;
lp_status lp_json_write(const lp_json *value, lp_json_style style, lp_buffer *out, lp_error *err);

/* Appends one quoted and escaped string. */
void lp_json_write_string(lp_cursor text, lp_buffer *out);

/* Reading. A member that is absent and one that is JSON's null both give NULL. */
lp_json *lp_json_get(const lp_json *object, const char *key);
lp_json *lp_json_at(const lp_json *array, size_t index);
size_t lp_json_count(const lp_json *container);
const char *lp_json_as_text(const lp_json *value);           /* NULL unless a string */
bool lp_json_as_integer(const lp_json *value, int64_t *out); /* false unless an exact int64 */

/* A member, or the fallback when it is absent or of another kind. */
const char *lp_json_text_or(const lp_json *object, const char *key, const char *fallback);
int64_t lp_json_integer_or(const lp_json *object, const char *key, int64_t fallback);
bool lp_json_boolean_or(const lp_json *object, const char *key, bool fallback);

/* A member that must be there. LP_CORRUPT names the key. */
lp_status lp_json_need(const lp_json *object, const char *key, lp_json_kind kind, lp_json **out,
                       lp_error *err);
lp_status lp_json_need_text(const lp_json *object, const char *key, const char **out,
                            lp_error *err);
lp_status lp_json_need_integer(const lp_json *object, const char *key, int64_t *out, lp_error *err);

/* Building. Texts and keys are copied. */
lp_json *lp_json_null(lp_arena *arena);
lp_json *lp_json_boolean(lp_arena *arena, bool value);
lp_json *lp_json_integer(lp_arena *arena, int64_t value);
lp_json *lp_json_real(lp_arena *arena, double value); /* JSON's null unless finite */
lp_json *lp_json_number(lp_arena *arena, const char *digits);
lp_json *lp_json_text(lp_arena *arena, const char *text); /* JSON's null for NULL */
lp_json *lp_json_string(lp_arena *arena, lp_cursor text);
lp_json *lp_json_array(lp_arena *arena);
lp_json *lp_json_object(lp_arena *arena);
lp_json *lp_json_clone(lp_arena *arena, const lp_json *value);

/* Both return `value`, so that a nested container is made and attached in one step. */
lp_json *lp_json_push(lp_arena *arena, lp_json *array, lp_json *value);
lp_json *lp_json_set(lp_arena *arena, lp_json *object, const char *key, lp_json *value);

void lp_json_set_text(lp_arena *arena, lp_json *object, const char *key, const char *text);
void lp_json_set_integer(lp_arena *arena, lp_json *object, const char *key, int64_t value);
void lp_json_set_boolean(lp_arena *arena, lp_json *object, const char *key, bool value);
void lp_json_remove(lp_json *object, const char *key);
void lp_json_remove_at(lp_json *container, size_t index);

/* LP_NO_MEMORY if any part of the tree could not be built. */
lp_status lp_json_check(const lp_json *value, lp_error *err);
