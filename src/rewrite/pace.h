/*
 * pace.h: where row groups and files should end. Merged data shrinks by a factor that only writing
 * it reveals, so the goals are worked out anew at each step, from the bytes written so far.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t target_size;
    int64_t max_size;
    int64_t row_group_size;

    double input_left; /* in bytes of input, less the share of deleted rows */
    double input_done;
    int64_t finished_bytes; /* in the files already closed */
} lp_pace;

typedef struct {
    double ratio; /* output bytes per input byte */
    double group_size;
    bool ends_file;  /* the open row group is its file's last */
    bool takes_rest; /* and that file is the last: all the input that is left belongs in it */
} lp_goal;

/* `written` and `buffered` are the open file's finished row groups, and its open one. */
lp_goal lp_pace_goal(const lp_pace *pace, int64_t written, int64_t buffered);
