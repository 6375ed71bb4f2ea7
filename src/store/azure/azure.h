/*
 * azure.h: Azure Blob Storage and Data Lake Storage, both through the Blob service.
 */
#pragma once

#include "store/store.h"

lp_status lp_azure_store_open(lp_context *context, const lp_properties *settings, lp_store **out,
                              lp_error *err);
