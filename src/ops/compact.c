/*
 * A round lists the files, plans, and executes the plan in batches. How far data shrinks is known
 * only once it is written, so a round may leave files that a second run would merge or split. Such
 * partitions get another round at once, on the table as it then is. So do those that a migration
 * filled, and those in which a value may now be due to fold back.
 *
 * In a folder, a task is dropped if one of its inputs goes or changes. A restart then lists again,
 * and takes its other inputs. It leaves the changed file alone: were that merged, and overwritten
 * once more, its rows would be there twice.
 */
#include "ops/compact.h"

#include "model/predicate.h"
#include "ops/copy_out.h"
#include "ops/matching.h"
#include "ops/result.h"
#include "plan/mark.h"
#include "plan/migrate.h"
#include "table/receipt.h"

/* Each round sizes its files from the true sizes of the last one's, so few are ever needed. */
enum { MOST_ROUNDS = 6 };

/* What a round did to one partition. */
typedef struct {
    lp_aftermath aftermath;
    bool committed;
    bool conflicted;
} partition_fate;

/* The inputs of a folder's dropped tasks. */
typedef struct {
    lp_map intact;         /* their locations */
    bool has_changed_file; /* else they were dropped for a reason that a restart does not mend */
} dropped_inputs;

typedef struct {
    lp_call *call;
    const lp_compaction *compaction;
    lp_tally *tally;
    const lp_map *scope;   /* names of partitions; NULL in the first round, which takes all */
    lp_map *unsettled;     /* the scope of the next round */
    const lp_map *retaken; /* in a restart, the locations that stand in for a scope; else NULL */
    dropped_inputs *dropped;
    lp_budget *budget;

    lp_plan_rules rules;
    lp_arrangement arrangement;
    lp_repartition repartition;
    lp_write_spec spec;
    lp_rewriter rewriter;
    lp_selections selections;
    partition_fate *fates; /* one for each selection */
    lp_planned_tasks tasks;
    lp_file_list copied; /* with an output: the files in scope, */
    lp_map rewritten;    /* and the locations of those that need no copying */
    lp_buffer name;
    lp_arena arena;
} round_state;

/* A name that holds across versions of the table. It is valid until the next call. */
static lp_cursor name_partition(round_state *round, const lp_partition *partition)
{
    round->name.len = 0;
    lp_buffer_format(&round->name, "%" PRId32 " ", partition->spec->id);
    lp_partition_format(partition, &round->name);
    return lp_buffer_bytes(&round->name);
}

/* A later round must not sort a partition again for what another writer has added meanwhile. */
static bool is_left_for_next_run(const round_state *round, const lp_data_file *file)
{
    return lp_arrangement_places_files(&round->arrangement) && !round->budget->fell_short &&
           lp_mark_read(file, round->arrangement.fingerprint) == LP_UNMARKED &&
           !lp_tally_has_written(round->tally, file);
}

static bool is_in_scope(round_state *round, const lp_data_file *file)
{
    if (round->retaken) {
        return lp_map_find(round->retaken, lp_cursor_of_text(file->location)) != NULL;
    }
    return !round->scope || (lp_map_find(round->scope, name_partition(round, file->partition)) &&
                             !is_left_for_next_run(round, file));
}

static lp_status note_stray(void *tally, const lp_data_file *file, lp_error *err)
{
    (void)err;
    lp_tally_kept(tally, &(lp_kept_file){file, file->obstacle});
    return LP_OK;
}

