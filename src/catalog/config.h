/*
 * config.h: the catalogs and storage settings that a user has configured.
 *
 * Each source is laid over the one before, key by key: .pyiceberg.yaml, our own file, and the
 * PYICEBERG_CATALOG__* variables. Keys are in lower case, and nested maps are joined with dots.
 */
#pragma once

#include "codec/json.h"
#include "model/properties.h"

typedef struct {
    const char *name; /* NULL for one that was given by URI */
    lp_properties settings;
    const char *config_file; /* the file that says where it is; NULL if no file does */
    bool is_name_ours;       /* it was given by URI, and a server had to call it something */
} lp_catalog_config;

/* Zero is empty. */
typedef struct {
    lp_arena arena;
    LP_LIST(lp_catalog_config) catalogs;
    const char *default_catalog;
    lp_properties storage;   /* for every location */
    const lp_json *policies; /* by scope, as written, for the service to check; may be NULL */
    const char *path;        /* of our own file, for messages */
    const char *narrowed_to; /* the --catalog that left only one of the catalogs, or NULL */

    /* Why .pyiceberg.yaml could not be read, which concerns only those who name a catalog. */
    const char *pyiceberg_fault;
} lp_config;

/* A NULL path is the default file, which may be absent. Release `out` after a failure too. */
lp_status lp_config_load(const char *path, lp_config *out, lp_error *err);

/* NULL if none has that name. Case does not count, and `_` is `-`, as in a variable's name. */
const lp_catalog_config *lp_config_find(const lp_config *config, lp_cursor name);

/* Adds the configured names to an error. */
void lp_config_note_catalogs(const lp_config *config, const char *typed, lp_error *err);

/* LP_USAGE, with the keys that exist, for one that neither we nor pyiceberg would read. */
lp_status lp_config_check_key(const char *key, lp_error *err);

void lp_config_release(lp_config *config);
