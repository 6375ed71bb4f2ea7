/*
 * hdfs.h: HDFS, through WebHDFS or a gateway that speaks it.
 */
#pragma once

#include "store/store.h"

lp_status lp_hdfs_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                             lp_error *err);
