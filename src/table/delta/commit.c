#include "table/delta/commit.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/version.h"
#include "table/delta/landing.h"

enum { MOST_ATTEMPTS = 100, FIRST_PAUSE_MS = 2, LONGEST_PAUSE_MS = 40, WINNERS_AT_A_TIME = 256 };

static const char ROW_TRACKING_DOMAIN[] = "delta.rowTracking";

typedef struct {
    lp_delta_table *table;
    const lp_delta_transaction *transaction;
    char id[LP_UUID_TEXT_SIZE];
    lp_arena arena;

    /* The table as of the last commit that has been read. */
    int64_t version;
    int64_t committed_ms;
    int64_t next_row_id;

    bool in_doubt; /* the version after that may be ours */
    bool landed;   /* `version` is ours */
} committer;

static lp_status note_row_id_mark(committer *self, const lp_json *domain, lp_error *err)
{
    const char *text = lp_json_text_or(domain, "configuration", NULL);
    if (!text || strcmp(lp_json_text_or(domain, "domain", ""), ROW_TRACKING_DOMAIN) != 0) {
        return LP_OK;
    }
    lp_json *configuration;
    int64_t mark;
    LP_TRY_NOTE(lp_json_parse(lp_cursor_of_text(text), &self->arena, &configuration, err), err,
                "in the domain %s", ROW_TRACKING_DOMAIN);
    LP_TRY_NOTE(lp_json_need_integer(configuration, "rowIdHighWaterMark", &mark, err), err,
                "in the domain %s", ROW_TRACKING_DOMAIN);
    self->next_row_id = LP_MAX(self->next_row_id, mark + (mark < INT64_MAX));
    return LP_OK;
}

/* Some writers hand out row ids and keep no mark. */
static void note_row_ids(committer *self, const lp_delta_file *file)
{
    int64_t end;
    for (; file; file = file->next) {
        if (file->base_row_id >= 0 &&
            !__builtin_add_overflow(file->base_row_id, LP_MAX(file->rows, 0), &end)) {
            self->next_row_id = LP_MAX(self->next_row_id, end);
        }
    }
}

static lp_status note_entry(committer *self, const lp_delta_entry *entry, lp_error *err)
{
    if (self->table->settings.assigns_row_ids) {
        note_row_ids(self, entry->files);
        for (size_t i = 0; i < entry->domains.count; i++) {
            LP_TRY(note_row_id_mark(self, entry->domains.items[i], err));
        }
    }
    return LP_OK;
}

/* Every winner so far left both as good as ours, so ours stand in for the one that is unchanged. */
static lp_status check_metadata(committer *self, lp_delta_entry *winner, lp_error *err)
{
    const lp_delta_snapshot *start = &self->table->snapshot;
    lp_delta_metadata metadata;
    lp_delta_settings settings;
    LP_TRY(lp_delta_metadata_parse(winner->protocol ? winner->protocol : start->protocol,
                                   winner->metadata ? winner->metadata : start->metadata,
                                   &winner->arena, &metadata, err));
    LP_TRY(lp_delta_settings_read(&metadata, &settings, err));
    const char *difference = lp_delta_metadata_difference(&self->table->metadata, &metadata);
    return difference ? lp_fail(err, LP_CONFLICT, "the table's %s changed", difference) : LP_OK;
}

static lp_status accept_winner(committer *self, lp_delta_entry *winner, lp_error *err)
{
    const lp_delta_transaction *transaction = self->transaction;
    self->version = winner->file.version;
    self->in_doubt = false;
    self->landed = winner->transaction_id && strcmp(winner->transaction_id, self->id) == 0;
    if (self->landed) {
        return LP_OK;
    }
    self->committed_ms = LP_MAX(self->committed_ms, winner->in_commit_ms);
    if (winner->protocol || winner->metadata) {
        LP_TRY_NOTE(check_metadata(self, winner, err), err,
                    "in version %" PRId64 ", which another writer committed meanwhile",
                    self->version);
    }
    LP_TRY(note_entry(self, winner, err));
    return transaction->rebase ? transaction->rebase(transaction->argument, winner, err) : LP_OK;
}

static lp_status report_gap(const committer *self, lp_error *err)
{
    return lp_fail(err, LP_CONFLICT,
                   "the log of %s no longer holds every commit since version %" PRId64
                   ", where the work started, so they cannot be checked for conflicts",
                   self->table->base.location, self->table->base.version);
}

static lp_status accept_listed(committer *self, const lp_delta_log *log, lp_delta_entry *winners,
                               lp_error *err)
{
    const lp_table *base = &self->table->base;
    const size_t count = (size_t)LP_MIN(log->head - self->version, WINNERS_AT_A_TIME);
    const lp_delta_log_file *files = lp_delta_log_commit(log, self->version + 1);
    for (size_t i = 0; i < count; i++) {
        winners[i] = (lp_delta_entry){.file = files[i]};
    }
    /* A commit that has begun is not interrupted, so the context's flag is left behind. */
    lp_context pools = {.compute = base->context->compute, .io = base->context->io};
    lp_status status = lp_delta_entries_read(&pools, base->store, winners, count, err);
    for (size_t i = 0; status == LP_OK && i < count; i++) {
        status = accept_winner(self, &winners[i], err);
    }
    lp_delta_entries_release(winners, count);
    return status == LP_NOT_FOUND ? report_gap(self, err) : status;
}

