#include "model/value_folder.h"

#include "base/ascii.h"
#include "codec/murmur.h"
#include "model/partition.h"

/* Whether the folder spells the whole value, and is not also that of null. */
static bool is_spelt_out(const char *folder, lp_cursor text, const char *null_name)
{
    lp_buffer spelt = {0};
    lp_value_folder_unescape(lp_value_folder_value(folder), &spelt);
    const bool is_whole = lp_cursor_equal(lp_buffer_bytes(&spelt), text);
    lp_buffer_release(&spelt);
    return is_whole && !lp_cursor_equal(text, lp_cursor_of_text(null_name));
}

/* Planning knows a value by its folder alone, so no two may share one. A tilde is else escaped. */
static void tell_apart(const lp_type *type, const lp_value *value, const char *null_name,
                       lp_buffer *folder)
{
    lp_buffer text = {0};
    lp_value_format(type, value, &text);
    const char *name = lp_buffer_string(folder);
    folder->failed = folder->failed || text.failed;
    if (!folder->failed && !is_spelt_out(name, lp_buffer_bytes(&text), null_name)) {
        folder->len--;
        lp_buffer_format(folder, "~%08" PRIx32 "/", lp_murmur3(lp_buffer_bytes(&text)));
    }
    lp_buffer_release(&text);
}

void lp_value_folder_format(const lp_write_spec *spec, int32_t field_id, const lp_value *value,
                            lp_buffer *out)
{
    const lp_field *column = lp_schema_find_id(spec->schema, field_id);
    lp_buffer name = {0};
    lp_schema_format_path(spec->schema, field_id, &name);
    const lp_partition_field field = {.name = lp_buffer_string(&name), .type = column->type};
    const lp_partition_spec one_field = {.fields = &field, .field_count = 1};
    const char *null_name = spec->null_folder_name ? spec->null_folder_name : "null";
    lp_partition_format_folders(&(lp_partition){.spec = &one_field, .values = value}, null_name,
                                out);
    if (value->kind != LP_VALUE_NULL) {
        tell_apart(&column->type, value, null_name, out);
    }
    out->failed = out->failed || name.failed;
    lp_buffer_release(&name);
}

lp_cursor lp_value_folder_value(const char *location)
{
    const char *slash = strrchr(location, '/');
    const char *end = slash ? slash : location;
    const char *start = end;
    while (start > location && start[-1] != '=' && start[-1] != '/') {
        start--;
    }
    return lp_cursor_of(start, (size_t)(end - start));
}

void lp_value_folder_unescape(lp_cursor value, lp_buffer *out)
{
    for (size_t i = 0; i < value.len; i++) {
        const int byte =
            value.data[i] == '%' && i + 2 < value.len ? lp_hex_byte(value.data + i + 1) : -1;
        lp_buffer_byte(out, byte < 0 ? value.data[i] : (uint8_t)byte);
        i += byte < 0 ? 0 : 2;
    }
}
