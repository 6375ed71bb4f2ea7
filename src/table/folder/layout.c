#include "table/folder/layout.h"

#include <strings.h>

#include "base/ascii.h"
#include "model/value_folder.h"
#include "table/folder/names.h"

static const char NULL_NAME[] = "__HIVE_DEFAULT_PARTITION__";

static const lp_type CANDIDATES[] = {
    {.kind = LP_TYPE_INT32},     {.kind = LP_TYPE_INT64},  {.kind = LP_TYPE_DATE},
    {.kind = LP_TYPE_TIMESTAMP}, {.kind = LP_TYPE_DOUBLE},
};

/* In lp_folder_key.possible, beside a bit for each candidate. */
enum { FITS_STORED = 1U << LP_COUNT(CANDIDATES), ALL_NULL = FITS_STORED << 1 };

/* One directory of a path. */
typedef struct {
    const char *key;
    const char *value; /* NULL for null */
    bool is_plain;
} level;

static const char *unescape(lp_cursor text, lp_arena *arena)
{
    if (!memchr(text.data, '%', text.len)) {
        return lp_arena_copy(arena, text);
    }
    lp_buffer plain = {0};
    lp_value_folder_unescape(text, &plain);
    return lp_arena_take(arena, &plain);
}

static lp_status take_level(lp_cursor *path, int depth, lp_arena *arena, level *out, lp_error *err)
{
    const lp_cursor name = lp_path_take_name(path);
    const uint8_t *sign = memchr(name.data, '=', name.len);
    *out = (level){.is_plain = !sign || sign == name.data};
    if (out->is_plain) {
        out->key = lp_arena_format(arena, "dir%d", depth);
        out->value = lp_arena_copy(arena, name);
    } else {
        const size_t length = (size_t)(sign - name.data);
        out->key = unescape(lp_cursor_of(name.data, length), arena);
        out->value = unescape(lp_cursor_of(sign + 1, name.len - length - 1), arena);
    }
    LP_TRY_ALLOC(out->key && out->value, err);
    out->value = !out->is_plain && strcmp(out->value, NULL_NAME) == 0 ? NULL : out->value;
    return LP_OK;
}

static lp_folder_key *find_key(const lp_folder_layout *layout, const level *found)
{
    for (size_t i = 0; i < layout->keys.count; i++) {
        lp_folder_key *key = &layout->keys.items[i];
        if (key->is_plain == found->is_plain && strcasecmp(key->key, found->key) == 0) {
            return key;
        }
    }
    return NULL;
}

/* ---- Inferring ---- */

/* Stricter than parsing, which takes "1e3" for an integer and "nan" for a double. */
static bool looks_like(const lp_type *type, const char *text)
{
    enum { DATE_LENGTH = 10, DOUBLE_DIGITS = 15 };
    const size_t length = strlen(text);
    const char *digits = text + (text[0] == '-');
    switch (type->kind) {
    case LP_TYPE_INT32:
    case LP_TYPE_INT64:
        return digits[strspn(digits, "0123456789")] == '\0';
    case LP_TYPE_DOUBLE:
        return digits[strspn(digits, "0123456789.")] == '\0' && length <= DOUBLE_DIGITS + 1;
    case LP_TYPE_DATE:
        return length == DATE_LENGTH && text[4] == '-';
    default:
        return length > DATE_LENGTH && text[4] == '-';
    }
}

static bool parse(const lp_type *type, const char *text, lp_arena *arena, lp_value *out)
{
    lp_error ignored;
    return lp_value_parse(type, lp_cursor_of_text(text), arena, out, &ignored) == LP_OK;
}

static void narrow(lp_folder_key *key, const char *text, lp_arena *scratch)
{
    lp_value value;
    key->possible &= ~(unsigned)ALL_NULL;
    for (size_t i = 0; i < LP_COUNT(CANDIDATES); i++) {
        if ((key->possible & 1U << i) &&
            !(looks_like(&CANDIDATES[i], text) && parse(&CANDIDATES[i], text, scratch, &value))) {
            key->possible &= ~(1U << i);
        }
    }
    /* A directory named for a day does not say that every row's time is midnight. */
    const lp_type *type = key->stored ? &key->stored->type : NULL;
    if (!type || !parse(type, text, scratch, &value) ||
        (type->kind == LP_TYPE_TIMESTAMP && !looks_like(type, text))) {
        key->possible &= ~(unsigned)FITS_STORED;
    }
}

typedef struct {
    lp_folder_layout *layout;
    const lp_field *data_schema;
    lp_arena *arena;
    lp_arena scratch;
    lp_map spellings; /* a key's index and a value, to the first text that spelled it */
    lp_arena spelling_arena;
} inference;

