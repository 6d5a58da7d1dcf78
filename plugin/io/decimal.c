#include "io/decimal.h"

#include <math.h>
#include <string.h>

char *mc_print_unsigned(char *text, uint64_t number) {
    char *end = text + 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        end++;
    for (char *digit = end; digit > text; number /= 10)
        *--digit = (char)('0' + number % 10);
    return end;
}

/* From 10^-32 to 10^55. */
static double power_of_ten(int exponent) {
    static const double coarse[] = {1e-32, 1e-24, 1e-16, 1e-8, 1, 1e8, 1e16, 1e24, 1e32, 1e40, 1e48};
    static const double fine[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    return coarse[(exponent + 32) / 8] * fine[(exponent + 32) % 8];
}

typedef struct {
    uint64_t digits;
    int exponent;
} decimal;

/* Scales a positive number to nine or ten whole digits, where the next float is at least 5 away and the
 * scaling's own error is below 1e-5. Then drops digits while the rounded value stays nearer to this float
 * than to its neighbours. */
static decimal shorten(float number) {
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    bits--;
    float below; /* no further away than the float above */
    memcpy(&below, &bits, sizeof below);

    const double log10_of_2 = 0.30102999566398120;
    int exponent = (int)floor(ilogbf(number) * log10_of_2) - 8;
    double scale = power_of_ten(-exponent), scaled = number * scale;
    double leeway = 0.4999 * ((double)number - below) * scale;
    decimal best = {(uint64_t)(scaled + 0.5), exponent};
    for (int dropped = 1;; dropped++) {
        int64_t digits = (int64_t)(scaled / power_of_ten(dropped) + 0.5);
        if (fabs((double)digits * power_of_ten(dropped) - scaled) >= leeway) return best;
        best = (decimal){digits, exponent + dropped};
    }
}

/* Puts a point after `before_point` of the digits from `start` to `end`, if any follow. */
static char *insert_point(char *start, char *end, int before_point) {
    if (start + before_point >= end) return end;
    for (char *digit = end; digit > start + before_point; digit--)
        *digit = digit[-1];
    start[before_point] = '.';
    return end + 1;
}

char *mc_print_float(char *text, float number) {
    if (isnan(number)) return mempcpy(text, "nan", 3);
    if (signbit(number)) *text++ = '-';
    if (isinf(number)) return mempcpy(text, "inf", 3);
    if (number == 0) return mempcpy(text, "0", 1);

    decimal short_form = shorten(fabsf(number));
    char *end = mc_print_unsigned(text, short_form.digits);
    int count = (int)(end - text), before_point = count + short_form.exponent;
    if (before_point < -3 || before_point > 9) {
        end = insert_point(text, end, 1);
        end = mempcpy(end, before_point > 0 ? "e+" : "e-", 2);
        return mc_print_unsigned(end, before_point > 0 ? before_point - 1 : 1 - before_point);
    }
    if (before_point > count) return mempcpy(end, "000000000", before_point - count);
    if (before_point > 0) return insert_point(text, end, before_point);
    memmove(text + 2 - before_point, text, count);
    return (char *)mempcpy(text, "0.000", 2 - before_point) + count;
}
