/*
 * Invariants:
 *
 * 1. The table has one stamp for each staging area. The commit that adds rows also moves that
 *    stamp from the receipt's `after` to its number, and is a conflict if it has moved already. So
 *    of all receipts that were opened on one stamp, at most one is ever committed.
 * 2. A receipt is durable before its commit is tried. The stamp alone then tells its fate, however
 *    old it is: committed if it is the number, pending if it is `after`, and else lost for good.
 * 3. A run reads the stamp first, settles the receipts next, and lists the files last. So it sees
 *    no file of a committed receipt, or else its own commit is a conflict.
 * 4. Rows leave staging only for a committed receipt, which is closed only once they have all
 *    left. The stamp never moves past a committed receipt that is open.
 * 5. Between opening its receipt and committing, a run makes sure that no receipt for another stamp
 *    is open, that no compaction of ours can still commit, and that the files are as it read them.
 *    Of two rivals, one therefore always sees the other.
 * 6. After a commit whose outcome is unknown, nothing is deleted. Should it land late, 1 decides.
 * 7. LP_USAGE, LP_REFUSED and LP_CONFLICT promise that no row has moved.
 *
 *     settle --> write --> open --> fence --> commit --> empty --> close
 *       ^          |         |        |         |
 *       +----------+---------+--------+---------+  a conflict: withdraw, and start again
 */
#include "ops/drain/transfer.h"

#include "base/clock.h"
#include "base/random.h"
#include "codec/crypto.h"
#include "ops/drain/load.h"
#include "ops/result.h"

enum { MOST_ATTEMPTS = 6, FIRST_PAUSE_MS = 10, LONGEST_PAUSE_MS = 500, STAMP_DIGEST_SIZE = 12 };

typedef struct {
    lp_call *call;
    lp_staging *staging;
    const lp_transfer_options *options;
    lp_transfer_result *result;
    lp_store *store;
    const char *root;

    lp_arena arena;
    lp_receipts receipts;
    char new_identity[LP_UUID_TEXT_SIZE];
    const char *stamp;
    bool has_pending;  /* on that stamp */
    lp_map spoken_for; /* in a dry run: the paths in committed receipts */
    lp_load load;
} attempt;

/* ---- Stamps ---- */

/* The identity parts two hosts' folders of one path, and the path parts a copy from its source. */
static lp_status name_stamp(attempt *self, lp_error *err)
{
    const char *identity =
        self->receipts.identity ? self->receipts.identity : lp_uuid_new(self->new_identity);
    const char *both = lp_arena_format(&self->arena, "%s %s", identity, self->root);
    uint8_t digest[LP_SHA256_SIZE];
    char hex[2 * STAMP_DIGEST_SIZE + 1];
    LP_TRY_ALLOC(both, err);
    if (!lp_sha256(lp_cursor_of_text(both), digest)) {
        return lp_fail(err, LP_IO, "this system's OpenSSL cannot compute SHA-256");
    }
    self->stamp = lp_arena_format(&self->arena, "lakepack.drain.from.%s",
                                  lp_hex_encode(lp_cursor_of(digest, STAMP_DIGEST_SIZE), hex));
    return self->stamp ? LP_OK : lp_no_memory(err);
}

static lp_status read_stamp(const attempt *self, const char *name, int64_t *out, lp_error *err)
{
    return self->call->table->ops->read_stamp(self->call->table, name, out, err);
}

static lp_status commit(attempt *self, lp_stamp stamp, lp_file_list files, lp_error *err)
{
    lp_call *call = self->call;
    lp_change change = {
        .kind = LP_CHANGE_APPEND, .appended = files, .stamp = stamp, .obeys_rules = true};
    LP_TRY(lp_call_record_parameters(call, &change.parameters, err));
    LP_TRY_ALLOC(lp_properties_set(&change.parameters, &call->scratch, "drain", self->root), err);
    lp_commit_result committed;
    LP_TRY(call->table->ops->commit(call->table, &change, &committed, err));
    self->result->version = committed.version;
    return LP_OK;
}

/* A pending receipt's run may be alive, so it is not deleted until its commit can only conflict. */
static lp_status make_pending_lose(attempt *self, const char *stamp, lp_error *err)
{
    int64_t now;
    LP_TRY(read_stamp(self, stamp, &now, err));
    LP_TRY(commit(self, (lp_stamp){stamp, lp_receipt_number_after(now)}, (lp_file_list){0}, err));
    return lp_fail(err, LP_CONFLICT, "other drains keep opening receipts for %s", self->root);
}

