#include "parquet/arrow_schema.h"

#include "codec/crypto.h"
#include "model/schema.h"

/* The members of each table, numbered as in Message.fbs and Schema.fbs. */
enum { MESSAGE_HEADER = 2 };
enum { SCHEMA_FIELDS = 1, SCHEMA_KEYS };
enum { NAME, NULLABLE, TYPE_KIND, TYPE, DICTIONARY, CHILDREN, FIELD_KEYS };
enum { INDEX_TYPE = 1, IS_ORDERED };
enum { INT_BITS, INT_IS_SIGNED };
enum { KEY_NAME, KEY_VALUE };

/* Each type's parameters: the size of a number, or "s" for a string. Parquet has no unions. */
static const char *const TYPE_PARAMETERS[] = {
    [1] = "",   [2] = "41",  [3] = "2",  [4] = "",  [5] = "",  [6] = "",   [7] = "444", [8] = "2",
    [9] = "24", [10] = "2s", [11] = "2", [12] = "", [13] = "", [15] = "4", [16] = "4",  [17] = "1",
    [18] = "2", [19] = "",   [20] = "",  [21] = "", [23] = "", [24] = "",  [25] = "",   [26] = "",
};

/* Places are offsets into the bytes, and zero stands for an absent one. Failure is sticky. */
typedef struct {
    lp_arrow_schema *schema;
    size_t leaves;
    size_t steps_left; /* tables may be shared, so a small buffer could take for ever to walk */
    bool damaged;
    bool out_of_memory;
} walker;

static uint32_t load(walker *self, size_t at, size_t size)
{
    const lp_buffer *bytes = &self->schema->bytes;
    uint32_t value = 0;
    self->damaged |= at > bytes->len || size > bytes->len - at;
    if (!self->damaged) {
        memcpy(&value, bytes->data + at, size);
    }
    return value;
}

