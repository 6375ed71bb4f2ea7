#include "plan/migrate.h"

#include "base/calendar.h"
#include "plan/mark.h"

/* The files whose rows may meet in a new partition. */
typedef struct {
    lp_file_list old;
    lp_file_list joining; /* of the current spec */
    bool has_staying_files;
} group;

typedef struct {
    const lp_arranger *arranger;
    const lp_partition_spec *target;
    LP_LIST(const lp_partition_spec *) specs; /* of the files, and the target */
    LP_LIST(lp_partition_field) shared;       /* what each of those determines */
    lp_partition_spec shared_spec;
    lp_partition_set keys;
    LP_LIST(group) groups; /* by the index of their key */
    lp_map taken;          /* by location */
    lp_error *err;
} migrator;

static bool is_time(lp_transform transform)
{
    return transform.kind >= LP_TRANSFORM_YEAR && transform.kind <= LP_TRANSFORM_HOUR;
}

static bool determines(const lp_partition_field *from, const lp_partition_field *to)
{
    const lp_transform a = from->transform;
    const lp_transform b = to->transform;
    return from->source_id == to->source_id &&
           (a.kind == LP_TRANSFORM_IDENTITY || (a.kind == b.kind && a.width == b.width) ||
            (is_time(a) && is_time(b) && a.kind > b.kind));
}

static lp_value derive(const lp_partition_field *from, lp_value value, const lp_partition_field *to)
{
    if (value.kind == LP_VALUE_NULL || from->transform.kind == to->transform.kind) {
        return value;
    }
    if (from->transform.kind == LP_TRANSFORM_IDENTITY) {
        return lp_transform_apply(to->transform, &from->source_type, &value);
    }
    if (from->transform.kind == LP_TRANSFORM_MONTH) {
        return lp_value_integer(lp_floor_divide(value.integer, 12));
    }
    const lp_value day = lp_value_integer(
        lp_floor_divide(value.integer, from->transform.kind == LP_TRANSFORM_HOUR ? 24 : 1));
    return lp_transform_apply(to->transform, &(lp_type){.kind = LP_TYPE_DATE}, &day);
}

/* The count of fields if none does. */
static size_t find_determining(const lp_partition_spec *spec, const lp_partition_field *wanted)
{
    size_t i = 0;
    while (i < spec->field_count && !determines(&spec->fields[i], wanted)) {
        i++;
    }
    return i;
}

static bool is_determined_by_all(const migrator *m, const lp_partition_field *field)
{
    for (size_t i = 0; i < m->specs.count; i++) {
        if (find_determining(m->specs.items[i], field) == m->specs.items[i]->field_count) {
            return false;
        }
    }
    return field->transform.kind < LP_TRANSFORM_VOID;
}

static lp_status note_spec(migrator *m, const lp_partition_spec *spec)
{
    for (size_t i = 0; i < m->specs.count; i++) {
        if (m->specs.items[i] == spec) {
            return LP_OK;
        }
    }
    LP_TRY_ALLOC(LP_PUSH(m->arranger->arena, &m->specs, spec), m->err);
    return LP_OK;
}

/*
 * Delta keeps values that some readers tell apart under copies of its one spec. Those are no older
 * layout, and their files, which lack the partition columns, could not be partitioned anew.
 */
static bool is_twin(const lp_partition_spec *spec, const lp_partition_spec *target)
{
    return spec->field_count > 0 && spec->field_count == target->field_count &&
           spec->fields == target->fields;
}

static lp_status find_shared_fields(migrator *m, const lp_file_list *files)
{
    LP_TRY(note_spec(m, m->target));
    for (size_t i = 0; i < files->count; i++) {
        const lp_partition_spec *spec = files->items[i]->partition->spec;
        LP_TRY(note_spec(m, is_twin(spec, m->target) ? m->target : spec));
    }
    for (size_t s = 0; s < m->specs.count; s++) {
        const lp_partition_spec *spec = m->specs.items[s];
        for (size_t i = 0; i < spec->field_count; i++) {
            if (is_determined_by_all(m, &spec->fields[i])) {
                LP_TRY_ALLOC(LP_PUSH(m->arranger->arena, &m->shared, spec->fields[i]), m->err);
            }
        }
    }
    m->shared_spec = (lp_partition_spec){.fields = m->shared.items, .field_count = m->shared.count};
    return LP_OK;
}