/* ---- Settling the receipts of other runs ---- */

typedef enum { COMMITTED, LOST, PENDING, AHEAD, FOREIGN } fate;

static lp_status judge(const attempt *self, const lp_receipt *receipt, fate *out, lp_error *err)
{
    const lp_table *table = self->call->table;
    const bool is_ours = receipt->table_id && table->id
                             ? strcmp(receipt->table_id, table->id) == 0
                             : strcmp(receipt->table_location, table->location) == 0;
    int64_t now;
    LP_TRY(read_stamp(self, receipt->stamp, &now, err));
    if (now == receipt->number) {
        *out = COMMITTED;
    } else if (!is_ours) {
        *out = FOREIGN;
    } else {
        *out = now == receipt->after ? PENDING : now > receipt->after ? LOST : AHEAD;
    }
    return LP_OK;
}

static lp_status close_receipt(const attempt *self, const lp_receipt *receipt, lp_error *err)
{
    return self->options->dry_run ? LP_OK
                                  : lp_receipt_close(self->store, self->root, receipt->number, err);
}

static lp_status abandon(const attempt *self, const lp_receipt *receipt, lp_error *err)
{
    lp_call_warn(self->call,
                 "abandoning receipt %" PRId64 ": any of its rows that are both in %s and still in "
                 "staging are drained again",
                 receipt->number, receipt->table_location);
    return close_receipt(self, receipt, err);
}

static lp_status finish(attempt *self, const lp_receipt *receipt, lp_error *err)
{
    if (self->options->dry_run) {
        for (size_t i = 0; i < receipt->files.count; i++) {
            const lp_cursor path = lp_cursor_of_text(receipt->files.items[i].path);
            LP_TRY_ALLOC(lp_map_insert(&self->spoken_for, path), err);
        }
        return LP_OK;
    }
    lp_call_begin_phase(self->call, "emptying staging", 0);
    const lp_status status = self->staging->ops->empty(self->staging, receipt, err);
    if (status == LP_REFUSED && self->options->abandon) {
        return abandon(self, receipt, err);
    }
    LP_TRY_NOTE(status, err, "emptying %s", self->root);
    return close_receipt(self, receipt, err);
}

static lp_status report_unsettled(const attempt *self, const lp_receipt *receipt, fate found,
                                  lp_error *err)
{
    if (found == AHEAD) {
        return lp_fail(err, LP_CONFLICT,
                       "receipt %" PRId64 " follows a drain that the table does not know; if its "
                       "%s was removed, see whether the rows arrived, then use --abandon",
                       receipt->number, receipt->stamp);
    }
    const bool was_made_anew = strcmp(receipt->table_location, self->call->table->location) == 0;
    return lp_fail(err, LP_REFUSED,
                   "%s has a receipt open for %s %s, which may have some of its rows; drain into "
                   "that table again, or if it is gone, use --abandon",
                   self->root, was_made_anew ? "an earlier table at" : "the table",
                   receipt->table_location);
}

static lp_status settle(attempt *self, bool is_last_attempt, lp_error *err)
{
    const lp_receipt *unsettled = NULL;
    const lp_receipt *pending = NULL;
    fate obstacle = FOREIGN;
    for (size_t i = 0; i < self->receipts.open.count; i++) {
        const lp_receipt *receipt = &self->receipts.open.items[i];
        fate found;
        LP_TRY(judge(self, receipt, &found, err));
        if (found == COMMITTED) {
            LP_TRY(finish(self, receipt, err));
            self->result->receipts_finished++;
        } else if (found == LOST) {
            LP_TRY(close_receipt(self, receipt, err));
        } else if (found == PENDING) {
            self->has_pending = true;
            pending = !pending || strcmp(receipt->stamp, self->stamp) != 0 ? receipt : pending;
        } else if (self->options->abandon && (found == FOREIGN || is_last_attempt)) {
            LP_TRY(abandon(self, receipt, err));
        } else {
            unsettled = receipt;
            obstacle = found;
        }
    }
    /* Our commit makes those on our stamp lose. Any other would stand in its way, by 5. */
    if (pending && !self->options->dry_run &&
        (unsettled || strcmp(pending->stamp, self->stamp) != 0)) {
        return make_pending_lose(self, pending->stamp, err);
    }
    return unsettled ? report_unsettled(self, unsettled, obstacle, err) : LP_OK;
}