static lp_status catch_up_by_listing(committer *self, lp_delta_log *log, lp_error *err)
{
    const lp_table *base = &self->table->base;
    LP_TRY(lp_delta_log_list(base->store, base->location, log, err));
    LP_TRY(lp_delta_snapshot_check_origin(&self->table->snapshot, log, err));
    if (lp_delta_log_first_gap(log, self->version + 1, log->head) >= 0) {
        return report_gap(self, err);
    }
    lp_delta_entry *winners = LP_NEW(&log->arena, lp_delta_entry, WINNERS_AT_A_TIME);
    LP_TRY_ALLOC(winners, err);
    while (self->version < log->head) {
        LP_TRY(accept_listed(self, log, winners, err));
    }
    return LP_OK;
}

/* Asks for each next version by name. A busy table would outrun a listing of a long log. */
static lp_status catch_up_by_name(committer *self, lp_error *err)
{
    const lp_table *base = &self->table->base;
    lp_status status = LP_OK;
    while (status == LP_OK && !self->landed) {
        lp_delta_entry winner = {.file.version = self->version + 1};
        winner.file.location =
            lp_delta_commit_location(&winner.arena, base->location, winner.file.version);
        status = winner.file.location ? lp_delta_entry_read(base->store, &winner, err)
                                      : lp_no_memory(err);
        if (status == LP_OK) {
            status = accept_winner(self, &winner, err);
        }
        lp_delta_entries_release(&winner, 1);
    }
    return status == LP_NOT_FOUND ? LP_OK : status;
}

lp_json *lp_delta_commit_info(const char *operation, const lp_properties *parameters,
                              const char *transaction_id, int64_t now_ms, lp_arena *arena)
{
    lp_json *info = lp_json_object(arena);
    lp_json_set_integer(arena, info, "timestamp", now_ms);
    lp_json_set_text(arena, info, "operation", operation);
    lp_json *given = lp_json_set(arena, info, "operationParameters", lp_json_object(arena));
    for (size_t i = 0; parameters && i < parameters->count; i++) {
        lp_json_set_text(arena, given, parameters->items[i].key, parameters->items[i].value);
    }
    const char *engine = lp_arena_format(arena, "lakepack/%s", lp_version());
    lp_json_set(arena, info, "engineInfo", engine ? lp_json_text(arena, engine) : NULL);
    lp_json_set_text(arena, info, "txnId", transaction_id);
    return info;
}

void lp_delta_draft_metric(lp_delta_draft *draft, const char *name, int64_t value)
{
    const char *digits = lp_arena_format(&draft->arena, "%" PRId64, value);
    lp_json_set(&draft->arena, draft->metrics, name,
                digits ? lp_json_text(&draft->arena, digits) : NULL);
}

lp_status lp_delta_draft_row_ids(lp_delta_draft *draft, const char *name, int64_t rows,
                                 lp_json *add, lp_arena *arena, lp_error *err)
{
    lp_json_set_integer(arena, add, "baseRowId", draft->next_row_id);
    lp_json_set_integer(arena, add, "defaultRowCommitVersion", draft->version);
    if (rows < 0 || __builtin_add_overflow(draft->next_row_id, rows, &draft->next_row_id)) {
        return lp_fail(err, LP_REFUSED, "no row ids can be given to %s", name);
    }
    return LP_OK;
}

static lp_json *draft_info(const committer *self, lp_delta_draft *draft)
{
    const lp_delta_transaction *transaction = self->transaction;
    const lp_delta_settings *settings = &self->table->settings;
    lp_arena *arena = &draft->arena;
    lp_json *info = lp_delta_commit_info(transaction->operation, transaction->parameters, self->id,
                                         draft->now_ms, arena);
    if (settings->in_commit_timestamps) {
        lp_json_set_integer(arena, info, "inCommitTimestamp",
                            LP_MAX(draft->now_ms, LP_MIN(self->committed_ms, INT64_MAX - 1) + 1));
    }
    lp_json_set_integer(arena, info, "readVersion", self->table->base.version);
    lp_json_set_text(arena, info, "isolationLevel",
                     transaction->changes_data ? "Serializable" : "SnapshotIsolation");
    lp_json_set_boolean(arena, info, "isBlindAppend", transaction->is_blind_append);
    lp_json_set(arena, info, "operationMetrics", draft->metrics);
    if (settings->row_id_column) {
        lp_json *tags = lp_json_set(arena, info, "tags", lp_json_object(arena));
        lp_json_set_text(arena, tags, "delta.rowTracking.preserved", "true");
    }
    return info;
}

