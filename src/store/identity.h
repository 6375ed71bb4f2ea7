/*
 * identity.h: telling whether two locations name one file.
 *
 * Each location has a key, and locations with equal keys name the same file:
 *
 * - A local key is the absolute path, with links, dots and doubled slashes resolved.
 * - Any other key is the URL with one name for its scheme (s3 for s3a and s3n) and its host in
 *   lower case. Its path stays as it is: in an object's key, "a//b" is not "a/b".
 *
 * Nothing is percent-decoded. Keys that differ prove less, since a host may have several names and
 * a disk several mounts; lp_identity_alias tells which pairs must still be doubted.
 */
#pragma once

#include "base/map.h"
#include "store/store.h"

/* Finds the keys of a table's files. It is used by one thread at a time. Zero is closed. */
typedef struct {
    lp_store *store;  /* borrowed, and asked about local paths alone */
    const char *root; /* the key of the table's folder */
    lp_arena arena;
    lp_map folders; /* local ones as they were spelled, to their keys */
    lp_buffer key;
} lp_identifier;

/* Close it after a failure too. */
lp_status lp_identifier_open(lp_identifier *self, lp_store *store, const char *root, lp_error *err);
void lp_identifier_close(lp_identifier *self);

/*
 * `*key` is valid until the next call. A link below the root keeps a key of its own, which is the
 * one that a listing shows.
 */
lp_status lp_identify_file(lp_identifier *self, const char *location, const char **key,
                           lp_error *err);

/* `*key` has no trailing slash, and lasts until the identifier is closed. */
lp_status lp_identify_folder(lp_identifier *self, const char *location, const char **key,
                             lp_error *err);

/*
 * What another host, bucket alias, mount or escaping of folders leaves alone: the file's name.
 * Writers make names unique, so files that share this must be taken for one until proven two.
 */
lp_cursor lp_identity_alias(const char *key);