/* ---- Our own receipt ---- */

static lp_status check_no_rival(attempt *self, const lp_receipt *ours, lp_error *err)
{
    LP_TRY(lp_receipts_load(self->store, self->root, &self->arena, &self->receipts, err));
    for (size_t i = 0; i < self->receipts.open.count; i++) {
        const lp_receipt *other = &self->receipts.open.items[i];
        fate found;
        LP_TRY(judge(self, other, &found, err));
        if ((found != PENDING && found != LOST) || strcmp(other->stamp, ours->stamp) != 0) {
            return lp_fail(err, LP_CONFLICT, "another drain is taking the files of %s", self->root);
        }
    }
    return LP_OK;
}

static lp_status open_receipt(attempt *self, const lp_receipt *receipt, lp_error *err)
{
    lp_staging *staging = self->staging;
    if (self->new_identity[0]) {
        LP_TRY(lp_receipts_identify(self->store, self->root, self->new_identity, err));
    }
    LP_TRY(lp_receipt_open(self->store, self->root, receipt, err));
    LP_TRY(check_no_rival(self, receipt, err));
    LP_TRY(staging->ops->fence(staging, receipt, err));
    LP_TRY(staging->ops->check_unchanged(staging, &self->load.taken, err));
    return lp_check_cancelled(self->call->session->context, err);
}

static lp_status draft_receipt(attempt *self, lp_receipt *out, lp_error *err)
{
    const lp_table *table = self->call->table;
    lp_staging *staging = self->staging;
    *out = (lp_receipt){.stamp = self->stamp,
                        .table_location = table->location,
                        .table_id = table->id,
                        .staging_version = staging->table->version};
    if (staging->table->id) {
        LP_TRY_ALLOC(out->staging_id = lp_arena_text(&self->arena, staging->table->id), err);
    }
    LP_TRY(read_stamp(self, self->stamp, &out->after, err));
    out->number = lp_receipt_number_after(out->after);
    return staging->ops->itemize(staging, &self->load.taken, &self->arena, out, err);
}

/* After any failure but LP_OUTCOME_UNKNOWN, the rows are not in the table and never will be. */
static lp_status open_and_commit(attempt *self, const lp_receipt *receipt, lp_error *err)
{
    lp_call_begin_phase(self->call, "committing", 0);
    lp_status status = open_receipt(self, receipt, err);
    if (status == LP_OK) {
        status = commit(self, (lp_stamp){receipt->stamp, receipt->number}, self->load.outputs, err);
    } else if (status == LP_OUTCOME_UNKNOWN) {
        status = LP_IO; /* the doubt is about a step that moves no row */
    }
    if (status != LP_OK && status != LP_OUTCOME_UNKNOWN) {
        (void)close_receipt(self, receipt, &(lp_error){0});
    }
    return status;
}

static void count_files(const lp_file_list *files, int64_t *count, int64_t *bytes)
{
    *count = (int64_t)files->count;
    *bytes = 0;
    for (size_t i = 0; i < files->count; i++) {
        *bytes = lp_result_sum(*bytes, files->items[i]->size);
    }
}

static void note_commit(attempt *self, const lp_receipt *receipt)
{
    lp_transfer_result *result = self->result;
    result->changed = true;
    result->receipt = receipt->number;
    result->rows = self->load.rows;
    count_files(&self->load.taken, &result->files_taken, &result->bytes_taken);
    count_files(&self->load.outputs, &result->files_added, &result->bytes_added);
}

/* Whatever went wrong in reading, a file that has changed since the survey explains it. */
static lp_status write_outputs(attempt *self, lp_error *err)
{
    lp_staging *staging = self->staging;
    const lp_status status = lp_load_write(&self->load, staging, self->options->verify, err);
    lp_error change;
    if (status != LP_OK && status != LP_CANCELLED &&
        staging->ops->check_unchanged(staging, &staging->files, &change) == LP_CONFLICT) {
        *err = change;
        return LP_CONFLICT;
    }
    return status == LP_OUTCOME_UNKNOWN ? LP_IO : status;
}

