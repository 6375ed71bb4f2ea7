/*
 * xml.h: the elements of an XML document as a tree in an arena. Attributes are dropped, and a
 * document type is refused. Every accessor takes NULL, so look-ups chain.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

typedef struct lp_xml {
    const char *name; /* without a namespace's prefix */
    const char *text; /* empty if it has children */
    struct lp_xml *first_child;
    struct lp_xml *next_sibling;
} lp_xml;

lp_status lp_xml_parse(lp_cursor text, lp_arena *arena, lp_xml **root, lp_error *err);

/* The first child of that name, and the next sibling that is named as `element` is; or NULL. */
const lp_xml *lp_xml_child(const lp_xml *parent, const char *name);
const lp_xml *lp_xml_next(const lp_xml *element);

/* The text of the first child of that name, or the fallback. */
const char *lp_xml_text_or(const lp_xml *parent, const char *name, const char *fallback);

/* Appends <name>text</name>, escaping the text. */
void lp_xml_write_element(const char *name, const char *text, lp_buffer *out);
