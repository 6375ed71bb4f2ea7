/*
 * property_text.h: table properties as SQL lists them. A key is quoted, or a dotted name.
 */
#pragma once

#include "model/properties.h"
#include "model/sql_lexer.h"

lp_status lp_property_key_read(lp_lexer *lexer, const char **out, lp_error *err);

/* Takes 'key' = 'value', ... and stops at what follows. A key given twice is LP_USAGE. */
lp_status lp_property_list_read(lp_lexer *lexer, lp_properties *out, lp_error *err);

/* Takes 'key', ... */
lp_status lp_property_keys_read(lp_lexer *lexer, lp_texts *out, lp_error *err);
