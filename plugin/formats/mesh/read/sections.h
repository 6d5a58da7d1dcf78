/* Parsing a file on all threads. It is cut into sections, a first walk counts what each holds, and a second
 * stores it in its place. The fault that is reported is the first in the file, whichever thread met it. */
#pragma once
#include "core/scratch.h"
#include "formats/mesh/read/words.h"

enum { MC_SECTION_COUNTERS = 6 };

typedef struct {
    const char *start, *end;
    int64_t
        counts[MC_SECTION_COUNTERS]; /* of whatever the format counts, before the place that is being read */
    const char *fault, *complaint;
} mc_section;

typedef struct {
    mc_span file;
    bool is_binary;
    mc_section *list;
    int64_t count, totals[MC_SECTION_COUNTERS];
} mc_sections;

/* Reads one row or statement, adds to the section's counts, and gives the next one's start, or mc_fault. */
typedef const char *(*mc_section_step)(const void *context, mc_section *section, const char *at);

static inline const char *mc_fault(mc_section *section, const char *at, const char *complaint) {
    section->fault = at;
    section->complaint = complaint;
    return NULL;
}

/* Cuts all of a text before lines that `may_start` a section, and counts on all threads. */
mc_status mc_count_text(mc_scratch *scratch, bool (*may_start)(mc_span text, const char *line),
                        mc_section_step count, const void *context, mc_sections *sections);
/* Cuts and counts so many rows from `*at`, which moves past them, on this thread. `what` is their name. */
mc_status mc_count_rows(mc_scratch *scratch, const char **at, int64_t rows, const char *what,
                        mc_section_step count, const void *context, mc_sections *sections);
/* Each section starts with the counts of all before it. */
mc_status mc_read_sections(mc_sections *sections, mc_section_step read, const void *context);
