/*
 * survey.h: bringing what is known of a catalog's tables up to date. It changes no table, and opens
 * only those whose head has moved.
 */
#pragma once

#include "service/internal.h"

typedef struct {
    lp_scope scope;
    lp_watched known;
    lp_ruling ruling;
    bool is_wanted; /* its head is to be read, and it is to be measured if that has moved */
    bool has_head;
    uint64_t head;
    bool is_current;   /* `known.latest` is of that head */
    const char *fault; /* why it is not, if this survey met a failure */
} lp_surveyed_table;

/* Set the first four, and leave the rest zero. Close it after a failure too. */
typedef struct {
    lp_service *service;
    const lp_served_catalog *catalog;
    const lp_session *session;
    bool is_dry_run; /* stores nothing */

    lp_arena arena;
    lp_target target;
    LP_LIST(lp_surveyed_table) tables; /* in order of name */
    int64_t measured_count;
} lp_catalog_survey;

/* Takes the tables from the state database. None is wanted yet. */
lp_status lp_catalog_survey_recall(lp_catalog_survey *survey, lp_error *err);

/* Then takes them from the catalog instead, with what was recalled of each. All are wanted. */
lp_status lp_catalog_survey_list(lp_catalog_survey *survey, lp_error *err);

/* Brings the wanted tables up to date. One that fails is marked, and the rest go on. */
lp_status lp_catalog_survey_measure(lp_catalog_survey *survey, lp_error *err);

void lp_catalog_survey_close(lp_catalog_survey *survey);