static lp_status move_rows(attempt *self, lp_error *err)
{
    lp_receipt receipt;
    lp_status status = write_outputs(self, err);
    if (status == LP_OK && self->load.taken.count == 0) {
        return LP_OK;
    }
    if (status == LP_OK) {
        status = draft_receipt(self, &receipt, err);
    }
    if (status == LP_OK) {
        status = open_and_commit(self, &receipt, err);
    }
    if (status != LP_OK) {
        if (status != LP_OUTCOME_UNKNOWN) {
            lp_load_discard(&self->load);
        }
        return status;
    }
    note_commit(self, &receipt);
    lp_staging_report_left(self->staging);
    LP_TRY(finish(self, &receipt, err));

    /* These were pending on the stamp that we have moved. */
    for (size_t i = 0; i < self->receipts.open.count; i++) {
        const lp_receipt *rival = &self->receipts.open.items[i];
        LP_TRY(rival->number == receipt.number ? LP_OK : close_receipt(self, rival, err));
    }
    return LP_OK;
}

/* ---- Attempts ---- */

static void preview(attempt *self)
{
    lp_transfer_result *result = self->result;
    for (size_t i = 0; i < self->staging->files.count; i++) {
        const lp_data_file *file = self->staging->files.items[i];
        const char *path = lp_staged_path(self->staging->table, file);
        if (!lp_map_find(&self->spoken_for, lp_cursor_of_text(path))) {
            result->files_taken++;
            result->bytes_taken = lp_result_sum(result->bytes_taken, file->size);
            result->rows = lp_result_sum(
                result->rows, file->rows < 0 ? LP_UNKNOWN : file->rows - file->deleted_rows);
        }
    }
    result->files_added = result->bytes_added = LP_UNKNOWN;
}

static lp_status run_attempt(attempt *self, int number, lp_error *err)
{
    lp_call *call = self->call;
    lp_staging *staging = self->staging;
    const bool dry_run = self->options->dry_run;
    if (number > 0) {
        LP_TRY(lp_call_reopen_table(call, LP_VERSION_HEAD, err));
        self->result->version = call->table->version;
    }
    LP_TRY(call->table->ops->check_writable(call->table, err));
    LP_TRY(dry_run ? LP_OK : lp_table_check_commits(call->table, err));
    LP_TRY(lp_receipts_load(self->store, self->root, &self->arena, &self->receipts, err));
    LP_TRY(name_stamp(self, err));
    LP_TRY(settle(self, number == MOST_ATTEMPTS - 1, err));

    lp_call_begin_phase(call, "listing staging", 0);
    LP_TRY(staging->ops->survey(staging, dry_run, err));
    if (staging->files.count > 0) {
        LP_TRY(lp_load_plan(&self->load, staging, call->table, self->options->target_size, err));
        LP_TRY(dry_run ? LP_OK : move_rows(self, err));
    }
    if (self->result->changed) {
        return LP_OK;
    }
    lp_staging_report_left(staging);
    if (dry_run) {
        preview(self);
        return LP_OK;
    }
    return self->has_pending ? make_pending_lose(self, self->stamp, err) : LP_OK;
}

/* Invariant 7, and what the user must know after a failure. */
static lp_status explain(lp_status status, const lp_transfer_result *result, lp_error *err)
{
    if (status == LP_OK) {
        return LP_OK;
    }
    if (result->changed) {
        lp_error_note(err, "the rows are in the table; run it again to finish emptying staging");
        return status == LP_CANCELLED || status == LP_NO_MEMORY ? status : LP_IO;
    }
    if (status == LP_OUTCOME_UNKNOWN) {
        lp_error_note(err, "the commit may have landed, so nothing was deleted");
    }
    if (status == LP_OUTCOME_UNKNOWN || status == LP_CONFLICT) {
        lp_error_note(err, "it is safe to run again");
    }
    return status;
}

lp_status lp_transfer(lp_staging *staging, const lp_transfer_options *options,
                      lp_transfer_result *out, lp_error *err)
{
    lp_call *call = staging->call;
    *out = (lp_transfer_result){.version = call->table->version, .receipt = LP_UNKNOWN};
    for (int number = 0;; number++) {
        attempt self = {.call = call,
                        .staging = staging,
                        .options = options,
                        .result = out,
                        .store = call->session->store,
                        .root = staging->root};
        const lp_status status = run_attempt(&self, number, err);
        lp_load_release(&self.load);
        lp_map_release(&self.spoken_for);
        lp_arena_release(&self.arena);
        if (status != LP_CONFLICT || out->changed || number == MOST_ATTEMPTS - 1) {
            return explain(status, out, err);
        }
        lp_clock_back_off(number, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    }
}
