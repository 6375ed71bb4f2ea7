#include "store/commit_safety.h"

#include "base/ascii.h"
#include "base/random.h"
#include "store/location.h"

static bool is_s3(const char *location)
{
    const lp_cursor scheme = lp_location_scheme(location);
    return lp_cursor_is_word(scheme, "s3") || lp_cursor_is_word(scheme, "s3a") ||
           lp_cursor_is_word(scheme, "s3n");
}

static lp_status create_twice(lp_store *store, const char *probe, lp_error *err)
{
    LP_TRY(store->ops->create(store, probe, lp_cursor_of_text("first"), err));
    const lp_status second = store->ops->create(store, probe, lp_cursor_of_text("second"), err);
    if (second == LP_OK) {
        return lp_fail(
            err, LP_REFUSED,
            "this store ignores conditional writes, so one commit could replace another; "
            "if nothing else writes to the table meanwhile, say --commit-safety " LP_SOLE_WRITER);
    }
    return second == LP_CONFLICT ? LP_OK : second;
}

static lp_status try_conditions(lp_store *store, const char *folder, lp_arena *arena, lp_error *err)
{
    char id[LP_UUID_TEXT_SIZE];
    const char *name = lp_arena_format(arena, ".lakepack-probe-%s", lp_uuid_new(id));
    const char *probe = name ? lp_location_join(arena, folder, name) : NULL;
    LP_TRY_ALLOC(probe, err);
    const lp_status status = create_twice(store, probe, err);
    lp_error ignored;
    store->ops->remove(store, &probe, 1, NULL, &ignored);
    /* Whatever became of the probe, no commit is in doubt. */
    return status == LP_OUTCOME_UNKNOWN || status == LP_CONFLICT ? LP_IO : status;
}

lp_status lp_store_check_commits(lp_store *store, const char *folder, lp_error *err)
{
    if (!is_s3(folder)) {
        return LP_OK;
    }
    const char *declared = store->ops->setting(store, folder, LP_COMMIT_SAFETY);
    if (!declared) {
        return lp_fail(
            err, LP_REFUSED,
            "on S3, another writer of %s could overwrite our commit; say "
            "--commit-safety " LP_CONDITIONAL_WRITERS " if every writer uses conditional "
            "writes, or --commit-safety " LP_SOLE_WRITER " if nothing else writes meanwhile",
            folder);
    }
    if (strcmp(declared, LP_SOLE_WRITER) == 0) {
        return LP_OK;
    }
    if (strcmp(declared, LP_CONDITIONAL_WRITERS) != 0) {
        return lp_fail(err, LP_USAGE,
                       LP_COMMIT_SAFETY " is '%s', which is neither " LP_CONDITIONAL_WRITERS
                                        " nor " LP_SOLE_WRITER,
                       declared);
    }
    lp_arena arena = {0};
    const lp_status status = try_conditions(store, folder, &arena, err);
    lp_arena_release(&arena);
    return status;
}
