/* What keeps text from being taken for something else. Writing adds these apostrophes, and reading takes them
 * away. */
#pragma once
#include <string.h>

#include "formats/csv/cells.h"

/* A spreadsheet runs a cell that starts with = + - or @ as a formula, unless an apostrophe comes first. One
 * that expects another separator also starts cells within ours. Gives whether a formula may start at `at`,
 * which lies within `text`. A zero ends that. */
static inline bool mc_csv_needs_guard(const char *text, const char *at) {
    if (at > text && !strchr(";\t\r\n", at[-1])) return false;
    at += strspn(at, " '\"");
    return *at && strchr("=+-@", *at);
}

/* Whether it is a number or a truth, after any apostrophes. It gets one where quotes do not show it as text.
 */
static inline bool mc_csv_looks_like_value(const char *text) {
    mc_cell_kind kind = mc_cell_meaning_of(text + strspn(text, "'")).kind;
    return kind == MC_CELL_NUMBER || kind == MC_CELL_TRUTH;
}

/* Whether a name is written without quotes. */
static inline bool mc_csv_is_plain_name(const char *name) {
    return (*name | 0x20) >= 'a' && (*name | 0x20) <= 'z' && !name[strcspn(name, " \t\r\n,;|\"")] &&
           !mc_csv_looks_like_value(name);
}
