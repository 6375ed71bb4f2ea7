/*
 * catalog.h: tables by name.
 *
 * A backend embeds lp_catalog as its first member. Every operation except close may run
 * concurrently. A change arrives in the shape that Iceberg's REST protocol gives it.
 */
#pragma once

#include "catalog/config.h"
#include "codec/json.h"
#include "model/declaration.h"
#include "model/schema.h"
#include "store/store.h"

typedef struct lp_catalog lp_catalog;

/* An Iceberg table, as its catalog holds it at one moment. */
typedef struct {
    const char *name; /* loads this same table again */
    const char *metadata_location;
    lp_json *metadata;
    const char *read_only; /* why it cannot be changed through this catalog, or NULL */
    const void *handle;    /* what the backend needs to commit on top of this state */
} lp_catalog_table;

/* Both are arrays of objects, as in REST's CommitTableRequest. */
typedef struct {
    const lp_json *requirements;
    const lp_json *updates;
} lp_catalog_change;

/* A table that lies whole in its folder, and that a catalog is to know. */
typedef struct {
    const char *location;
    const char *metadata_location; /* NULL for a Delta table */
    const lp_field *schema;
} lp_catalog_entry;

/* Adds {key: name} to a list of requirements or updates, and returns it to be filled. */
lp_json *lp_catalog_push_step(lp_arena *arena, lp_json *steps, const char *key, const char *name);

typedef struct {
    /*
     * Adds each table's name, as `load` takes it. It may leave out those that do not start with
     * `prefix`, in any case.
     */
    lp_status (*list)(lp_catalog *catalog, const char *prefix, lp_arena *arena, lp_texts *names,
                      lp_error *err);

    /*
     * Lists every table, and beside each name its current metadata location. A catalog that cannot
     * tell them all in one request leaves this out.
     */
    lp_status (*list_heads)(lp_catalog *catalog, lp_arena *arena, lp_texts *names, lp_texts *heads,
                            lp_error *err);

    /*
     * Where a table lies that is opened by its location and not by `load`, such as a Delta table;
     * else NULL. A catalog that has only Iceberg tables leaves this out.
     */
    lp_status (*locate)(lp_catalog *catalog, const char *name, lp_arena *arena,
                        const char **location, lp_error *err);

    /*
     * What a metastore says of a plain table, which its `locate` refuses. The partitions are left
     * out unless they are asked for. A catalog that has no such tables leaves this out.
     */
    lp_status (*declare)(lp_catalog *catalog, const char *name, bool with_partitions,
                         lp_arena *arena, lp_declaration *out, lp_error *err);

    /* Reads a table's current state into `arena`. LP_NOT_FOUND says what exists instead. */
    lp_status (*load)(lp_catalog *catalog, const char *name, lp_arena *arena, lp_catalog_table *out,
                      lp_error *err);

    /*
     * Applies a change, made for the state `base`, in one atomic step.
     * LP_CONFLICT: another writer won, and this change will never be applied.
     * LP_OUTCOME_UNKNOWN: it may have been applied, or still may be.
     * Any other failure: it was not applied.
     */
    lp_status (*commit)(lp_catalog *catalog, const lp_catalog_table *base,
                        const lp_catalog_change *change, lp_error *err);

    /*
     * Gives a table a name that no other has, in one atomic step. It fails as a commit does, but
     * for a name that is taken it may give any status. Left out where a table's place is its name.
     */
    lp_status (*register_table)(lp_catalog *catalog, const char *name,
                                const lp_catalog_entry *entry, lp_arena *arena, lp_error *err);

    /* Releases what the backend holds outside the catalog's arena. May be left out. */
    void (*close)(lp_catalog *catalog);
} lp_catalog_ops;

struct lp_catalog {
    const lp_catalog_ops *ops;
    lp_store *store;     /* borrowed */
    lp_context *context; /* borrowed */
    lp_catalog_config config;
    const char *label; /* for messages; unlike the URI, it holds no secret */
    lp_arena arena;    /* for what opening finds out */
};

/*
 * Opens the catalog that the settings `type` and `uri` describe. It never creates one. The context
 * and the store are borrowed until it is closed, and the caller gives the store its settings.
 */
lp_status lp_catalog_open(lp_context *context, lp_store *store, const lp_catalog_config *config,
                          lp_catalog **out, lp_error *err);

/* Adds to an error the tables that lie near a name that was not found. */
void lp_catalog_note_tables(lp_catalog *catalog, const char *name, lp_error *err);

/* Takes NULL. */
void lp_catalog_close(lp_catalog *catalog);
