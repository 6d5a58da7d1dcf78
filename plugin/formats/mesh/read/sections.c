#include "formats/mesh/read/sections.h"

#include <inttypes.h>

#include "core/threads.h"
#include "kernels/common/core/base.h"

enum { SECTION_BYTES = 1 << 18, SECTION_ROWS = 1 << 13 };

typedef struct {
    const mc_sections *sections;
    mc_section_step step;
    const void *context;
} walk;

static mc_status walk_sections(void *context, mc_tasks *tasks) {
    const walk *request = context;
    for (int64_t index; mc_next_task(tasks, &index);) {
        mc_section section = request->sections->list[index]; /* its neighbours share a cache line */
        for (const char *at = section.start; at && at < section.end;)
            at = request->step(request->context, &section, at);
        request->sections->list[index] = section;
    }
    return MC_OK;
}

static mc_status report_fault(const mc_sections *sections, const mc_section *section) {
    if (!section->fault) return MC_OK;
    if (!sections->is_binary) return mc_refuse_line(sections->file, section->fault, section->complaint);
    return mc_fail(MC_ERR_FORMAT, "the row at byte %td %s", section->fault - sections->file.start,
                   section->complaint);
}

mc_status mc_read_sections(mc_sections *sections, mc_section_step read, const void *context) {
    MC_TRY(mc_parallel(sections->count, walk_sections, &(walk){sections, read, context}));
    for (int64_t index = 0; index < sections->count; index++)
        MC_TRY(report_fault(sections, &sections->list[index]));
    return MC_OK;
}

mc_status mc_count_text(mc_scratch *scratch, bool (*may_start)(mc_span text, const char *line),
                        mc_section_step count, const void *context, mc_sections *sections) {
    mc_span text = sections->file;
    MC_TAKE(scratch, mc_span_length(text) / SECTION_BYTES + 1, sections->list);
    for (const char *start = mc_skip_white(text.start), *end; start < text.end; start = end) {
        end = start + MC_MIN(SECTION_BYTES, text.end - start);
        do
            end = mc_skip_white(mc_line_end(end));
        while (*end && !may_start(text, end));
        sections->list[sections->count++] = (mc_section){start, end};
    }
    MC_TRY(mc_read_sections(sections, count, context));
    for (mc_section *section = sections->list; section < sections->list + sections->count; section++)
        for (int counter = 0; counter < MC_SECTION_COUNTERS; counter++) {
            int64_t own = section->counts[counter];
            section->counts[counter] = sections->totals[counter];
            sections->totals[counter] += own;
        }
    return MC_OK;
}

mc_status mc_count_rows(mc_scratch *scratch, const char **at, int64_t rows, const char *what,
                        mc_section_step count, const void *context, mc_sections *sections) {
    if (rows > sections->file.end - *at)
        return mc_fail(MC_ERR_FORMAT,
                       "the file is truncated or its header is wrong: %td bytes cannot hold %" PRId64 " %s",
                       sections->file.end - *at, rows, what);
    MC_TAKE(scratch, mc_ceil_div(rows, SECTION_ROWS), sections->list);
    mc_section running = {*at};
    for (int64_t row = 0; row < rows; running.start = *at) {
        MC_TRY(mc_check_interrupt());
        mc_section *section = &sections->list[sections->count++];
        *section = running;
        for (int64_t end = MC_MIN(row + SECTION_ROWS, rows); row < end; row++) {
            if (*at >= sections->file.end)
                return mc_fail(MC_ERR_FORMAT,
                               "the file is truncated: it ends after %" PRId64 " of %" PRId64 " %s", row,
                               rows, what);
            *at = count(context, &running, *at);
            if (!*at) return report_fault(sections, &running);
        }
        section->end = *at;
    }
    memcpy(sections->totals, running.counts, sizeof sections->totals);
    return MC_OK;
}
