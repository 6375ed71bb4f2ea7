/*
 * settings.h: finding a store's setting, which may have several names.
 */
#pragma once

#include "base/buffer.h"
#include "model/properties.h"

/*
 * The first of the names, which are separated by spaces, that has a value that is not empty; or
 * NULL. A name in capitals is an environment variable's: "s3.region client.region AWS_REGION".
 */
const char *lp_setting(const lp_properties *settings, const char *names);

/* Reads a small local file that a setting names, such as a token's, without the space around it. */
lp_status lp_setting_read_file(const char *path, lp_arena *arena, const char **text, lp_error *err);
