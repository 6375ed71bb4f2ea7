/*
 * There are two ways. Where a folder can have a stand-in (store/stand_in.h):
 *
 *     build it with the entering files --> exchange --> change the folder --> exchange back -->
 * mark
 *
 * and elsewhere, with a window in which readers see rows twice:
 *
 *     copy the leaving files away --> copy the entering ones in --> mark --> remove the leaving
 *
 * Invariants:
 *
 * 1. The pending entry and the entering files are durable before the first step.
 * 2. A file leaves only if it is as it was before it was read, and only once it is kept elsewhere
 *    and every entering file is durably in the folder.
 * 3. A swap with a mark is finished, and one without is undone. While a stand-in is armed, what
 *    readers see decides, and the mark is made before it is disarmed. But no swap is undone whose
 *    entering files a user may have come to rely on.
 * 4. At no moment is a row missing from the folder.
 */
#include "table/folder/swap.h"

#include "store/copy.h"
#include "store/folders.h"
#include "store/location.h"
#include "store/stand_in.h"
#include "table/folder/contents.h"

enum { COPIES_IN_FLIGHT = 32 };

typedef struct {
    const lp_swap_job *job;
    const lp_swap *swap;
    lp_store *store;
    const char *folder;
    const char *mark;

    /* One for each file of the swap. */
    const char **leaving;
    const char **kept;
    const char **entering;

    lp_map names; /* of all those files */
    lp_stand_in stand_in;
    lp_folder_contents seen; /* the latest listing */
    lp_arena arena;
} swapper;

/* ---- Setting up ---- */

static lp_status locate(swapper *self, const lp_swapped_files *files, const char ***out,
                        lp_error *err)
{
    LP_TRY_ALLOC(*out = LP_NEW(&self->arena, const char *, files->count), err);
    for (size_t i = 0; i < files->count; i++) {
        const char *name = files->items[i].name;
        LP_TRY_ALLOC((*out)[i] = lp_location_join(&self->arena, self->folder, name), err);
        LP_TRY_ALLOC(lp_map_insert(&self->names, lp_cursor_of_text(name)), err);
    }
    return LP_OK;
}

static lp_status open_swapper(swapper *self, const lp_swap_job *job, lp_error *err)
{
    const lp_workplace *place = job->place;
    const lp_swap *swap = &job->entry->swaps.items[job->index];
    lp_arena *arena = &self->arena;
    *self = (swapper){.job = job, .swap = swap, .store = place->store};
    self->folder = lp_folder_path_join(arena, place->dataset, swap->folder);
    self->mark =
        lp_arena_format(arena, "%s/%s-%zu.done", place->staging, job->entry->id, job->index);
    self->kept = LP_NEW(arena, const char *, swap->leaving.count);
    self->stand_in = (lp_stand_in){
        .store = place->store,
        .visible = self->folder,
        .hidden = lp_arena_format(arena, "%s/%zu", place->stand_ins, job->index),
        .displaced = place->displaced,
        .exempt = &self->names,
    };
    LP_TRY_ALLOC(self->folder && self->mark && self->kept && self->stand_in.hidden, err);
    for (size_t i = 0; i < swap->leaving.count; i++) {
        self->kept[i] = lp_journal_kept_location(place, job->entry->version, swap, i, arena);
        LP_TRY_ALLOC(self->kept[i], err);
    }
    LP_TRY(locate(self, &swap->leaving, &self->leaving, err));
    return locate(self, &swap->entering, &self->entering, err);
}

static void close_swapper(swapper *self)
{
    lp_stand_in_release(&self->stand_in);
    lp_folder_contents_release(&self->seen);
    lp_map_release(&self->names);
    lp_arena_release(&self->arena);
}

/* ---- Steps that both ways take ---- */

static lp_status look(swapper *self, const char *folder, lp_error *err)
{
    return lp_folder_contents_load(&self->seen, self->store, folder, false, err);
}

static bool is_unchanged(const swapper *self, const lp_swapped_file *file)
{
    return lp_swapped_file_is(file, lp_folder_contents_find(&self->seen, file->name));
}

static bool is_new(const lp_swapped_file *entering)
{
    return entering->modified_ms == 0;
}

/* Its time is that of its arrival. */
static bool has_entered(const swapper *self, const lp_swapped_file *file)
{
    const lp_object *found = lp_folder_contents_find(&self->seen, file->name);
    return found && found->size == file->size;
}

