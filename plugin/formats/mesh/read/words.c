#include "formats/mesh/read/words.h"

#include <iconv.h>

#include "formats/mesh/reader.h"
#include "io/text.h"
#include "kernels/common/core/base.h"

int mc_compare_spans(mc_span a, mc_span b) {
    int64_t a_length = mc_span_length(a), b_length = mc_span_length(b), shared = MC_MIN(a_length, b_length);
    int order = shared ? memcmp(a.start, b.start, shared) : 0;
    return order ? order : (a_length > b_length) - (a_length < b_length);
}

static bool starts_with(mc_span bytes, const char *mark) {
    return mc_span_length(bytes) >= (int64_t)strlen(mark) && memcmp(bytes.start, mark, strlen(mark)) == 0;
}

bool mc_is_utf16(mc_span bytes) { return starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff"); }

mc_status mc_unmark_text(mc_scratch *scratch, mc_span *bytes) {
    if (starts_with(*bytes, "\xef\xbb\xbf")) bytes->start += 3;
    if (!mc_is_utf16(*bytes)) return MC_OK;
    size_t unread = mc_span_length(*bytes), unwritten = unread / 2 * 3;
    char *from = (char *)bytes->start, *text;
    MC_TAKE_ZEROS(scratch, unwritten + MC_READ_PADDING, text);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) return mc_fail(MC_ERR_UNSUPPORTED, "it is UTF-16 text; save it as UTF-8");
    char *end = text;
    (void)iconv(converter, &from, &unread, &end, &unwritten);
    iconv_close(converter);
    *bytes = (mc_span){text, end};
    return unread ? mc_fail(MC_ERR_FORMAT, "its UTF-16 text is damaged") : MC_OK;
}

mc_status mc_check_text(mc_span text, const char *start) {
    const char *zero = memchr(start, 0, text.end - start);
    return zero ? mc_refuse_line(text, zero, "holds a zero byte, so the file is not text or is damaged")
                : MC_OK;
}

mc_span mc_rest_of_line(const char *at) {
    mc_span rest = {mc_skip_blanks(at), mc_line_end(at)};
    while (rest.end > rest.start && mc_is_white(rest.end[-1]))
        rest.end--;
    return rest;
}

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

static bool has_comma_in_number(const char *line) {
    for (; !mc_ends_row(*line); line++)
        if (is_digit(line[0]) && line[1] == ',') return true;
    return false;
}

mc_status mc_refuse_line(mc_span text, const char *at, const char *complaint) {
    int64_t number = 1;
    const char *line = text.start;
    for (const char *letter = text.start; letter < at; letter++)
        if (*letter == '\n' || (*letter == '\r' && letter[1] != '\n')) {
            number++;
            line = letter + 1;
        }
    if (has_comma_in_number(line))
        complaint = "has a comma; write numbers with a decimal point, and with spaces between them";
    mc_span quoted = mc_rest_of_line(line);
    if (memmem(quoted.start, mc_span_length(quoted), "\xc2\xa0", 2))
        complaint = "has a no-break space; use plain ones";
    char shown[128] = "";
    memcpy(shown, quoted.start, MC_MIN(mc_span_length(quoted), (int64_t)sizeof shown - 1));
    return mc_refuse_numbered_line(number, shown, complaint);
}
