/*
 * field_ids.h: the ids that the Iceberg specification gives to the fields of its own files.
 */
#pragma once

#include "table/iceberg/manifest.h"

enum {
    /* A manifest's entry. */
    LP_ICE_ID_STATUS = 0,
    LP_ICE_ID_SNAPSHOT = 1,
    LP_ICE_ID_DATA_FILE = 2,
    LP_ICE_ID_SEQUENCE = 3,
    LP_ICE_ID_FILE_SEQUENCE = 4,

    /* Its file. */
    LP_ICE_ID_FILE_PATH = 100,
    LP_ICE_ID_FILE_FORMAT = 101,
    LP_ICE_ID_PARTITION = 102,
    LP_ICE_ID_RECORD_COUNT = 103,
    LP_ICE_ID_FILE_SIZE = 104,
    LP_ICE_ID_BLOCK_SIZE = 105,
    LP_ICE_ID_KEY_METADATA = 131,
    LP_ICE_ID_SPLIT_OFFSETS = 132,
    LP_ICE_ID_CONTENT = 134,
    LP_ICE_ID_EQUALITY_IDS = 135,
    LP_ICE_ID_SORT_ORDER = 140,
    LP_ICE_ID_FIRST_ROW_ID = 142,
    LP_ICE_ID_REFERENCED_FILE = 143,
    LP_ICE_ID_CONTENT_OFFSET = 144,
    LP_ICE_ID_CONTENT_SIZE = 145,

    /* A manifest list's entry. */
    LP_ICE_ID_MANIFEST_PATH = 500,
    LP_ICE_ID_MANIFEST_LENGTH = 501,
    LP_ICE_ID_SPEC = 502,
    LP_ICE_ID_ADDED_SNAPSHOT = 503,
    LP_ICE_ID_ADDED_FILES = 504,
    LP_ICE_ID_EXISTING_FILES = 505,
    LP_ICE_ID_DELETED_FILES = 506,
    LP_ICE_ID_SUMMARIES = 507,
    LP_ICE_ID_SUMMARY = 508,
    LP_ICE_ID_CONTAINS_NULL = 509,
    LP_ICE_ID_LOWER_BOUND = 510,
    LP_ICE_ID_UPPER_BOUND = 511,
    LP_ICE_ID_ADDED_ROWS = 512,
    LP_ICE_ID_EXISTING_ROWS = 513,
    LP_ICE_ID_DELETED_ROWS = 514,
    LP_ICE_ID_MANIFEST_SEQUENCE = 515,
    LP_ICE_ID_MIN_SEQUENCE = 516,
    LP_ICE_ID_MANIFEST_CONTENT = 517,
    LP_ICE_ID_CONTAINS_NAN = 518,
    LP_ICE_ID_MANIFEST_KEY_METADATA = 519,
    LP_ICE_ID_MANIFEST_FIRST_ROW_ID = 520,

    /* Reserved columns. */
    LP_ICE_ID_ROW_SEQUENCE = 2147483539,
    LP_ICE_ID_ROW_ID = 2147483540,
    LP_ICE_ID_DELETED_FROM = 2147483546, /* a position delete's file_path */
};

typedef struct {
    const char *name;
    int32_t id;
    int32_t key_id; /* the value's id is the next one */
} lp_ice_metric_field;

extern const lp_ice_metric_field LP_ICE_METRIC_FIELDS[LP_ICE_METRIC_COUNT];
