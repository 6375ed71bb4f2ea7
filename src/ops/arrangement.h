/*
 * arrangement.h: how one run of optimize orders rows, and the planning that follows from that.
 */
#pragma once

#include "ops/call.h"
#include "plan/arrange.h"
#include "rewrite/rewrite.h"

/* The columns that the user gave, as typed. Zero leaves it to the table. */
typedef struct {
    const char *columns;
    lp_order_kind kind;
} lp_order_request;

typedef enum {
    LP_ARRANGE_NOTHING,
    LP_ARRANGE_OUTPUTS, /* whatever is rewritten takes the table's sort order */
    LP_ARRANGE_SORT,    /* each partition is put in order as a whole */
    LP_ARRANGE_CLUSTERS,
    LP_ARRANGE_VALUES, /* dynamic partitioning */
} lp_arrangement_kind;

typedef struct {
    lp_arrangement_kind kind;
    lp_order order;
    uint32_t fingerprint;
} lp_arrangement;

/* That version's dynamic partitioning, else its clustering, else its sort order. */
lp_arrangement lp_arrangement_of(const lp_table *table);

/* The request's order, else the table's. LP_REFUSED if that is of a kind unknown to us. */
lp_status lp_arrangement_choose(const lp_table *table, lp_order_request request, lp_arena *arena,
                                lp_arrangement *out, lp_error *err);

/* Whether files are chosen for how they lie, and so must be listed with their keys' bounds. */
static inline bool lp_arrangement_places_files(const lp_arrangement *arrangement)
{
    return arrangement->kind >= LP_ARRANGE_SORT;
}

/* Plans one partition, for an arrangement that places files. It may read the keys of some. */
lp_status lp_arrangement_plan(const lp_arrangement *arrangement, const lp_arranger *arranger,
                              const lp_rewriter *rewriter, lp_selection *selection, lp_error *err);

/* LP_USAGE if a key is one that the table's partitions already hold constant. */
lp_status lp_order_check_unpartitioned(const lp_order *order, const lp_field *schema,
                                       const lp_partition_spec *spec, lp_error *err);
