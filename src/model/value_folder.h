/*
 * value_folder.h: the folder of a value that stands alone, under dynamic partitioning.
 */
#pragma once

#include "model/write_spec.h"

/*
 * Appends "country=us/", escaped as a partition's folder is. A value that is cut short, or reads
 * like null, ends in a tilde and a hash. The field must be in the spec.
 */
void lp_value_folder_format(const lp_write_spec *spec, int32_t field_id, const lp_value *value,
                            lp_buffer *out);

/* The "us" of a location in such a folder, still escaped. It survives a renaming of the column. */
lp_cursor lp_value_folder_value(const char *location);

/* Appends the text that such a value stands for. */
void lp_value_folder_unescape(lp_cursor value, lp_buffer *out);