static lp_status write_row_id_mark(lp_delta_draft *draft, lp_buffer *body, lp_error *err)
{
    lp_arena *arena = &draft->arena;
    const char *configuration =
        lp_arena_format(arena, "{\"rowIdHighWaterMark\":%" PRId64 "}", draft->next_row_id - 1);
    LP_TRY_ALLOC(configuration, err);
    lp_json *domain = lp_json_object(arena);
    lp_json_set_text(arena, domain, "domain", ROW_TRACKING_DOMAIN);
    lp_json_set_text(arena, domain, "configuration", configuration);
    lp_json_set_boolean(arena, domain, "removed", false);
    return lp_delta_action_write("domainMetadata", domain, arena, body, err);
}

/* Completes the draft's actions. commitInfo comes first, as in-commit timestamps require. */
static lp_status write_actions(const committer *self, lp_delta_draft *draft, lp_buffer *head,
                               lp_error *err)
{
    draft->metrics = lp_json_object(&draft->arena);
    LP_TRY(self->transaction->write(self->transaction->argument, draft, err));
    LP_TRY(lp_delta_action_write("commitInfo", draft_info(self, draft), &draft->arena, head, err));
    if (draft->next_row_id > self->next_row_id) {
        LP_TRY(write_row_id_mark(draft, head, err));
    }
    LP_TRY(lp_buffer_check(head, err));
    lp_buffer_prepend(&draft->actions, lp_buffer_bytes(head));
    return lp_buffer_check(&draft->actions, err);
}

/* LP_OK with `in_doubt` set means that the version was taken, perhaps by us. */
static lp_status create(committer *self, const char *location, lp_cursor body, lp_error *err)
{
    lp_store *store = self->table->base.store;
    const lp_status status = store->ops->create(store, location, body, err);
    if (status == LP_OK) {
        self->version++;
        self->landed = true;
        self->in_doubt = false;
    } else if (status == LP_CONFLICT || status == LP_OUTCOME_UNKNOWN) {
        self->in_doubt = true;
    }
    return status == LP_CONFLICT ? LP_OK : status;
}

static lp_status attempt(committer *self, lp_error *err)
{
    lp_delta_draft draft = {.version = self->version + 1,
                            .now_ms = lp_clock_now_ms(),
                            .next_row_id = self->next_row_id};
    lp_buffer head = {0};
    const char *location =
        lp_delta_commit_location(&draft.arena, self->table->base.location, draft.version);
    lp_status status = location ? write_actions(self, &draft, &head, err) : lp_no_memory(err);
    if (status == LP_OK) {
        status = create(self, location, lp_buffer_bytes(&draft.actions), err);
    }
    lp_buffer_release(&head);
    lp_buffer_release(&draft.actions);
    lp_arena_release(&draft.arena);
    return status;
}

/* While the version is still free, a lost write may yet arrive, and all we can do is say so. */
static lp_status settle_unknown(committer *self, lp_error *err)
{
    lp_error later;
    const lp_status status = catch_up_by_name(self, &later);
    if (self->in_doubt) {
        return LP_OUTCOME_UNKNOWN;
    }
    if (status != LP_OK) {
        *err = later;
    }
    return status;
}

static lp_status race(committer *self, int *attempts, lp_error *err)
{
    for (;;) {
        LP_TRY(catch_up_by_name(self, err));
        if (self->landed) {
            return LP_OK;
        }
        if (*attempts == MOST_ATTEMPTS) {
            return lp_fail(err, LP_CONFLICT,
                           "other writers took the next version %d times in a row", MOST_ATTEMPTS);
        }
        ++*attempts;
        const lp_status status = attempt(self, err);
        LP_TRY(status == LP_OUTCOME_UNKNOWN ? settle_unknown(self, err) : status);
        if (!self->landed) {
            lp_clock_back_off(*attempts - 1, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
        }
    }
}

static lp_status run(committer *self, int *attempts, lp_error *err)
{
    const lp_delta_snapshot *start = &self->table->snapshot;
    for (size_t i = 0; i < start->entries.count; i++) {
        LP_TRY(note_entry(self, start->entries.items[i], err));
    }
    lp_delta_log log = {0};
    lp_status status = catch_up_by_listing(self, &log, err);
    lp_delta_log_release(&log);
    LP_TRY(status);
    status = race(self, attempts, err);
    if (self->in_doubt) {
        lp_error_note(err, "version %" PRId64 " may or may not be ours", self->version + 1);
        return LP_OUTCOME_UNKNOWN;
    }
    return status == LP_OK ? lp_delta_confirm_landing(start, self->version, err) : status;
}

lp_status lp_delta_commit(lp_delta_table *table, const lp_delta_transaction *transaction,
                          lp_commit_result *out, lp_error *err)
{
    committer self = {.table = table,
                      .transaction = transaction,
                      .version = table->base.version,
                      .committed_ms = table->base.committed_ms};
    lp_uuid_new(self.id);
    const lp_status status = run(&self, &out->attempts, err);
    if (status == LP_OK) {
        out->changed = true;
        out->version = self.version;
    }
    lp_arena_release(&self.arena);
    return status;
}
