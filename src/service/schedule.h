/*
 * schedule.h: one pass of the schedule: survey each catalog, and queue the chores that are due.
 */
#pragma once

#include "service/internal.h"

/* Set the first four, and leave the rest zero. */
typedef struct {
    lp_context *context;
    lp_arena *arena;
    bool is_survey;  /* lists the catalogs; otherwise only known tables with a chore due are seen */
    bool is_dry_run; /* stores and queues nothing */

    int64_t table_count;
    int64_t enabled_count;
    int64_t measured_count;
    int64_t next_turn_ms;
    lp_json *due;      /* {table, operation, arguments} */
    lp_json *skipped;  /* {table, operation, reason, detail} */
    lp_json *problems; /* {scope, message}: catalogs, and tables that are switched on, not read */
    lp_json *warnings; /* texts; those of catalogs are among them */
} lp_schedule_pass;

/* A catalog or a table that fails is reported in the pass, and the others go on. */
lp_status lp_schedule_run(lp_service *service, lp_schedule_pass *pass, lp_error *err);
