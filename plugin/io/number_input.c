/* The digits times a power of ten, in doubles, are within a few units in the last place of the true number.
 * So they round to the same float, unless they lie that near the middle between two. strtof takes the rest.
 */
#include "io/number_input.h"

#include <float.h>
#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define TEN_POWERS(tens)                                                                                    \
    1e##tens##0, 1e##tens##1, 1e##tens##2, 1e##tens##3, 1e##tens##4, 1e##tens##5, 1e##tens##6, 1e##tens##7, \
        1e##tens##8, 1e##tens##9
static const double powers[] = {TEN_POWERS(0), TEN_POWERS(1), TEN_POWERS(2),
                                TEN_POWERS(3), TEN_POWERS(4), TEN_POWERS(5)};

enum {
    POWER_COUNT = sizeof powers / sizeof *powers,
    DROPPED_BITS = DBL_MANT_DIG - FLT_MANT_DIG,
    DOUBT = 8 /* in a double's last places */
};

static const char *scan_slowly(const char *text, float *number) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return NULL;
    char *end;
    *number = strtof_l(text, &end, plain);
    freelocale(plain);
    return end == text ? NULL : end;
}

static inline bool is_near_a_tie(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return ((bits - (1 << (DROPPED_BITS - 1)) + DOUBT) & ((1 << DROPPED_BITS) - 1)) <= 2 * (uint64_t)DOUBT;
}

/* Counts in `left_out` the digits that follow the first 18 that matter. */
static inline const char *add_digits(const char *next, int64_t *digits, int64_t *left_out) {
    for (unsigned digit; (digit = (unsigned char)*next - '0') < 10; next++) {
        if (*digits < 100000000000000000)
            *digits = 10 * *digits + digit;
        else
            ++*left_out;
    }
    return next;
}

const char *mc_scan_float(const char *text, float *number) {
    const char *first = text + (*text == '-' || *text == '+');
    int64_t digits = 0, exponent = 0;
    const char *next = add_digits(first, &digits, &exponent);
    bool has_digits = next > first;
    if (*next == '.') {
        const char *fraction = next + 1;
        next = add_digits(fraction, &digits, &exponent);
        exponent -= next - fraction;
        has_digits |= next > fraction;
    }
    if (!has_digits)
        return (*first | 0x20) == 'i' || (*first | 0x20) == 'n' ? scan_slowly(text, number) : NULL;
    if ((*next | 0x20) == 'e') {
        int64_t stated;
        next = mc_scan_integer(next + 1, &stated);
        if (!next) return scan_slowly(text, number);
        exponent += stated;
    }
    if (llabs(exponent) >= POWER_COUNT) return scan_slowly(text, number);
    double value = exponent < 0 ? (double)digits / powers[-exponent] : (double)digits * powers[exponent];
    if (digits && (value < FLT_MIN || value > FLT_MAX || is_near_a_tie(value)))
        return scan_slowly(text, number);
    *number = (float)(*text == '-' ? -value : value);
    return next;
}
