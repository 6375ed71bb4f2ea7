/*
 * assets.h: the dashboard's files. The build makes this table from everything in web/.
 */
#pragma once

#include "base/bytes.h"

typedef struct {
    const char *path; /* as in a URL: "/index.html" */
    lp_cursor bytes;
} lp_asset;

/* Ends with a zeroed item. */
extern const lp_asset lp_assets[];

/* NULL if there is none. "/" is "/index.html". */
const lp_asset *lp_asset_find(const char *path);

const char *lp_asset_content_type(const lp_asset *asset);
