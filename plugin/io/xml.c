#include "io/xml.h"

#include <string.h>

#include "core/features.h"

const char *mc_xml_attribute(mc_xml_attributes attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0) return attributes[1];
    return NULL;
}

#ifdef MC_HAVE_EXPAT
#include <expat.h>

#include "core/threads.h"
#include "kernels/common/core/base.h"

enum { CHUNK_BYTES = 1 << 20, LONGEST_URI = 255 };

typedef struct {
    const mc_xml_handlers *handlers;
    XML_Parser expat;
    mc_buffer allowance; /* for expat's copy of the text */
    mc_status status;
    int depth;
} parser;

static void note(parser *state, mc_status status) {
    state->status = status;
    if (status != MC_OK) XML_StopParser(state->expat, XML_FALSE);
}

static mc_status start_element(const parser *state, const char *name, mc_xml_attributes attributes) {
    const mc_xml_handlers *handlers = state->handlers;
    if (state->depth > MC_DEEPEST_XML)
        return mc_fail(MC_ERR_FORMAT, "%s is nested more than %d deep", handlers->what, MC_DEEPEST_XML);
    const char *separator = strrchr(name, handlers->namespaces ? ' ' : ':');
    char space[LONGEST_URI + 1];
    size_t length = separator && handlers->namespaces ? MC_MIN(separator - name, LONGEST_URI) : 0;
    memcpy(space, name, length);
    space[length] = '\0';
    return handlers->start(handlers->context, &(mc_xml_element){separator ? separator + 1 : name, space,
                                                                attributes, state->depth});
}

static void on_start(void *context, const char *name, const char **attributes) {
    parser *state = context;
    state->depth++;
    if (state->status == MC_OK) note(state, start_element(state, name, attributes));
}

static void on_end(void *context, const char *name) {
    (void)name;
    parser *state = context;
    const mc_xml_handlers *handlers = state->handlers;
    if (state->status == MC_OK && handlers->end) note(state, handlers->end(handlers->context, state->depth));
    state->depth--;
}

static void on_text(void *context, const char *text, int length) {
    parser *state = context;
    if (state->status == MC_OK) note(state, state->handlers->text(state->handlers->context, text, length));
}

/* expat copies a URI into every name that uses it, so a long one would cost more than its own bytes. */
static void on_prefix(void *context, const char *prefix, const char *uri) {
    parser *state = context;
    const mc_xml_handlers *handlers = state->handlers;
    if (state->status != MC_OK) return;
    if (uri && strlen(uri) > LONGEST_URI)
        note(state, mc_fail(MC_ERR_UNSUPPORTED, "%s has a namespace of more than %d bytes", handlers->what,
                            LONGEST_URI));
    else if (handlers->prefix)
        note(state, handlers->prefix(handlers->context, prefix ? prefix : "", uri ? uri : ""));
}

static void on_document_type(void *context, const char *name, const char *system, const char *public,
                             int internal) {
    (void)name, (void)system, (void)public, (void)internal;
    parser *state = context;
    note(state,
         mc_fail(MC_ERR_FORMAT, "%s has a DOCTYPE, which its format never needs", state->handlers->what));
}

/* End with `end_parsing`, also after a failure. */
static mc_status begin_parsing(parser *state, int64_t held_bytes) {
    const mc_xml_handlers *handlers = state->handlers;
    MC_TRY(mc_buffer_count_foreign(2 * held_bytes + 1, &state->allowance));
    state->expat = handlers->namespaces ? XML_ParserCreateNS(NULL, ' ') : XML_ParserCreate(NULL);
    if (!state->expat) return mc_fail(MC_ERR_MEMORY, "out of memory");
    XML_SetUserData(state->expat, state);
    XML_SetElementHandler(state->expat, on_start, on_end);
    if (handlers->text) XML_SetCharacterDataHandler(state->expat, on_text);
    XML_SetStartNamespaceDeclHandler(state->expat, on_prefix);
    XML_SetStartDoctypeDeclHandler(state->expat, on_document_type);
    errno = 0;
    return MC_OK;
}

static mc_status end_parsing(parser *state, mc_status status) {
    if (state->expat) XML_ParserFree(state->expat);
    mc_buffer_free(&state->allowance);
    return status;
}

static mc_status outcome(const parser *state) {
    enum XML_Error error = XML_GetErrorCode(state->expat);
    if (state->status != MC_OK || error == XML_ERROR_NONE) return state->status;
    if (error == XML_ERROR_NO_MEMORY) return mc_fail(MC_ERR_MEMORY, "out of memory");
    return mc_blame_memory(
        mc_fail(MC_ERR_FORMAT, "%s is damaged: %s", state->handlers->what, XML_ErrorString(error)));
}

/* In one piece, since expat would scan a long token again for each. */
mc_status mc_xml_parse(const mc_xml_handlers *handlers, const char *text, int64_t size) {
    if (size > 1 << 30) return mc_fail(MC_ERR_UNSUPPORTED, "%s is longer than 1 GiB", handlers->what);
    parser state = {handlers};
    mc_status status = begin_parsing(&state, size);
    if (status != MC_OK) return end_parsing(&state, status);
    XML_Parse(state.expat, text, (int)size, XML_TRUE);
    return end_parsing(&state, outcome(&state));
}

static mc_status feed(parser *state, mc_input *input, int chunk_bytes) {
    for (int64_t position = 0, parsed = 0, count = 1; count > 0; position += count) {
        if (position - parsed > MC_LONGEST_XML_TOKEN)
            return mc_fail(MC_ERR_UNSUPPORTED, "%s has a tag or comment longer than %d MiB",
                           state->handlers->what, MC_LONGEST_XML_TOKEN >> 20);
        MC_TRY(mc_check_interrupt());
        void *chunk = XML_GetBuffer(state->expat, chunk_bytes);
        if (!chunk) return mc_fail(MC_ERR_MEMORY, "out of memory");
        MC_TRY(mc_input_read_some(input, position, chunk, chunk_bytes, &count));
        XML_ParseBuffer(state->expat, (int)count, count == 0);
        MC_TRY(outcome(state));
        int64_t reached = XML_GetCurrentByteIndex(state->expat);
        parsed = MC_MAX(parsed, reached);
    }
    return MC_OK;
}

mc_status mc_xml_read(const mc_xml_handlers *handlers, mc_input *input) {
    parser state = {handlers};
    int chunk_bytes = (int)(input->member ? MC_MIN(input->file_size + 1, CHUNK_BYTES) : CHUNK_BYTES);
    mc_status status = begin_parsing(&state, chunk_bytes);
    return end_parsing(&state, status == MC_OK ? feed(&state, input, chunk_bytes) : status);
}
#else
mc_status mc_xml_parse(const mc_xml_handlers *handlers, const char *text, int64_t size) {
    (void)handlers, (void)text, (void)size;
    return mc_feature_missing(MC_FEATURE_XML);
}

mc_status mc_xml_read(const mc_xml_handlers *handlers, mc_input *input) {
    (void)handlers, (void)input;
    return mc_feature_missing(MC_FEATURE_XML);
}
#endif