static size_t member(walker *self, size_t table, size_t number)
{
    if (table == 0) {
        return 0;
    }
    const size_t offsets = table - (size_t)(int32_t)load(self, table, 4);
    const size_t entry = 4 + 2 * number;
    const size_t offset = entry < load(self, offsets, 2) ? load(self, offsets + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static uint32_t number_in(walker *self, size_t table, size_t number, size_t size)
{
    const size_t at = member(self, table, number);
    return at ? load(self, at, size) : 0;
}

static size_t follow(walker *self, size_t at)
{
    self->damaged |= self->steps_left == 0;
    self->steps_left -= !self->damaged;
    return at ? at + load(self, at, 4) : 0;
}

static size_t object_in(walker *self, size_t table, size_t number)
{
    return follow(self, member(self, table, number));
}

static size_t length_of(walker *self, size_t vector)
{
    return vector ? load(self, vector, 4) : 0;
}

static size_t item_of(walker *self, size_t vector, size_t index)
{
    return follow(self, vector + 4 + 4 * index);
}

static lp_cursor text_in(walker *self, size_t table, size_t number)
{
    const size_t at = object_in(self, table, number);
    const size_t length = length_of(self, at);
    (void)load(self, at + 4 + length, 0);
    return at && !self->damaged ? lp_cursor_of(self->schema->bytes.data + at + 4, length)
                                : lp_cursor_of_text("");
}

static void note_number(walker *self, size_t number)
{
    lp_buffer_varint(&self->schema->columns, number);
}

static void note_text(walker *self, lp_cursor text)
{
    note_number(self, text.len);
    lp_buffer_append(&self->schema->columns, text.data, text.len);
}

static void walk_type(walker *self, size_t field)
{
    const uint32_t kind = number_in(self, field, TYPE_KIND, 1);
    const size_t type = object_in(self, field, TYPE);
    const char *parameters = kind < LP_COUNT(TYPE_PARAMETERS) ? TYPE_PARAMETERS[kind] : NULL;
    self->damaged |= !parameters;
    note_number(self, kind);
    for (size_t i = 0; parameters && parameters[i]; i++) {
        if (parameters[i] == 's') {
            note_text(self, text_in(self, type, i));
        } else {
            /* An absent number has a default, which need not be zero. */
            note_number(self, member(self, type, i) != 0);
            note_number(self, number_in(self, type, i, (size_t)(parameters[i] - '0')));
        }
    }
}

/* Returns whether they list a dictionary's values, as Polars does for an Enum. */
static bool walk_field_keys(walker *self, size_t field)
{
    static const char ENUM_KEY[] = "_PL_ENUM_VALUES";
    const size_t keys = object_in(self, field, FIELD_KEYS);
    bool lists_values = false;
    note_number(self, length_of(self, keys));
    for (size_t i = 0; i < length_of(self, keys) && !self->damaged; i++) {
        const size_t key = item_of(self, keys, i);
        const lp_cursor name = text_in(self, key, KEY_NAME);
        note_text(self, name);
        note_text(self, text_in(self, key, KEY_VALUE));
        lists_values |=
            lp_cursor_is(lp_cursor_of(name.data, LP_MIN(name.len, strlen(ENUM_KEY))), ENUM_KEY);
    }
    return lists_values;
}

static void walk_dictionary(walker *self, size_t field, bool lists_values)
{
    lp_arrow_schema *schema = self->schema;
    const size_t encoding = object_in(self, field, DICTIONARY);
    const size_t index_type = object_in(self, encoding, INDEX_TYPE);
    const bool is_ordered = number_in(self, encoding, IS_ORDERED, 1);
    note_number(self, encoding ? 1 + (size_t)is_ordered : 0);
    schema->has_ordered_dictionary |= is_ordered && !lists_values;
    if (number_in(self, index_type, INT_BITS, 4) > 0 && !lists_values) {
        const lp_arrow_dictionary found = {self->leaves, member(self, index_type, INT_BITS),
                                           number_in(self, index_type, INT_IS_SIGNED, 1)};
        self->out_of_memory |= !LP_PUSH(&schema->arena, &schema->dictionaries, found);
    }
}

static void walk_fields(walker *self, size_t fields, int depth)
{
    self->damaged |= depth > 2 * LP_MAX_NESTING;
    note_number(self, length_of(self, fields));
    for (size_t i = 0; i < length_of(self, fields) && !self->damaged; i++) {
        const size_t field = item_of(self, fields, i);
        const size_t children = object_in(self, field, CHILDREN);
        note_text(self, text_in(self, field, NAME));
        note_number(self, number_in(self, field, NULLABLE, 1));
        walk_type(self, field);
        walk_dictionary(self, field, walk_field_keys(self, field));
        walk_fields(self, children, depth + 1);
        self->leaves += length_of(self, children) == 0;
    }
}

static void walk_message(walker *self)
{
    lp_arrow_schema *out = self->schema;
    /* Since Arrow 0.15, a marker precedes the message's length. */
    const size_t start = load(self, 0, 4) == UINT32_MAX ? 8 : 4;
    const size_t schema = object_in(self, follow(self, start), MESSAGE_HEADER);
    const size_t keys = object_in(self, schema, SCHEMA_KEYS);
    self->damaged |= schema == 0;
    walk_fields(self, object_in(self, schema, SCHEMA_FIELDS), 0);
    for (size_t i = 0; i < length_of(self, keys) && !self->damaged; i++) {
        const size_t pair = item_of(self, keys, i);
        const lp_arrow_key key = {text_in(self, pair, KEY_NAME), text_in(self, pair, KEY_VALUE)};
        self->out_of_memory |= !LP_PUSH(&out->arena, &out->keys, key);
    }
}

lp_status lp_arrow_schema_decode(const char *text, lp_arrow_schema *out, lp_error *err)
{
    *out = (lp_arrow_schema){0};
    walker self = {.schema = out};
    self.damaged = !lp_base64_decode(lp_cursor_of_text(text), &out->bytes);
    self.steps_left = 2 * out->bytes.len;
    walk_message(&self);
    LP_TRY_ALLOC(!self.out_of_memory && !out->bytes.failed && !out->columns.failed, err);
    return self.damaged ? lp_fail(err, LP_CORRUPT, "unreadable " LP_ARROW_SCHEMA_KEY) : LP_OK;
}

bool lp_arrow_schema_set_key(lp_arrow_schema *schema, lp_arrow_key *key, lp_cursor value)
{
    if (value.len > key->value.len || key->value.len == 0) {
        return false;
    }
    uint8_t *at = schema->bytes.data + (key->value.data - schema->bytes.data);
    memset(at, 0, key->value.len);
    memcpy(at, value.data, value.len);
    lp_store_u32(at - 4, (uint32_t)value.len);
    key->value.len = value.len;
    return true;
}

void lp_arrow_schema_fit_indices(lp_arrow_schema *schema, const lp_arrow_dictionary *dictionary,
                                 int64_t values)
{
    uint8_t *at = schema->bytes.data + dictionary->bits_at;
    uint32_t bits = lp_load_u32(at);
    while (bits >= 8 && bits < 32 && values >= INT64_C(1) << (bits - dictionary->is_signed)) {
        bits *= 2;
    }
    lp_store_u32(at, bits);
}

const char *lp_arrow_schema_encode(const lp_arrow_schema *schema, lp_arena *arena)
{
    lp_buffer text = {0};
    lp_base64_encode(lp_buffer_bytes(&schema->bytes), &text);
    const char *copy = text.failed ? NULL : lp_arena_copy(arena, lp_buffer_bytes(&text));
    lp_buffer_release(&text);
    return copy;
}

void lp_arrow_schema_release(lp_arrow_schema *schema)
{
    lp_buffer_release(&schema->bytes);
    lp_buffer_release(&schema->columns);
    lp_arena_release(&schema->arena);
    *schema = (lp_arrow_schema){0};
}
