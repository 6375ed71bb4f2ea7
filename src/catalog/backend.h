/*
 * backend.h: what a kind of catalog provides, and what all kinds share.
 */
#pragma once

#include "catalog/catalog.h"
#include "catalog/names.h"

typedef struct {
    size_t size; /* of the struct that embeds lp_catalog, which starts as zero */

    /* Sets the label, and whatever is the backend's own. After a failure, `close` runs too. */
    lp_status (*open)(lp_catalog *catalog, lp_error *err);
    lp_catalog_ops ops;
} lp_catalog_backend;

extern const lp_catalog_backend lp_glue_backend;
extern const lp_catalog_backend lp_hive_backend;
extern const lp_catalog_backend lp_postgres_backend;
extern const lp_catalog_backend lp_rest_backend;
extern const lp_catalog_backend lp_sqlite_backend;
extern const lp_catalog_backend lp_warehouse_backend;

/* As lp_setting, on the catalog's settings. */
const char *lp_catalog_setting(const lp_catalog *catalog, const char *names);

/* A setting in seconds. `*ms` stays as it is when the key is absent. */
lp_status lp_catalog_seconds(const lp_catalog *catalog, const char *key, int64_t *ms,
                             lp_error *err);

/* LP_NOT_FOUND, with the tables that exist. */
lp_status lp_catalog_report_absent(lp_catalog *catalog, const char *name, lp_error *err);

/* A server may quote what it was sent. Both mask the error's message; `secret` may be NULL. */
void lp_catalog_hide(const char *secret, lp_error *err);
void lp_catalog_hide_settings(const lp_catalog *catalog, lp_error *err);

/* Why a table that Snowflake manages is not changed. */
extern const char lp_snowflake_refusal[];
