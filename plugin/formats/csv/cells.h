/* What the text of a cell may mean. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Decimal marks, as bits. With either, the other may mark thousands, as may a space or an apostrophe. */
enum { MC_POINT = 1, MC_COMMA = 2, MC_EITHER_MARK = MC_POINT | MC_COMMA };

typedef enum { MC_CELL_EMPTY, MC_CELL_MISSING, MC_CELL_TRUTH, MC_CELL_NUMBER, MC_CELL_TEXT } mc_cell_kind;

typedef struct {
    mc_cell_kind kind;
    int marks;           /* those under which it is a number */
    bool has_two_values; /* as 1.234 has */
    bool is_integer;     /* digits alone, with perhaps a sign */
    bool is_negative, overflows;
    uint64_t magnitude; /* of an integer that does not overflow, or of a truth */
} mc_cell_meaning;

mc_cell_meaning mc_cell_meaning_of(const char *text);
/* NaN unless it is a number under this mark. */
double mc_cell_number(const char *text, int mark);
