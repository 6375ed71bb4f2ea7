#include "ops/property_rules.h"

#include <strings.h>

#include "base/units.h"
#include "ops/confine.h"

/* Each list holds the starts of keys, and ends with NULL. */

/* Iceberg derives these from the metadata, or its catalogs keep them. */
static const char *const RESERVED[] = {"format-version",     "uuid",
                                       "snapshot-count",     "current-snapshot-",
                                       "current-schema",     "default-partition-spec",
                                       "default-sort-order", "sort-order",
                                       "metadata_location",  "previous_metadata_location",
                                       "encryption.",        NULL};

/* A value that cannot be read would stop a later optimize or vacuum, here or in another engine. */
static const char *const COUNTS[] = {"history.expire.max-",
                                     "history.expire.min-",
                                     "write.metadata.previous-versions-max",
                                     "write.target-file-size-bytes",
                                     "write.parquet.row-group-size-bytes",
                                     "write.parquet.page-size-bytes",
                                     "write.parquet.page-row-limit",
                                     "write.parquet.dict-size-bytes",
                                     "commit.manifest.target-size-bytes",
                                     "commit.retry.",
                                     NULL};
static const char *const TRUTHS[] = {"gc.enabled", "write.metadata.delete-after-commit.enabled",
                                     NULL};

static bool is_among(const char *key, const char *const *starts)
{
    while (*starts && strncasecmp(key, *starts, strlen(*starts)) != 0) {
        starts++;
    }
    return *starts != NULL;
}

static lp_status check_value(const char *key, const char *value, lp_error *err)
{
    int64_t count;
    if (is_among(key, COUNTS) && (lp_parse_integer(value, &count, err) != LP_OK || count < 0)) {
        return lp_fail(err, LP_USAGE, "%s takes a whole number, not '%s'", key, value);
    }
    if (is_among(key, TRUTHS) && strcasecmp(value, "true") != 0 &&
        strcasecmp(value, "false") != 0) {
        return lp_fail(err, LP_USAGE, "%s takes true or false, not '%s'", key, value);
    }
    return LP_OK;
}

lp_status lp_property_check(const lp_session *session, const char *key, const char *value,
                            lp_error *err)
{
    LP_TRY(lp_confine_property(session, key, err));
    if (value && is_among(key, RESERVED)) {
        return lp_fail(err, LP_REFUSED, "changing %s is not supported: it is no mere property",
                       key);
    }
    if (value && lp_starts_with(key, "lakepack.")) {
        return lp_fail(err, LP_REFUSED, "%s is lakepack's own, and cannot be set by hand", key);
    }
    return value ? check_value(key, value, err) : LP_OK;
}
