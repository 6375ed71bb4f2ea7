#include "base/map.h"

#include <xxhash.h>

/*
 * Open addressing, at most half full. A slot holds a key's 32-bit hash above its entry's number,
 * counted from one, so that neither probing nor growing has to touch the keys.
 */
enum { FIRST_SLOT_COUNT = 16 };

static uint32_t hash_of(lp_cursor key)
{
    return (uint32_t)XXH3_64bits(key.data, key.len);
}

static lp_map_entry *entry_of(const lp_map *map, uint64_t slot)
{
    return &map->entries[(uint32_t)slot - 1];
}

/* The slot that holds the key, or the empty one where it belongs. */
static uint64_t *probe(const lp_map *map, lp_cursor key, uint32_t hash)
{
    const size_t mask = map->slot_count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        const uint64_t slot = map->slots[i];
        if (slot == 0 || (slot >> 32 == hash && lp_cursor_equal(entry_of(map, slot)->key, key))) {
            return &map->slots[i];
        }
    }
}

static bool grow(lp_map *map)
{
    const size_t slot_count = map->slot_count ? map->slot_count * 2 : FIRST_SLOT_COUNT;
    uint64_t *slots = slot_count > UINT32_MAX ? NULL : lp_alloc_zeroed(slot_count, sizeof *slots);
    lp_map_entry *entries =
        slots ? lp_realloc(map->entries, slot_count / 2 * sizeof *entries) : NULL;
    if (!entries) {
        lp_free(slots);
        return false;
    }
    for (size_t old = 0; old < map->slot_count; old++) {
        if (map->slots[old] != 0) {
            size_t i = (map->slots[old] >> 32) & (slot_count - 1);
            while (slots[i] != 0) {
                i = (i + 1) & (slot_count - 1);
            }
            slots[i] = map->slots[old];
        }
    }
    lp_free(map->slots);
    map->entries = entries;
    map->slots = slots;
    map->slot_count = slot_count;
    return true;
}

lp_map_entry *lp_map_find(const lp_map *map, lp_cursor key)
{
    const uint64_t slot = map->count > 0 ? *probe(map, key, hash_of(key)) : 0;
    return slot ? entry_of(map, slot) : NULL;
}

lp_map_entry *lp_map_insert(lp_map *map, lp_cursor key)
{
    if (map->count == map->slot_count / 2) {
        lp_map_entry *present = lp_map_find(map, key);
        if (present || !grow(map)) {
            return present;
        }
    }
    const uint32_t hash = hash_of(key);
    uint64_t *slot = probe(map, key, hash);
    if (*slot == 0) {
        map->entries[map->count++] = (lp_map_entry){.key = key};
        *slot = (uint64_t)hash << 32 | map->count;
    }
    return entry_of(map, *slot);
}

void lp_map_release(lp_map *map)
{
    lp_free(map->entries);
    lp_free(map->slots);
    *map = (lp_map){0};
}
