#include "parquet/schema_thrift.h"

#include "model/facts.h"

enum {
    DEEPEST_NODE = 2 * LP_MAX_NESTING + 2,
    NO_CONVERTED_TYPE = -1,
    CONVERTED_DECIMAL = 5,
};

/* By ConvertedType. MAP_KEY_VALUE (2) stood on maps in old files, and is read as MAP. */
static const lp_pq_logical converted_types[] = {
    {.kind = LP_PQ_STRING},
    {.kind = LP_PQ_MAP},
    {.kind = LP_PQ_MAP},
    {.kind = LP_PQ_LIST},
    {.kind = LP_PQ_ENUM},
    {.kind = LP_PQ_DECIMAL},
    {.kind = LP_PQ_DATE},
    {.kind = LP_PQ_TIME, .unit = LP_PQ_MILLIS, .utc = true},
    {.kind = LP_PQ_TIME, .unit = LP_PQ_MICROS, .utc = true},
    {.kind = LP_PQ_TIMESTAMP, .unit = LP_PQ_MILLIS, .utc = true},
    {.kind = LP_PQ_TIMESTAMP, .unit = LP_PQ_MICROS, .utc = true},
    {.kind = LP_PQ_INTEGER, .bits = 8, .is_unsigned = true},
    {.kind = LP_PQ_INTEGER, .bits = 16, .is_unsigned = true},
    {.kind = LP_PQ_INTEGER, .bits = 32, .is_unsigned = true},
    {.kind = LP_PQ_INTEGER, .bits = 64, .is_unsigned = true},
    {.kind = LP_PQ_INTEGER, .bits = 8},
    {.kind = LP_PQ_INTEGER, .bits = 16},
    {.kind = LP_PQ_INTEGER, .bits = 32},
    {.kind = LP_PQ_INTEGER, .bits = 64},
    {.kind = LP_PQ_JSON},
    {.kind = LP_PQ_BSON},
    {.kind = LP_PQ_INTERVAL},
};

/* ---- Decoding ---- */

typedef struct {
    lp_thrift_reader *in;
    lp_arena *arena;
    size_t unclaimed; /* elements of the list that no group has counted as a child */
    bool out_of_memory;
} decoder;

static const char *decode_text(decoder *self, lp_thrift_type type)
{
    const char *text = lp_arena_copy(self->arena, lp_thrift_binary(self->in, type));
    self->out_of_memory |= !text;
    return text;
}

static lp_pq_time_unit decode_time_unit(lp_thrift_reader *in, lp_thrift_type type)
{
    lp_thrift_field field = {0};
    int unit = 0;
    lp_thrift_struct(in, type);
    while (lp_thrift_next(in, &field)) {
        unit = field.id;
        lp_thrift_skip(in, field.type);
    }
    if (unit < LP_PQ_MILLIS || unit > LP_PQ_NANOS) {
        lp_thrift_reject(in);
        return LP_PQ_MICROS;
    }
    return unit;
}

static void decode_parameter(decoder *self, lp_thrift_field field, lp_pq_logical *logical)
{
    lp_thrift_reader *in = self->in;
    const lp_pq_logical_kind kind = logical->kind;
    const bool is_time = kind == LP_PQ_TIME || kind == LP_PQ_TIMESTAMP;
    if (kind == LP_PQ_DECIMAL && field.id == 1) {
        logical->scale = lp_thrift_i32(in, field.type);
    } else if (kind == LP_PQ_DECIMAL && field.id == 2) {
        logical->precision = lp_thrift_i32(in, field.type);
    } else if (is_time && field.id == 1) {
        logical->utc = lp_thrift_bool(in, field.type);
    } else if (is_time && field.id == 2) {
        logical->unit = decode_time_unit(in, field.type);
    } else if (kind == LP_PQ_INTEGER && field.id == 1) {
        logical->bits = lp_thrift_i32(in, field.type);
    } else if (kind == LP_PQ_INTEGER && field.id == 2) {
        logical->is_unsigned = !lp_thrift_bool(in, field.type);
    } else if ((kind == LP_PQ_GEOMETRY || kind == LP_PQ_GEOGRAPHY) && field.id == 1) {
        logical->crs = decode_text(self, field.type);
    } else if (kind == LP_PQ_GEOGRAPHY && field.id == 2) {
        logical->algorithm = lp_thrift_i32(in, field.type);
    } else {
        lp_thrift_skip(in, field.type);
    }
}

