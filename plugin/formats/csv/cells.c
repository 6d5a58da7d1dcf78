#include "formats/csv/cells.h"

#include <math.h>
#include <string.h>

#include "io/text.h"

enum { LONGEST_NUMBER = 400 }; /* any double, written out with no exponent */

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

static bool take(const char **at, const char *letters) {
    size_t length = 0;
    while (letters[length] && (*at)[length] == letters[length])
        length++;
    if (!letters[length]) *at += length;
    return !letters[length];
}

/* A no-break space, in UTF-8 or Latin-1. */
static bool take_hard_space(const char **at) {
    return take(at, "\xc2\xa0") || take(at, "\xe2\x80\xaf") || take(at, "\xa0");
}

static const char *skip_spaces(const char *at) {
    while (take_hard_space(&at) || take(&at, " ") || take(&at, "\t")) {
    }
    return at;
}

static bool take_minus(const char **at) { return take(at, "-") || take(at, "\xe2\x88\x92"); }

static int count_digits(const char *at) {
    int count = 0;
    while (is_digit(at[count]) && count <= LONGEST_NUMBER)
        count++;
    return count;
}

static int copy_digits(const char **at, char **to) {
    int count = count_digits(*at);
    *to = mempcpy(*to, *at, count);
    *at += count;
    return count;
}

static bool take_thousands_mark(const char **at, int mark) {
    const char *next = *at;
    bool is_found = take(&next, mark == MC_POINT ? "," : ".") || take(&next, " ") || take(&next, "'") ||
                    take(&next, "\xe2\x80\x99") || take_hard_space(&next);
    if (is_found && is_digit(*next)) *at = next;
    return *at == next && is_found;
}

/* Groups are of three digits or, as in India, of two before the last. Gives the count, or -1. */
static int copy_whole_part(const char **at, int mark, char **to) {
    bool may_be_grouped = **at != '0';
    int first = copy_digits(at, to), group = 0, inner = 0;
    if (!may_be_grouped || first < 1 || first > 3) return first;
    while (take_thousands_mark(at, mark)) {
        if (group && (group < 2 || group > 3 || (inner && inner != group))) return -1;
        inner = group;
        group = copy_digits(at, to);
    }
    return !group || (group == 3 && (inner != 2 || first < 3)) ? first : -1;
}

/* Rewrites a number as C has it, in `plain`, which is no longer than the text. */
static bool make_plain(const char *at, int mark, char *plain) {
    if (take_minus(&at))
        *plain++ = '-';
    else
        take(&at, "+");
    size_t letters = strcspn(at, " ");
    if (!is_digit(*at) && mc_spells(at, letters, "inf|infinity|nan") && !*skip_spaces(at + letters)) {
        memcpy(plain, (*at | 0x20) == 'n' ? "nan" : "inf", sizeof "inf");
        return !strpbrk(at, "-_");
    }
    int digits = copy_whole_part(&at, mark, &plain);
    if (digits < 0) return false;
    if (take(&at, mark == MC_POINT ? "." : ",")) {
        *plain++ = '.';
        digits += copy_digits(&at, &plain);
    }
    if (take(&at, "e") || take(&at, "E")) {
        *plain++ = 'e';
        if (*at == '-' || *at == '+') *plain++ = *at++;
        if (!copy_digits(&at, &plain)) return false;
    }
    *plain = '\0';
    return digits > 0 && !*skip_spaces(at);
}

static bool is_short(const char *text) { return strnlen(text, LONGEST_NUMBER + 1) <= LONGEST_NUMBER; }

static void read_integer(const char *plain, mc_cell_meaning *meaning) {
    meaning->is_negative = take(&plain, "-");
    meaning->is_integer = !plain[count_digits(plain)];
    for (; meaning->is_integer && *plain; plain++)
        meaning->overflows |= __builtin_mul_overflow(meaning->magnitude, 10, &meaning->magnitude) ||
                              __builtin_add_overflow(meaning->magnitude, *plain - '0', &meaning->magnitude);
}

mc_cell_meaning mc_cell_meaning_of(const char *text) {
    text = skip_spaces(text);
    if (!*text) return (mc_cell_meaning){MC_CELL_EMPTY};
    if (!is_short(text)) return (mc_cell_meaning){MC_CELL_TEXT};
    char plain[LONGEST_NUMBER + 1];
    mc_cell_meaning meaning = {MC_CELL_NUMBER};
    bool has_mark = strpbrk(text, ".,") != NULL;
    if (make_plain(text, MC_POINT, plain)) meaning.marks = has_mark ? MC_POINT : MC_EITHER_MARK;
    if (meaning.marks && !has_mark) read_integer(plain, &meaning);
    if (has_mark && make_plain(text, MC_COMMA, plain)) meaning.marks |= MC_COMMA;
    meaning.has_two_values = has_mark && meaning.marks == MC_EITHER_MARK;
    if (meaning.marks) return meaning;

    size_t length = strlen(text);
    if (mc_spells(text, length, "true|false"))
        return (mc_cell_meaning){MC_CELL_TRUTH, .magnitude = mc_spells(text, length, "true")};
    bool is_missing = !text[strspn(text, "-")] || mc_spells(text, length, "na|n/a|#n/a|<na>|null|none");
    return (mc_cell_meaning){is_missing ? MC_CELL_MISSING : MC_CELL_TEXT};
}

double mc_cell_number(const char *text, int mark) {
    char plain[LONGEST_NUMBER + 1];
    const char *start = plain;
    double number = NAN;
    text = skip_spaces(text);
    if (is_short(text) && make_plain(text, mark, plain)) mc_take_real(&start, &number);
    return number;
}
