/*
 * json_digest.h: a checksum of a JSON value that survives other programs' reformatting: neither
 * spacing, escapes nor the order of an object's members change it. It detects damage, not forgery.
 */
#pragma once

#include "codec/json.h"

uint64_t lp_json_digest(const lp_json *value);
