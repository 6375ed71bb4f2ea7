/*
 * alter.h: an Iceberg table's layout, and changes that touch its metadata file alone.
 */
#pragma once

#include "table/iceberg/state.h"

/* Fills `base.layout`, and says what an alteration may change. */
lp_status lp_ice_read_layout(lp_ice_table *table, lp_error *err);

/* As in lp_table_ops. */
lp_status lp_ice_check_alteration(lp_table *base, const lp_alteration *alteration,
                                  const char **upgrade, lp_error *err);
lp_status lp_ice_alter(lp_ice_table *table, const lp_alteration *alteration, lp_commit_result *out,
                       lp_error *err);
