/* A spreadsheet runs a cell that starts with = + - or @ as a formula, unless an apostrophe comes first. One
 * that expects another separator also starts cells within ours. Writing adds an apostrophe at each such
 * place, and reading takes it away. */
#pragma once
#include <stdbool.h>
#include <string.h>

/* Whether a formula may start at `at`, which lies within `text`. A zero ends that. */
static inline bool mc_csv_needs_guard(const char *text, const char *at) {
    if (at > text && !strchr(";\t\r\n", at[-1])) return false;
    at += strspn(at, " '\"");
    return *at && strchr("=+-@", *at);
}
