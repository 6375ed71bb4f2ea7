/*
 * arrangement.h: turns all that a task asks of its rows into one key for each row.
 *
 *   new partition's fields | group, and the dynamic column | the order's keys, or a curve position
 *
 * Sorting by it brings each segment together: the rows that may share a file. Within a segment, a
 * stretch is the rows that may share a row group. Both are prefixes of the key.
 */
#pragma once

#include "rewrite/sort/block.h"
#include "rewrite/sort/ranks.h"

typedef enum { LP_PIECE_FIELD, LP_PIECE_GROUP, LP_PIECE_CURVE } lp_key_piece_kind;

typedef struct {
    lp_key_piece_kind kind;
    lp_key_field field; /* unless it is the curve */
    size_t width;       /* zero if it varies */
} lp_key_piece;

typedef struct {
    const lp_task *task;
    const lp_pq_schema *schema;
    LP_LIST(lp_key_piece) pieces;
    size_t partition_pieces;
    size_t key_width;   /* zero if it varies */
    bool *is_key;       /* for each leaf */
    bool shared_follow; /* whether files that values share are in the task's order */

    lp_cursor *standing; /* encoded, and sorted */

    lp_curve curve; /* without axes if there is none */
    lp_key_field axes[LP_MAX_CURVE_KEYS];
    lp_ranks ranks[LP_MAX_CURVE_KEYS];
} lp_arrangement;

/* `inputs` names the files, which are sampled for a curve's ranks; its keys are ignored. */
lp_status lp_arrangement_make(lp_arrangement *arrangement, const lp_task *task,
                              const lp_pq_schema *schema, const lp_key_scan *inputs,
                              lp_arena *arena, lp_error *err);

/* Fills in the keys of a block that holds the key columns. Blocks may be given from many threads.
 */
lp_status lp_arrangement_add_keys(const lp_arrangement *arrangement, const lp_block_set *set,
                                  lp_block *block, lp_error *err);

typedef struct {
    size_t segment; /* lengths of prefixes of the key */
    size_t stretch;
    bool stands_alone;
} lp_key_prefixes;

lp_key_prefixes lp_arrangement_prefixes(const lp_arrangement *arrangement, lp_cursor key);

/* What parts two keys. A file that ends at a shallow border has tight bounds. */
typedef struct {
    size_t depth;  /* SIZE_MAX if the keys are equal */
    size_t length; /* the border is this much of the higher key, */
    uint8_t mask;  /* with only these bits of the last byte */
} lp_key_border;

lp_key_border lp_arrangement_border(const lp_arrangement *arrangement, lp_cursor lower,
                                    lp_cursor higher);

/* The partition that a row goes to. */
lp_status lp_arrangement_partition(const lp_arrangement *arrangement, const lp_block_set *set,
                                   lp_row_ref row, const lp_partition **out, lp_error *err);

/* Appends "column=value/" for a row whose value stands alone. */
void lp_arrangement_format_folder(const lp_arrangement *arrangement, const lp_block_set *set,
                                  lp_row_ref row, const lp_write_spec *spec, lp_buffer *out);
