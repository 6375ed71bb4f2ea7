/*
 * binding.h: where each column of the table is found in a file, however old the file's schema.
 *
 * The target is the schema that new files get. It follows the table's, except inside variants,
 * whose layout (shredded or not) it takes from a file, since rows keep theirs.
 */
#pragma once

#include "model/write_spec.h"
#include "rewrite/convert.h"

#define LP_NO_LEAF SIZE_MAX

/* In a map of definition levels: a null where the table allows none. */
enum { LP_FORBIDDEN_LEVEL = UINT8_MAX };

typedef struct {
    const lp_pq_node *target;

    /*
     * The file's leaf that holds the values. For a column that the file lacks, a neighbour that
     * tells where the enclosing structs and lists exist; LP_NO_LEAF if they always do.
     */
    size_t leaf;
    bool is_stored;
    lp_conversion conversion;

    /* The target's definition level for each of the leaf's; NULL if they are the same. */
    const uint8_t *levels;

    /* For a column that the file lacks. */
    uint8_t enclosed_from;       /* the neighbour's level from which the enclosing group exists */
    uint8_t enclosed_repetition; /* its entries that repeat deeper than this are not ours */
    uint8_t null_level;
    bool takes_filler; /* a partition value or a default may stand in; else it is null */
} lp_column_binding;

typedef struct {
    const lp_column_binding *columns; /* one for each leaf of the target */
    bool fits; /* false if a variant is laid out otherwise than the target's */
    bool has_shredded_variant;
} lp_binding;

/* Makes the target for the spec's columns, with variants laid out as `file` has them. */
lp_status lp_target_schema(const lp_write_spec *spec, const lp_pq_schema *file, lp_arena *arena,
                           lp_pq_schema *out, lp_error *err);

/* The binding borrows the target, and nothing of `file`. LP_REFUSED names a column that is unfit.
 */
lp_status lp_bind(const lp_write_spec *spec, const lp_pq_schema *target, const lp_pq_schema *file,
                  lp_arena *arena, lp_binding *out, lp_error *err);
