/*
 * stats.h: per-file statistics (PROTOCOL.md, "Per-file Statistics"). Readers skip files by them,
 * so a bound that cannot be stated safely is left out.
 */
#pragma once

#include "table/delta/table.h"

/* The schema cut down to the columns that the table wants statistics for. */
lp_status lp_delta_stats_columns(const lp_delta_table *table, lp_arena *arena, lp_field *out,
                                 lp_error *err);

/* Whether the engines keep a minimum and a maximum for this type. */
bool lp_delta_type_has_bounds(const lp_type *type);

/* The statistics of a file that we wrote, for `columns`. NULL when out of memory. */
lp_json *lp_delta_stats_json(const lp_delta_table *table, const lp_field *columns,
                             const lp_data_file *file, lp_arena *arena);

/* An add's statistics, from "stats" or else "stats_parsed". NULL if absent or unreadable. */
lp_status lp_delta_stats_of(const lp_json *add, lp_arena *arena, lp_json **out, lp_error *err);

/*
 * Another writer's statistics for `columns`, without what does not fit their types, in a form
 * that serves both as JSON and as a checkpoint's struct. NULL when out of memory.
 */
lp_json *lp_delta_stats_normalize(const lp_json *stats, const lp_field *columns, lp_arena *arena);

/* Fills the file's columns with bounds that surely enclose its values. */
lp_status lp_delta_stats_read(const lp_delta_table *table, const lp_json *stats, lp_arena *arena,
                              lp_data_file *file, lp_error *err);

/* Statistics as the text that "stats" holds. NULL when out of memory. */
lp_json *lp_delta_stats_text(const lp_json *stats, lp_arena *arena);
