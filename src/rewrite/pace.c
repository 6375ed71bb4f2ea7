#include "rewrite/pace.h"

#include <math.h>

/* A file aims below the maximum, and a row group may pass its size, by these margins. */
#define FILE_MARGIN 0.9
#define GROUP_MARGIN 1.1

lp_goal lp_pace_goal(const lp_pace *pace, int64_t written, int64_t buffered)
{
    const double open = (double)(written + buffered);
    const double produced = (double)pace->finished_bytes + open;
    const double ratio = pace->input_done > 0 ? fmax(produced / pace->input_done, 1e-9) : 1;

    /* What remains is spread evenly, so that neither files nor row groups end in a runt. */
    const double total = open + fmax(pace->input_left, 0) * ratio;
    const double limit = fmax((double)pace->max_size * FILE_MARGIN, (double)pace->target_size);
    const double files =
        fmax(fmax(round(total / (double)pace->target_size), ceil(total / limit)), 1);
    const double room = fmax(total / files - (double)written, 1);
    const double groups = ceil(room / ((double)pace->row_group_size * GROUP_MARGIN));
    return (lp_goal){
        .ratio = ratio,
        .group_size = room / groups,
        .ends_file = groups == 1,
        .takes_rest = groups == 1 && files == 1,
    };
}