static void decode_logical(decoder *self, lp_thrift_type type, lp_pq_logical *logical)
{
    lp_thrift_reader *in = self->in;
    const uint8_t *start = in->rest.data;
    lp_thrift_field choice = {0};
    lp_thrift_struct(in, type);
    while (lp_thrift_next(in, &choice) && lp_thrift_struct(in, choice.type)) {
        const bool known = choice.id > 0 && choice.id < LP_PQ_UNRECOGNISED;
        *logical = (lp_pq_logical){.kind = known ? choice.id : LP_PQ_UNRECOGNISED};
        lp_thrift_field field = {0};
        while (lp_thrift_next(in, &field)) {
            decode_parameter(self, field, logical);
        }
    }
    if (logical->kind == LP_PQ_UNRECOGNISED) {
        logical->encoded = lp_cursor_of(start, (size_t)(in->rest.data - start));
    } else if ((logical->kind == LP_PQ_TIME || logical->kind == LP_PQ_TIMESTAMP) &&
               !logical->unit) {
        lp_thrift_reject(in);
    }
}

static bool is_sound(const lp_pq_node *node)
{
    return node->name && node->physical >= LP_PQ_GROUP && node->physical <= LP_PQ_FIXED &&
           node->repetition <= LP_PQ_REPEATED &&
           (node->physical != LP_PQ_FIXED || node->length > 0);
}

/* Returns its number of children. */
static int32_t decode_element(decoder *self, lp_pq_node *node)
{
    lp_thrift_reader *in = self->in;
    *node = (lp_pq_node){.field_id = LP_NO_ID, .physical = LP_PQ_GROUP};
    int32_t children = 0;
    int32_t converted = NO_CONVERTED_TYPE;
    lp_pq_logical decimal = {.kind = LP_PQ_DECIMAL};
    lp_thrift_field field = {0};
    while (lp_thrift_next(in, &field)) {
        switch (field.id) {
        case 1:
            node->physical = lp_thrift_i32(in, field.type);
            break;
        case 2:
            node->length = lp_thrift_i32(in, field.type);
            break;
        case 3:
            node->repetition = lp_thrift_i32(in, field.type);
            break;
        case 4:
            node->name = decode_text(self, field.type);
            break;
        case 5:
            children = lp_thrift_i32(in, field.type);
            break;
        case 6:
            converted = lp_thrift_i32(in, field.type);
            break;
        case 7:
            decimal.scale = lp_thrift_i32(in, field.type);
            break;
        case 8:
            decimal.precision = lp_thrift_i32(in, field.type);
            break;
        case 9:
            node->field_id = lp_thrift_i32(in, field.type);
            break;
        case 10:
            decode_logical(self, field.type, &node->logical);
            break;
        default:
            lp_thrift_skip(in, field.type);
        }
    }
    if (!node->logical.kind && converted >= 0 && (size_t)converted < LP_COUNT(converted_types)) {
        node->logical = converted == CONVERTED_DECIMAL ? decimal : converted_types[converted];
    }
    if (children > 0) {
        node->physical = LP_PQ_GROUP; /* some writers give groups a type */
    }
    if (node->physical != LP_PQ_FIXED) {
        node->length = 0;
    }
    return children;
}

static lp_status decode_node(decoder *self, int depth, lp_pq_node *node, lp_error *err)
{
    if (depth > DEEPEST_NODE) {
        return lp_fail(err, LP_REFUSED, "columns are nested more than %d deep", LP_MAX_NESTING);
    }
    const int32_t children = decode_element(self, node);
    LP_TRY_ALLOC(!self->out_of_memory, err);
    if (depth == 0) {
        node->repetition = LP_PQ_REQUIRED; /* writers put anything on the root */
        node->physical = LP_PQ_GROUP;
    }
    if (!is_sound(node) || children < 0 || (size_t)children > self->unclaimed) {
        lp_thrift_reject(self->in);
    }
    LP_TRY(lp_thrift_check(self->in, "schema", err));
    if (children == 0) {
        return LP_OK;
    }
    node->child_count = (size_t)children;
    self->unclaimed -= node->child_count;
    LP_TRY_ALLOC(node->children = LP_NEW(self->arena, lp_pq_node, node->child_count), err);
    for (size_t i = 0; i < node->child_count; i++) {
        LP_TRY(decode_node(self, depth + 1, &node->children[i], err));
    }
    return LP_OK;
}

lp_status lp_pq_schema_decode(lp_thrift_reader *in, lp_thrift_type type, lp_arena *arena,
                              lp_pq_schema *out, lp_error *err)
{
    const size_t count = lp_thrift_struct_list(in, type);
    if (count == 0) {
        return lp_fail(err, LP_CORRUPT, "damaged schema");
    }
    if (count - 1 > LP_MAX_FILE_FIELDS) {
        return lp_fail(err, LP_REFUSED, "the file has more than %d fields", LP_MAX_FILE_FIELDS);
    }
    decoder self = {.in = in, .arena = arena, .unclaimed = count - 1};
    lp_pq_node *root = LP_NEW(arena, lp_pq_node, 1);
    LP_TRY_ALLOC(root, err);
    LP_TRY(decode_node(&self, 0, root, err));
    if (self.unclaimed > 0) {
        return lp_fail(err, LP_CORRUPT, "damaged schema: it has more than one root");
    }
    return lp_pq_schema_index(root, arena, out, err);
}

