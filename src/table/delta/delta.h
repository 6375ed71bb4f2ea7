/*
 * delta.h: Delta Lake tables behind the table interface.
 */
#pragma once

#include "table/table.h"

/* Opens the newest version of the table whose root holds `_delta_log`. */
lp_status lp_delta_open(lp_context *context, lp_store *store, const char *location, lp_table **out,
                        lp_error *err);

lp_status lp_delta_create(lp_context *context, lp_store *store, const char *location,
                          const lp_table_definition *definition, lp_table **out, lp_error *err);