/* A new file's name is ours alone, but a restored file's may have been taken by its old writer. */
static lp_status is_ours(const swapper *self, const lp_swapped_file *entering, bool *out,
                         lp_error *err)
{
    const lp_object *found = lp_folder_contents_find(&self->seen, entering->name);
    *out = is_new(entering) ? found != NULL : has_entered(self, entering);
    if (!*out || is_new(entering) || !entering->source) {
        return LP_OK;
    }
    const lp_status status = lp_store_is_copy(self->store, found, entering->source, out, err);
    *out &= status == LP_OK;
    return status == LP_NOT_FOUND ? LP_OK : status;
}

static size_t count(const swapper *self, const lp_swapped_files *files,
                    bool (*passes)(const swapper *, const lp_swapped_file *))
{
    size_t passed = 0;
    for (size_t i = 0; i < files->count; i++) {
        passed += passes(self, &files->items[i]);
    }
    return passed;
}

static lp_status check_leaving(swapper *self, const char *folder, lp_error *err)
{
    LP_TRY(look(self, folder, err));
    for (size_t i = 0; i < self->swap->leaving.count; i++) {
        if (!is_unchanged(self, &self->swap->leaving.items[i])) {
            return lp_fail(err, LP_CONFLICT, "%s was changed or removed meanwhile",
                           self->leaving[i]);
        }
    }
    return LP_OK;
}

static lp_status check_room(const swapper *self, lp_error *err)
{
    for (size_t i = 0; i < self->swap->entering.count; i++) {
        if (lp_folder_contents_find(&self->seen, self->swap->entering.items[i].name)) {
            return lp_fail(err, LP_CONFLICT, "another file has become %s", self->entering[i]);
        }
    }
    return LP_OK;
}

/* A restored file may get a new time, by which a later restore tells that nobody overwrote it. */
static void note_arrivals(const swapper *self)
{
    for (size_t i = 0; i < self->swap->entering.count; i++) {
        lp_swapped_file *file = &self->swap->entering.items[i];
        if (!is_new(file) && has_entered(self, file)) {
            file->modified_ms = lp_folder_contents_find(&self->seen, file->name)->modified_ms;
        }
    }
}

static lp_status sync_kept(swapper *self, lp_error *err)
{
    if (self->swap->leaving.count == 0) {
        return LP_OK;
    }
    const char *folder = lp_location_parent(&self->arena, self->kept[0]);
    LP_TRY_ALLOC(folder, err);
    return lp_store_sync_folder(folder, err);
}

static lp_status make_mark(swapper *self, lp_error *err)
{
    return self->store->ops->replace(self->store, self->mark, lp_cursor_of_text("done\n"), err);
}

static lp_status remove_files(swapper *self, const char *const *locations, size_t how_many,
                              lp_error *err)
{
    return how_many > 0 ? self->store->ops->remove(self->store, locations, how_many, NULL, err)
                        : LP_OK;
}

/* ---- With a stand-in ---- */

static const char *hidden_path(swapper *self, const lp_swapped_file *file)
{
    return lp_location_join(&self->arena, self->stand_in.hidden, file->name);
}

static lp_status link_entering(swapper *self, lp_error *err)
{
    for (size_t i = 0; i < self->swap->entering.count; i++) {
        const lp_swapped_file *file = &self->swap->entering.items[i];
        const char *path = hidden_path(self, file);
        LP_TRY_ALLOC(path, err);
        LP_TRY(
            self->store->ops->copy(self->store, &(lp_object){.location = file->source}, path, err));
    }
    return LP_OK;
}

/* Of the hidden folder, as last listed. What bears a leaving name but is another file stays. */
static lp_status take_out_leaving(swapper *self, bool retires, lp_error *err)
{
    for (size_t i = 0; i < self->swap->leaving.count; i++) {
        const lp_swapped_file *file = &self->swap->leaving.items[i];
        const lp_object *found = lp_folder_contents_find(&self->seen, file->name);
        if (found) {
            LP_TRY(retires && is_unchanged(self, file)
                       ? self->store->ops->move(self->store, found->location, self->kept[i], err)
                       : lp_stand_in_return(&self->stand_in, file->name, err));
        }
    }
    return sync_kept(self, err);
}

static lp_status dismiss_stand_in(swapper *self, bool happened, lp_error *err)
{
    LP_TRY(happened ? make_mark(self, err) : LP_OK);
    LP_TRY(look(self, self->stand_in.hidden, err));
    note_arrivals(self);
    LP_TRY(take_out_leaving(self, happened, err));
    for (size_t i = 0; i < self->swap->entering.count; i++) {
        const lp_swapped_file *file = &self->swap->entering.items[i];
        const char *path = hidden_path(self, file);
        bool ours;
        LP_TRY_ALLOC(path, err);
        LP_TRY(is_ours(self, file, &ours, err));
        LP_TRY(ours && has_entered(self, file)
                   ? remove_files(self, &path, 1, err)
                   : lp_stand_in_return(&self->stand_in, file->name, err));
    }
    LP_TRY(lp_store_sync_folder(self->folder, err));
    return lp_stand_in_remove(&self->stand_in, err);
}

