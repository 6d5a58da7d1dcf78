#include "jit/text.h"

#include <stdarg.h>
#include <stdlib.h>

void mc_text_add(mc_text *text, const char *format, ...) {
    if (!text->stream) text->stream = open_memstream(&text->data, &text->size);
    va_list arguments;
    va_start(arguments, format);
    text->failed |= !text->stream || vfprintf(text->stream, format, arguments) < 0;
    va_end(arguments);
}

mc_status mc_text_read(mc_text *text, const char **string) {
    if (text->failed || (text->stream && fflush(text->stream) != 0))
        return mc_fail(MC_ERR_MEMORY, "out of memory while generating a kernel");
    *string = text->stream ? text->data : "";
    return MC_OK;
}

void mc_text_free(mc_text *text) {
    if (text->stream) fclose(text->stream);
    free(text->data);
    *text = (mc_text){0};
}
