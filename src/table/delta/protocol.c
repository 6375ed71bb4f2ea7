#include "table/delta/protocol.h"

/* From these versions on, features are listed and not implied. */
enum { LISTING_READER = 3, LISTING_WRITER = 7, MAPPING_READER = 2 };

static const struct {
    const char *name;
    int implied_from; /* the writer version that brings it unlisted, or zero */
    bool binds_readers;
} KNOWN[] = {
    {"appendOnly", 2, false},
    {"invariants", 2, false},
    {"checkConstraints", 3, false},
    {"changeDataFeed", 4, false},
    {"generatedColumns", 4, false},
    {"columnMapping", 5, true},
    {"identityColumns", 6, false},
    {"allowColumnDefaults", 0, false},
    {"checkpointProtection", 0, false},
    {"clustering", 0, false},
    {"deletionVectors", 0, true},
    {"domainMetadata", 0, false},
    {"icebergCompatV1", 0, false},
    {"icebergCompatV2", 0, false},
    {"icebergCompatV3", 0, false},
    {"inCommitTimestamp", 0, false},
    {"materializePartitionColumns", 0, false},
    {"rowTracking", 0, false},
    {"timestampNtz", 0, true},
    {"typeWidening", 0, true},
    {"typeWidening-preview", 0, true},
    {"v2Checkpoint", 0, true},
    {"vacuumProtocolCheck", 0, true},
    {"variantShredding", 0, true},
    {"variantShredding-preview", 0, true},
    {"variantType", 0, true},
    {"variantType-preview", 0, true},
};

static lp_status check_known(const char *name, const char *role, lp_error *err)
{
    for (size_t i = 0; i < LP_COUNT(KNOWN); i++) {
        if (strcmp(KNOWN[i].name, name) == 0) {
            return LP_OK;
        }
    }
    const bool managed =
        lp_starts_with(name, "catalog") || lp_starts_with(name, "coordinatedCommits");
    return lp_fail(err, LP_REFUSED, "the Delta %s feature '%s' is not supported%s", role, name,
                   managed ? ": the table's commits belong to its catalog" : "");
}

static bool lists(const lp_delta_protocol *protocol, const char *name)
{
    for (size_t i = 0; i < protocol->features.count; i++) {
        if (strcmp(protocol->features.items[i], name) == 0) {
            return true;
        }
    }
    return false;
}

static lp_status add_feature(lp_delta_protocol *protocol, const char *name, lp_arena *arena,
                             lp_error *err)
{
    LP_TRY_ALLOC(lists(protocol, name) || LP_PUSH(arena, &protocol->features, name), err);
    return LP_OK;
}

static lp_status add_listed(lp_delta_protocol *protocol, const lp_json *names, lp_arena *arena,
                            lp_error *err)
{
    if (names && names->kind != LP_JSON_ARRAY) {
        return lp_fail(err, LP_CORRUPT, "the protocol's features are not a list");
    }
    for (size_t i = 0; i < lp_json_count(names); i++) {
        const char *name = lp_json_as_text(lp_json_at(names, i));
        if (!name) {
            return lp_fail(err, LP_CORRUPT, "the protocol has a feature without a name");
        }
        LP_TRY(add_feature(protocol, name, arena, err));
    }
    return LP_OK;
}

static lp_status add_implied(lp_delta_protocol *protocol, lp_arena *arena, lp_error *err)
{
    for (size_t i = 0; i < LP_COUNT(KNOWN); i++) {
        const int from = KNOWN[i].implied_from;
        const bool implied = KNOWN[i].binds_readers ? protocol->reader_version == MAPPING_READER
                                                    : protocol->writer_version >= from &&
                                                          protocol->writer_version < LISTING_WRITER;
        if (from > 0 && implied) {
            LP_TRY(add_feature(protocol, KNOWN[i].name, arena, err));
        }
    }
    return LP_OK;
}

