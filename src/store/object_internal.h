/*
 * object_internal.h: what the files of the object-store layer share.
 */
#pragma once

#include "store/object.h"

static inline lp_object_store *lp_object_store_of(lp_store *store)
{
    return (lp_object_store *)store;
}

/* The key is borrowed from the location. */
lp_status lp_address_parse(const char *location, lp_arena *arena, lp_address *out, lp_error *err);

/* Returns `status`, and puts "cannot ACTION LOCATION: " before a failure's cause. */
lp_status lp_object_report(lp_status status, const char *action, const char *location,
                           lp_error *err);

/* object_read.c */
lp_status lp_object_get(lp_store *store, const char *location, lp_buffer *out, lp_error *err);
lp_status lp_object_read(lp_store *store, const char *location, int64_t offset, size_t length,
                         lp_buffer *out, int64_t *object_size, lp_error *err);
lp_status lp_object_head(lp_object_store *self, const lp_address *address, lp_object *out,
                         lp_error *err);

/* object_list.c */
lp_status lp_object_list(lp_store *store, const char *folder, bool recursive,
                         lp_object_visitor visit, void *argument, lp_error *err);
lp_status lp_object_stat(lp_store *store, const char *location, lp_object *out, lp_error *err);

/* object_upload.c */
lp_status lp_object_upload(lp_store *store, const char *location, lp_upload **out, lp_error *err);
