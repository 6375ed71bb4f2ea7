/*
 * location.h: the text of locations. Nothing here touches a store.
 */
#pragma once

#include "base/arena.h"

/* "s3" of "s3://bucket/key"; empty for a bare path. */
lp_cursor lp_location_scheme(const char *location);

/* Whether a user's word can only be a location, and no table's name: "./t", "a/t" or "s3://t". */
bool lp_looks_like_location(const char *text);

/* The path of a bare path or of a `file:` URL with one or three slashes; else NULL. */
const char *lp_location_local_path(const char *location);

/* What follows the last slash. */
const char *lp_location_name(const char *location);

/* These return NULL when out of memory. Joining leaves one slash between the two. */
char *lp_location_join(lp_arena *arena, const char *folder, const char *relative);
char *lp_location_parent(lp_arena *arena, const char *location); /* "." for a bare name */
char *lp_location_trim(lp_arena *arena, const char *location);   /* without trailing slashes */

/* What follows `folder` and a slash, or NULL if the location, as spelled, is not below it. */
const char *lp_location_below(const char *folder, const char *location);
