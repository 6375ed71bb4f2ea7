#include "model/value_folder.h"

#include "base/ascii.h"
#include "model/partition.h"

void lp_value_folder_format(const lp_write_spec *spec, int32_t field_id, const lp_value *value,
                            lp_buffer *out)
{
    const lp_field *column = lp_schema_find_id(spec->schema, field_id);
    lp_buffer name = {0};
    lp_schema_format_path(spec->schema, field_id, &name);
    const lp_partition_field field = {.name = lp_buffer_string(&name), .type = column->type};
    const lp_partition_spec one_field = {.fields = &field, .field_count = 1};
    lp_partition_format_folders(&(lp_partition){.spec = &one_field, .values = value},
                                spec->null_folder_name ? spec->null_folder_name : "null", out);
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
