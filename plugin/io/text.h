/* Text headers as people save them. A byte-order mark, the kind of line end, letter case, spacing, comments
 * and the host's locale make no difference. */
#pragma once
#include "io/input.h"

enum { MC_LONGEST_LINE = 1 << 13, MC_LONGEST_TEXT_HEADER = 1 << 24 };

typedef struct {
    int64_t position; /* of the next byte */
    int64_t lines;    /* read so far */
} mc_text_place;

typedef struct {
    mc_input input;
    mc_text_place place; /* may be set, to go back or to skip */

    char line[MC_LONGEST_LINE]; /* the last one read, without space at its ends */
    bool ended;                 /* no line was left */
    bool cut;                   /* the line was too long, and this is its start */
    bool binary;                /* a zero byte ended the line */

    int64_t scanned; /* the bytes read as lines */
    int line_end;    /* 0 until the first line has shown it */
    int64_t window_start, window_size;
    unsigned char window[1 << 12];
} mc_text;

/* On MC_OK, end with mc_text_close. */
mc_status mc_text_open(const char *path, mc_encoding encoding, mc_text *text);
void mc_text_close(mc_text *text);

/* Reads any line, even one of binary data. */
mc_status mc_text_line(mc_text *text);
/* Likewise, but stops within a line that is too long: for a look ahead at what may be samples. */
mc_status mc_text_glance(mc_text *text);
/* Reads on to a line that is neither blank nor a comment, and refuses one that is not text. */
mc_status mc_text_statement(mc_text *text);
mc_status mc_text_skip_lines(mc_text *text, int64_t count);
mc_status mc_text_skip_words(mc_text *text, int64_t count);
/* MC_ERR_FORMAT, with a message that quotes the last line and goes on with `complaint`. */
mc_status mc_text_refuse(const mc_text *text, const char *complaint);
/* Likewise for any line. */
mc_status mc_refuse_numbered_line(int64_t number, const char *line, const char *complaint);

static inline bool mc_is_space(int letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }
const char *mc_skip_space(const char *text);
/* Whether only space or a comment is left. */
bool mc_at_end(const char *text);

/* These two give -1 for anything else. */
static inline int mc_hex_digit(int letter) {
    if (letter >= '0' && letter <= '9') return letter - '0';
    letter |= 'a' ^ 'A';
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

static inline int mc_hex_byte(const char *digits) {
    int high = mc_hex_digit(digits[0]), low = high < 0 ? -1 : mc_hex_digit(digits[1]);
    return low < 0 ? -1 : 16 * high + low;
}

/* Whether the first `length` bytes spell one of `names`, which are in lower case, without spaces, hyphens or
 * underscores, and parted by '|'. */
bool mc_spells(const char *text, size_t length, const char *names);
/* Likewise for all of a value, up to any comment. */
bool mc_value_is(const char *value, const char *names);

/* Each of these moves `*text` past space and what it names, or gives false and leaves it. */
bool mc_take_letter(const char **text, char letter);
bool mc_take_name(const char **text, const char *names);
bool mc_take_word(const char **text);
bool mc_take_real(const char **text, double *value);
/* From -2^53 to 2^53. */
bool mc_take_integer(const char **text, int64_t *value);

/* Whether a value is just `count` numbers. */
bool mc_parse_reals(const char *value, int count, double *numbers);

/* The named values of a header whose lines come in any order. */
enum { MC_MOST_FIELDS = 24 };
typedef struct {
    const char *const *names; /* of each field, for mc_spells; a NULL ends them */
    char separator;
    char *lines[MC_MOST_FIELDS]; /* NULL for an absent field */
    int64_t line_numbers[MC_MOST_FIELDS];
} mc_fields;

/* Which field a line sets, or -1. */
int mc_field_of(const mc_fields *fields, const char *line);
/* Keeps the last line of `text` as `field`. Refuses a second value that differs. */
mc_status mc_field_keep(mc_fields *fields, int field, const mc_text *text);
void mc_fields_free(mc_fields *fields);

/* NULL for an absent field. */
const char *mc_field(const mc_fields *fields, int field);
/* MC_ERR_FORMAT, with a message that quotes the field's line and goes on with `complaint`. */
mc_status mc_field_refuse(const mc_fields *fields, int field, const char *complaint);
/* These leave their result alone if the field is absent. */
mc_status mc_field_reals(const mc_fields *fields, int field, int count, double *numbers);
mc_status mc_field_integers(const mc_fields *fields, int field, int count, int64_t least, int64_t *numbers);
