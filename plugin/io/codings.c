#include "io/codings.h"

#include <errno.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#ifdef MC_HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

#include "common/base.h"
#include "io/text.h"

enum {
    EITHER_WRAPPER = MAX_WBITS + 32,
    LARGEST_STEP = 1 << 30, /* zlib counts in 32 bits */
    TRUSTED_RATIO = 4,      /* as much as numbers in text can claim */
    LONGEST_NUMBER = 400    /* the largest double, written without an exponent, fits */
};

static int64_t claimed_bytes(const mc_coded *coded) { return coded->count * mc_dtypes[coded->dtype].size; }

static mc_status too_few(const mc_coded *coded, const char *bound, int64_t held) {
    return mc_fail(MC_ERR_FORMAT,
                   "the file is truncated or its header is wrong: it needs %lld samples but holds %s%lld",
                   (long long)coded->count, bound, (long long)MC_MAX(held, 0));
}

mc_status mc_coded_check(const mc_coded *coded) {
    int size = mc_dtypes[coded->dtype].size;
    int64_t most = (coded->size + 1) / 2;
    if (coded->coding == MC_CODING_HEX) most = coded->size / 2 / size;
    if (coded->coding == MC_CODING_DEFLATE)
        most = (MC_MIN(coded->size, INT64_MAX / MC_DEFLATE_BEST_RATIO) * MC_DEFLATE_BEST_RATIO -
                MC_MAX(coded->skip, 0)) /
               size;
    return coded->count > most ? too_few(coded, "at most ", most) : MC_OK;
}

