#include "io/text.h"

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/common/core/base.h"

/* Gives EOF at the end. */
static mc_status peek(mc_text *text, int *byte) {
    int64_t position = text->place.position;
    if (position < text->window_start || position - text->window_start >= text->window_size) {
        text->window_start = position;
        MC_TRY(mc_input_read_some(&text->input, position, text->window, sizeof text->window,
                                  &text->window_size));
    }
    *byte = text->window_size > 0 ? text->window[position - text->window_start] : EOF;
    return MC_OK;
}

static mc_status next(mc_text *text, int *byte) {
    MC_TRY(peek(text, byte));
    text->place.position += *byte != EOF;
    return MC_OK;
}

mc_status mc_text_open(const char *path, mc_encoding encoding, mc_text *text) {
    *text = (mc_text){0};
    return mc_input_open(path, encoding, &text->input);
}

void mc_text_close(mc_text *text) { mc_input_close(&text->input); }

/* The first line settles whether a lone CR ends lines: later, binary data could follow it with an LF. */
static mc_status learn_line_end(mc_text *text, int byte) {
    if (text->line_end || (byte != '\r' && byte != '\n')) return MC_OK;
    int following = '\n';
    if (byte == '\r') MC_TRY(peek(text, &following));
    text->line_end = following == '\n' || following == '\r' ? '\n' : '\r';
    return MC_OK;
}

static mc_status read_line(mc_text *text, bool to_its_end) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    int64_t start = text->place.position;
    size_t length = 0;
    int byte;
    text->cut = false;
    do {
        if (++text->scanned > MC_LONGEST_TEXT_HEADER)
            return mc_fail(MC_ERR_UNSUPPORTED, "its header is longer than %d MiB",
                           MC_LONGEST_TEXT_HEADER >> 20);
        MC_TRY(next(text, &byte));
        MC_TRY(learn_line_end(text, byte));
        if (byte == EOF || byte == 0 || byte == text->line_end) break;
        if (length == sizeof text->line - 1)
            text->cut = true;
        else if (length > 0 || !mc_is_space(byte))
            text->line[length++] = (char)byte;
        if (text->place.position == 3 && length == 3 && memcmp(text->line, byte_order_mark, 3) == 0)
            length = 0;
    } while (to_its_end || text->place.position - start < MC_LONGEST_LINE);
    while (length > 0 && mc_is_space(text->line[length - 1]))
        length--;
    text->line[length] = 0;
    text->binary = byte == 0;
    text->ended = text->place.position == start;
    text->place.lines += !text->ended;
    return MC_OK;
}

mc_status mc_text_line(mc_text *text) { return read_line(text, true); }
mc_status mc_text_glance(mc_text *text) { return read_line(text, false); }

mc_status mc_text_statement(mc_text *text) {
    do {
        MC_TRY(mc_text_line(text));
        if (text->binary)
            return mc_fail(MC_ERR_FORMAT, "line %lld of the header is not ASCII or UTF-8 text",
                           (long long)text->place.lines);
    } while (!text->ended && mc_at_end(text->line));
    return MC_OK;
}

mc_status mc_text_skip_lines(mc_text *text, int64_t count) {
    for (int byte; count > 0; count -= byte == '\n') {
        MC_TRY(next(text, &byte));
        if (byte == EOF) return mc_fail(MC_ERR_FORMAT, "the file ends within the lines to skip");
    }
    return MC_OK;
}

mc_status mc_text_skip_words(mc_text *text, int64_t count) {
    for (bool in_word = false; count > 0;) {
        int byte;
        MC_TRY(next(text, &byte));
        if (byte == EOF && !in_word) return mc_fail(MC_ERR_FORMAT, "the file is truncated within an array");
        bool gap = byte == EOF || mc_is_space(byte);
        count -= in_word && gap;
        in_word = !gap;
        text->place.lines += byte == text->line_end;
    }
    return MC_OK;
}

mc_status mc_refuse_numbered_line(int64_t number, const char *line, const char *complaint) {
    char shown[121];
    snprintf(shown, sizeof shown, "%.120s", line);
    for (char *letter = shown; *letter; letter++)
        if (*letter < ' ' || *letter > '~') *letter = mc_is_space(*letter) ? ' ' : '?';
    return mc_fail(MC_ERR_FORMAT, "line %lld, \"%s\", %s", (long long)number, shown, complaint);
}

mc_status mc_text_refuse(const mc_text *text, const char *complaint) {
    return mc_refuse_numbered_line(text->place.lines, text->line, complaint);
}

const char *mc_skip_space(const char *text) {
    while (mc_is_space(*text))
        text++;
    return text;
}

bool mc_at_end(const char *text) {
    text = mc_skip_space(text);
    return !*text || *text == '#';
}

