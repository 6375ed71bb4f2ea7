/*
 * yaml.h: a YAML file of settings, read into a JSON tree in which every scalar is a string.
 */
#pragma once

#include "codec/json.h"

/*
 * Takes UTF-8, UTF-16 with a byte-order mark, and Windows-1252. Aliases and merge keys are
 * resolved. `*out` is NULL for a file without content. LP_USAGE names the line, but never a value.
 */
lp_status lp_yaml_parse(lp_cursor text, lp_arena *arena, lp_json **out, lp_error *err);

/* Adds to a failure the line at which a member of the tree stands, and passes the status on. */
lp_status lp_yaml_note_line(const lp_json *member, lp_status status, lp_error *err);
