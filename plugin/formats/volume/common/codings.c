#include "formats/volume/common/codings.h"

#include <errno.h>
#include <stdlib.h>

#include "core/threads.h"
#include "io/text.h"
#include "kernels/common/core/base.h"

enum {
    WINDOW_BYTES = 1 << 16,
    TRUSTED_RATIO = 4,   /* as much as numbers in text can claim */
    LONGEST_NUMBER = 400 /* the largest double, written without an exponent, fits */
};

struct mc_decoder {
    mc_coded coded;
    bool frugal;
    int64_t done; /* bytes of hex, or numbers */

    int64_t taken;   /* the coded bytes that have come into the window */
    mc_status fault; /* of the input, which then seems to end */
    const uint8_t *next, *end;
    uint8_t window[WINDOW_BYTES];

    mc_inflater *inflater;
    bool inflated_at_once;
    bool saw_comma;
    char word[LONGEST_NUMBER + 1];
};

/* Keeps what is left of the window. False if nothing was added. */
static bool refill(mc_decoder *decoder) {
    const mc_coded *coded = &decoder->coded;
    int64_t left = decoder->end - decoder->next;
    int64_t size = MC_MIN(WINDOW_BYTES - left, coded->size - decoder->taken);
    if (size == 0 || decoder->fault != MC_OK) return false;
    decoder->next = memmove(decoder->window, decoder->next, left);
    decoder->fault = mc_check_interrupt();
    if (decoder->fault == MC_OK)
        decoder->fault =
            mc_input_read(coded->input, coded->position + decoder->taken, decoder->window + left, size);
    if (decoder->fault != MC_OK) size = 0;
    decoder->end = decoder->window + left + size;
    decoder->taken += size;
    return size > 0;
}

static inline bool has_more(mc_decoder *decoder) { return decoder->next < decoder->end || refill(decoder); }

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

static mc_deflated deflated_of(const mc_coded *coded) {
    return mc_input_deflated(coded->input, coded->position, coded->size);
}

static mc_status start_inflating(mc_decoder *decoder) {
    mc_deflated source = deflated_of(&decoder->coded);
    return decoder->inflater ? MC_OK : mc_inflater_open(&source, &decoder->inflater);
}

/* Gives the unpacked length, and refuses one that is too short. */
static mc_status finish_deflate(mc_decoder *decoder, int64_t *length) {
    const mc_coded *coded = &decoder->coded;
    *length = claimed_bytes(coded);
    if (decoder->inflated_at_once) return MC_OK;
    MC_TRY(start_inflating(decoder));
    MC_TRY(mc_inflater_finish(decoder->inflater, length));
    int64_t held = (*length - MC_MAX(coded->skip, 0)) / mc_dtypes[coded->dtype].size;
    return held < coded->count ? too_few(coded, "", held) : MC_OK;
}

mc_status mc_coded_confirm(const mc_coded *coded) {
    MC_TRY(mc_coded_check(coded));
    int64_t length = claimed_bytes(coded);
    if (coded->coding != MC_CODING_DEFLATE || length / TRUSTED_RATIO <= coded->size) return MC_OK;
    mc_deflated source = deflated_of(coded);
    if (mc_gzip_states_length(&source, length + MC_MAX(coded->skip, 0))) return MC_OK;
    mc_decoder *decoder;
    MC_TRY(mc_decoder_open(coded, true, &decoder));
    mc_status status = finish_deflate(decoder, &length);
    mc_decoder_close(decoder);
    return status;
}

static mc_status decode_deflate(mc_decoder *decoder, int64_t first, int64_t count, void *samples) {
    mc_coded *coded = &decoder->coded;
    mc_deflated source = deflated_of(coded);
    /* After a failure of the faster way, a packed input would have to start over. */
    if (!decoder->frugal && count == coded->count && coded->skip <= 0 && !mc_input_is_packed(coded->input))
        decoder->inflated_at_once = mc_inflate_at_once(&source, samples, claimed_bytes(coded));
    if (decoder->inflated_at_once) return MC_OK;

    int64_t size = mc_dtypes[coded->dtype].size, length, stored;
    MC_TRY(start_inflating(decoder));
    if (coded->skip < 0) {
        MC_TRY(finish_deflate(decoder, &length));
        coded->skip = length - claimed_bytes(coded);
    }
    MC_TRY(mc_inflate(decoder->inflater, coded->skip + first * size, samples, count * size, &stored));
    return stored < count * size ? finish_deflate(decoder, &length) : MC_OK;
}

