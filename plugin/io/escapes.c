#include "io/escapes.h"

#include <stdint.h>
#include <string.h>

#include "io/decimal.h"

enum { REPLACEMENT = 0xfffd };
static const char replacement[] = "\xef\xbf\xbd";

/* Moves past one character, or past one byte that starts none. */
static uint32_t take_character(const char **text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*text)++;
    if (*bytes < 0x80) return *bytes;
    if (*bytes < 0xc0 || *bytes >= 0xf8) return REPLACEMENT;
    int more = *bytes >= 0xf0 ? 3 : *bytes >= 0xe0 ? 2 : 1;
    uint32_t code = *bytes & (0x3f >> more);
    for (int n = 1; n <= more; n++) {
        if ((bytes[n] & 0xc0) != 0x80) return REPLACEMENT;
        code = code << 6 | (bytes[n] & 0x3f);
    }
    if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return REPLACEMENT;
    *text += more;
    return code;
}

char *mc_put_json_text(char *out, const char *text) {
    for (const char *start; *(start = text);) {
        uint32_t code = take_character(&text);
        if (code == REPLACEMENT)
            out = mempcpy(out, replacement, sizeof replacement - 1);
        else if (code < ' ' || code == '"' || code == '\\')
            out = mc_print_hex_byte(stpcpy(out, "\\u00"), (uint8_t)code);
        else
            out = mempcpy(out, start, text - start);
    }
    return out;
}

/* lib3mf refuses a character by number, so a tab or a line end is the space that any parser would make it. */
char *mc_put_xml_text(char *out, const char *text) {
    static const char *const escapes[0x80] = {
        ['"'] = "&quot;", ['\''] = "&apos;", ['<'] = "&lt;", ['>'] = "&gt;",
        ['&'] = "&amp;",  ['\t'] = " ",      ['\n'] = " ",   ['\r'] = " "};
    for (const char *start; *(start = text);) {
        uint32_t code = take_character(&text);
        if (code < 0x80 && escapes[code])
            out = mempcpy(out, escapes[code], strlen(escapes[code]));
        else if (code < ' ' || (code >= REPLACEMENT && code <= 0xffff))
            out = mempcpy(out, replacement, sizeof replacement - 1);
        else
            out = mempcpy(out, start, text - start);
    }
    return out;
}
