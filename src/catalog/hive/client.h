/*
 * client.h: calls to a Hive Metastore, over one connection that is made again when it breaks.
 */
#pragma once

#include "catalog/hive/wire.h"
#include "catalog/metastore.h"

typedef struct {
    const char *host;
    const char *port;
} lp_hive_address;

typedef struct {
    lp_catalog base;
    LP_LIST(lp_hive_address) addresses; /* tried in order */
    const char *user;
    const char *group; /* NULL unless the metastore is to act as that user */
    int64_t timeout_ms;
    int64_t lock_timeout_ms;
} lp_hive_catalog;

/* Set `catalog` and `arena`, and leave the rest zero. It is used by one thread. */
typedef struct {
    const lp_hive_catalog *catalog;
    lp_arena *arena;     /* holds the replies */
    lp_buffer arguments; /* the fields of the next call */
    bool is_connected;
    int socket;

    /* Of the last call. */
    bool was_sent;
    bool was_answered;
    int exception; /* the field that it answered with, if that is not the result */
} lp_hive_client;

/* Sends the arguments, and empties them. An exception is LP_IO. `result` may be NULL. */
lp_status lp_hive_call(lp_hive_client *client, const char *method, lp_wire_value *result,
                       lp_error *err);

/* The same for a call that changes nothing, which is tried again if no answer comes. */
lp_status lp_hive_ask(lp_hive_client *client, const char *method, lp_wire_value *result,
                      lp_error *err);

/* Gives the entry, and the struct that it came in. */
lp_status lp_hive_get_table(lp_hive_client *client, const char *name, lp_metastore_entry *entry,
                            lp_wire_value *table, lp_error *err);

void lp_hive_client_close(lp_hive_client *client);

/* Fields of the structs Table, StorageDescriptor and SerDeInfo. */
enum { LP_HIVE_TABLE_STORAGE = 7, LP_HIVE_TABLE_PARAMETERS = 9, LP_HIVE_TABLE_TYPE = 12 };
enum { LP_HIVE_STORAGE_LOCATION = 2, LP_HIVE_STORAGE_INPUT_FORMAT = 3, LP_HIVE_STORAGE_SERDE = 7 };
enum { LP_HIVE_SERDE_LIBRARY = 2, LP_HIVE_SERDE_PARAMETERS = 3 };

/* Of a StorageDescriptor; zero or less if it has none. */
int64_t lp_hive_bucket_count(lp_wire_value storage);

extern const char lp_hive_kerberos_refusal[];
