/*
 * clustering.h: the clustering domain, and what clustered files carry (PROTOCOL.md, "Clustered
 * Table").
 */
#pragma once

#include "table/delta/table.h"

#define LP_DELTA_CLUSTERING_DOMAIN "delta.clustering"

/* Fills `base.layout`. Keys in the domain come before those in our property. */
lp_status lp_delta_layout_read(lp_delta_table *table, lp_error *err);

/* The value of "domainMetadata" for these keys. NULL, or a marked tree, when out of memory. */
lp_json *lp_delta_clustering_domain(const lp_delta_table *table, const lp_order *keys,
                                    lp_arena *arena);

/* Whether an add was clustered by another implementation, whose files we must leave alone. */
bool lp_delta_is_claimed(const lp_json *add);

/* Gives an add the tags of its order and, if that is the table's clustering, our provider name. */
void lp_delta_tag_add(const lp_delta_table *table, const lp_order *order, const char *cube_id,
                      lp_json *add, lp_arena *arena);
