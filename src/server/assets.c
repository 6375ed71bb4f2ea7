#include "server/assets.h"

const lp_asset *lp_asset_find(const char *path)
{
    const char *wanted = strcmp(path, "/") == 0 ? "/index.html" : path;
    for (const lp_asset *asset = lp_assets; asset->path; asset++) {
        if (strcmp(asset->path, wanted) == 0) {
            return asset;
        }
    }
    return NULL;
}

const char *lp_asset_content_type(const lp_asset *asset)
{
    static const char *const TYPES[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".json", "application/json"},
        {".svg", "image/svg+xml"},
        {".png", "image/png"},
        {".ico", "image/x-icon"},
    };
    for (size_t i = 0; i < LP_COUNT(TYPES); i++) {
        if (lp_ends_with(asset->path, TYPES[i][0])) {
            return TYPES[i][1];
        }
    }
    return "application/octet-stream";
}
