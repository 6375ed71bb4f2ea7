/*
 * checkpoint_schema.c: the columns of a checkpoint (PROTOCOL.md, "Checkpoint Schema").
 */
#include "table/delta/checkpoint.h"
#include "table/delta/stats.h"

typedef enum { TEXT, INT, LONG, FLAG, TEXT_LIST, TEXT_MAP, STRUCT } column_kind;

/* Lists end with a NULL name. */
typedef struct column {
    const char *name;
    column_kind kind;
    const struct column *children;
} column;

static const column VECTOR[] = {
    {"storageType", TEXT, NULL}, {"pathOrInlineDv", TEXT, NULL}, {"offset", INT, NULL},
    {"sizeInBytes", INT, NULL},  {"cardinality", LONG, NULL},    {0},
};

static const column ADD[] = {
    {"path", TEXT, NULL},
    {"partitionValues", TEXT_MAP, NULL},
    {"size", LONG, NULL},
    {"modificationTime", LONG, NULL},
    {"dataChange", FLAG, NULL},
    {"tags", TEXT_MAP, NULL},
    {"deletionVector", STRUCT, VECTOR},
    {"baseRowId", LONG, NULL},
    {"defaultRowCommitVersion", LONG, NULL},
    {"clusteringProvider", TEXT, NULL},
    {0},
};

static const column REMOVE[] = {
    {"path", TEXT, NULL},
    {"deletionTimestamp", LONG, NULL},
    {"dataChange", FLAG, NULL},
    {"extendedFileMetadata", FLAG, NULL},
    {"partitionValues", TEXT_MAP, NULL},
    {"size", LONG, NULL},
    {"deletionVector", STRUCT, VECTOR},
    {"baseRowId", LONG, NULL},
    {"defaultRowCommitVersion", LONG, NULL},
    {0},
};

static const column FORMAT[] = {{"provider", TEXT, NULL}, {"options", TEXT_MAP, NULL}, {0}};

static const column METADATA[] = {
    {"id", TEXT, NULL},
    {"name", TEXT, NULL},
    {"description", TEXT, NULL},
    {"format", STRUCT, FORMAT},
    {"schemaString", TEXT, NULL},
    {"partitionColumns", TEXT_LIST, NULL},
    {"configuration", TEXT_MAP, NULL},
    {"createdTime", LONG, NULL},
    {0},
};

static const column PROTOCOL[] = {
    {"minReaderVersion", INT, NULL},
    {"minWriterVersion", INT, NULL},
    {"readerFeatures", TEXT_LIST, NULL},
    {"writerFeatures", TEXT_LIST, NULL},
    {0},
};

static const column TRANSACTION[] = {
    {"appId", TEXT, NULL}, {"version", LONG, NULL}, {"lastUpdated", LONG, NULL}, {0}};

static const column DOMAIN_METADATA[] = {
    {"domain", TEXT, NULL}, {"configuration", TEXT, NULL}, {"removed", FLAG, NULL}, {0}};

static const column CHECKPOINT_METADATA[] = {
    {"version", LONG, NULL}, {"tags", TEXT_MAP, NULL}, {0}};

static const column SIDECAR[] = {
    {"path", TEXT, NULL},
    {"sizeInBytes", LONG, NULL},
    {"modificationTime", LONG, NULL},
    {"tags", TEXT_MAP, NULL},
    {0},
};

static const column ACTIONS[] = {
    {"add", STRUCT, ADD},
    {"remove", STRUCT, REMOVE},
    {"metaData", STRUCT, METADATA},
    {"protocol", STRUCT, PROTOCOL},
    {"txn", STRUCT, TRANSACTION},
    {"domainMetadata", STRUCT, DOMAIN_METADATA},
    {0},
};

static const column V2_ACTIONS[] = {
    {"checkpointMetadata", STRUCT, CHECKPOINT_METADATA}, {"sidecar", STRUCT, SIDECAR}, {0}};

/* Room for the fields of any action, those added to "add" included. */
enum { MOST_FIELDS = 16 };

/* Running out of memory is sticky: a NULL parent gets no children. */
typedef struct {
    lp_arena *arena;
    int32_t last_id;
    bool failed;
} builder;

static lp_field *add_field(builder *self, lp_field *parent, const char *name, lp_type type,
                           size_t room)
{
    lp_field *children = LP_NEW(self->arena, lp_field, room);
    self->failed = self->failed || !children;
    if (!parent || self->failed) {
        return NULL;
    }
    lp_field *field = &parent->children[parent->child_count++];
    *field = (lp_field){.name = name,
                        .stored_name = name,
                        .id = ++self->last_id,
                        .stored_id = LP_NO_ID,
                        .type = type,
                        .children = children};
    return field;
}

