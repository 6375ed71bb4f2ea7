/*
 * map.h: a hash map from bytes to pointers, which iterates in insertion order.
 */
#pragma once

#include "base/arena.h"

typedef struct {
    lp_cursor key;
    void *value;
} lp_map_entry;

/* Zero is empty. Keys are borrowed: they must outlive the map. */
typedef struct {
    lp_map_entry *entries; /* in insertion order; inserting may move them */
    size_t count;
    size_t slot_count;
    uint64_t *slots;
} lp_map;

/* NULL if absent. Safe from several threads while none inserts. */
lp_map_entry *lp_map_find(const lp_map *map, lp_cursor key);

/*
 * The entry for `key`, added with a NULL value if absent; NULL when out of memory.
 * The caller may point a new entry's key at a longer-lived copy of the same bytes.
 */
lp_map_entry *lp_map_insert(lp_map *map, lp_cursor key);

/* The value, or NULL if the key is absent. */
static inline void *lp_map_get(const lp_map *map, const char *key)
{
    const lp_map_entry *entry = lp_map_find(map, lp_cursor_of_text(key));
    return entry ? entry->value : NULL;
}

void lp_map_release(lp_map *map);
