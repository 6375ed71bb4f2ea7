/*
 * views.h: results as people read them. A view knows only the JSON that scripts get, so the two
 * cannot disagree.
 */
#pragma once

#include "base/units.h"
#include "cli/screen.h"
#include "ops/operation.h"

/* Any may be NULL. After a failure, a result holds only what had been learnt by then. */
typedef struct {
    const lp_operation *operation;
    void (*show)(const lp_json *result, bool succeeded, lp_screen *screen);
    void (*show_row)(const lp_json *row, lp_screen *screen);

    /* The plan that a user is asked to confirm. An operation that asks must have it. */
    void (*preview)(const lp_json *result, lp_screen *screen);
} lp_view;

const lp_view *lp_view_of(const lp_operation *operation);

void lp_view_describe(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_advise(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_optimize(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_vacuum(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_vacuum_preview(const lp_json *result, lp_screen *screen);
void lp_view_drain(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_refresh(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_history(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_convert(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_restore(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_restore_preview(const lp_json *result, lp_screen *screen);

void lp_view_auto(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_token(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_serve(const lp_json *result, bool succeeded, lp_screen *screen);

/* The part of a check that tells of a repair with files to drop. */
void lp_view_repair(const lp_json *result, lp_screen *screen);
void lp_view_repair_preview(const lp_json *result, lp_screen *screen);

void lp_view_as_json(const lp_json *value, lp_screen *screen);
void lp_view_plan(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_commit(const lp_json *result, bool succeeded, lp_screen *screen);

void lp_view_layout(const lp_json *result, bool succeeded, lp_screen *screen);
void lp_view_layout_preview(const lp_json *result, lp_screen *screen);

/* The lines for a result's `layout`; none if it has nothing to tell. */
void lp_view_layout_summary(const lp_json *layout, lp_screen *screen);

/* Prints `lead` and the result's `partition_by`, without a newline. False if that is empty. */
bool lp_view_partition_fields(const lp_json *result, const char *lead, lp_screen *screen);

/* The line for a result's health and scores. */
void lp_view_health(const lp_json *result, lp_screen *screen);

/* Starts a line of a description. */
void lp_view_label(lp_screen *screen, const char *text);

/* The part of a description that tells of its files' sizes. */
void lp_view_file_sizes(const lp_json *description, lp_screen *screen);

/* A member in words, returned by value so that it can stand among printf's arguments. */
typedef struct {
    char text[2 * LP_UNIT_TEXT_SIZE];
} lp_words;

lp_words lp_words_count(const lp_json *object, const char *key);                     /* "10,000" */
lp_words lp_words_size(const lp_json *object, const char *key);                      /* "1.5 GB" */
lp_words lp_words_counted(const lp_json *object, const char *key, const char *noun); /* "2 files" */

/* A number's digits, or "none". */
const char *lp_words_version(const lp_json *object, const char *key);

/* The `partition` member, with a name for that of an unpartitioned table. */
const char *lp_words_partition(const lp_json *object);
