#include "table/iceberg/name_mapping.h"

typedef struct {
    lp_ice_name_mapping *mapping;
    const lp_field *schema;
    lp_arena *arena;
    bool fits; /* so far, every entry has its field where the schema has it */
    lp_error *err;
} indexer;

static lp_status add_entry(indexer *x, int32_t id, lp_json *entry)
{
    int32_t *key = LP_NEW(x->arena, int32_t, 1);
    LP_TRY_ALLOC(key, x->err);
    *key = id;
    lp_map_entry *slot = lp_map_insert(&x->mapping->by_id, lp_cursor_of(key, sizeof *key));
    LP_TRY_ALLOC(slot, x->err);
    slot->value = entry;
    return LP_OK;
}

/* `parent` is NULL beneath a field that has been dropped. */
static lp_status index_by_id(indexer *x, const lp_json *entries, const lp_field *parent, int depth)
{
    for (size_t i = 0; i < lp_json_count(entries) && depth < LP_MAX_NESTING; i++) {
        lp_json *entry = lp_json_at(entries, i);
        const int32_t id = (int32_t)lp_json_integer_or(entry, "field-id", LP_NO_ID);
        const lp_field *field = parent ? lp_ice_find_child(parent, id, i) : NULL;
        x->fits = x->fits && (field || !lp_schema_find_id(x->schema, id));
        LP_TRY(add_entry(x, id, entry));
        LP_TRY(index_by_id(x, lp_json_get(entry, "fields"), field, depth + 1));
    }
    return LP_OK;
}

static lp_status index_by_name(indexer *x, const lp_json *entries, const lp_field *parent)
{
    for (size_t i = 0; i < lp_json_count(entries) && x->fits; i++) {
        lp_json *entry = lp_json_at(entries, i);
        const char *name = lp_json_as_text(lp_json_at(lp_json_get(entry, "names"), 0));
        const lp_field *field = name ? lp_field_child(parent, name) : NULL;
        x->fits = field != NULL;
        if (field) {
            LP_TRY(add_entry(x, field->id, entry));
            LP_TRY(index_by_name(x, lp_json_get(entry, "fields"), field));
        }
    }
    return LP_OK;
}

lp_status lp_ice_name_mapping_read(lp_ice_name_mapping *mapping, const lp_ice_metadata *metadata,
                                   lp_arena *arena, lp_error *err)
{
    *mapping = (lp_ice_name_mapping){0};
    const char *key = LP_ICE_NAME_MAPPING;
    const char *text = lp_properties_get(&metadata->properties, key);
    lp_json *entries;
    if (!text) {
        return LP_OK;
    }
    LP_TRY_NOTE(lp_json_parse(lp_cursor_of_text(text), arena, &entries, err), err,
                "reading the table property %s", key);
    indexer x = {mapping, &metadata->schemas[0].root, arena, true, err};
    LP_TRY(index_by_id(&x, entries, x.schema, 0));
    if (x.fits) {
        return LP_OK;
    }
    /*
     * A field never changes its parent, so these ids are not the table's: some migrations from Hive
     * numbered the mapping before the table numbered its columns. Following them would mix columns
     * up. The names still tell, if every one is the schema's; else there is no mapping.
     */
    lp_ice_name_mapping_release(mapping);
    x.fits = true;
    LP_TRY(index_by_name(&x, entries, x.schema));
    if (!x.fits) {
        lp_ice_name_mapping_release(mapping);
    }
    return LP_OK;
}

lp_status lp_ice_name_mapping_apply(const lp_ice_name_mapping *mapping, lp_field *field,
                                    lp_arena *arena, lp_error *err)
{
    const lp_map_entry *entry =
        lp_map_find(&mapping->by_id, lp_cursor_of(&field->id, sizeof field->id));
    const lp_json *names = lp_json_get(entry ? entry->value : NULL, "names");
    for (size_t i = 0; i < lp_json_count(names); i++) {
        const char *name = lp_json_as_text(lp_json_at(names, i));
        LP_TRY_ALLOC(!name || LP_PUSH(arena, &field->aliases, name), err);
    }
    return LP_OK;
}

lp_json *lp_ice_name_mapping_of(const lp_field *parent, lp_arena *arena)
{
    lp_json *entries = lp_json_array(arena);
    for (size_t i = 0; i < parent->child_count; i++) {
        const lp_field *field = &parent->children[i];
        lp_json *entry = lp_json_push(arena, entries, lp_json_object(arena));
        lp_json_set_integer(arena, entry, "field-id", field->id);
        lp_json_push(arena, lp_json_set(arena, entry, "names", lp_json_array(arena)),
                     lp_json_text(arena, field->name));
        if (lp_field_is_nested(field)) {
            lp_json_set(arena, entry, "fields", lp_ice_name_mapping_of(field, arena));
        }
    }
    return entries;
}

void lp_ice_name_mapping_release(lp_ice_name_mapping *mapping)
{
    lp_map_release(&mapping->by_id);
    *mapping = (lp_ice_name_mapping){0};
}
