/* Numbers as text, for files with millions of them: several times as fast as printf, and deaf to the locale.
 * Each function gives the next free byte, and writes no terminating zero. */
#pragma once
#include <stdint.h>

enum { MC_LONGEST_FLOAT = 15, MC_LONGEST_UNSIGNED = 20 };

char *mc_print_unsigned(char *text, uint64_t number);

/* At most nine digits, and few where few will do. They read back as the same float, directly or by way of a
 * double. A finite number is valid in JSON. */
char *mc_print_float(char *text, float number);
