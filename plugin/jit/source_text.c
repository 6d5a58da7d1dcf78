#include "jit/source_text.h"

#include <stdarg.h>
#include <stdlib.h>

void mc_source_add(mc_source_text *text, const char *format, ...) {
    if (!text->stream) text->stream = open_memstream(&text->data, &text->size);
    va_list arguments;
    va_start(arguments, format);
    text->failed |= !text->stream || vfprintf(text->stream, format, arguments) < 0;
    va_end(arguments);
}

mc_status mc_source_read(mc_source_text *text, const char **string) {
    if (text->failed || (text->stream && fflush(text->stream) != 0))
        return mc_fail(MC_ERR_MEMORY, "out of memory while generating a kernel");
    *string = text->stream ? text->data : "";
    return MC_OK;
}

void mc_source_free(mc_source_text *text) {
    if (text->stream) fclose(text->stream);
    free(text->data);
    *text = (mc_source_text){0};
}
