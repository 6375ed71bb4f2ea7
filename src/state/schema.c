#include "state/schema.h"

#include <stddef.h>

/* What `refresh` gathers. */
#define DATASET_TABLES ""

/* The schedule and its queue. */
#define SERVICE_TABLES ""

/* Who may use the server. */
#define TOKEN_TABLES ""

const char *const lp_state_migrations[] = {
    DATASET_TABLES SERVICE_TABLES TOKEN_TABLES,
    NULL,
};
