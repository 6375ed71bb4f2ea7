/*
 * layout_updates.h: the requirements and updates, among those of updates.h, that concern partition
 * specs, sort orders and properties.
 */
#pragma once

#include "codec/json.h"

/* In place of an id: that of the spec or the order that was added last. */
enum { LP_LAST_ADDED = -1 };

/* LP_CONFLICT if the requirement fails. */
lp_status lp_layout_updates_check(const lp_json *metadata, const lp_json *requirement,
                                  lp_error *err);

lp_status lp_layout_updates_apply(lp_json *metadata, const lp_json *update, lp_arena *arena,
                                  lp_error *err);

/* The highest partition field id ever given, which version 1 need not record. */
int64_t lp_layout_updates_last_partition_id(const lp_json *metadata);
