#include "state/schema.h"

#include <stddef.h>

/* What `refresh` gathers. */
#define DATASET_TABLES ""

/* The schedule and its queue. */
#define SERVICE_TABLES ""

/* Who may use the server. */
#define TOKEN_TABLES \
    "CREATE TABLE tokens (" \
    " name TEXT PRIMARY KEY," \
    " sha256 BLOB NOT NULL," \
    " is_read_only INTEGER NOT NULL," \
    " created_ms INTEGER NOT NULL);"

const char *const lp_state_migrations[] = {
    DATASET_TABLES SERVICE_TABLES TOKEN_TABLES,
    NULL,
};