/* LP_REFUSED if there can be none here. */
static lp_status show_stand_in(swapper *self, lp_error *err)
{
    LP_TRY(lp_stand_in_build(&self->stand_in, err));
    LP_TRY(link_entering(self, err));
    LP_TRY(check_leaving(self, self->folder, err));
    LP_TRY(check_room(self, err));
    return lp_stand_in_exchange(&self->stand_in, err);
}

/* No path leads to the folder now, so nobody can overwrite a file between the check and its move.
 */
static lp_status change_out_of_sight(swapper *self, lp_error *err)
{
    lp_error cause;
    const lp_status checked = check_leaving(self, self->stand_in.hidden, &cause);
    if (checked == LP_OK) {
        LP_TRY(take_out_leaving(self, true, err));
        LP_TRY(link_entering(self, err));
    }
    LP_TRY(lp_stand_in_exchange(&self->stand_in, err));
    LP_TRY(dismiss_stand_in(self, checked == LP_OK, err));
    if (checked != LP_OK) {
        *err = cause;
    }
    return checked;
}

/*
 * A user may have removed the entering files since. The leaving ones then tell: they are out of
 * sight, or kept, only once readers have seen the stand-in.
 */
static lp_status judge_stand_in(swapper *self, bool *happened, lp_error *err)
{
    LP_TRY(look(self, self->folder, err));
    *happened = count(self, &self->swap->entering, has_entered) > 0 &&
                count(self, &self->swap->leaving, is_unchanged) == 0;
    if (*happened || self->swap->leaving.count == 0) {
        return LP_OK;
    }
    LP_TRY(look(self, self->stand_in.hidden, err));
    *happened = count(self, &self->swap->leaving, is_unchanged) > 0;
    if (*happened) {
        return LP_OK;
    }
    lp_object found;
    const lp_status status = self->store->ops->stat(self->store, self->kept[0], &found, err);
    *happened = status == LP_OK;
    return status == LP_NOT_FOUND ? LP_OK : status;
}

static lp_status settle_stand_in(swapper *self, lp_error *err)
{
    LP_TRY(lp_stand_in_resume(&self->stand_in, err));
    if (!self->stand_in.is_armed) {
        return lp_stand_in_remove(&self->stand_in, err);
    }
    bool happened;
    LP_TRY(judge_stand_in(self, &happened, err));
    return dismiss_stand_in(self, happened, err);
}

/* ---- With a window ---- */

static lp_status keep_one(void *argument, size_t index, lp_error *err)
{
    const swapper *self = argument;
    const lp_object from = {.location = self->leaving[index],
                            .size = self->swap->leaving.items[index].size};
    LP_TRY(lp_check_cancelled(self->job->context, err));
    const lp_status status = lp_store_copy(self->store, &from, self->kept[index], err);
    return status == LP_NOT_FOUND
               ? lp_fail(err, LP_CONFLICT, "%s was changed or removed meanwhile", from.location)
               : status;
}

static lp_status publish_one(void *argument, size_t index, lp_error *err)
{
    const swapper *self = argument;
    const lp_swapped_file *file = &self->swap->entering.items[index];
    const lp_object from = {.location = file->source, .size = file->size};
    /* A restored file stays in the workplace too, where the journal says that it is. */
    const lp_status status =
        is_new(file) ? self->store->ops->move(self->store, file->source, self->entering[index], err)
                     : LP_REFUSED;
    return status == LP_REFUSED ? lp_store_copy(self->store, &from, self->entering[index], err)
                                : status;
}

static lp_status copy_each(swapper *self, size_t how_many, lp_work copy, lp_error *err)
{
    lp_batch batch;
    lp_batch_start(&batch, self->job->context->io, how_many, COPIES_IN_FLIGHT, copy, self);
    return lp_batch_wait(&batch, err);
}

/* Those of the latest listing that are unchanged. */
static lp_status remove_leaving(swapper *self, lp_error *err)
{
    lp_texts doomed = {0};
    note_arrivals(self);
    for (size_t i = 0; i < self->swap->leaving.count; i++) {
        if (is_unchanged(self, &self->swap->leaving.items[i])) {
            LP_TRY_ALLOC(LP_PUSH(&self->arena, &doomed, self->leaving[i]), err);
        }
    }
    LP_TRY(remove_files(self, doomed.items, doomed.count, err));
    return lp_store_sync_folder(self->folder, err);
}

