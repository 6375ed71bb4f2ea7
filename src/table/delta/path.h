/*
 * path.h: between the log's paths, which are URIs, and a store's locations, which are not.
 */
#pragma once

#include "base/buffer.h"

/* Appends the path with its escapes decoded, once. A plus stays a plus. */
void lp_delta_path_decode(const char *path, lp_buffer *out);

/* Appends where the store finds a path, relative or absolute, of the table at `root`. */
void lp_delta_path_locate(const char *root, const char *path, lp_buffer *out);

/* Appends the path for a location: relative if it lies below `root`. */
void lp_delta_path_of(const char *root, const char *location, lp_buffer *out);

/* The part of a path that identifies it: "file:/a", "file:///a" and "/a" are one file. */
const char *lp_delta_path_key(const char *path);