static lp_status list_files_in_scope(round_state *round, lp_file_list *files, lp_error *err)
{
    lp_table *table = round->call->table;
    const lp_filter *filter;
    LP_TRY(lp_filter_compile(round->compaction->where, table->schema, &round->arena, &filter, err));
    LP_TRY(lp_filter_check_partition_columns(filter, table->specs.items, table->specs.count, err));
    lp_call_begin_phase(round->call, "listing files", 0);
    const lp_order bounded =
        lp_arrangement_places_files(&round->arrangement) ? round->arrangement.order : (lp_order){0};
    LP_TRY(lp_table_list_bounded_files(table, &bounded, &round->arena, files, err));
    if (!round->scope) {
        lp_tally_table(round->tally, files);
        LP_TRY(table->swaps_files ? table->ops->scan_strays(table, note_stray, round->tally, err)
                                  : LP_OK);
    }
    size_t count = 0;
    for (size_t i = 0; i < files->count; i++) {
        const lp_data_file *file = files->items[i];
        if (lp_filter_may_match_partition(filter, file->partition) && is_in_scope(round, file)) {
            files->items[count++] = file;
        }
    }
    if (count == 0 && files->count > 0 && !round->scope) {
        lp_call_warn(round->call, "no partition matches %s", round->compaction->where);
    }
    files->count = count;
    for (size_t i = 0; round->compaction->output && i < count; i++) {
        LP_TRY_ALLOC(LP_PUSH(&round->arena, &round->copied, files->items[i]), err);
    }
    LP_TRY(lp_keep_matching_files(table, round->compaction->matching, files, err));
    return lp_buffer_check(&round->name, err);
}

static lp_status prepare_rewriter(round_state *round, lp_error *err)
{
    lp_table *table = round->call->table;
    const lp_compaction *compaction = round->compaction;
    LP_TRY(table->ops->write_spec(table, &round->spec, err));
    if (compaction->codec) {
        round->spec.has_compression = true;
        round->spec.compression = *compaction->codec;
    }
    round->rewriter = (lp_rewriter){.context = table->context,
                                    .store = table->store,
                                    .spec = &round->spec,
                                    .verify = compaction->verify,
                                    .decode_all = compaction->decode_all};
    return LP_OK;
}

static lp_status sample_ratio(round_state *round, const lp_selection *selection, double *ratio,
                              lp_error *err)
{
    const size_t count = selection->packed.count;
    const lp_task whole = {
        .partition = selection->partition,
        .inputs = {(const lp_data_file **)lp_alloc_zeroed(count, sizeof(void *)), count, count},
        .input_bytes = (int64_t)LP_MIN(selection->packed_bytes, (double)(INT64_MAX / 2)),
        .target_size = round->rules.sizes.target,
        .max_size = round->rules.sizes.max,
    };
    LP_TRY_ALLOC(whole.inputs.items, err);
    for (size_t i = 0; i < count; i++) {
        whole.inputs.items[i] = selection->packed.items[i].file;
    }
    lp_rewrite_share_memory(&round->rewriter, &whole, 1);
    const lp_status status = lp_rewrite_estimate_ratio(&round->rewriter, &whole.inputs, ratio, err);
    lp_free((void *)whole.inputs.items);
    return status;
}

static lp_status plan_by_size(round_state *round, lp_selection *selection, lp_error *err)
{
    const lp_arrangement *arrangement = &round->arrangement;
    const size_t first = round->tasks.count;
    double ratio = 1;
    if (lp_plan_needs_ratio(&round->rules, selection)) {
        LP_TRY(sample_ratio(round, selection, &ratio, err));
    }
    LP_TRY(lp_plan_pack(&round->rules, selection, ratio, &round->arena, &round->tasks, err));
    lp_plan_limit(&round->rules, selection, round->budget, &round->tasks, first);
    for (size_t i = first; round->rules.sorts_outputs && i < round->tasks.count; i++) {
        LP_TRY(lp_task_set_order(&round->tasks.items[i].task, &arrangement->order,
                                 arrangement->fingerprint, &round->arena, err));
    }
    return LP_OK;
}