static lp_status note_level(inference *self, const level *found, lp_error *err)
{
    lp_folder_key *key = find_key(self->layout, found);
    if (!key) {
        const lp_folder_key added = {
            .key = lp_arena_text(self->arena, found->key),
            .is_plain = found->is_plain,
            .stored = self->data_schema ? lp_field_child(self->data_schema, found->key) : NULL,
            .possible = found->is_plain ? 0 : UINT32_MAX,
        };
        LP_TRY_ALLOC(added.key && LP_PUSH(self->arena, &self->layout->keys, added), err);
        key = &self->layout->keys.items[self->layout->keys.count - 1];
    }
    if (found->value && found->value[0]) {
        narrow(key, found->value, &self->scratch);
    }
    return LP_OK;
}

/* Versions 1.1 and 1.10, or the codes 7 and 007, are different things. */
static lp_status keep_distinct(inference *self, const level *found, lp_error *err)
{
    lp_folder_key *key = find_key(self->layout, found);
    lp_value value;
    if (key->stored || key->type.kind == LP_TYPE_STRING || !found->value ||
        !parse(&key->type, found->value, &self->scratch, &value)) {
        return LP_OK;
    }
    const int64_t identity[] = {key - self->layout->keys.items, value.integer};
    const lp_cursor bytes = lp_cursor_of(identity, sizeof identity);
    lp_map_entry *entry = lp_map_insert(&self->spellings, bytes);
    LP_TRY_ALLOC(entry, err);
    if (!entry->value) {
        entry->key.data = (const uint8_t *)lp_arena_copy(&self->spelling_arena, bytes);
        entry->value = lp_arena_text(&self->spelling_arena, found->value);
        LP_TRY_ALLOC(entry->key.data && entry->value, err);
    } else if (strcmp(entry->value, found->value) != 0) {
        key->type = (lp_type){.kind = LP_TYPE_STRING};
    }
    return LP_OK;
}

static lp_status visit_levels(inference *self, const lp_texts *paths,
                              lp_status (*visit)(inference *, const level *, lp_error *),
                              lp_error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        lp_cursor rest = lp_cursor_of_text(paths->items[i]);
        lp_arena_reset(&self->scratch);
        for (int depth = 0; rest.len > 0; depth++) {
            level found;
            LP_TRY(take_level(&rest, depth, &self->scratch, &found, err));
            LP_TRY(visit(self, &found, err));
        }
    }
    return LP_OK;
}

static lp_status settle_key(lp_folder_key *key, lp_arena *arena, lp_error *err)
{
    key->column = key->key;
    key->type = (lp_type){.kind = LP_TYPE_STRING};
    if (key->stored && (key->possible & FITS_STORED)) {
        key->column = key->stored->name;
        key->type = key->stored->type;
        return LP_OK;
    }
    if (key->stored) {
        key->stored = NULL;
        LP_TRY_ALLOC(key->column = lp_arena_format(arena, "%s_folder", key->key), err);
    }
    const unsigned candidates = key->possible & (FITS_STORED - 1);
    if (candidates != 0 && !(key->possible & ALL_NULL)) {
        key->type = CANDIDATES[__builtin_ctz(candidates)];
    }
    return LP_OK;
}

lp_status lp_folder_layout_infer(const lp_texts *paths, const lp_field *data_schema,
                                 lp_arena *arena, lp_folder_layout *out, lp_error *err)
{
    *out = (lp_folder_layout){0};
    inference self = {.layout = out, .data_schema = data_schema, .arena = arena};
    lp_status status = visit_levels(&self, paths, note_level, err);
    for (size_t i = 0; i < out->keys.count && status == LP_OK; i++) {
        status = settle_key(&out->keys.items[i], arena, err);
    }
    if (status == LP_OK) {
        status = visit_levels(&self, paths, keep_distinct, err);
    }
    lp_map_release(&self.spellings);
    lp_arena_release(&self.spelling_arena);
    lp_arena_release(&self.scratch);
    return status;
}

lp_status lp_folder_layout_declare(const lp_field *keys, lp_arena *arena, lp_folder_layout *out,
                                   lp_error *err)
{
    *out = (lp_folder_layout){0};
    for (size_t i = 0; keys && i < keys->child_count; i++) {
        const lp_field *field = &keys->children[i];
        const lp_folder_key key = {.key = field->name, .column = field->name, .type = field->type};
        LP_TRY_ALLOC(LP_PUSH(arena, &out->keys, key), err);
    }
    return LP_OK;
}

/* ---- Using ---- */

static int32_t last_id(const lp_field *field)
{
    return field->child_count > 0 ? last_id(&field->children[field->child_count - 1]) : field->id;
}

