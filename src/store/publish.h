/*
 * publish.h: creating an object that only one writer may create, and knowing whether we did.
 */
#pragma once

#include "store/store.h"

/*
 * The store's `create`; but where its answer leaves doubt, what the object holds settles it. So
 * `body` must differ from any other writer's.
 */
lp_status lp_store_publish(lp_store *store, const char *location, lp_cursor body, lp_error *err);
