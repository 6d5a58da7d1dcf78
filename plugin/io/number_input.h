/* Numbers from text, for files with millions of them: many times as fast as strtod, and deaf to the locale.
 * Each function starts at the number's first byte, and gives the byte after its last, or NULL if no number
 * starts there. The text must end with a byte that is no part of a number, such as a zero. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* The nearest float, or infinity if it is too large. "inf" and "nan" are numbers too. */
const char *mc_scan_float(const char *text, float *number);

/* With an optional sign, and at most 18 digits. */
static inline const char *mc_scan_integer(const char *text, int64_t *number) {
    const char *first = text + (*text == '-' || *text == '+'), *next = first;
    uint64_t size = 0;
    for (unsigned digit; (digit = (unsigned char)*next - '0') < 10; next++)
        size = 10 * size + digit;
    if (next == first || next - first > 18) return NULL;
    *number = *text == '-' ? -(int64_t)size : (int64_t)size;
    return next;
}