static lp_status plan_partitions(round_state *round, const lp_arranger *arranger,
                                 const lp_file_list *files, lp_error *err)
{
    const bool places_files = lp_arrangement_places_files(&round->arrangement);
    lp_plan_rules selecting = round->rules;
    selecting.all |= places_files;
    LP_TRY(lp_plan_select(&selecting, files, &round->arena, &round->selections, err));
    for (size_t i = 0; i < round->selections.count; i++) {
        lp_selection *selection = &round->selections.items[i];
        LP_TRY(lp_check_cancelled(round->rewriter.context, err));
        LP_TRY(places_files ? lp_arrangement_plan(&round->arrangement, arranger, &round->rewriter,
                                                  selection, err)
                            : plan_by_size(round, selection, err));
        if (!round->scope) {
            lp_tally_selection(round->tally, selection);
        }
    }
    return LP_OK;
}

static lp_status plan(round_state *round, lp_error *err)
{
    lp_table *table = round->call->table;
    lp_arrangement *arrangement = &round->arrangement;
    lp_file_list files = {0};
    LP_TRY(lp_arrangement_choose(table, round->compaction->order, &round->arena, arrangement, err));
    LP_TRY(prepare_rewriter(round, err));
    LP_TRY(list_files_in_scope(round, &files, err));
    lp_call_begin_phase(round->call, "planning", 0);
    round->rules.sorts_outputs = arrangement->kind == LP_ARRANGE_OUTPUTS;
    const lp_arranger arranger = {
        .rules = &round->rules,
        .order = arrangement->kind == LP_ARRANGE_NOTHING ? NULL : &arrangement->order,
        .fingerprint = arrangement->fingerprint,
        .arena = &round->arena,
        .tasks = &round->tasks,
        .budget = round->budget,
    };
    if (round->compaction->migrate) {
        const bool marks =
            arrangement->kind == LP_ARRANGE_SORT || arrangement->kind == LP_ARRANGE_CLUSTERS;
        round->repartition =
            (lp_repartition){table->spec, &table->partitions, PTHREAD_MUTEX_INITIALIZER};
        LP_TRY(lp_plan_migration(&arranger, &round->repartition, marks, &files, err));
    }
    return plan_partitions(round, &arranger, &files, err);
}

/* Running out of memory shows in `round->name`. */
static void revisit(round_state *round, const lp_partition *partition)
{
    const lp_cursor name = name_partition(round, partition);
    if (!lp_map_find(round->unsettled, name)) {
        const char *copy = lp_arena_copy(&round->call->scratch, name);
        round->name.failed |=
            !copy || !lp_map_insert(round->unsettled, lp_cursor_of(copy, name.len));
    }
}

static void note_fate(round_state *round, const lp_job *job)
{
    const lp_selection *selection = job->planned->selection;
    const bool committed = job->state == LP_JOB_COMMITTED;
    for (size_t i = 0; !selection && committed && i < job->result.outputs.count; i++) {
        revisit(round, job->result.outputs.items[i]->partition);
    }
    if (!selection) {
        return;
    }
    partition_fate *fate = &round->fates[selection - round->selections.items];
    fate->conflicted |= job->state == LP_JOB_CONFLICT;
    if (committed) {
        fate->committed = true;
        lp_aftermath_add(&fate->aftermath, &round->rules, &job->result);
        fate->aftermath.may_have_new_candidate |=
            job->planned->task.dynamic || (round->budget->fell_short && round->budget->left > 0);
    }
}

static void note_dropped(round_state *round, lp_job *job)
{
    lp_table *table = round->call->table;
    const lp_file_list *inputs = &job->planned->task.inputs;
    lp_file_list intact = {0};
    lp_error ignored; /* the conflict is reported, and the next run takes them */
    if (table->ops->find_intact(table, inputs, &job->arena, &intact, &ignored) != LP_OK) {
        return;
    }
    round->dropped->has_changed_file |= intact.count < inputs->count;
    for (size_t i = 0; i < intact.count; i++) {
        const char *location = lp_arena_text(&round->call->scratch, intact.items[i]->location);
        round->name.failed |=
            !location || !lp_map_insert(&round->dropped->intact, lp_cursor_of_text(location));
    }
}

