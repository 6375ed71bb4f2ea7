#include "table/layout_properties.h"

enum { VERSION = 1 };

typedef struct {
    const lp_properties *properties;
    const lp_field *schema;
    lp_arena *arena;
    lp_layout *layout;
    lp_error *err;
} reader;

static const lp_field *find_stored_id(const lp_field *parent, int64_t id)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const lp_field *child = &parent->children[i];
        const lp_field *found = child->stored_id == id ? child : find_stored_id(child, id);
        if (found) {
            return found;
        }
    }
    return NULL;
}

static const lp_field *find_column(const lp_field *schema, const lp_json *column)
{
    const int64_t id = lp_json_integer_or(column, "id", LP_NO_ID);
    if (id != LP_NO_ID) {
        return find_stored_id(schema, id);
    }
    const lp_json *path = lp_json_get(column, "path");
    const lp_field *field = lp_json_count(path) > 0 ? schema : NULL;
    for (size_t i = 0; field && i < lp_json_count(path); i++) {
        const char *name = lp_json_as_text(lp_json_at(path, i));
        field = name ? lp_field_child(field, name) : NULL;
    }
    return field;
}

static lp_status complain(const reader *r, const char **about, const char *key, const char *fault)
{
    *about = lp_arena_format(r->arena, "the table property %s %s", key, fault);
    return *about ? LP_OK : lp_no_memory(r->err);
}

static lp_status read_order(const reader *r, const char *key, size_t most, lp_order *out)
{
    const char *text = lp_properties_get(r->properties, key);
    if (!text) {
        return LP_OK;
    }
    lp_json *json = NULL;
    const lp_status status = lp_json_parse(lp_cursor_of_text(text), r->arena, &json, r->err);
    if (status == LP_NO_MEMORY) {
        return status;
    }
    const lp_json *columns = status == LP_OK ? lp_json_get(json, "columns") : NULL;
    const size_t count = lp_json_count(columns);
    if (count == 0 || count > most || lp_json_integer_or(json, "version", 0) != VERSION) {
        return complain(r, &r->layout->unsupported, key,
                        "is not in a form that this version of lakepack knows");
    }
    lp_sort_key *keys = LP_NEW(r->arena, lp_sort_key, count);
    LP_TRY_ALLOC(keys, r->err);
    out->keys = keys;
    for (size_t i = 0; i < count; i++) {
        const lp_field *field = find_column(r->schema, lp_json_at(columns, i));
        if (field && lp_field_is_orderable(r->schema, field->id)) {
            keys[out->key_count++].field_id = field->id;
        } else {
            LP_TRY(complain(r, &r->layout->flaw, key, "names a column that is gone"));
        }
    }
    return LP_OK;
}

lp_status lp_layout_read_properties(const lp_properties *properties, const lp_field *schema,
                                    lp_arena *arena, lp_layout *layout, lp_error *err)
{
    const reader r = {properties, schema, arena, layout, err};
    layout->clustering = (lp_order){.kind = LP_ORDER_HILBERT};
    layout->dynamic = (lp_order){0};
    LP_TRY(read_order(&r, LP_CLUSTERING_PROPERTY, LP_MAX_CURVE_KEYS, &layout->clustering));
    return read_order(&r, LP_DYNAMIC_PROPERTY, 1, &layout->dynamic);
}

lp_json *lp_layout_path_to_json(const lp_field *schema, int32_t id, lp_path_names names,
                                lp_arena *arena)
{
    lp_json *path = lp_json_array(arena);
    for (const lp_field *field = schema; (field = lp_field_child_toward(field, id));) {
        const char *name = names == LP_NAMES_STORED ? field->stored_name : field->name;
        lp_json_push(arena, path, lp_json_text(arena, name));
    }
    return path;
}

static lp_json *order_to_json(const lp_order *order, const lp_field *schema, lp_arena *arena)
{
    lp_json *json = lp_json_object(arena);
    lp_json_set_integer(arena, json, "version", VERSION);
    lp_json *columns = lp_json_set(arena, json, "columns", lp_json_array(arena));
    for (size_t i = 0; i < order->key_count; i++) {
        const lp_field *field = lp_schema_find_id(schema, order->keys[i].field_id);
        lp_json *column = lp_json_push(arena, columns, lp_json_object(arena));
        if (field->stored_id != LP_NO_ID) {
            lp_json_set_integer(arena, column, "id", field->stored_id);
        }
        lp_json_set(arena, column, "path",
                    lp_layout_path_to_json(schema, field->id, LP_NAMES_SHOWN, arena));
    }
    return json;
}

static void unset(lp_properties *properties, const char *key)
{
    size_t kept = 0;
    for (size_t i = 0; i < properties->count; i++) {
        if (strcmp(properties->items[i].key, key) != 0) {
            properties->items[kept++] = properties->items[i];
        }
    }
    properties->count = kept;
}

static lp_status store_order(const lp_order *order, const char *key, const lp_field *schema,
                             lp_arena *arena, lp_properties *properties, lp_error *err)
{
    if (!order) {
        return LP_OK;
    }
    if (order->key_count == 0) {
        unset(properties, key);
        return LP_OK;
    }
    const lp_json *json = order_to_json(order, schema, arena);
    LP_TRY(lp_json_check(json, err));
    lp_buffer text = {0};
    lp_status status = lp_json_write(json, LP_JSON_COMPACT, &text, err);
    if (status == LP_OK && !lp_properties_set(properties, arena, key, lp_buffer_string(&text))) {
        status = lp_no_memory(err);
    }
    status = status == LP_OK ? lp_buffer_check(&text, err) : status;
    lp_buffer_release(&text);
    return status;
}

lp_status lp_layout_alter_properties(const lp_alteration *alteration, const lp_field *schema,
                                     lp_arena *arena, lp_properties *properties, lp_error *err)
{
    for (size_t i = 0; i < alteration->unset.count; i++) {
        unset(properties, alteration->unset.items[i]);
    }
    for (size_t i = 0; i < alteration->set.count; i++) {
        const lp_property *property = &alteration->set.items[i];
        LP_TRY_ALLOC(lp_properties_set(properties, arena, property->key, property->value), err);
    }
    LP_TRY(store_order(alteration->clustering, LP_CLUSTERING_PROPERTY, schema, arena, properties,
                       err));
    return store_order(alteration->dynamic, LP_DYNAMIC_PROPERTY, schema, arena, properties, err);
}
