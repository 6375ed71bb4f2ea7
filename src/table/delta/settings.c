#include "table/delta/settings.h"

#include "base/ascii.h"
#include "base/calendar.h"

#define DEFAULT_RETENTION_MS (7 * LP_MICROS_PER_DAY / 1000)

enum { DEFAULT_INDEXED_COLUMNS = 32, DEFAULT_STRING_PREFIX = 32, DEFAULT_CHECKPOINT_INTERVAL = 10 };

/* Zero for months and years, which Delta forbids since their length varies. */
static int64_t micros_in(lp_cursor unit)
{
    static const struct {
        const char *name;
        int64_t micros;
    } units[] = {{"week", 7 * LP_MICROS_PER_DAY},
                 {"day", LP_MICROS_PER_DAY},
                 {"hour", LP_MICROS_PER_HOUR},
                 {"minute", 60 * LP_MICROS_PER_SECOND},
                 {"second", LP_MICROS_PER_SECOND},
                 {"millisecond", 1000},
                 {"microsecond", 1}};
    unit.len -= unit.len > 0 && lp_to_lower(unit.data[unit.len - 1]) == 's';
    for (size_t i = 0; i < LP_COUNT(units); i++) {
        if (lp_cursor_is_word(unit, units[i].name)) {
            return units[i].micros;
        }
    }
    return 0;
}

static bool parse_duration(lp_cursor text, int64_t *milliseconds)
{
    enum { DECIMALS = 6 };
    lp_cursor word = lp_cursor_take_word(&text);
    if (lp_cursor_is_word(word, "interval")) {
        word = lp_cursor_take_word(&text);
    }
    lp_int128 micros = 0;
    do {
        lp_int128 count;
        const int64_t unit = micros_in(lp_cursor_take_word(&text));
        if (unit == 0 || lp_number_parse(word, DECIMALS, &count) != LP_NUMBER_EXACT || count < 0 ||
            count > INT64_MAX) {
            return false;
        }
        micros += count * unit / lp_power_of_ten(DECIMALS);
        word = lp_cursor_take_word(&text);
    } while (word.len > 0 && micros <= INT64_MAX);
    *milliseconds = (int64_t)(LP_MIN(micros, INT64_MAX) / 1000);
    return true;
}

lp_status lp_delta_properties_duration(const lp_properties *properties, const char *key,
                                       int64_t *milliseconds, lp_error *err)
{
    const char *text = lp_properties_get(properties, key);
    if (text && !parse_duration(lp_cursor_of_text(text), milliseconds)) {
        return lp_fail(err, LP_REFUSED,
                       "the property %s is '%s', which is not a duration like 'interval 7 days'",
                       key, text);
    }
    return LP_OK;
}

static void read_switches(const lp_delta_metadata *metadata, lp_delta_settings *out)
{
    const lp_properties *properties = &metadata->properties;
    const char *policy = lp_properties_get(properties, "delta.checkpointPolicy");
    const char *ids =
        lp_properties_get(properties, "delta.rowTracking.materializedRowIdColumnName");
    const char *versions =
        lp_properties_get(properties, "delta.rowTracking.materializedRowCommitVersionColumnName");
    if (ids && versions &&
        lp_delta_is_enabled(metadata, "rowTracking", "delta.enableRowTracking")) {
        out->row_id_column = ids;
        out->row_version_column = versions;
    }
    out->assigns_row_ids =
        lp_delta_protocol_has(&metadata->protocol, "rowTracking") &&
        !lp_delta_is_enabled(metadata, "rowTracking", "delta.rowTrackingSuspended");
    out->in_commit_timestamps =
        lp_delta_is_enabled(metadata, "inCommitTimestamp", "delta.enableInCommitTimestamps");
    out->shreds_variants =
        lp_delta_is_enabled(metadata, "variantShredding", "delta.enableVariantShredding");
    out->stores_partition_columns =
        lp_delta_protocol_has(&metadata->protocol, "materializePartitionColumns") ||
        lp_delta_is_enabled(metadata, "icebergCompatV1", "delta.enableIcebergCompatV1") ||
        lp_delta_is_enabled(metadata, "icebergCompatV2", "delta.enableIcebergCompatV2") ||
        lp_delta_is_enabled(metadata, "icebergCompatV3", "delta.enableIcebergCompatV3");
    out->v2_checkpoints = lp_delta_protocol_has(&metadata->protocol, "v2Checkpoint") && policy &&
                          lp_cursor_is_word(lp_cursor_of_text(policy), "v2");
}

