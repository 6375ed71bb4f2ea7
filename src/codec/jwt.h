/*
 * jwt.h: signing a JSON Web Token.
 */
#pragma once

#include "codec/json.h"

/* Appends the token, signed by RS256 with a private key in PEM. `key_id` may be NULL. */
lp_status lp_jwt_sign(const lp_json *claims, const char *key, const char *key_id, lp_buffer *out,
                      lp_error *err);
