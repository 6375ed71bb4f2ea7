/*
 * gcs.h: Google Cloud Storage, through its JSON API.
 */
#pragma once

#include "store/store.h"

lp_status lp_gcs_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                            lp_error *err);
