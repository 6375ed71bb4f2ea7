/*
 * local.h: the store for bare paths and `file:` URLs.
 */
#pragma once

#include "store/store.h"

lp_status lp_local_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                              lp_error *err);
