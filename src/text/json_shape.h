/*
 * json_shape.h: what the values at one place in JSON rows have in common, as a tree.
 */
#pragma once

#include "base/map.h"
#include "text/inference.h"

typedef enum {
    LP_SHAPE_UNSEEN,
    LP_SHAPE_SCALAR,
    LP_SHAPE_OBJECT,
    LP_SHAPE_ARRAY,
    LP_SHAPE_MAP,   /* objects whose keys are too many to be names */
    LP_SHAPE_MIXED, /* of several of these kinds */
} lp_json_shape_kind;

typedef struct lp_json_shape lp_json_shape;

/* Zero is unseen. */
struct lp_json_shape {
    lp_json_shape_kind kind;
    lp_inference values;    /* of a scalar */
    int64_t last_row;       /* that had its key */
    bool is_repeated;       /* one row had it twice, and readers differ on which value counts */
    lp_map members;         /* an object's shapes, by key */
    size_t next_member;     /* the likeliest, since keys tend to keep their order */
    lp_json_shape *element; /* of an array */
};

typedef struct {
    lp_json_shape root;
    size_t count;
    size_t key_bytes;
    lp_arena arena;
} lp_json_shape_tree;

/* Notes a value of this kind. False if the shape is, or thereby becomes, of another. */
bool lp_json_shape_accept(lp_json_shape *shape, lp_json_shape_kind kind);

/* An object's member, added if new; NULL once the object has become a map. */
lp_status lp_json_shape_member(lp_json_shape_tree *tree, lp_json_shape *object, lp_cursor key,
                               lp_json_shape **out, lp_error *err);

lp_status lp_json_shape_element(lp_json_shape_tree *tree, lp_json_shape *array, lp_json_shape **out,
                                lp_error *err);

/* Copies what it keeps into the arena. */
lp_status lp_json_shape_facts(const lp_json_shape_tree *tree, int64_t rows, lp_arena *arena,
                              lp_file_facts *out, lp_error *err);

void lp_json_shape_tree_release(lp_json_shape_tree *tree);