lp_status lp_folder_layout_bind(const lp_folder_layout *layout, const lp_field *data_schema,
                                lp_arena *arena, const lp_field **schema,
                                const lp_partition_spec **spec, lp_error *err)
{
    enum { FIRST_PARTITION_ID = 1000 };
    const size_t count = layout->keys.count;
    lp_field *root = LP_NEW(arena, lp_field, 1);
    lp_field *columns = LP_NEW(arena, lp_field, data_schema->child_count + count);
    lp_partition_spec *made = LP_NEW(arena, lp_partition_spec, 1);
    lp_partition_field *fields = LP_NEW(arena, lp_partition_field, count);
    LP_TRY_ALLOC(root && columns && made && fields, err);
    *root = *data_schema;
    root->children = columns;
    for (size_t i = 0; i < data_schema->child_count; i++) {
        columns[i] = data_schema->children[i];
    }
    int32_t id = last_id(data_schema);
    for (size_t i = 0; i < count; i++) {
        const lp_folder_key *key = &layout->keys.items[i];
        if (!key->stored) {
            columns[root->child_count++] = (lp_field){.name = key->column,
                                                      .stored_name = key->column,
                                                      .id = ++id,
                                                      .stored_id = LP_NO_ID,
                                                      .type = key->type};
        }
        fields[i] = (lp_partition_field){.name = key->column,
                                         .id = FIRST_PARTITION_ID + (int32_t)i,
                                         .source_id = key->stored ? key->stored->id : id,
                                         .source_type = key->type,
                                         .type = key->type};
    }
    *made = (lp_partition_spec){.fields = fields, .field_count = count};
    *schema = root;
    *spec = made;
    return LP_OK;
}

/* Gives the partition a spec of its own, in which one more field says nothing. */
static lp_status silence(lp_partition *partition, size_t field, lp_arena *arena, lp_error *err)
{
    const size_t count = partition->spec->field_count;
    lp_partition_spec *spec = LP_NEW(arena, lp_partition_spec, 1);
    lp_partition_field *fields = LP_NEW(arena, lp_partition_field, count);
    LP_TRY_ALLOC(spec && fields, err);
    memcpy(fields, partition->spec->fields, count * sizeof *fields);
    fields[field].transform.kind = LP_TRANSFORM_VOID;
    *spec = (lp_partition_spec){.id = partition->spec->id, .fields = fields, .field_count = count};
    partition->spec = spec;
    return LP_OK;
}

lp_status lp_folder_layout_read(const lp_folder_layout *layout, const lp_partition_spec *spec,
                                const char *path, bool is_start, lp_arena *arena, lp_partition *out,
                                lp_error *err)
{
    const size_t count = layout->keys.count;
    lp_value *values = LP_NEW(arena, lp_value, count);
    const char **spellings = LP_NEW(arena, const char *, count);
    bool *is_spelled = LP_NEW(arena, bool, count);
    LP_TRY_ALLOC(values && spellings && is_spelled, err);
    *out = (lp_partition){.spec = spec, .values = values, .spellings = spellings};
    lp_cursor rest = lp_cursor_of_text(path);
    for (int depth = 0; rest.len > 0; depth++) {
        level found;
        LP_TRY(take_level(&rest, depth, arena, &found, err));
        const lp_folder_key *key = find_key(layout, &found);
        if (key && !is_spelled[key - layout->keys.items]) {
            const bool is_blank =
                found.value && !found.value[0] && key->type.kind != LP_TYPE_STRING;
            is_spelled[key - layout->keys.items] = true;
            spellings[key - layout->keys.items] = is_blank ? NULL : found.value;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const lp_folder_key *key = &layout->keys.items[i];
        const bool is_known = spellings[i] ? parse(&key->type, spellings[i], arena, &values[i])
                                           : is_spelled[i] || !(is_start || key->stored);
        if (!is_known) {
            values[i] = (lp_value){0};
            LP_TRY(silence(out, i, arena, err));
        }
    }
    return LP_OK;
}

/* As Hive's FileUtils.escapePathName. */
static void append_escaped(const char *text, lp_buffer *out)
{
    for (; *text; text++) {
        const uint8_t byte = (uint8_t)*text;
        if (byte < ' ' || strchr("\"#%'*/:=?\\\x7f{[]^", byte)) {
            lp_buffer_format(out, "%%%02X", byte);
        } else {
            lp_buffer_byte(out, byte);
        }
    }
}

void lp_folder_layout_spell(const lp_field *keys, const char *const *values, lp_buffer *out)
{
    for (size_t i = 0; i < keys->child_count; i++) {
        lp_buffer_text(out, i > 0 ? "/" : "");
        append_escaped(keys->children[i].name, out);
        lp_buffer_byte(out, '=');
        append_escaped(values[i] ? values[i] : NULL_NAME, out);
    }
}
