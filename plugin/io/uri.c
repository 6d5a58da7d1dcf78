#include "io/uri.h"

#include <stdint.h>
#include <string.h>

#include "io/text.h"

size_t mc_decode_percents(const char *uri, char *plain) {
    char *next = plain;
    while (*uri) {
        size_t run = strcspn(uri, "%");
        next = mempcpy(next, uri, run);
        uri += run;
        if (!*uri) break;
        int byte = mc_hex_byte(uri + 1);
        *next++ = (char)(byte < 0 ? '%' : byte);
        uri += byte < 0 ? 1 : 3;
    }
    *next = '\0';
    return next - plain;
}

bool mc_decode_base64(char *bytes, size_t *size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    enum { NO_DIGIT = 64 };
    uint8_t values[256];
    memset(values, NO_DIGIT, sizeof values);
    for (int value = 0; value < NO_DIGIT; value++)
        values[(uint8_t)digits[value]] = (uint8_t)value;

    size_t length = *size, count = 0;
    while (length > 0 && (bytes[length - 1] == '=' || mc_is_space(bytes[length - 1])))
        length--;
    uint32_t held = 0;
    int bits = 0;
    for (size_t n = 0; n < length; n++) {
        uint8_t value = values[(uint8_t)bytes[n]];
        if (value == NO_DIGIT && mc_is_space(bytes[n])) continue;
        if (value == NO_DIGIT) return false;
        held = (held & 0xff) << 6 | value;
        if ((bits += 6) >= 8) bytes[count++] = (char)(held >> (bits -= 8));
    }
    *size = count;
    return bits < 6;
}
