/* Tells the rows of sums that spreadsheets add from a table's records. */
#pragma once
#include "formats/csv/layout.h"

/* Whether it starts with just a word such as "Total", and goes on to a number. That is enough for a last row.
 */
bool mc_csv_is_named_total(const mc_csv_row *row);

/* Whether a cell has such a word among others, as "East Total" has. But so has "Total protein", so the
 * numbers must add up too. */
bool mc_csv_mentions_sum(const mc_csv_row *row);

enum { MC_CSV_SUMMED_COLUMNS = 32, MC_CSV_GROUPS = 64 };

/* Of the records since some row, under each decimal mark, which is not yet known. */
typedef struct {
    int64_t records;
    double of[2][MC_CSV_SUMMED_COLUMNS];
} mc_csv_running_sums;

/* Start it as zeros. */
typedef struct {
    mc_csv_running_sums all, at_group_ends[MC_CSV_GROUPS]; /* `all` as it was at the latest rows of sums */
    int64_t groups, mentions;
} mc_csv_sums;

/* Takes the rows in order, and gives whether this one sums the records since the start or since an earlier
 * such row. */
bool mc_csv_take_sums(mc_csv_sums *sums, const mc_csv_row *row);

/* Among many records that mention a sum, a few will add up by chance. */
static inline bool mc_csv_sums_are_chance(const mc_csv_sums *sums) {
    return sums->groups > 0 && 4 * sums->groups < sums->mentions;
}
