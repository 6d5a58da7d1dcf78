/* Part of mooncube_private.h: tables in CSV files. */

enum { MC_CSV_TEXT = 255, MC_CSV_MOST_COLUMNS = 65536, MC_CSV_LONGEST_CELL = 1048576 };

/* Named columns of one length, in three arrays. Texts are uint8, and a zero ends each. */
typedef struct {
    mc_array *types;   /* uint8, by column: MC_CSV_TEXT, or bool, int64, uint64, float32 or float64 */
    mc_array *numbers; /* int64 {columns that are not text, rows}: the bits of an integer or of a double */
    mc_array *texts;   /* the names, and then the cells of each column of text */
} mc_csv_table;

/* What to do with rows that are labelled as totals. */
typedef enum { MC_CSV_REFUSE_TOTAL, MC_CSV_KEEP_TOTAL, MC_CSV_SKIP_TOTAL } mc_csv_total;

/* Zeroed, these are the defaults. */
typedef struct {
    char separator, decimal; /* 0 to tell them from the file */
    int64_t header;          /* the line of the names; 0 to find it, and -1 if there is none */
    const char *text_names;  /* of columns that stay text, each ended by a line feed; may be NULL */
    mc_csv_total total;
} mc_csv_options;

MC_API mc_status mc_load_csv(const char *path, const mc_csv_options *options, const mc_csv_table *out);
MC_API mc_status mc_load_csv_start(const char *path, const mc_csv_options *options, mc_job **job);
MC_API mc_status mc_load_csv_finish(mc_job *job, const mc_csv_table *out);

MC_API mc_status mc_save_csv(const mc_csv_table *table, const char *path);
MC_API mc_status mc_save_csv_start(const mc_csv_table *table, const char *path, mc_job **job);
MC_API mc_status mc_save_csv_finish(mc_job *job);