static void record_job(round_state *round, lp_job *job)
{
    const lp_file_list *replaced = &job->result.replaced;
    for (size_t i = 0; round->compaction->output && i < replaced->count; i++) {
        round->name.failed |=
            !lp_map_insert(&round->rewritten, lp_cursor_of_text(replaced->items[i]->location));
    }
    if (job->state == LP_JOB_CONFLICT && round->call->table->swaps_files) {
        note_dropped(round, job);
    }
    note_fate(round, job);
    lp_tally_job(round->tally, job);
    lp_arena_release(&job->arena);
}

bool lp_tasks_await_row_ids(const lp_planned_tasks *tasks, const lp_write_spec *spec)
{
    for (size_t i = 0; spec->row_id_field != LP_NO_ID && i < tasks->count; i++) {
        const lp_file_list *inputs = &tasks->items[i].task.inputs;
        for (size_t k = 0; k < inputs->count; k++) {
            if (inputs->items[k]->first_row_id == LP_UNKNOWN) {
                return true;
            }
        }
    }
    return false;
}

/* How many tasks, from `first` on, go into one commit. */
static size_t batch_length(const round_state *round, size_t first)
{
    const size_t tasks_left = round->tasks.count - first;
    if (first == 0 && lp_tasks_await_row_ids(&round->tasks, &round->spec)) {
        return tasks_left;
    }
    const int64_t commits_left = round->compaction->max_commits - round->tally->commit_count;
    if (commits_left > 0) {
        return (tasks_left - 1) / (size_t)commits_left + 1;
    }
    const int64_t enough = round->compaction->commit_every;
    size_t end = first;
    for (int64_t bytes = 0; end < round->tasks.count && (enough == 0 || bytes < enough); end++) {
        bytes = lp_result_sum(bytes, round->tasks.items[end].task.input_bytes);
    }
    return end - first;
}

static lp_status execute(round_state *round, lp_error *err)
{
    lp_job *jobs = LP_NEW(&round->arena, lp_job, round->tasks.count);
    round->fates = LP_NEW(&round->arena, partition_fate, round->selections.count);
    LP_TRY_ALLOC(jobs && round->fates, err);
    int64_t bytes = 0;
    for (size_t i = 0; i < round->tasks.count; i++) {
        jobs[i].planned = &round->tasks.items[i];
        bytes = lp_result_sum(bytes, jobs[i].planned->task.input_bytes);
    }
    lp_call_begin_phase(round->call, "rewriting", bytes);

    /* After a failure the loop goes on only to record the tasks that never ran. */
    lp_status status = LP_OK;
    for (size_t next = 0; next < round->tasks.count;) {
        const size_t count = batch_length(round, next);
        if (status == LP_OK) {
            lp_commit_result commit;
            status =
                lp_execute_batch(&round->rewriter, round->call->table,
                                 round->compaction->parameters, jobs + next, count, &commit, err);
            lp_tally_commit(round->tally, &commit);
        }
        for (const size_t end = next + count; next < end; next++) {
            record_job(round, &jobs[next]);
        }
    }
    return status;
}

/* A partition in which another writer is at work is left for the next run. */
static lp_status find_unsettled(round_state *round, lp_error *err)
{
    for (size_t i = 0; i < round->selections.count; i++) {
        const lp_selection *selection = &round->selections.items[i];
        const partition_fate *fate = &round->fates[i];
        if (fate->committed && !fate->conflicted &&
            !lp_aftermath_is_settled(&fate->aftermath, &round->rules, selection)) {
            revisit(round, selection->partition);
        }
    }
    return lp_buffer_check(&round->name, err);
}

