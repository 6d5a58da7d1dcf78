#include "formats/volume/dicom/gdcm/attributes.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <iconv.h>
#include <string_view>

namespace {

constexpr attribute CHARACTER_SET{8, 5}, SHARED{0x5200, 0x9229}, PER_FRAME{0x5200, 0x9230};

std::string_view bytes_of(const DataSet &set, attribute wanted) {
    const gdcm::ByteValue *bytes =
        has(set, wanted) ? set.GetDataElement(wanted.tag()).GetByteValue() : nullptr;
    if (!bytes || !bytes->GetPointer()) return "";
    return {bytes->GetPointer(), bytes->GetLength()};
}

gdcm::SmartPointer<gdcm::SequenceOfItems> items_of(const DataSet &set, attribute wanted) {
    if (!has(set, wanted)) return {};
    return set.GetDataElement(wanted.tag()).GetValueAsSQ();
}

std::string_view trimmed(std::string_view text, std::string_view padding) {
    size_t first = text.find_first_not_of(padding);
    return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(padding) - first + 1);
}

template <typename Number> bool parse(std::string_view text, Number &number) {
    text = trimmed(text, " +");
    auto result = std::from_chars(text.data(), text.data() + text.size(), number);
    return result.ec == std::errc() && result.ptr == text.data() + text.size() && std::isfinite(number);
}

refusal not_numbers(attribute wanted, int64_t count) {
    return refusal(std::string("its ") + wanted.name + " is not " +
                   (count == 1 ? "a number" : std::to_string(count) + " numbers"));
}

/* PS3.3 C.12.1.1.2, by the last word of the attribute. */
const char *encoding_of(const DataSet &top) {
    static const char *const ENCODINGS[][2] = {
        {"101", "ISO-8859-2"}, {"109", "ISO-8859-3"},  {"110", "ISO-8859-4"},    {"144", "ISO-8859-5"},
        {"127", "ISO-8859-6"}, {"126", "ISO-8859-7"},  {"138", "ISO-8859-8"},    {"148", "ISO-8859-9"},
        {"166", "TIS-620"},    {"203", "ISO-8859-15"}, {"13", "SHIFT_JIS"},      {"87", "ISO-2022-JP-2"},
        {"192", "UTF-8"},      {"GBK", "GBK"},         {"159", "ISO-2022-JP-2"}, {"GB18030", "GB18030"}};
    std::string term = text_of(top, CHARACTER_SET);
    term.erase(0, term.rfind(' ') + 1);
    for (const auto &row : ENCODINGS)
        if (term == row[0]) return row[1];
    return "ISO-8859-1";
}

} // namespace

bool has(const DataSet &set, attribute wanted) { return set.FindDataElement(wanted.tag()); }

std::string text_of(const DataSet &set, attribute wanted) {
    return std::string(trimmed(bytes_of(set, wanted), {" \0", 2}));
}

std::string term_of(const DataSet &set, attribute wanted, int place) {
    std::string text = text_of(set, wanted) + '\\';
    for (; place > 0; place--)
        text.erase(0, text.find('\\') + 1);
    return std::string(trimmed(text.substr(0, text.find('\\')), " "));
}

mc_dicom_note readable(const DataSet &top, std::string text) {
    mc_dicom_note note{};
    if (std::all_of(text.begin(), text.end(), [](char letter) { return letter >= ' ' && letter <= '~'; })) {
        text.copy(note.text, sizeof note.text - 1);
        return note;
    }
    iconv_t converter = iconv_open("UTF-8//IGNORE", encoding_of(top));
    if ((intptr_t)converter == -1) return note;
    char *from = text.data(), *to = note.text;
    size_t unread = text.size(), space = sizeof note.text - 1;
    iconv(converter, &from, &unread, &to, &space);
    iconv_close(converter);
    return note;
}

std::vector<uint16_t> words_of(const DataSet &set, attribute wanted) {
    std::string_view bytes = bytes_of(set, wanted);
    std::vector<uint16_t> words(bytes.size() / 2);
    bytes.copy((char *)words.data(), words.size() * 2);
    return words;
}

int64_t word_of(const DataSet &set, attribute wanted, int64_t otherwise) {
    std::string_view bytes = bytes_of(set, wanted);
    uint32_t word = 0;
    if (bytes.size() != 2 && bytes.size() != 4) return otherwise;
    bytes.copy((char *)&word, bytes.size());
    return word;
}

int32_t count_of(const DataSet &set, attribute wanted) {
    int32_t count = 0;
    return parse(text_of(set, wanted), count) && count > 0 ? count : 0;
}

bool read_numbers(const DataSet &set, attribute wanted, double *numbers, int64_t count) {
    std::string text = text_of(set, wanted);
    if (text.empty()) return false;
    bool valid = std::count(text.begin(), text.end(), '\\') == count - 1;
    for (size_t start = 0; valid && start <= text.size(); numbers++) {
        size_t end = std::min(text.find('\\', start), text.size());
        valid = parse(std::string_view(text).substr(start, end - start), *numbers);
        start = end + 1;
    }
    if (!valid) throw not_numbers(wanted, count);
    return true;
}

bool read_doubles(const DataSet &set, attribute wanted, double *numbers, int64_t count) {
    std::string_view bytes = bytes_of(set, wanted);
    if (bytes.empty()) return false;
    if (bytes.size() != count * sizeof *numbers) throw not_numbers(wanted, count);
    bytes.copy((char *)numbers, bytes.size());
    if (!std::all_of(numbers, numbers + count, [](double number) { return std::isfinite(number); }))
        throw not_numbers(wanted, count);
    return true;
}

bool read_any_number(const DataSet &set, attribute wanted, bool is_binary, double &number) {
    std::string_view bytes = bytes_of(set, wanted);
    double found = NAN;
    float narrow;
    if (!is_binary) {
        if (!parse(text_of(set, wanted), found)) return false;
    } else if (bytes.size() == sizeof found) {
        memcpy(&found, bytes.data(), sizeof found);
    } else if (bytes.size() == sizeof narrow) {
        memcpy(&narrow, bytes.data(), sizeof narrow);
        found = narrow;
    }
    if (std::isfinite(found)) number = found;
    return std::isfinite(found);
}

sequence::sequence(const DataSet &set, attribute wanted) : items(items_of(set, wanted)) {}

const DataSet &sequence::operator[](int64_t index) const {
    static const DataSet nothing;
    return index < size() ? items->GetItem(index + 1).GetNestedDataSet() : nothing;
}

functional_groups::functional_groups(const DataSet &set) : shared(set, SHARED), per_frame(set, PER_FRAME) {}

sequence functional_groups::of(int64_t frame, attribute group) const {
    return sequence(sequence(per_frame[frame], group).size() ? per_frame[frame] : shared[0], group);
}
