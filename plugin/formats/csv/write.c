/* Writes RFC 4180 with line feeds. Text is always in quotes, which tells it from numbers. */
#include <float.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "array/array.h"
#include "core/threads.h"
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
static const char *write_text(mc_output *output, const char *text, bool is_quoted) {
    const char *unwritten = text, *at = text;
    mc_output_write(output, "\"", is_quoted);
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

static bool is_plain_name(const char *name) {
    return (*name | 0x20) >= 'a' && (*name | 0x20) <= 'z' && !name[strcspn(name, " \t\r\n,;|\"")];
}

typedef struct {
    int64_t columns, rows;
    const uint8_t *types;
    const uint64_t *numbers;
    const char *texts;
} host_table;

/* `cursors` has a place for each column. */
static mc_status write_rows(const host_table *table, const char **cursors, mc_output *output) {
    const char *text = table->texts;
    for (int64_t column = 0; column < table->columns; column++) {
        text = write_text(output, text, !is_plain_name(text));
        MC_TRY(mc_output_write(output, column + 1 < table->columns ? "," : "\n", 1));
    }
    for (int64_t column = 0; column < table->columns; column++) {
        cursors[column] = text;
        for (int64_t row = 0; table->types[column] == MC_CSV_TEXT && row < table->rows; row++)
            text += strlen(text) + 1;
    }
    for (int64_t row = 0; row < table->rows; row++) {
        if (row % (CELLS_BETWEEN_CHECKS / table->columns + 1) == 0) {
            MC_TRY(mc_check_interrupt());
            mc_report_progress(row, table->rows);
        }
        for (int64_t column = 0, place = row; column < table->columns; column++) {
            if (table->types[column] == MC_CSV_TEXT) {
                cursors[column] = write_text(output, cursors[column], true);
            } else {
                write_number(output, table->types[column], table->numbers[place]);
                place += table->rows;
            }
            MC_TRY(mc_output_write(output, column + 1 < table->columns ? "," : "\n", 1));
        }
    }
    return MC_OK;
}

static mc_status write_file(const host_table *table, const char **cursors, const char *path) {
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
    mc_status status = mc_buffer_allocate_items(columns, sizeof(char *), &cursors);
    for (int n = 0; n < 3 && status == MC_OK; n++)
        status = mc_array_packed(arrays[n], arrays[n]->view->dtype, MC_CPU, &holders[n], &data[n]);
    host_table host = {columns, mc_array_shape(table->numbers)->extent[1], data[0], data[1], data[2]};
    if (status == MC_OK) status = write_file(&host, cursors.data, path);
    for (int n = 0; n < 3; n++)
        mc_array_release(&holders[n]);
    mc_buffer_free(&cursors);
    return status;
}