/* ---- Encoding ---- */

/* LogicalTypes.md asks for the old annotation on local times too, so `utc` is not compared. */
static int32_t converted_type_of(const lp_pq_logical *logical)
{
    for (size_t i = 0; i < LP_COUNT(converted_types); i++) {
        const lp_pq_logical *old = &converted_types[i];
        if (old->kind == logical->kind && old->unit == logical->unit &&
            old->bits == logical->bits && old->is_unsigned == logical->is_unsigned) {
            return (int32_t)i;
        }
    }
    return NO_CONVERTED_TYPE;
}

static void encode_parameters(const lp_pq_logical *logical, lp_thrift_writer *out)
{
    switch (logical->kind) {
    case LP_PQ_DECIMAL:
        lp_thrift_put_i32(out, 1, logical->scale);
        lp_thrift_put_i32(out, 2, logical->precision);
        break;
    case LP_PQ_TIME:
    case LP_PQ_TIMESTAMP:
        lp_thrift_put_bool(out, 1, logical->utc);
        lp_thrift_put_choice(out, 2, (int)logical->unit);
        break;
    case LP_PQ_INTEGER:
        lp_thrift_put_header(out, 1, LP_THRIFT_I8);
        lp_buffer_byte(out->out, (uint8_t)logical->bits);
        lp_thrift_put_bool(out, 2, !logical->is_unsigned);
        break;
    case LP_PQ_VARIANT:
        lp_thrift_put_header(out, 1, LP_THRIFT_I8);
        lp_buffer_byte(out->out, 1); /* the version of the variant specification */
        break;
    case LP_PQ_GEOMETRY:
    case LP_PQ_GEOGRAPHY:
        if (logical->crs) {
            lp_thrift_put_text(out, 1, logical->crs);
        }
        if (logical->algorithm) {
            lp_thrift_put_i32(out, 2, logical->algorithm);
        }
        break;
    default:
        break;
    }
}

static void encode_logical(const lp_pq_logical *logical, lp_thrift_writer *element, int id)
{
    if (logical->kind == LP_PQ_UNANNOTATED || logical->kind == LP_PQ_INTERVAL) {
        return;
    }
    lp_thrift_writer choice = lp_thrift_put_struct(element, id);
    if (logical->kind == LP_PQ_UNRECOGNISED) {
        lp_buffer_append(choice.out, logical->encoded.data, logical->encoded.len);
        return;
    }
    lp_thrift_writer parameters = lp_thrift_put_struct(&choice, (int)logical->kind);
    encode_parameters(logical, &parameters);
    lp_thrift_end(&parameters);
    lp_thrift_end(&choice);
}

static void encode_node(const lp_pq_node *node, lp_buffer *out)
{
    lp_thrift_writer element = lp_thrift_begin(out);
    if (node->physical != LP_PQ_GROUP) {
        lp_thrift_put_i32(&element, 1, node->physical);
    }
    if (node->physical == LP_PQ_FIXED) {
        lp_thrift_put_i32(&element, 2, node->length);
    }
    if (node->parent) {
        lp_thrift_put_i32(&element, 3, (int32_t)node->repetition);
    }
    lp_thrift_put_text(&element, 4, node->name);
    if (node->physical == LP_PQ_GROUP) {
        lp_thrift_put_i32(&element, 5, (int32_t)node->child_count);
    }
    const int32_t converted = converted_type_of(&node->logical);
    if (converted != NO_CONVERTED_TYPE) {
        lp_thrift_put_i32(&element, 6, converted);
    }
    if (converted == CONVERTED_DECIMAL) {
        lp_thrift_put_i32(&element, 7, node->logical.scale);
        lp_thrift_put_i32(&element, 8, node->logical.precision);
    }
    if (node->field_id != LP_NO_ID) {
        lp_thrift_put_i32(&element, 9, node->field_id);
    }
    encode_logical(&node->logical, &element, 10);
    lp_thrift_end(&element);
    for (size_t i = 0; i < node->child_count; i++) {
        encode_node(&node->children[i], out);
    }
}

static size_t count_nodes(const lp_pq_node *node)
{
    size_t count = 1;
    for (size_t i = 0; i < node->child_count; i++) {
        count += count_nodes(&node->children[i]);
    }
    return count;
}

void lp_pq_schema_encode(const lp_pq_schema *schema, lp_thrift_writer *out, int id)
{
    if (schema->verbatim.len > 0) {
        lp_thrift_put_header(out, id, LP_THRIFT_LIST);
        lp_buffer_append(out->out, schema->verbatim.data, schema->verbatim.len);
        return;
    }
    lp_thrift_put_list(out, id, LP_THRIFT_STRUCT, count_nodes(schema->root));
    encode_node(schema->root, out->out);
}
