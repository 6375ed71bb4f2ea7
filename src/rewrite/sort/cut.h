/*
 * cut.h: where a file of sorted rows should end. Among the places that give it a fair size, the
 * shallowest border wins: no value of the first key is then split, and a curve's files are whole
 * cells, whose bounds do not overlap.
 */
#pragma once

#include "rewrite/sort/arrangement.h"
#include "rewrite/sort/outline.h"

/* As a share of the target: by then a file has shown how large its rows are. */
#define LP_CUT_PLANNED_AT 0.55

/* The open file. */
typedef struct {
    double size;
    double rows;
    size_t start_depth; /* of the border at which it began; zero at the start of a segment */
    lp_outlook ahead;
} lp_cut_question;

typedef struct {
    double expected_size;
    double size_limit;    /* at which it ends wherever it is */
    lp_key_border border; /* before which it ends, unless the length is zero */
    lp_cursor key;        /* that the border is a part of; borrowed from the outline */
} lp_cut;

lp_cut lp_cut_choose(const lp_arrangement *arrangement, const lp_cut_question *file);

/* Whether a row belongs in a later file. */
bool lp_cut_excludes(const lp_cut *cut, lp_cursor key);