lp_status lp_delta_protocol_parse(const lp_json *json, lp_arena *arena, lp_delta_protocol *out,
                                  lp_error *err)
{
    *out = (lp_delta_protocol){0};
    LP_TRY(lp_json_need_integer(json, "minReaderVersion", &out->reader_version, err));
    LP_TRY(lp_json_need_integer(json, "minWriterVersion", &out->writer_version, err));
    if (out->reader_version > LISTING_READER) {
        return lp_fail(err, LP_REFUSED,
                       "Delta reader version %" PRId64 " is not supported; the highest is %d",
                       out->reader_version, LISTING_READER);
    }
    LP_TRY(add_listed(out, lp_json_get(json, "readerFeatures"), arena, err));
    for (size_t i = 0; i < out->features.count; i++) {
        LP_TRY(check_known(out->features.items[i], "reader", err));
    }
    LP_TRY(add_listed(out, lp_json_get(json, "writerFeatures"), arena, err));
    return add_implied(out, arena, err);
}

lp_status lp_delta_protocol_check_writer(const lp_delta_protocol *protocol, lp_error *err)
{
    if (protocol->writer_version > LISTING_WRITER) {
        return lp_fail(err, LP_REFUSED,
                       "Delta writer version %" PRId64 " is not supported; the highest is %d",
                       protocol->writer_version, LISTING_WRITER);
    }
    for (size_t i = 0; i < protocol->features.count; i++) {
        LP_TRY(check_known(protocol->features.items[i], "writer", err));
    }
    return LP_OK;
}

bool lp_delta_protocol_has(const lp_delta_protocol *protocol, const char *feature)
{
    const size_t length = strlen(feature);
    for (size_t i = 0; i < protocol->features.count; i++) {
        const char *name = protocol->features.items[i];
        if (lp_starts_with(name, feature) &&
            (!name[length] || strcmp(name + length, "-preview") == 0)) {
            return true;
        }
    }
    return false;
}

bool lp_delta_protocol_equal(const lp_delta_protocol *a, const lp_delta_protocol *b)
{
    bool equal = a->reader_version == b->reader_version && a->writer_version == b->writer_version &&
                 a->features.count == b->features.count;
    for (size_t i = 0; equal && i < a->features.count; i++) {
        equal = lists(b, a->features.items[i]);
    }
    return equal;
}

bool lp_delta_protocol_covers(const lp_delta_protocol *wider, const lp_delta_protocol *other)
{
    bool covers = true;
    for (size_t i = 0; covers && i < other->features.count; i++) {
        covers = lists(wider, other->features.items[i]);
    }
    return covers;
}

static void list_feature(lp_json *protocol, const char *name, lp_arena *arena)
{
    lp_json *readers = lp_json_get(protocol, "readerFeatures");
    lp_json_push(arena, lp_json_get(protocol, "writerFeatures"), lp_json_text(arena, name));
    for (size_t i = 0; readers && i < LP_COUNT(KNOWN); i++) {
        if (KNOWN[i].binds_readers && strcmp(KNOWN[i].name, name) == 0) {
            lp_json_push(arena, readers, lp_json_text(arena, name));
        }
    }
}

lp_json *lp_delta_protocol_merge(const lp_delta_protocol *a, const lp_delta_protocol *b,
                                 lp_arena *arena)
{
    const int64_t reader = LP_MAX(a->reader_version, b->reader_version);
    const int64_t writer = LP_MAX(a->writer_version, b->writer_version);
    lp_json *json = lp_json_object(arena);
    lp_json_set_integer(arena, json, "minReaderVersion", reader);
    lp_json_set_integer(arena, json, "minWriterVersion", writer);
    if (writer < LISTING_WRITER) {
        return json;
    }
    if (reader >= LISTING_READER) {
        lp_json_set(arena, json, "readerFeatures", lp_json_array(arena));
    }
    lp_json_set(arena, json, "writerFeatures", lp_json_array(arena));
    for (size_t i = 0; i < a->features.count; i++) {
        list_feature(json, a->features.items[i], arena);
    }
    for (size_t i = 0; i < b->features.count; i++) {
        if (!lists(a, b->features.items[i])) {
            list_feature(json, b->features.items[i], arena);
        }
    }
    return json;
}