static lp_status swap_in_window(swapper *self, lp_error *err)
{
    LP_TRY(copy_each(self, self->swap->leaving.count, keep_one, err));
    LP_TRY(sync_kept(self, err));
    LP_TRY(check_leaving(self, self->folder, err));
    LP_TRY(check_room(self, err));
    LP_TRY(lp_lock_check(self->job->lock, err));

    LP_TRY(copy_each(self, self->swap->entering.count, publish_one, err));
    LP_TRY(lp_store_sync_folder(self->folder, err));
    LP_TRY(check_leaving(self, self->folder, err));
    LP_TRY(lp_lock_check(self->job->lock, err));
    LP_TRY(make_mark(self, err));
    LP_TRY(look(self, self->folder, err));
    return remove_leaving(self, err);
}

static lp_status undo(swapper *self, lp_error *err)
{
    lp_texts doomed = {0};
    for (size_t i = 0; i < self->swap->entering.count; i++) {
        bool ours;
        LP_TRY(lp_store_clear_copy(self->store, self->entering[i], err));
        LP_TRY(is_ours(self, &self->swap->entering.items[i], &ours, err));
        LP_TRY_ALLOC(!ours || LP_PUSH(&self->arena, &doomed, self->entering[i]), err);
    }
    LP_TRY(remove_files(self, doomed.items, doomed.count, err));
    LP_TRY(lp_store_sync_folder(self->folder, err));
    for (size_t i = 0; i < self->swap->leaving.count; i++) {
        LP_TRY(lp_store_clear_copy(self->store, self->kept[i], err));
    }
    return remove_files(self, self->kept, self->swap->leaving.count, err);
}

/* ---- Either ---- */

static lp_status run(swapper *self, bool *was_atomic, lp_error *err)
{
    const lp_swap *swap = self->swap;
    /* With files on one side only, no row comes or goes. */
    *was_atomic = swap->leaving.count == 0 || swap->entering.count == 0;
    if (*was_atomic || self->store->ops->is_remote(self->store, self->folder)) {
        return swap_in_window(self, err);
    }
    const lp_status status = show_stand_in(self, err);
    if (status == LP_REFUSED) {
        LP_TRY(self->stand_in.is_armed ? dismiss_stand_in(self, false, err)
                                       : lp_stand_in_remove(&self->stand_in, err));
        return swap_in_window(self, err);
    }
    LP_TRY(status);
    *was_atomic = true;
    return change_out_of_sight(self, err);
}

static bool is_gone(const swapper *self, const lp_swapped_file *file)
{
    return file->rows != LP_UNKNOWN && !lp_folder_contents_find(&self->seen, file->name);
}

/* Who finds rows twice after a kill may delete the old files. Undoing would then lose those rows.
 */
static lp_status is_relied_on(const swapper *self, bool *out, lp_error *err)
{
    const lp_swapped_files *entering = &self->swap->entering;
    *out = self->job->is_recovery && entering->count > 0 &&
           count(self, entering, has_entered) == entering->count &&
           count(self, &self->swap->leaving, is_gone) > 0;
    for (size_t i = 0; *out && i < entering->count; i++) {
        LP_TRY(is_ours(self, &entering->items[i], out, err));
    }
    return LP_OK;
}

static lp_status settle(swapper *self, bool *happened, lp_error *err)
{
    const lp_swap *swap = self->swap;
    LP_TRY(lp_lock_check(self->job->lock, err));
    if (!self->store->ops->is_remote(self->store, self->folder)) {
        LP_TRY(settle_stand_in(self, err));
    }
    lp_object mark;
    const lp_status marked = self->store->ops->stat(self->store, self->mark, &mark, err);
    LP_TRY(marked == LP_NOT_FOUND ? LP_OK : marked);
    LP_TRY(look(self, self->folder, err));
    /* A mark whose write got no answer may have landed after an undoing began. */
    const bool is_undone = count(self, &swap->entering, has_entered) < swap->entering.count &&
                           count(self, &swap->leaving, is_unchanged) == swap->leaving.count;
    *happened = marked == LP_OK && !is_undone;
    LP_TRY(*happened ? LP_OK : is_relied_on(self, happened, err));
    return *happened ? remove_leaving(self, err) : undo(self, err);
}

static lp_status with_swapper(const lp_swap_job *job,
                              lp_status (*work)(swapper *, bool *, lp_error *), bool *out,
                              lp_error *err)
{
    swapper self;
    lp_status status = open_swapper(&self, job, err);
    if (status == LP_OK) {
        status = work(&self, out, err);
    }
    close_swapper(&self);
    return status;
}

lp_status lp_swap_run(const lp_swap_job *job, bool *was_atomic, lp_error *err)
{
    return with_swapper(job, run, was_atomic, err);
}

lp_status lp_swap_settle(const lp_swap_job *job, bool *happened, lp_error *err)
{
    return with_swapper(job, settle, happened, err);
}
