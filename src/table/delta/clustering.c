#include "table/delta/clustering.h"

#include "table/delta/stats.h"
#include "table/layout_properties.h"

static const char PROVIDER[] = "lakepack";

/* The protocol's example lists names; Spark lists paths. Both are physical. */
static const lp_field *find_column(const lp_field *schema, const lp_json *path)
{
    const lp_field *field = schema;
    for (size_t step = 0; field && step < LP_MAX(lp_json_count(path), 1); step++) {
        const char *name = lp_json_as_text(lp_json_count(path) ? lp_json_at(path, step) : path);
        field = name ? lp_delta_stored_child(field, name) : NULL;
    }
    return field;
}

static lp_status read_columns(lp_delta_table *table, const lp_json *columns, lp_error *err)
{
    lp_layout *layout = &table->base.layout;
    lp_sort_key *keys = LP_NEW(&table->arena, lp_sort_key, lp_json_count(columns));
    LP_TRY_ALLOC(keys, err);
    layout->clustering = (lp_order){.kind = LP_ORDER_HILBERT, .keys = keys};
    for (size_t i = 0; i < lp_json_count(columns); i++) {
        const lp_field *field = find_column(table->base.schema, lp_json_at(columns, i));
        if (field && lp_field_is_orderable(table->base.schema, field->id) &&
            i < LP_MAX_CURVE_KEYS) {
            keys[layout->clustering.key_count++].field_id = field->id;
        } else {
            layout->flaw = "the domain " LP_DELTA_CLUSTERING_DOMAIN
                           " names a column that rows cannot be ordered by";
        }
    }
    return LP_OK;
}

lp_status lp_delta_layout_read(lp_delta_table *table, lp_error *err)
{
    lp_table *base = &table->base;
    LP_TRY(lp_layout_read_properties(&base->properties, base->schema, &table->arena, &base->layout,
                                     err));
    const lp_json *domain = lp_map_get(&table->snapshot.domains, LP_DELTA_CLUSTERING_DOMAIN);
    const char *text = lp_json_text_or(domain, "configuration", NULL);
    if (!text) {
        return LP_OK;
    }
    lp_json *configuration;
    const lp_status status =
        lp_json_parse(lp_cursor_of_text(text), &table->arena, &configuration, err);
    if (status != LP_OK) {
        base->layout.unsupported = "the domain " LP_DELTA_CLUSTERING_DOMAIN " cannot be read";
        return status == LP_NO_MEMORY ? status : LP_OK;
    }
    const lp_json *columns = lp_json_get(configuration, "clusteringColumns");
    return lp_json_count(columns) > 0 ? read_columns(table, columns, err) : LP_OK;
}

lp_json *lp_delta_clustering_domain(const lp_delta_table *table, const lp_order *keys,
                                    lp_arena *arena)
{
    lp_json *configuration = lp_json_object(arena);
    lp_json *columns = lp_json_set(arena, configuration, "clusteringColumns", lp_json_array(arena));
    for (size_t i = 0; i < keys->key_count; i++) {
        lp_json_push(arena, columns,
                     lp_layout_path_to_json(table->base.schema, keys->keys[i].field_id,
                                            LP_NAMES_STORED, arena));
    }
    lp_json_set_text(arena, configuration, "domainName", LP_DELTA_CLUSTERING_DOMAIN);
    lp_json *domain = lp_json_object(arena);
    lp_json_set_text(arena, domain, "domain", LP_DELTA_CLUSTERING_DOMAIN);
    lp_json_set(arena, domain, "configuration", lp_delta_stats_text(configuration, arena));
    lp_json_set_boolean(arena, domain, "removed", false);
    return domain;
}

bool lp_delta_is_claimed(const lp_json *add)
{
    const char *provider = lp_json_text_or(add, "clusteringProvider", "");
    return provider[0] && strcmp(provider, PROVIDER) != 0;
}

static lp_json *name_keys(const lp_field *schema, const lp_order *order, lp_arena *arena)
{
    lp_json *names = lp_json_array(arena);
    for (size_t i = 0; i < order->key_count; i++) {
        lp_buffer path = {0};
        lp_schema_format_path(schema, order->keys[i].field_id, &path);
        lp_json_push(arena, names,
                     path.failed ? NULL : lp_json_string(arena, lp_buffer_bytes(&path)));
        lp_buffer_release(&path);
    }
    return lp_delta_stats_text(names, arena);
}

void lp_delta_tag_add(const lp_delta_table *table, const lp_order *order, const char *cube_id,
                      lp_json *add, lp_arena *arena)
{
    if (order->kind == LP_ORDER_LEXICAL) {
        return;
    }
    /* Spark's names for the files of one run along a curve. */
    lp_json *tags = lp_json_set(arena, add, "tags", lp_json_object(arena));
    lp_json_set_text(arena, tags, "ZCUBE_ID", cube_id);
    lp_json_set(arena, tags, "ZCUBE_ZORDER_BY", name_keys(table->base.schema, order, arena));
    lp_json_set_text(arena, tags, "ZCUBE_ZORDER_CURVE",
                     order->kind == LP_ORDER_Z ? "zorder" : "hilbert");
    if (lp_delta_protocol_has(&table->metadata.protocol, "clustering") &&
        lp_order_equals(order, &table->base.layout.clustering)) {
        lp_json_set_text(arena, add, "clusteringProvider", PROVIDER);
    }
}
