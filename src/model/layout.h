/*
 * layout.h: which rows of a table are meant to share a file, beyond its partitions; and a change
 * to that, to its partitions or to its properties.
 */
#pragma once

#include "model/order.h"
#include "model/partition.h"
#include "model/properties.h"

/* With more keys, none gets enough of a curve for files to be skipped by it. */
enum { LP_MAX_CLUSTERING_KEYS = 4 };

/* An order without keys is none. */
typedef struct {
    lp_order sort_order; /* what the table asks of every writer */
    lp_order clustering; /* what optimize maintains: a Hilbert curve through plain columns */
    lp_order dynamic;    /* its one key is the column whose frequent values stand alone */

    const char *flaw;        /* why a part of what the table stores is left out here, or NULL */
    const char *unsupported; /* why rewriting files might undo a layout unknown to us, or NULL */
} lp_layout;

/* What is NULL or empty stays as it is. */
typedef struct {
    /*
     * Every field of the next spec. Those that stay keep their ids; a new one has LP_NO_ID, and a
     * NULL name unless the user chose one.
     */
    const lp_partition_spec *spec;

    const lp_order *sort_order;
    const lp_order *clustering;
    const lp_order *dynamic;

    lp_properties set;
    lp_texts unset;
} lp_alteration;
