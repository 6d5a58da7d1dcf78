/* The target for CSV. The input's length picks the options. */
#include <string.h>

#include "array/array.h"
#include "fuzz.h"

static void check_table(const mc_csv_table *table) {
    const uint8_t *types = NULL, *texts = NULL;
    mc_array_data(table->types, (const void **)&types);
    mc_array_data(table->texts, (const void **)&texts);
    const int64_t *extent = mc_array_shape(table->numbers)->extent;
    int64_t columns = mc_array_size(table->types), of_text = 0, ends = 0;
    for (int64_t n = 0; n < columns; n++)
        of_text += types[n] == MC_CSV_TEXT;
    for (int64_t n = 0; n < mc_array_size(table->texts); n++)
        ends += texts[n] == 0;
    fuzz_require(extent[0] == columns - of_text && ends == columns + of_text * extent[1],
                 "the columns of a table that was read differ in length");
}

static void read_table(const void *format, const uint8_t *bytes, size_t size) {
    (void)format;
    static const mc_csv_options options[] = {{0}, {0}, {.header = -1}, {';', ',', 1, "b\n"}};
    fuzz_path path = fuzz_path_of("input", ".csv");
    fuzz_write(&path, "", 0, bytes, size);
    mc_array arrays[3] = {0};
    mc_csv_table table = {&arrays[0], &arrays[1], &arrays[2]};
    if (mc_load_csv(path.text, &options[size % 4], &table) == MC_OK) check_table(&table);
    for (int n = 0; n < 3; n++)
        mc_array_release(&arrays[n]);
}

void fuzz_add_table_targets(void) { fuzz_add_target("csv", read_table, NULL, NULL); }
