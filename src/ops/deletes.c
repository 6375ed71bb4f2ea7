#include "ops/deletes.h"

lp_status lp_delete_set_add(lp_delete_set *set, const lp_data_file *file, lp_error *err)
{
    for (size_t i = 0; i < file->delete_count; i++) {
        const uintptr_t address = (uintptr_t)file->deletes[i];
        const lp_cursor key = lp_cursor_of(&address, sizeof address);
        if (!lp_map_find(&set->by_address, key)) {
            const char *copy = lp_arena_copy(&set->arena, key);
            LP_TRY_ALLOC(copy && lp_map_insert(&set->by_address, lp_cursor_of(copy, key.len)), err);
            LP_TRY_ALLOC(LP_PUSH(&set->arena, &set->files, file->deletes[i]), err);
        }
    }
    return LP_OK;
}

bool lp_delete_set_has(const lp_delete_set *set, const lp_delete_file *file)
{
    const uintptr_t address = (uintptr_t)file;
    return lp_map_find(&set->by_address, lp_cursor_of(&address, sizeof address)) != NULL;
}

void lp_delete_set_release(lp_delete_set *set)
{
    lp_map_release(&set->by_address);
    lp_arena_release(&set->arena);
    *set = (lp_delete_set){0};
}