static bool starts_gzip(const uint8_t *bytes, const uint8_t *end) {
    return end - bytes >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

/* Neither wrapper starts with a line end, so blank lines after a header do no harm. */
static const uint8_t *stream_start(const mc_coded *coded) {
    const uint8_t *start = coded->bytes;
    while (start < coded->bytes + coded->size && mc_is_space(*start))
        start++;
    return start;
}

static mc_status inflate_status(const z_stream *stream, int code) {
    switch (code) {
    case Z_STREAM_END: return MC_OK;
    case Z_BUF_ERROR: return mc_fail(MC_ERR_FORMAT, "the compressed data is truncated");
    case Z_MEM_ERROR: return mc_fail(MC_ERR_MEMORY, "out of memory");
    default:
        return mc_fail(MC_ERR_FORMAT, "the compressed data is damaged: %s",
                       stream->msg ? stream->msg : zError(code));
    }
}

/* Unpacks everything, which checks the sums, and keeps `size` bytes from `position` on. */
static mc_status inflate_all(const mc_coded *coded, int64_t position, int64_t size, uint8_t *kept,
                             int64_t *length) {
    uint8_t dropped[1 << 16];
    const uint8_t *end = coded->bytes + coded->size;
    z_stream stream = {.next_in = stream_start(coded)};
    int code = inflateInit2(&stream, EITHER_WRAPPER);
    for (*length = 0; code == Z_OK;) {
        int64_t done = *length - position, room = sizeof dropped;
        bool keeping = done >= 0 && done < size;
        if (keeping) room = MC_MIN(size - done, LARGEST_STEP);
        if (done < 0) room = MC_MIN(-done, room);
        stream.next_out = keeping ? kept + done : dropped;
        stream.avail_out = room;
        stream.avail_in = MC_MIN(end - stream.next_in, LARGEST_STEP);
        code = inflate(&stream, Z_NO_FLUSH);
        *length += room - stream.avail_out;
        if (code == Z_STREAM_END && starts_gzip(stream.next_in, end)) code = inflateReset(&stream);
    }
    mc_status status = inflate_status(&stream, code);
    inflateEnd(&stream);
    MC_TRY(status);
    int64_t held = (*length - MC_MAX(coded->skip, 0)) / mc_dtypes[coded->dtype].size;
    return held < coded->count ? too_few(coded, "", held) : MC_OK;
}

/* For a stream of just the samples. On false, zlib will do the job or name the fault. */
static bool inflate_at_once(const mc_coded *coded, void *samples) {
    bool whole = false;
#ifdef MC_HAVE_LIBDEFLATE
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool gzip = starts_gzip(coded->bytes, coded->bytes + coded->size);
    size_t used = 0;
    whole = decompressor &&
            (gzip ? libdeflate_gzip_decompress_ex
                  : libdeflate_zlib_decompress_ex)(decompressor, coded->bytes, coded->size, samples,
                                                   claimed_bytes(coded), &used, NULL) == LIBDEFLATE_SUCCESS &&
            used == (size_t)coded->size;
    libdeflate_free_decompressor(decompressor);
#else
    (void)coded, (void)samples;
#endif
    return whole;
}

mc_status mc_coded_confirm(const mc_coded *coded) {
    MC_TRY(mc_coded_check(coded));
    int64_t length = claimed_bytes(coded);
    if (coded->coding != MC_CODING_DEFLATE || length / TRUSTED_RATIO <= coded->size) return MC_OK;
    /* gzip ends with the unpacked length, modulo 2^32. */
    uint32_t stated = length + MC_MAX(coded->skip, 0);
    const uint8_t *end = coded->bytes + coded->size;
    if (coded->size >= 4 && starts_gzip(coded->bytes, end) && memcmp(end - 4, &stated, 4) == 0) return MC_OK;
    return inflate_all(coded, 0, 0, NULL, &length);
}

static mc_status decode_deflate(const mc_coded *coded, int64_t first, int64_t count, void *samples) {
    if (count == coded->count && coded->skip <= 0 && inflate_at_once(coded, samples)) return MC_OK;
    int64_t size = mc_dtypes[coded->dtype].size, skip = coded->skip, length;
    if (skip < 0) {
        MC_TRY(inflate_all(coded, 0, 0, NULL, &length));
        skip = length - claimed_bytes(coded);
    }
    return inflate_all(coded, skip + first * size, count * size, samples, &length);
}

static int hex_digit(int letter) {
    if (letter >= '0' && letter <= '9') return letter - '0';
    letter |= 'a' ^ 'A';
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

static mc_status decode_hex(const mc_coded *coded, int64_t first, int64_t count, uint8_t *samples) {
    int64_t size = mc_dtypes[coded->dtype].size, digits = 0;
    uint8_t byte = 0;
    for (int64_t i = 0; i < coded->size && digits / 2 < claimed_bytes(coded); i++) {
        if (mc_is_space(coded->bytes[i])) continue;
        int digit = hex_digit(coded->bytes[i]);
        if (digit < 0)
            return mc_fail(MC_ERR_FORMAT, "byte %lld of the data is not a hexadecimal digit",
                           (long long)i + 1);
        byte = (uint8_t)(byte << 4 | digit);
        int64_t place = digits++ / 2 - first * size;
        if (place >= 0 && place < count * size) samples[place] = byte;
    }
    return digits / 2 < claimed_bytes(coded) ? too_few(coded, "", digits / 2 / size) : MC_OK;
}

typedef struct {
    const uint8_t *next, *end;
    bool saw_comma;
    char word[LONGEST_NUMBER + 1];
} word_reader;

/* False at the end. What cannot be part of a number becomes '?'. */
static bool next_word(word_reader *reader) {
    for (bool comment = false; reader->next < reader->end; reader->next++) {
        int letter = *reader->next;
        comment = letter == '#' || (comment && letter != '\n' && letter != '\r');
        if (comment) continue;
        if (letter != ',' && !mc_is_space(letter)) break;
        reader->saw_comma |= letter == ',';
    }
    size_t length = 0;
    for (; reader->next < reader->end; reader->next++) {
        int letter = *reader->next;
        if (letter == ',' || letter == '#' || mc_is_space(letter)) break;
        if (length == LONGEST_NUMBER)
            reader->word[length - 1] = '?';
        else
            reader->word[length++] = (char)(letter > ' ' && letter <= '~' ? letter : '?');
    }
    reader->word[length] = 0;
    return length > 0;
}

/* Digits are exact, also beyond 2^53. Some writers put 3.0 or 1e3 for an integer. */
static bool parse_integer(const char *word, __int128_t *value) {
    const char *digits = word + (*word == '-' || *word == '+');
    if (*digits && !digits[strspn(digits, "0123456789")]) {
        errno = 0;
        *value = strtoull(digits, NULL, 10);
        if (*word == '-') *value = -*value;
        return errno == 0;
    }
    int64_t whole;
    if (!mc_take_integer(&word, &whole) || *word) return false;
    *value = whole;
    return true;
}

static bool parse_sample(const mc_coded *coded, const char *word, mc_element *element) {
    if (coded->coding == MC_CODING_NUMBERS && !mc_is_float(coded->dtype)) {
        __int128_t value, least, most;
        mc_integer_range(coded->dtype, &least, &most);
        if (!parse_integer(word, &value) || value < least || value > most) return false;
        *element = (mc_element)value;
        return true;
    }
    double value;
    if (!mc_parse_reals(word, 1, &value)) return false;
    if (coded->coding == MC_CODING_FRACTIONS) {
        if (!(value >= 0 && value <= 1)) return false;
        value = round(value * UINT8_MAX);
    }
    mc_scalar scalar = mc_real(value);
    *element = mc_scalar_to_element(&scalar, coded->dtype);
    return true;
}

static mc_status decode_numbers(const mc_coded *coded, int64_t first, int64_t count, uint8_t *samples) {
    word_reader reader = {coded->bytes, coded->bytes + coded->size};
    int size = mc_dtypes[coded->dtype].size;
    mc_element element;
    for (int64_t i = 0; i < coded->count; i++) {
        if (!next_word(&reader)) return too_few(coded, "", i);
        if (!parse_sample(coded, reader.word, &element))
            return mc_fail(MC_ERR_FORMAT, "sample %lld, \"%.40s\", is not a number that %s can hold",
                           (long long)i + 1, reader.word,
                           coded->coding == MC_CODING_FRACTIONS ? "a colour from 0 to 1"
                                                                : mc_dtype_name(coded->dtype));
        if (i >= first && i - first < count) memcpy(samples + (i - first) * size, &element, size);
    }
    if (!next_word(&reader) || !parse_sample(coded, reader.word, &element)) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "it holds more than the %lld numbers that its header states%s",
                   (long long)coded->count,
                   reader.saw_comma ? "; write fractions with a decimal point, not a comma" : "");
}

mc_status mc_decode(const mc_coded *coded, int64_t first, int64_t count, void *samples) {
    switch (coded->coding) {
    case MC_CODING_DEFLATE: return decode_deflate(coded, first, count, samples);
    case MC_CODING_HEX: return decode_hex(coded, first, count, samples);
    default: return decode_numbers(coded, first, count, samples);
    }
}