static lp_status find_group(migrator *m, const lp_partition *partition, lp_value *values,
                            group **out)
{
    for (size_t i = 0; i < m->shared.count; i++) {
        const size_t from = find_determining(partition->spec, &m->shared.items[i]);
        values[i] =
            derive(&partition->spec->fields[from], partition->values[from], &m->shared.items[i]);
    }
    const lp_partition *key;
    LP_TRY(lp_partition_intern(&m->keys, &m->shared_spec, values, NULL, &key, m->err));
    if (key->index == m->groups.count) {
        LP_TRY_ALLOC(LP_PUSH(m->arranger->arena, &m->groups, (group){0}), m->err);
    }
    *out = &m->groups.items[key->index];
    return LP_OK;
}

static lp_status form_groups(migrator *m, const lp_file_list *files)
{
    const lp_plan_rules *rules = m->arranger->rules;
    lp_arena *arena = m->arranger->arena;
    lp_value *values = LP_NEW(arena, lp_value, m->shared.count);
    LP_TRY_ALLOC(values, m->err);
    for (size_t i = 0; i < files->count; i++) {
        const lp_data_file *file = files->items[i];
        group *g;
        LP_TRY(find_group(m, file->partition, values, &g));
        const bool is_old = file->partition->spec->id != m->target->id;
        const bool can_move = !lp_file_obstacle(file);
        if (can_move && (is_old || rules->all || file->size < rules->sizes.min)) {
            LP_TRY_ALLOC(LP_PUSH(arena, is_old ? &g->old : &g->joining, file), m->err);
        } else {
            g->has_staying_files |= !is_old;
        }
    }
    return LP_OK;
}

/* Appends those of `files` that the budget still has room for. */
static lp_status take(migrator *m, const lp_file_list *files, lp_file_list *inputs, double *bytes)
{
    for (size_t i = 0; i < files->count; i++) {
        const lp_data_file *file = files->items[i];
        if (!lp_budget_allows(m->arranger->budget, *bytes + lp_file_bytes(file))) {
            m->arranger->budget->fell_short = true;
            continue;
        }
        *bytes += lp_file_bytes(file);
        LP_TRY_ALLOC(LP_PUSH(m->arranger->arena, inputs, file) &&
                         lp_map_insert(&m->taken, lp_cursor_of_text(file->location)),
                     m->err);
    }
    return LP_OK;
}

static lp_status plan_group(migrator *m, const group *g, lp_repartition *repartition, bool marks)
{
    lp_file_list inputs = {0};
    double bytes = 0;
    LP_TRY(take(m, &g->old, &inputs, &bytes));
    if (inputs.count == 0) {
        return LP_OK;
    }
    LP_TRY(take(m, &g->joining, &inputs, &bytes));
    const bool is_whole = !g->has_staying_files && inputs.count == g->old.count + g->joining.count;
    lp_task *task;
    LP_TRY(lp_arranger_add_task(m->arranger, NULL, inputs, marks && is_whole ? 0 : LP_UNMARKED,
                                &task, m->err));
    task->repartition = repartition;
    return LP_OK;
}

static lp_status migrate(migrator *m, lp_repartition *repartition, bool marks, lp_file_list *files)
{
    LP_TRY(find_shared_fields(m, files));
    if (m->specs.count == 1) {
        return LP_OK;
    }
    LP_TRY(form_groups(m, files));
    for (size_t i = 0; i < m->groups.count; i++) {
        LP_TRY(plan_group(m, &m->groups.items[i], repartition, marks));
    }
    size_t count = 0;
    for (size_t i = 0; i < files->count; i++) {
        if (!lp_map_find(&m->taken, lp_cursor_of_text(files->items[i]->location))) {
            files->items[count++] = files->items[i];
        }
    }
    files->count = count;
    return LP_OK;
}

lp_status lp_plan_migration(const lp_arranger *arranger, lp_repartition *repartition, bool marks,
                            lp_file_list *files, lp_error *err)
{
    migrator m = {.arranger = arranger, .target = repartition->spec, .err = err};
    const lp_status status = migrate(&m, repartition, marks, files);
    lp_partition_set_release(&m.keys);
    lp_map_release(&m.taken);
    return status;
}
