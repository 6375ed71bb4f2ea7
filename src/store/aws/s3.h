/*
 * s3.h: the store for Amazon S3 and the services that speak its protocol.
 */
#pragma once

#include "store/store.h"

lp_status lp_s3_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                           lp_error *err);
