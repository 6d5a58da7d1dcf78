/* Numbers as text, for files with millions of them: several times as fast as printf, and deaf to the locale.
 * Each function gives the next free byte, and writes no terminating zero. */
#pragma once
#include <stdint.h>

enum { MC_LONGEST_FLOAT = 15, MC_LONGEST_UNSIGNED = 20 };

char *mc_print_unsigned(char *text, uint64_t number);

static inline char *mc_print_hex_byte(char *text, uint8_t byte) {
    text[0] = "0123456789ABCDEF"[byte >> 4];
    text[1] = "0123456789ABCDEF"[byte & 15];
    return text + 2;
}

/* At most nine digits, and few where few will do. They read back as the same float, directly or by way of a
 * double. A finite number is valid in JSON. */
char *mc_print_float(char *text, float number);