static bool spells_first(const char *text, size_t length, const char *name) {
    for (size_t i = 0; i < length; i++) {
        int letter = text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i];
        if (mc_is_space(letter) || letter == '-' || letter == '_') continue;
        if (*name == '|' || !*name || letter != *name++) return false;
    }
    return *name == '|' || !*name;
}

bool mc_spells(const char *text, size_t length, const char *names) {
    while (!spells_first(text, length, names)) {
        names = strchr(names, '|');
        if (!names) return false;
        names++;
    }
    return true;
}

bool mc_value_is(const char *value, const char *names) {
    return mc_spells(value, strcspn(value, "#"), names);
}

bool mc_take_letter(const char **text, char letter) {
    const char *start = mc_skip_space(*text);
    if (*start == letter) *text = start + 1;
    return *start == letter;
}

bool mc_take_word(const char **text) {
    if (mc_at_end(*text)) return false;
    *text = mc_skip_space(*text);
    while (**text && !mc_is_space(**text))
        ++*text;
    return true;
}

bool mc_take_name(const char **text, const char *names) {
    const char *end = *text;
    if (!mc_take_word(&end) || !mc_spells(*text, end - *text, names)) return false;
    *text = end;
    return true;
}

static locale_t plain_locale;
static void make_plain_locale(void) { plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0); }

bool mc_take_real(const char **text, double *value) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_plain_locale);
    if (!plain_locale) return false;
    char *end;
    double number = strtod_l(*text, &end, plain_locale);
    if (end == *text || (*end && !mc_is_space(*end) && !strchr(",)#", *end))) return false;
    *text = end;
    *value = number;
    return true;
}

bool mc_take_integer(const char **text, int64_t *value) {
    const char *end = *text;
    double number;
    if (!mc_take_real(&end, &number) || !(fabs(number) <= 0x1p53) || number != floor(number)) return false;
    *text = end;
    *value = (int64_t)number;
    return true;
}

bool mc_parse_reals(const char *value, int count, double *numbers) {
    for (int i = 0; i < count; i++)
        if (!mc_take_real(&value, &numbers[i])) return false;
    return mc_at_end(value);
}

int mc_field_of(const mc_fields *fields, const char *line) {
    const char *separator = strchr(line, fields->separator);
    for (int field = 0; separator && fields->names[field]; field++)
        if (mc_spells(line, separator - line, fields->names[field])) return field;
    return -1;
}

static const char *value_of(const mc_fields *fields, const char *line) {
    return mc_skip_space(strchr(line, fields->separator) + 1);
}

const char *mc_field(const mc_fields *fields, int field) {
    return fields->lines[field] ? value_of(fields, fields->lines[field]) : NULL;
}

mc_status mc_field_keep(mc_fields *fields, int field, const mc_text *text) {
    if (text->cut) return mc_text_refuse(text, "is too long");
    if (fields->lines[field]) {
        if (strcmp(mc_field(fields, field), value_of(fields, text->line)) == 0) return MC_OK;
        char complaint[48];
        snprintf(complaint, sizeof complaint, "contradicts line %lld",
                 (long long)fields->line_numbers[field]);
        return mc_text_refuse(text, complaint);
    }
    size_t size = strlen(text->line) + 1;
    fields->lines[field] = mc_record_allocate(size);
    if (!fields->lines[field]) return MC_ERR_MEMORY;
    memcpy(fields->lines[field], text->line, size);
    fields->line_numbers[field] = text->place.lines;
    return MC_OK;
}

void mc_fields_free(mc_fields *fields) {
    for (int field = 0; field < MC_MOST_FIELDS; field++)
        if (fields->lines[field]) mc_record_free(fields->lines[field]);
}

mc_status mc_field_refuse(const mc_fields *fields, int field, const char *complaint) {
    return mc_refuse_numbered_line(fields->line_numbers[field], fields->lines[field], complaint);
}

mc_status mc_field_reals(const mc_fields *fields, int field, int count, double *numbers) {
    const char *value = mc_field(fields, field);
    if (!value || mc_parse_reals(value, count, numbers)) return MC_OK;
    char complaint[96];
    snprintf(complaint, sizeof complaint, "must hold %d numbers like 1.5, with spaces between them", count);
    return mc_field_refuse(fields, field, complaint);
}

mc_status mc_field_integers(const mc_fields *fields, int field, int count, int64_t least, int64_t *numbers) {
    const char *value = mc_field(fields, field);
    if (!value) return MC_OK;
    int found = 0;
    while (found < count && mc_take_integer(&value, &numbers[found]) && numbers[found] >= least)
        found++;
    if (found == count && mc_at_end(value)) return MC_OK;
    char complaint[96];
    snprintf(complaint, sizeof complaint, "must hold %d whole number%s of at least %lld", count,
             count == 1 ? "" : "s", (long long)least);
    return mc_field_refuse(fields, field, complaint);
}