/* A switch that is neither on nor off might be on for other engines. */
static lp_status check_switches(const lp_properties *properties, lp_error *err)
{
    static const char *const keys[] = {
        "delta.enableRowTracking",     "delta.rowTrackingSuspended",
        "delta.enableIcebergCompatV1", "delta.enableIcebergCompatV2",
        "delta.enableIcebergCompatV3", "delta.enableInCommitTimestamps"};
    for (size_t i = 0; i < LP_COUNT(keys); i++) {
        bool value;
        LP_TRY(lp_properties_boolean(properties, keys[i], &value, err));
    }
    return LP_OK;
}

static lp_status read_codec(const lp_properties *properties, lp_delta_settings *out, lp_error *err)
{
    static const char key[] = "delta.parquet.compression.codec";
    const char *name = lp_properties_get(properties, key);
    if (name && lp_compression_parse(name, &out->compression, err) != LP_OK) {
        return lp_fail(err, LP_REFUSED, "the property %s is '%s', which is no codec that we write",
                       key, name);
    }
    out->has_compression = name != NULL;
    return LP_OK;
}

static lp_status read_values(const lp_properties *properties, lp_delta_settings *out, lp_error *err)
{
    LP_TRY(lp_properties_size(properties, "delta.targetFileSize", &out->target_file_size, err));
    LP_TRY(read_codec(properties, out, err));
    LP_TRY(lp_properties_integer(properties, "delta.dataSkippingNumIndexedCols",
                                 &out->indexed_columns, err));
    LP_TRY(lp_properties_integer(properties, "delta.dataSkippingStringPrefixLength",
                                 &out->string_prefix, err));
    LP_TRY(lp_properties_integer(properties, "delta.checkpointInterval", &out->checkpoint_interval,
                                 err));
    LP_TRY(lp_properties_boolean(properties, "delta.checkpoint.writeStatsAsJson",
                                 &out->stats_as_json, err));
    /* The protocol's default is false and Spark's true, so a table without JSON relies on it. */
    out->stats_as_struct = !out->stats_as_json;
    LP_TRY(lp_properties_boolean(properties, "delta.checkpoint.writeStatsAsStruct",
                                 &out->stats_as_struct, err));
    /* Vectors and row ids need each file's count, so statistics are never dropped altogether. */
    out->stats_as_json = out->stats_as_json || !out->stats_as_struct;
    LP_TRY(lp_delta_properties_duration(properties, "delta.deletedFileRetentionDuration",
                                        &out->tombstone_retention_ms, err));
    return lp_delta_properties_duration(properties, "delta.setTransactionRetentionDuration",
                                        &out->transaction_retention_ms, err);
}

static lp_status check_consistent(const lp_delta_metadata *metadata,
                                  const lp_delta_settings *settings, lp_error *err)
{
    const lp_properties *properties = &metadata->properties;
    const char *formats = lp_properties_get(properties, "delta.universalFormat.enabledFormats");
    const char *mode = lp_properties_get(properties, "delta.columnMapping.mode");
    if (formats && *formats) {
        return lp_fail(err, LP_REFUSED,
                       "delta.universalFormat.enabledFormats is '%s': a commit of ours would leave "
                       "that view of the table stale",
                       formats);
    }
    if (mode && metadata->mapping == LP_DELTA_UNMAPPED &&
        !lp_cursor_is_word(lp_cursor_of_text(mode), "none")) {
        return lp_fail(err, LP_REFUSED,
                       "delta.columnMapping.mode is '%s' but the protocol lacks columnMapping, so "
                       "readers disagree about the columns",
                       mode);
    }
    if (lp_delta_is_enabled(metadata, "rowTracking", "delta.enableRowTracking") &&
        (!settings->row_id_column || !settings->assigns_row_ids)) {
        return lp_fail(err, LP_REFUSED,
                       "delta.enableRowTracking is true, but row tracking is suspended or its "
                       "materialized columns have no names");
    }
    return LP_OK;
}

lp_status lp_delta_settings_read(const lp_delta_metadata *metadata, lp_delta_settings *out,
                                 lp_error *err)
{
    *out = (lp_delta_settings){.indexed_columns = DEFAULT_INDEXED_COLUMNS,
                               .string_prefix = DEFAULT_STRING_PREFIX,
                               .checkpoint_interval = DEFAULT_CHECKPOINT_INTERVAL,
                               .stats_as_json = true,
                               .tombstone_retention_ms = DEFAULT_RETENTION_MS,
                               .transaction_retention_ms = -1};
    read_switches(metadata, out);
    const lp_status values = read_values(&metadata->properties, out, err);
    LP_TRY(lp_delta_protocol_check_writer(&metadata->protocol, err));
    LP_TRY(values);
    LP_TRY(check_switches(&metadata->properties, err));
    return check_consistent(metadata, out, err);
}
