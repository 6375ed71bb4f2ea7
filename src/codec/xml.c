#include "codec/xml.h"

#include <expat.h>
#include <limits.h>

enum { MAX_DEPTH = 32 };

typedef struct {
    XML_Parser parser;
    lp_arena *arena;
    lp_buffer text; /* since the last tag */
    size_t depth;
    lp_xml *open[MAX_DEPTH];
    lp_xml **tails[MAX_DEPTH + 1]; /* where the next element of each depth is linked */
    lp_status status;
    lp_error *err;
} builder;

static void stop(builder *self, lp_status status)
{
    self->status = status;
    XML_StopParser(self->parser, XML_FALSE);
}

static void start_element(void *argument, const char *name, const char **attributes)
{
    (void)attributes;
    builder *self = argument;
    if (self->depth == MAX_DEPTH) {
        stop(self, lp_fail(self->err, LP_CORRUPT, "XML is nested more than %d deep", MAX_DEPTH));
        return;
    }
    const char *colon = strrchr(name, ':');
    lp_xml *element = LP_NEW(self->arena, lp_xml, 1);
    if (!element || !(element->name = lp_arena_text(self->arena, colon ? colon + 1 : name))) {
        stop(self, lp_no_memory(self->err));
        return;
    }
    *self->tails[self->depth] = element;
    self->tails[self->depth] = &element->next_sibling;
    self->open[self->depth++] = element;
    self->tails[self->depth] = &element->first_child;
    self->text.len = 0;
}

static void end_element(void *argument, const char *name)
{
    (void)name;
    builder *self = argument;
    if (self->status != LP_OK) {
        return;
    }
    lp_xml *element = self->open[--self->depth];
    element->text =
        element->first_child ? "" : lp_arena_copy(self->arena, lp_buffer_bytes(&self->text));
    if (!element->text || self->text.failed) {
        stop(self, lp_no_memory(self->err));
    }
}

static void add_text(void *argument, const char *text, int length)
{
    lp_buffer_append(&((builder *)argument)->text, text, (size_t)length);
}

static void refuse_type(void *argument, const char *name, const char *system_id,
                        const char *public_id, int has_subset)
{
    (void)name;
    (void)system_id;
    (void)public_id;
    (void)has_subset;
    builder *self = argument;
    stop(self, lp_fail(self->err, LP_CORRUPT, "XML has a document type"));
}

lp_status lp_xml_parse(lp_cursor text, lp_arena *arena, lp_xml **root, lp_error *err)
{
    if (text.len > INT_MAX) {
        return lp_fail(err, LP_CORRUPT, "XML of %zu bytes is too long", text.len);
    }
    builder self = {.parser = XML_ParserCreate(NULL), .arena = arena, .tails = {root}, .err = err};
    LP_TRY_ALLOC(self.parser, err);
    XML_SetUserData(self.parser, &self);
    XML_SetElementHandler(self.parser, start_element, end_element);
    XML_SetCharacterDataHandler(self.parser, add_text);
    XML_SetStartDoctypeDeclHandler(self.parser, refuse_type);
    if (XML_Parse(self.parser, (const char *)text.data, (int)text.len, XML_TRUE) != XML_STATUS_OK &&
        self.status == LP_OK) {
        self.status = lp_fail(err, LP_CORRUPT, "malformed XML: %s",
                              XML_ErrorString(XML_GetErrorCode(self.parser)));
    }
    XML_ParserFree(self.parser);
    lp_buffer_release(&self.text);
    return self.status;
}

static const lp_xml *find_from(const lp_xml *element, const char *name)
{
    while (element && strcmp(element->name, name) != 0) {
        element = element->next_sibling;
    }
    return element;
}

const lp_xml *lp_xml_child(const lp_xml *parent, const char *name)
{
    return parent ? find_from(parent->first_child, name) : NULL;
}

const lp_xml *lp_xml_next(const lp_xml *element)
{
    return element ? find_from(element->next_sibling, element->name) : NULL;
}

const char *lp_xml_text_or(const lp_xml *parent, const char *name, const char *fallback)
{
    const lp_xml *child = lp_xml_child(parent, name);
    return child ? child->text : fallback;
}

void lp_xml_write_element(const char *name, const char *text, lp_buffer *out)
{
    lp_buffer_format(out, "<%s>", name);
    for (const uint8_t *c = (const uint8_t *)text; *c; c++) {
        if (*c < ' ' || strchr("<>&", *c)) {
            lp_buffer_format(out, "&#%d;", *c);
        } else {
            lp_buffer_byte(out, *c);
        }
    }
    lp_buffer_format(out, "</%s>", name);
}