static lp_status run_round(round_state *round, lp_error *err)
{
    if (round->scope) {
        LP_TRY(lp_call_reopen_table(round->call, LP_VERSION_HEAD, err));
        LP_TRY(round->call->table->ops->check_writable(round->call->table, err));
        round->rules.all &= round->retaken != NULL;
    }
    LP_TRY(lp_receipts_check_none(round->call->table, err));
    LP_TRY(plan(round, err));
    if (round->compaction->dry_run) {
        for (size_t i = 0; i < round->tasks.count; i++) {
            lp_tally_planned(round->tally, &round->tasks.items[i]);
        }
        lp_task_sink *sink = round->compaction->sink;
        return sink ? sink->accept(sink, &round->rewriter, &round->tasks, err) : LP_OK;
    }
    LP_TRY(execute(round, err));
    if (!round->compaction->output) {
        return find_unsettled(round, err);
    }
    LP_TRY(lp_buffer_check(&round->name, err));
    if (round->tally->conflict_count > 0) {
        return lp_fail(err, LP_CONFLICT, "%s",
                       round->tally->first_conflict ? round->tally->first_conflict
                                                    : "a file changed");
    }
    lp_call_begin_phase(round->call, "copying the other files", 0);
    return lp_copy_out(round->call->table, &round->copied, &round->rewritten,
                       round->spec.data_location, err);
}

static lp_status run_and_release(round_state *round, lp_error *err)
{
    const lp_status status = run_round(round, err);
    lp_map_release(&round->rewritten);
    lp_buffer_release(&round->name);
    lp_arena_release(&round->arena);
    return status;
}

static bool may_commit(const lp_compaction *compaction, const lp_tally *tally)
{
    return compaction->max_commits == 0 || tally->commit_count < compaction->max_commits;
}

/* `blank` is a round that has not begun. A writer is at work here, so sizes are not settled. */
static lp_status restart(const round_state *blank, lp_error *err)
{
    dropped_inputs *dropped = blank->dropped;
    lp_status status = LP_OK;
    for (int attempt = 1; attempt < LP_FOLDER_ATTEMPTS && status == LP_OK &&
                          dropped->has_changed_file && may_commit(blank->compaction, blank->tally);
         attempt++) {
        lp_map retaken = dropped->intact;
        lp_map unsettled = {0};
        *dropped = (dropped_inputs){0};
        round_state round = *blank;
        round.scope = round.retaken = &retaken;
        round.unsettled = &unsettled;
        status = retaken.count > 0 ? run_and_release(&round, err) : LP_OK;
        lp_map_release(&unsettled);
        lp_map_release(&retaken);
    }
    return status;
}

lp_status lp_compact(lp_call *call, const lp_compaction *compaction, lp_tally *tally, lp_error *err)
{
    lp_map scope = {0};
    lp_status status = LP_OK;
    lp_budget budget = {.is_limited = compaction->max_bytes > 0, .left = compaction->max_bytes};
    dropped_inputs dropped = {0};
    const round_state blank = {.call = call,
                               .compaction = compaction,
                               .tally = tally,
                               .dropped = &dropped,
                               .budget = &budget,
                               .rules = compaction->rules};
    int rounds = 0;
    do {
        lp_map unsettled = {0};
        round_state round = blank;
        round.scope = rounds > 0 ? &scope : NULL;
        round.unsettled = &unsettled;
        status = run_and_release(&round, err);
        lp_map_release(&scope);
        scope = unsettled;
        if (!may_commit(compaction, tally)) {
            lp_map_release(&scope);
        }
    } while (status == LP_OK && scope.count > 0 && ++rounds < MOST_ROUNDS);
    status = status == LP_OK ? restart(&blank, err) : status;
    lp_map_release(&dropped.intact);

    tally->limited = budget.fell_short;
    if (status == LP_OK && scope.count > 0 && !tally->limited) {
        lp_call_warn(call,
                     "file sizes had not settled after %d rounds; another run may change more",
                     MOST_ROUNDS);
    }
    lp_map_release(&scope);
    return status;
}