static lp_field *add_plain(builder *self, lp_field *parent, const char *name, lp_type_kind kind,
                           size_t room)
{
    return add_field(self, parent, name, (lp_type){.kind = kind}, room);
}

static void add_columns(builder *self, lp_field *parent, const column *columns)
{
    static const lp_type_kind kinds[] = {
        [TEXT] = LP_TYPE_STRING,  [INT] = LP_TYPE_INT32,      [LONG] = LP_TYPE_INT64,
        [FLAG] = LP_TYPE_BOOLEAN, [TEXT_LIST] = LP_TYPE_LIST, [TEXT_MAP] = LP_TYPE_MAP,
        [STRUCT] = LP_TYPE_STRUCT};
    for (const column *each = columns; each->name; each++) {
        lp_field *field = add_plain(self, parent, each->name, kinds[each->kind],
                                    each->kind >= TEXT_LIST ? MOST_FIELDS : 0);
        if (each->kind == STRUCT) {
            add_columns(self, field, each->children);
        } else if (each->kind == TEXT_LIST) {
            add_plain(self, field, "element", LP_TYPE_STRING, 0);
        } else if (each->kind == TEXT_MAP) {
            lp_field *key = add_plain(self, field, "key", LP_TYPE_STRING, 0);
            add_plain(self, field, "value", LP_TYPE_STRING, 0);
            if (key) {
                key->required = true;
            }
        }
    }
}

/* A struct that nests like `columns`, with their bounds or else their counts. */
static void add_statistic(builder *self, lp_field *parent, const char *name,
                          const lp_field *columns, bool bounds)
{
    lp_field *group = add_plain(self, parent, name, LP_TYPE_STRUCT, columns->child_count);
    for (size_t i = 0; i < columns->child_count; i++) {
        const lp_field *child = &columns->children[i];
        if (child->type.kind == LP_TYPE_STRUCT) {
            add_statistic(self, group, child->stored_name, child, bounds);
        } else if (!bounds) {
            add_plain(self, group, child->stored_name, LP_TYPE_INT64, 0);
        } else if (lp_delta_type_has_bounds(&child->type)) {
            add_field(self, group, child->stored_name, child->type, 0);
        }
    }
    if (group && group->child_count == 0) {
        parent->child_count--;
    }
}

static void add_parsed(builder *self, lp_field *add, const lp_delta_table *table,
                       const lp_field *stats_columns)
{
    const size_t count = table->base.spec->field_count;
    lp_field *values =
        count > 0 ? add_plain(self, add, "partitionValues_parsed", LP_TYPE_STRUCT, count) : NULL;
    for (size_t i = 0; i < count; i++) {
        const lp_field *partition = table->metadata.partition_columns[i];
        add_field(self, values, partition->stored_name, partition->type, 0);
    }
    lp_field *stats = add_plain(self, add, "stats_parsed", LP_TYPE_STRUCT, MOST_FIELDS);
    add_plain(self, stats, "numRecords", LP_TYPE_INT64, 0);
    add_statistic(self, stats, "minValues", stats_columns, true);
    add_statistic(self, stats, "maxValues", stats_columns, true);
    add_statistic(self, stats, "nullCount", stats_columns, false);
    if (lp_delta_protocol_has(&table->metadata.protocol, "deletionVectors")) {
        add_plain(self, stats, "tightBounds", LP_TYPE_BOOLEAN, 0);
    }
}

lp_status lp_delta_checkpoint_schema(const lp_delta_table *table, const lp_field *stats_columns,
                                     lp_arena *arena, lp_field *out, lp_error *err)
{
    const lp_delta_settings *settings = &table->settings;
    builder self = {.arena = arena};
    *out = *table->base.schema;
    out->child_count = 0;
    LP_TRY_ALLOC(out->children = LP_NEW(arena, lp_field, MOST_FIELDS), err);
    add_columns(&self, out, ACTIONS);
    if (settings->v2_checkpoints) {
        add_columns(&self, out, V2_ACTIONS);
    }
    lp_field *add = &out->children[0];
    if (settings->stats_as_json) {
        add_plain(&self, add, "stats", LP_TYPE_STRING, 0);
    }
    if (settings->stats_as_struct) {
        add_parsed(&self, add, table, stats_columns);
    }
    return self.failed ? lp_no_memory(err) : LP_OK;
}