static mc_status decode_hex(mc_decoder *decoder, int64_t first, int64_t count, uint8_t *samples) {
    int64_t size = mc_dtypes[decoder->coded.dtype].size;
    for (; decoder->done < (first + count) * size; decoder->done++) {
        int byte = 0;
        for (int digits = 0; digits < 2; decoder->next++) {
            if (!has_more(decoder)) {
                MC_TRY(decoder->fault);
                return too_few(&decoder->coded, "", decoder->done / size);
            }
            if (mc_is_space(*decoder->next)) continue;
            int digit = mc_hex_digit(*decoder->next);
            if (digit < 0)
                return mc_fail(MC_ERR_FORMAT, "byte %lld of the data is not a hexadecimal digit",
                               (long long)(decoder->taken - (decoder->end - decoder->next) + 1));
            byte = byte << 4 | digit;
            digits++;
        }
        if (decoder->done >= first * size) samples[decoder->done - first * size] = (uint8_t)byte;
    }
    return MC_OK;
}

/* The word is empty at the end. What cannot be part of a number becomes '?'. */
static mc_status next_word(mc_decoder *decoder) {
    for (bool comment = false; has_more(decoder); decoder->next++) {
        int letter = *decoder->next;
        comment = letter == '#' || (comment && letter != '\n' && letter != '\r');
        if (comment) continue;
        if (letter != ',' && !mc_is_space(letter)) break;
        decoder->saw_comma |= letter == ',';
    }
    size_t length = 0;
    for (; has_more(decoder); decoder->next++) {
        int letter = *decoder->next;
        if (letter == ',' || letter == '#' || mc_is_space(letter)) break;
        if (length == LONGEST_NUMBER)
            decoder->word[length - 1] = '?';
        else
            decoder->word[length++] = (char)(letter > ' ' && letter <= '~' ? letter : '?');
    }
    decoder->word[length] = 0;
    return decoder->fault;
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
    int64_t integer;
    if (!mc_take_integer(&word, &integer) || *word) return false;
    *value = integer;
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

static mc_status decode_numbers(mc_decoder *decoder, int64_t first, int64_t count, uint8_t *samples) {
    const mc_coded *coded = &decoder->coded;
    int size = mc_dtypes[coded->dtype].size;
    for (; decoder->done < first + count; decoder->done++) {
        MC_TRY(next_word(decoder));
        if (!*decoder->word) return too_few(coded, "", decoder->done);
        mc_element element;
        if (!parse_sample(coded, decoder->word, &element))
            return mc_fail(MC_ERR_FORMAT, "sample %lld, \"%.40s\", is not a number that %s can hold",
                           (long long)decoder->done + 1, decoder->word,
                           coded->coding == MC_CODING_FRACTIONS ? "a colour from 0 to 1"
                                                                : mc_dtype_name(coded->dtype));
        if (decoder->done >= first) memcpy(samples + (decoder->done - first) * size, &element, size);
    }
    return MC_OK;
}

static mc_status finish_numbers(mc_decoder *decoder) {
    const mc_coded *coded = &decoder->coded;
    mc_element element;
    MC_TRY(decode_numbers(decoder, coded->count, 0, (uint8_t *)&element));
    MC_TRY(next_word(decoder));
    if (!*decoder->word || !parse_sample(coded, decoder->word, &element)) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "it holds more than the %lld numbers that its header states%s",
                   (long long)coded->count,
                   decoder->saw_comma ? "; write fractions with a decimal point, not a comma" : "");
}

mc_status mc_decoder_open(const mc_coded *coded, bool frugal, mc_decoder **decoder) {
    mc_decoder *opened = mc_record_allocate(sizeof *opened);
    if (!opened) return MC_ERR_MEMORY;
    *opened = (mc_decoder){*coded, frugal, .next = opened->window, .end = opened->window};
    *decoder = opened;
    return MC_OK;
}

mc_status mc_decode(mc_decoder *decoder, int64_t first, int64_t count, void *samples) {
    switch (decoder->coded.coding) {
    case MC_CODING_DEFLATE: return decode_deflate(decoder, first, count, samples);
    case MC_CODING_HEX: return decode_hex(decoder, first, count, samples);
    default: return decode_numbers(decoder, first, count, samples);
    }
}

static mc_status finish_hex(mc_decoder *decoder) {
    MC_TRY(decode_hex(decoder, decoder->coded.count, 0, &(uint8_t){0}));
    int64_t digits = 0;
    for (; has_more(decoder) && (mc_is_space(*decoder->next) || mc_hex_digit(*decoder->next) >= 0);
         decoder->next++)
        digits += !mc_is_space(*decoder->next);
    decoder->done += digits / 2;
    return decoder->fault;
}

mc_status mc_decoder_finish(mc_decoder *decoder, int64_t *held) {
    *held = claimed_bytes(&decoder->coded);
    mc_coding coding = decoder->coded.coding;
    if (coding == MC_CODING_DEFLATE) return finish_deflate(decoder, held);
    if (coding != MC_CODING_HEX) return finish_numbers(decoder);
    MC_TRY(finish_hex(decoder));
    *held = decoder->done;
    return MC_OK;
}

void mc_decoder_close(mc_decoder *decoder) {
    if (decoder) mc_inflater_close(decoder->inflater);
    mc_record_free(decoder);
}
