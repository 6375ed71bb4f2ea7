/*
 * stats_columns.c: which columns of a table have statistics.
 */
#include "table/delta/stats.h"

#include "base/ascii.h"

typedef struct {
    bool *chosen;  /* by field id; a struct stands for all its fields */
    int64_t quota; /* how many more leaves are covered for their place alone; negative for all */
    lp_arena *arena;
    lp_error *err;
} chooser;

/* Takes one name of a path, which backticks may quote. */
static void take_name(lp_cursor *text, lp_buffer *name)
{
    name->len = 0;
    *text = lp_cursor_trim(*text);
    if (!lp_cursor_accept(text, '`')) {
        for (; text->len > 0 && !strchr(".,", text->data[0]); lp_cursor_skip(text, 1)) {
            lp_buffer_byte(name, text->data[0]);
        }
        name->len = lp_cursor_trim(lp_buffer_bytes(name)).len;
        return;
    }
    while (text->len > 0) {
        const uint8_t byte = text->data[0];
        lp_cursor_skip(text, 1);
        if (byte == '`' && !lp_cursor_accept(text, '`')) {
            break;
        }
        lp_buffer_byte(name, byte);
    }
    *text = lp_cursor_trim(*text);
}

/* A list like "a, b.c, `d e`". A name that is no longer in the schema has nothing to cover. */
static lp_status choose_named(chooser *self, const lp_field *root, lp_cursor text)
{
    lp_buffer name = {0};
    do {
        const lp_field *field = root;
        do {
            take_name(&text, &name);
            field = field ? lp_field_child(field, lp_buffer_string(&name)) : NULL;
        } while (lp_cursor_accept(&text, '.'));
        if (field) {
            self->chosen[field->id] = true;
        }
    } while (lp_cursor_accept(&text, ','));
    const lp_status status = lp_buffer_check(&name, self->err);
    lp_buffer_release(&name);
    return status;
}

static void choose_keys(chooser *self, const lp_order *order)
{
    for (size_t i = 0; i < order->key_count; i++) {
        self->chosen[order->keys[i].field_id] = true;
    }
}

/* A list or a map counts as one leaf, as it does in Spark. */
static lp_status keep_chosen(chooser *self, const lp_delta_table *table, const lp_field *parent,
                             bool whole, lp_field *out)
{
    *out = *parent;
    out->child_count = 0;
    LP_TRY_ALLOC(out->children = LP_NEW(self->arena, lp_field, parent->child_count), self->err);
    for (size_t i = 0; i < parent->child_count; i++) {
        const lp_field *child = &parent->children[i];
        lp_field *copy = &out->children[out->child_count];
        const bool chosen = whole || self->chosen[child->id];
        if (child->type.kind == LP_TYPE_STRUCT) {
            LP_TRY(keep_chosen(self, table, child, chosen, copy));
            out->child_count += copy->child_count > 0;
        } else if (child->type.kind != LP_TYPE_VOID &&
                   !lp_delta_is_partition_column(&table->metadata, child)) {
            *copy = *child;
            out->child_count += chosen || self->quota != 0;
            self->quota -= self->quota > 0;
        }
    }
    return LP_OK;
}

lp_status lp_delta_stats_columns(const lp_delta_table *table, lp_arena *arena, lp_field *out,
                                 lp_error *err)
{
    const char *named =
        lp_properties_get(&table->base.properties, "delta.dataSkippingStatsColumns");
    chooser self = {.chosen = LP_NEW(arena, bool, (size_t)table->metadata.schema.last_id + 1),
                    .quota = named ? 0 : table->settings.indexed_columns,
                    .arena = arena,
                    .err = err};
    LP_TRY_ALLOC(self.chosen, err);
    if (named) {
        LP_TRY(choose_named(&self, table->base.schema, lp_cursor_of_text(named)));
    }
    choose_keys(&self, &table->base.layout.clustering);
    choose_keys(&self, &table->base.layout.dynamic);
    return keep_chosen(&self, table, table->base.schema, false, out);
}
