/*
 * alter.c: changes to a table's properties and clustering keys.
 */
#include "base/ascii.h"
#include "table/delta/clustering.h"
#include "table/delta/commit.h"
#include "table/delta/stats.h"
#include "table/layout_properties.h"

enum { LISTING_WRITER = 7 };

/* The values of the actions to commit; NULL for one that is not needed. */
typedef struct {
    lp_delta_table *table;
    lp_json *protocol;
    lp_json *metadata;
    lp_json *domain;
    const char *upgrade;
} amendment;

/*
 * Properties that take more than being set. One without a feature also needs files or the schema
 * rewritten, or rows checked; one with a feature may be switched on only where that is supported.
 */
static const struct {
    const char *prefix;
    const char *feature;
} GUARDED[] = {
    {"delta.appendOnly", "appendOnly"},
    {"delta.checkpointPolicy", "v2Checkpoint"},
    {"delta.enableChangeDataFeed", "changeDataFeed"},
    {"delta.enableDeletionVectors", "deletionVectors"},
    {"delta.enableTypeWidening", "typeWidening"},
    {"delta.enableVariantShredding", "variantShredding"},
    {"delta.columnMapping.", NULL},
    {"delta.constraints.", NULL},
    {"delta.coordinatedCommits.", NULL},
    {"delta.enableIcebergCompat", NULL},
    {"delta.enableInCommitTimestamps", NULL},
    {"delta.enableRowTracking", NULL},
    {"delta.feature.", NULL},
    {"delta.inCommitTimestamp", NULL},
    {"delta.minReaderVersion", NULL},
    {"delta.minWriterVersion", NULL},
    {"delta.requireCheckpointProtection", NULL},
    {"delta.rowTracking", NULL},
    {"delta.universalFormat.", NULL},
};

/* `value` is NULL for a property that is removed. */
static lp_status check_property(const lp_delta_table *table, const char *key, const char *value,
                                lp_error *err)
{
    const lp_cursor word = lp_cursor_of_text(value ? value : "false");
    const bool is_off = lp_cursor_is_word(word, "false") || lp_cursor_is_word(word, "classic");
    for (size_t i = 0; i < LP_COUNT(GUARDED); i++) {
        const size_t length = LP_MIN(strlen(key), strlen(GUARDED[i].prefix));
        const char *feature = GUARDED[i].feature;
        if (lp_cursor_is_word(lp_cursor_of(key, length), GUARDED[i].prefix) &&
            !(feature && (is_off || lp_delta_protocol_has(&table->metadata.protocol, feature)))) {
            return lp_fail(err, LP_REFUSED,
                           "changing %s is not supported: it needs a change to the table's "
                           "protocol, schema or files",
                           key);
        }
    }
    return LP_OK;
}

/* Checks each property of `one` that `other` does not have with the same value. */
static lp_status check_differences(const lp_delta_table *table, const lp_properties *one,
                                   const lp_properties *other, const lp_properties *next,
                                   bool *differs, lp_error *err)
{
    for (size_t i = 0; i < one->count; i++) {
        const char *key = one->items[i].key;
        const char *value = lp_properties_get(other, key);
        if (!value || strcmp(value, one->items[i].value) != 0) {
            *differs = true;
            LP_TRY(check_property(table, key, lp_properties_get(next, key), err));
        }
    }
    return LP_OK;
}

static lp_status amend_properties(amendment *self, const lp_alteration *alteration, lp_error *err)
{
    lp_delta_table *table = self->table;
    lp_arena *arena = &table->arena;
    const lp_properties *now = &table->base.properties;
    lp_delta_metadata next = table->metadata;
    next.properties = (lp_properties){0};
    for (size_t i = 0; i < now->count; i++) {
        LP_TRY_ALLOC(LP_PUSH(arena, &next.properties, now->items[i]), err);
    }
    LP_TRY(
        lp_layout_alter_properties(alteration, table->base.schema, arena, &next.properties, err));
    bool differs = false;
    LP_TRY(check_differences(table, now, &next.properties, &next.properties, &differs, err));
    LP_TRY(check_differences(table, &next.properties, now, &next.properties, &differs, err));
    if (!differs) {
        return LP_OK;
    }
    LP_TRY(lp_delta_settings_read(&next, &(lp_delta_settings){0}, err));
    self->metadata = lp_json_clone(arena, table->snapshot.metadata);
    lp_json *map = lp_json_set(arena, self->metadata, "configuration", lp_json_object(arena));
    for (size_t i = 0; i < next.properties.count; i++) {
        lp_json_set_text(arena, map, next.properties.items[i].key, next.properties.items[i].value);
    }
    return lp_json_check(self->metadata, err);
}

/* From writer version 7 on, the features that the old version implied must be listed. */
static lp_status amend_protocol(amendment *self, lp_error *err)
{
    static const char *const needed[] = {"domainMetadata", "clustering"};
    lp_arena *arena = &self->table->arena;
    const lp_delta_protocol *now = &self->table->metadata.protocol;
    self->protocol = lp_json_clone(arena, self->table->snapshot.protocol);
    lp_json_set_integer(arena, self->protocol, "minWriterVersion", LISTING_WRITER);
    lp_json *features = lp_json_set(arena, self->protocol, "writerFeatures", lp_json_array(arena));
    for (size_t i = 0; i < now->features.count; i++) {
        lp_json_push(arena, features, lp_json_text(arena, now->features.items[i]));
    }
    for (size_t i = 0; i < LP_COUNT(needed); i++) {
        if (!lp_delta_protocol_has(now, needed[i])) {
            lp_json_push(arena, features, lp_json_text(arena, needed[i]));
        }
    }
    self->upgrade = lp_arena_format(
        arena,
        "The table's protocol, now at writer version %" PRId64 ", will need writer version 7 with "
        "the features clustering and domainMetadata. Writers that lack them (Delta on Spark before "
        "3.1, and delta-rs) can then no longer write to it. Readers are not affected. lakepack "
        "cannot undo this.",
        now->writer_version);
    LP_TRY_ALLOC(self->upgrade, err);
    return lp_json_check(self->protocol, err);
}

