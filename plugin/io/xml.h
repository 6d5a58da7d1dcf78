/* XML, through expat. Without it, parsing fails. A DOCTYPE is refused, so no entity is defined or fetched. */
#pragma once
#include "io/input.h"

enum { MC_DEEPEST_XML = 256, MC_LONGEST_XML_TOKEN = 1 << 24 };

/* Names and values in turn, which a NULL ends. */
typedef const char *const *mc_xml_attributes;

typedef struct {
    const char *name;  /* without its prefix */
    const char *space; /* the URI of its namespace; empty if it has none, or without `namespaces` */
    mc_xml_attributes attributes;
    int depth; /* 1 for the root */
} mc_xml_element;

/* A failure of any handler ends the parsing. All but `start` are optional. */
typedef struct {
    const char *what; /* names the text in messages */
    void *context;
    mc_status (*start)(void *context, const mc_xml_element *element);
    mc_status (*end)(void *context, int depth);
    /* One run of text may come in several calls. */
    mc_status (*text)(void *context, const char *text, int length);
    /* Under `namespaces`, before the element that declares it. The default namespace's prefix is empty. */
    mc_status (*prefix)(void *context, const char *prefix, const char *uri);
    /* Resolves prefixes. An attribute that has one is then named by its URI, a space and its own name. */
    bool namespaces;
} mc_xml_handlers;

/* NULL if it is absent. */
const char *mc_xml_attribute(mc_xml_attributes attributes, const char *name);

/* For up to 1 GiB. */
mc_status mc_xml_parse(const mc_xml_handlers *handlers, const char *text, int64_t size);
/* Holds little of the input at a time, so refuses a tag or comment over MC_LONGEST_XML_TOKEN. */
mc_status mc_xml_read(const mc_xml_handlers *handlers, mc_input *input);
