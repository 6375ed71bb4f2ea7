/*
 * conversion.h: the mark on a table that was made from a folder's files.
 *
 * Its value is JSON: {"version":1}, with "name" and "catalog" if the table was made for a name.
 * Whatever it holds, it means that files which the table never named may be someone's data.
 */
#pragma once

#define LP_CONVERTED_PROPERTY "lakepack.converted"
