#include "table/delta/ledger.h"

#include "table/delta/path.h"

typedef struct {
    bool is_live;
    int missing_files; /* of the data file and its vector's */
    int64_t rows;      /* or LP_UNKNOWN */
    int64_t deleted_rows;
    int64_t since;

    /* What the commit being applied does to it. */
    const lp_delta_file *add;
    const lp_delta_file *remove;
} account;

/* One commit, or one snapshot, being entered. */
typedef struct {
    lp_delta_ledger *ledger;
    lp_arena arena;
    lp_buffer text;
    LP_LIST(account *) touched;
    lp_texts locations;
    LP_LIST(account *) owners; /* one for each location */
} posting;

static void release(posting *self)
{
    lp_buffer_release(&self->text);
    lp_arena_release(&self->arena);
}

void lp_delta_ledger_clear(lp_delta_ledger *ledger)
{
    lp_map_release(&ledger->files);
    lp_arena_release(&ledger->arena);
    *ledger = (lp_delta_ledger){.root = ledger->root, .presence = ledger->presence};
}

static account *find_account(lp_delta_ledger *ledger, const char *path)
{
    path = lp_delta_path_key(path);
    account *found = lp_map_get(&ledger->files, path);
    if (found) {
        return found;
    }
    found = LP_NEW(&ledger->arena, account, 1);
    const char *key = lp_arena_text(&ledger->arena, path);
    lp_map_entry *entry =
        found && key ? lp_map_insert(&ledger->files, lp_cursor_of_text(key)) : NULL;
    if (!entry) {
        return NULL;
    }
    found->rows = LP_UNKNOWN;
    entry->value = found;
    return found;
}

static lp_status want_location(posting *self, account *owner, const char *location, lp_error *err)
{
    const char *copy = lp_arena_text(&self->arena, location);
    LP_TRY_ALLOC(copy && LP_PUSH(&self->arena, &self->locations, copy) &&
                     LP_PUSH(&self->arena, &self->owners, owner),
                 err);
    return LP_OK;
}

static lp_status want_files(posting *self, account *owner, const lp_delta_file *add, lp_error *err)
{
    const char *root = self->ledger->root;
    self->text.len = 0;
    lp_delta_path_locate(root, add->path, &self->text);
    const char *location = lp_buffer_string(&self->text);
    LP_TRY(lp_buffer_check(&self->text, err));
    LP_TRY(want_location(self, owner, location, err));
    if (!add->vector || add->vector->storage == 'i') {
        return LP_OK;
    }
    lp_delta_vector vector = *add->vector;
    LP_TRY(lp_delta_vector_resolve(&vector, root, &self->arena, err));
    return want_location(self, owner, vector.resolved->location, err);
}

static lp_status post(posting *self, const lp_delta_file *action, lp_error *err)
{
    account *file = find_account(self->ledger, action->path);
    LP_TRY_ALLOC(file, err);
    if (!file->add && !file->remove) {
        LP_TRY_ALLOC(LP_PUSH(&self->arena, &self->touched, file), err);
    }
    *(action->is_live ? &file->add : &file->remove) = action;
    return LP_OK;
}

static int64_t deleted_rows_of(const lp_delta_file *action)
{
    return action->vector ? action->vector->cardinality : 0;
}

static void add_count(int64_t *sum, int64_t part)
{
    if (*sum < 0 || part < 0 || __builtin_add_overflow(*sum, part, sum)) {
        *sum = LP_UNKNOWN;
    }
}

static int64_t live_rows(int64_t rows, const lp_delta_file *action)
{
    return rows < 0 ? LP_UNKNOWN : rows - deleted_rows_of(action);
}

static void count_change(const account *file, lp_version_record *record)
{
    if (!file->add) {
        record->files_removed++;
        add_count(&record->rows_removed, live_rows(file->rows, file->remove));
    } else if (!file->remove && !file->is_live) {
        record->files_added++;
        add_count(&record->rows_added, live_rows(file->add->rows, file->add));
    } else { /* the file stays, perhaps with another vector */
        const int64_t before = file->remove ? deleted_rows_of(file->remove) : file->deleted_rows;
        const int64_t after = deleted_rows_of(file->add);
        add_count(&record->rows_added, LP_MAX(before - after, 0));
        add_count(&record->rows_removed, LP_MAX(after - before, 0));
    }
}

static lp_status close_account(posting *self, account *file, lp_error *err)
{
    const lp_delta_file *add = file->add;
    self->ledger->missing_files -= file->missing_files;
    const bool stays = add && file->is_live && !file->remove;
    *file = (account){.is_live = add != NULL,
                      .rows = add && add->rows >= 0 ? add->rows : file->rows,
                      .deleted_rows = add ? deleted_rows_of(add) : 0,
                      .since = add && !stays ? add->version : file->since};
    return add && self->ledger->presence ? want_files(self, file, add, err) : LP_OK;
}

static lp_status settle(posting *self, lp_error *err)
{
    for (size_t i = 0; i < self->touched.count; i++) {
        LP_TRY(close_account(self, self->touched.items[i], err));
    }
    const size_t count = self->locations.count;
    if (count == 0) {
        return LP_OK;
    }
    bool *exists = LP_NEW(&self->arena, bool, count);
    LP_TRY_ALLOC(exists, err);
    LP_TRY(lp_presence_check(self->ledger->presence, self->locations.items, count, exists, err));
    for (size_t i = 0; i < count; i++) {
        self->owners.items[i]->missing_files += !exists[i];
        self->ledger->missing_files += !exists[i];
    }
    return LP_OK;
}

static lp_status enter_snapshot(posting *self, const lp_delta_snapshot *snapshot, lp_error *err)
{
    for (size_t i = 0; i < snapshot->files.count; i++) {
        const lp_delta_file *file = snapshot->files.entries[i].value;
        if (file->is_live) {
            LP_TRY(post(self, file, err));
        }
    }
    return settle(self, err);
}

lp_status lp_delta_ledger_seed(lp_delta_ledger *ledger, const lp_delta_snapshot *snapshot,
                               lp_error *err)
{
    lp_delta_ledger_clear(ledger);
    posting self = {.ledger = ledger};
    const lp_status status = enter_snapshot(&self, snapshot, err);
    release(&self);
    return status;
}

static lp_status enter_commit(posting *self, const lp_delta_entry *commit,
                              lp_version_record *record, lp_error *err)
{
    for (const lp_delta_file *action = commit->files; action; action = action->next) {
        LP_TRY(post(self, action, err));
    }
    record->files_added = record->files_removed = record->rows_added = record->rows_removed = 0;
    for (size_t i = 0; i < self->touched.count; i++) {
        count_change(self->touched.items[i], record);
    }
    return settle(self, err);
}

lp_status lp_delta_ledger_apply(lp_delta_ledger *ledger, const lp_delta_entry *commit,
                                lp_version_record *record, lp_error *err)
{
    posting self = {.ledger = ledger};
    const lp_status status = enter_commit(&self, commit, record, err);
    release(&self);
    return status;
}

int64_t lp_delta_ledger_newest_arrival(const lp_delta_ledger *ledger)
{
    int64_t newest = -1;
    for (size_t i = 0; i < ledger->files.count; i++) {
        const account *file = ledger->files.entries[i].value;
        newest = file->is_live ? LP_MAX(newest, file->since) : newest;
    }
    return newest;
}
