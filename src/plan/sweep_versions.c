/*
 * sweep_versions.c: which versions a sweep leaves restorable.
 */
#include "plan/sweep.h"
#include "store/location.h"

/* How many more spans cover each version than the one before it, so that a span costs two steps. */
typedef struct {
    int64_t *lost;
    int64_t *missing;
} coverage;

/* The place of the first version that is not below `version`. */
static size_t find_place(const lp_survey *survey, int64_t version)
{
    size_t low = 0;
    for (size_t high = survey->versions.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (survey->versions.items[middle].version < version) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void cover(const lp_survey *survey, const lp_span *span, int64_t *steps)
{
    if (span->first <= span->last) {
        steps[find_place(survey, span->first)]++;
        steps[find_place(survey, span->last + 1)]--;
    }
}

/* `is_lost` has room for each of the survey's references. */
static void cover_spans(const lp_sweep *sweep, lp_fate counted, bool *is_lost, const coverage *out)
{
    const lp_survey *survey = sweep->survey;
    for (size_t i = 0; i < sweep->doomed.count; i++) {
        const lp_doomed *doomed = &sweep->doomed.items[i];
        if (doomed->named) {
            is_lost[doomed->named->place] = doomed->fate == counted;
        }
    }
    for (size_t i = 0; i < survey->spans.count; i++) {
        const lp_span *span = &survey->spans.items[i];
        for (size_t f = 0; f < LP_COUNT(span->files) && span->files[f]; f++) {
            const char *key = span->files[f]->key;
            if (is_lost[span->files[f]->place]) {
                cover(survey, span, out->lost);
            } else if (!lp_listing_find(sweep->listing, key) &&
                       lp_location_below(survey->identifier.root, key)) {
                cover(survey, span, out->missing);
            }
        }
    }
}

lp_status lp_sweep_version_fates(lp_sweep *sweep, lp_fate counted, bool with_expiry,
                                 const lp_version_fate **out, lp_error *err)
{
    const lp_survey *survey = sweep->survey;
    const size_t count = survey->versions.count;
    lp_version_fate *fates = LP_NEW(&sweep->arena, lp_version_fate, count);
    coverage steps = {LP_NEW(&sweep->arena, int64_t, count + 1),
                      LP_NEW(&sweep->arena, int64_t, count + 1)};
    bool *is_lost = LP_NEW(&sweep->arena, bool, survey->references.count);
    LP_TRY_ALLOC(fates && steps.lost && steps.missing && is_lost, err);
    cover_spans(sweep, counted, is_lost, &steps);

    int64_t lost = 0;
    int64_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        lost += steps.lost[i];
        missing += steps.missing[i];
        const bool goes = lost > 0 || (with_expiry && survey->versions.items[i].expires);
        fates[i] = missing > 0 ? LP_VERSION_WAS_GONE : goes ? LP_VERSION_GOES : LP_VERSION_STAYS;
    }
    *out = fates;
    return LP_OK;
}
