/* The words of a mesh file in memory, whatever its line ends, letter case and spacing. A zero ends the text.
 */
#pragma once
#include <string.h>

#include "core/scratch.h"
#include "io/number_input.h"

typedef struct {
    const char *start, *end;
} mc_span;

static inline int64_t mc_span_length(mc_span span) { return span.end - span.start; }
/* Orders them as strcmp would. */
int mc_compare_spans(mc_span a, mc_span b);

bool mc_is_utf16(mc_span bytes);
/* Drops a byte-order mark, after turning UTF-16 into UTF-8. */
mc_status mc_unmark_text(mc_scratch *scratch, mc_span *bytes);
/* Refuses a zero byte from `start` on. */
mc_status mc_check_text(mc_span text, const char *start);
/* MC_ERR_FORMAT, with a message that quotes the line of `at` and goes on with `complaint`. */
mc_status mc_refuse_line(mc_span text, const char *at, const char *complaint);

static inline bool mc_ends_line(char letter) { return letter == '\n' || letter == '\r' || !letter; }
static inline bool mc_ends_row(char letter) { return mc_ends_line(letter) || letter == '#'; }
static inline bool mc_is_white(char letter) { return (unsigned char)(letter - 1) < ' '; }
static inline bool mc_ends_word(char letter) {
    return (unsigned char)letter <= ' ' || letter == '#' || letter == '\\';
}

static inline const char *mc_line_end(const char *at) {
    return mc_ends_line(*at) ? at : at + strcspn(at, "\r\n");
}

/* Within the line. */
static inline const char *mc_skip_blanks(const char *at) {
    while (mc_is_white(*at) && !mc_ends_line(*at))
        at++;
    return at;
}

/* Across lines. */
static inline const char *mc_skip_white(const char *at) {
    while (mc_is_white(*at))
        at++;
    return at;
}

/* Across lines and comments. */
static inline const char *mc_skip_to_word(const char *at) {
    while (*(at = mc_skip_white(at)) == '#')
        at = mc_line_end(at);
    return at;
}

/* `at` is not at the end of a line. */
static inline const char *mc_word_end(const char *at) {
    do
        at++;
    while (!mc_ends_word(*at));
    return at;
}

/* Without blanks at its ends. */
mc_span mc_rest_of_line(const char *at);

/* Each of these moves `*at` past what it names and the blanks after it, or gives false and leaves it. */

/* `keyword` is in lower case. */
static inline bool mc_take_keyword(const char **at, const char *keyword) {
    const char *next = *at;
    for (; *keyword; keyword++, next++)
        if ((*next >= 'A' && *next <= 'Z' ? *next | 0x20 : *next) != *keyword) return false;
    if (!mc_ends_word(*next)) return false;
    *at = mc_skip_blanks(next);
    return true;
}

static inline bool mc_take_float(const char **at, float *number) {
    const char *end = mc_scan_float(*at, number);
    if (!end || !mc_ends_word(*end)) return false;
    *at = mc_skip_blanks(end);
    return true;
}

static inline bool mc_take_whole_number(const char **at, int64_t *number) {
    const char *end = mc_scan_integer(*at, number);
    if (!end || !mc_ends_word(*end)) return false;
    *at = mc_skip_blanks(end);
    return true;
}
