/* Writes RFC 4180 with line feeds. Text is always in quotes, which tells it from numbers. */
#include <float.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "array/array.h"
#include "core/threads.h"
#include "formats/csv/columns.h"
#include "formats/csv/guard.h"
#include "io/decimal.h"
#include "io/output.h"

enum { LONGEST_NUMBER = 32, CELLS_BETWEEN_CHECKS = 1 << 14 };

/* The fewest digits, from 15, that read back as the same number. Past 2^53 it has an exponent, since digits
 * alone would be read as an integer. */
static char *print_double(char *text, double number) {
    if (!isfinite(number) || (fabs(number) < 1 << FLT_MANT_DIG && number == floor(number)))
        return mc_print_float(text, (float)number);
    for (int digits = DBL_DIG;; digits++) {
        int length = digits > DBL_DIG && fabs(number) > 0x1p53
                         ? snprintf(text, LONGEST_NUMBER, "%.*e", digits - 1, number)
                         : snprintf(text, LONGEST_NUMBER, "%.*g", digits, number);
        if (digits == DBL_DECIMAL_DIG || strtod(text, NULL) == number) return text + length;
    }
}

static void write_number(mc_output *output, int type, uint64_t bits) {
    char text[LONGEST_NUMBER], *end = text;
    double real;
    memcpy(&real, &bits, sizeof real);
    if (type == MC_INT64 && (int64_t)bits < 0) {
        *end++ = '-';
        bits = -bits;
    }
    end = type == MC_FLOAT64   ? print_double(text, real)
          : type == MC_FLOAT32 ? mc_print_float(text, (float)real)
          : type == MC_BOOL    ? stpcpy(text, bits ? "true" : "false")
                               : mc_print_unsigned(end, bits);
    mc_output_write(output, text, end - text);
}

/* Gives the next text. */
static const char *write_text(mc_output *output, const char *text, bool is_quoted, bool guards_values) {
    const char *unwritten = text, *at = text;
    mc_output_write(output, "\"", is_quoted);
    if ((guards_values || *text == '\'') && !mc_csv_needs_guard(text, text) && mc_csv_looks_like_value(text))
        mc_output_write(output, "'", 1);
    for (; *at; at++) {
        bool is_guarded = mc_csv_needs_guard(text, at);
        if (!is_guarded && *at != '"') continue;
        mc_output_write(output, unwritten, at - unwritten);
        mc_output_write(output, "'", is_guarded);
        mc_output_write(output, "\"", *at == '"');
        unwritten = at;
    }
    mc_output_write(output, unwritten, at - unwritten);
    mc_output_write(output, "\"", is_quoted);
    return at + 1;
}

/* Whether a reader would take these texts for values, in spite of their quotes. */
static bool look_like_values(const char *text, int64_t count, bool has_plain_values) {
    mc_csv_column column = {0};
    for (; count > 0 && !column.counts[MC_CELL_TEXT]; count--, text += strlen(text) + 1)
        mc_csv_column_take(&column, &(mc_csv_cell){(char *)text, true}, 1);
    return !mc_csv_is_quoted_text(&column, has_plain_values);
}

typedef struct {
    int64_t columns, rows;
    const uint8_t *types;
    const uint64_t *numbers;
    const char *texts;
} host_table;

typedef struct {
    const char *text;
    bool guards_values;
} text_cursor;

/* `cursors` has a place for each column. */
static mc_status write_rows(const host_table *table, text_cursor *cursors, mc_output *output) {
    const char *text = table->texts;
    bool has_plain_values = false;
    for (int64_t column = 0; column < table->columns; column++)
        has_plain_values |= table->rows > 0 && table->types[column] != MC_CSV_TEXT;
    for (int64_t column = 0; column < table->columns; column++) {
        text = write_text(output, text, !mc_csv_is_plain_name(text),
                          look_like_values(text, 1, has_plain_values));
        MC_TRY(mc_output_write(output, column + 1 < table->columns ? "," : "\n", 1));
    }
    for (int64_t column = 0; column < table->columns; column++) {
        if (table->types[column] != MC_CSV_TEXT) continue;
        cursors[column] = (text_cursor){text, look_like_values(text, table->rows, has_plain_values)};
        for (int64_t row = 0; row < table->rows; row++)
            text += strlen(text) + 1;
    }
    for (int64_t row = 0; row < table->rows; row++) {
        if (row % (CELLS_BETWEEN_CHECKS / table->columns + 1) == 0) {
            MC_TRY(mc_check_interrupt());
            mc_report_progress(row, table->rows);
        }
        for (int64_t column = 0, place = row; column < table->columns; column++) {
            if (table->types[column] == MC_CSV_TEXT) {
                text_cursor *cursor = &cursors[column];
                cursor->text = write_text(output, cursor->text, true, cursor->guards_values);
            } else {
                write_number(output, table->types[column], table->numbers[place]);
                place += table->rows;
            }
            MC_TRY(mc_output_write(output, column + 1 < table->columns ? "," : "\n", 1));
        }
    }
    return MC_OK;
}

static mc_status write_file(const host_table *table, text_cursor *cursors, const char *path) {
    mc_output *output = NULL;
    MC_TRY(mc_output_open(path, &output));
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    mc_status status = plain ? MC_OK : mc_fail(MC_ERR_MEMORY, "out of memory");
    if (plain) {
        locale_t own = uselocale(plain);
        status = write_rows(table, cursors, output);
        uselocale(own);
        freelocale(plain);
    }
    if (status == MC_OK) return mc_output_commit(output);
    mc_output_discard(output);
    return status;
}

mc_status mc_save_csv(const mc_csv_table *table, const char *path) {
    const mc_array *arrays[] = {table->types, table->numbers, table->texts};
    mc_array holders[3] = {0};
    const void *data[3] = {0};
    mc_buffer cursors = {0};
    int64_t columns = mc_array_size(table->types);
    mc_status status = mc_buffer_allocate_items(columns, sizeof(text_cursor), &cursors);
    for (int n = 0; n < 3 && status == MC_OK; n++)
        status = mc_array_packed(arrays[n], arrays[n]->view->dtype, MC_CPU, &holders[n], &data[n]);
    host_table host = {columns, mc_array_shape(table->numbers)->extent[1], data[0], data[1], data[2]};
    if (status == MC_OK) status = write_file(&host, cursors.data, path);
    for (int n = 0; n < 3; n++)
        mc_array_release(&holders[n]);
    mc_buffer_free(&cursors);
    return status;
}