static lp_status reject_key(const lp_delta_table *table, int32_t id, lp_status status,
                            const char *reason, lp_error *err)
{
    lp_buffer name = {0};
    lp_schema_format_path(table->base.schema, id, &name);
    lp_error_set(err, "no query could skip files by '%s': %s", lp_buffer_string(&name), reason);
    lp_buffer_release(&name);
    return status;
}

/* Without bounds a layout gains nothing, and the domain's protocol wants them of every writer. */
static lp_status check_keys(lp_delta_table *table, const lp_order *keys, lp_error *err)
{
    if (!keys || keys->key_count == 0) {
        return LP_OK;
    }
    lp_field covered;
    LP_TRY(lp_delta_stats_columns(table, &table->arena, &covered, err));
    for (size_t i = 0; i < keys->key_count; i++) {
        const int32_t id = keys->keys[i].field_id;
        if (!lp_delta_type_has_bounds(&lp_schema_find_id(table->base.schema, id)->type)) {
            return reject_key(table, id, LP_USAGE,
                              "Delta keeps no bounds for its type; choose a number, a time or text",
                              err);
        }
        if (!lp_schema_find_id(&covered, id)) {
            return reject_key(table, id, LP_REFUSED,
                              "the table keeps no statistics for it; first add it to the property "
                              "delta.dataSkippingStatsColumns",
                              err);
        }
    }
    return LP_OK;
}

static lp_status amend_domain(amendment *self, const lp_order *keys, lp_error *err)
{
    lp_delta_table *table = self->table;
    const lp_layout *now = &table->base.layout;
    const bool is_supported = lp_delta_protocol_has(&table->metadata.protocol, "clustering");
    if (is_supported ? lp_order_equals(keys, &now->clustering) && !now->flaw && !now->unsupported
                     : keys->key_count == 0) {
        return LP_OK;
    }
    self->domain = lp_delta_clustering_domain(table, keys, &table->arena);
    LP_TRY(lp_json_check(self->domain, err));
    return is_supported ? LP_OK : amend_protocol(self, err);
}

static lp_status amend(amendment *self, const lp_alteration *alteration, lp_error *err)
{
    if (alteration->spec || alteration->sort_order) {
        return lp_fail(err, LP_REFUSED,
                       "a Delta table has no sort order, and its partitions cannot change");
    }
    LP_TRY(check_keys(self->table, alteration->clustering, err));
    LP_TRY(check_keys(self->table, alteration->dynamic, err));
    lp_alteration of_properties = *alteration;
    /* A partitioned table may not have the domain. */
    if (alteration->clustering && self->table->base.spec->field_count == 0) {
        LP_TRY(amend_domain(self, alteration->clustering, err));
        of_properties.clustering = &(const lp_order){0};
        return amend_properties(self, &of_properties, err);
    }
    return amend_properties(self, alteration, err);
}

lp_status lp_delta_check_alteration(lp_table *base, const lp_alteration *alteration,
                                    const char **upgrade, lp_error *err)
{
    amendment self = {.table = (lp_delta_table *)base};
    LP_TRY(base->ops->check_writable(base, err));
    LP_TRY(amend(&self, alteration, err));
    *upgrade = self.upgrade;
    return LP_OK;
}

/* Our actions replace the table's whole, so they would undo any change made since. */
static lp_status check_winner(void *argument, const lp_delta_entry *winner, lp_error *err)
{
    (void)argument;
    bool overlaps = winner->protocol || winner->metadata;
    for (size_t i = 0; i < winner->domains.count; i++) {
        const char *name = lp_json_text_or(winner->domains.items[i], "domain", "");
        overlaps = overlaps || strcmp(name, LP_DELTA_CLUSTERING_DOMAIN) == 0;
    }
    return overlaps ? lp_fail(err, LP_CONFLICT,
                              "another writer altered the table meanwhile, in version %" PRId64,
                              winner->file.version)
                    : LP_OK;
}

static lp_status write_actions(void *argument, lp_delta_draft *draft, lp_error *err)
{
    const amendment *self = argument;
    const lp_json_member actions[] = {{"protocol", self->protocol},
                                      {"metaData", self->metadata},
                                      {"domainMetadata", self->domain}};
    for (size_t i = 0; i < LP_COUNT(actions); i++) {
        if (actions[i].value) {
            LP_TRY(lp_delta_action_write(actions[i].key, actions[i].value, &draft->arena,
                                         &draft->actions, err));
        }
    }
    return LP_OK;
}

lp_status lp_delta_alter(lp_delta_table *table, const lp_change *change, lp_commit_result *out,
                         lp_error *err)
{
    amendment self = {.table = table};
    LP_TRY(amend(&self, change->alteration, err));
    if (!self.metadata && !self.domain) {
        return LP_OK;
    }
    const lp_delta_transaction transaction = {.operation =
                                                  self.domain ? "CLUSTER BY" : "SET TBLPROPERTIES",
                                              .parameters = &change->parameters,
                                              .rebase = check_winner,
                                              .write = write_actions,
                                              .argument = &self};
    return lp_delta_commit(table, &transaction, out, err);
}
