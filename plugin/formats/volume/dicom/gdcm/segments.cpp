/* A segmentation's table of segments, and the segment of each frame (PS3.3 C.8.20). */
#include <algorithm>
#include <cmath>
#include <map>

#include "formats/volume/dicom/gdcm/header.h"

namespace {

constexpr attribute PADDING{0x28, 0x120}, PALETTE_FORM{0x28, 0x1101}, SEGMENTS{0x62, 2}, NUMBER{0x62, 4},
    LABEL{0x62, 5}, SEGMENT_GROUP{0x62, 0xa}, REFERENCED_NUMBER{0x62, 0xb}, LAB_COLOUR{0x62, 0xd},
    FULL_VALUE{0x62, 0xe};
constexpr attribute PALETTES[3] = {{0x28, 0x1201}, {0x28, 0x1202}, {0x28, 0x1203}};

/* From CIELab as ICC profiles hold it (C.10.7.1.1), whose white is D50, to sRGB. */
bool colour_from_lab(const std::vector<uint16_t> &lab, uint8_t *color) {
    static const double WHITE[3] = {0.9642, 1, 0.8249};
    static const double PRIMARIES[3][3] = {
        {3.1339, -1.6169, -0.4906}, {-0.9788, 1.9161, 0.0335}, {0.0719, -0.2290, 1.4052}};
    if (lab.size() != 3) return false;
    double y = (lab[0] / 655.35 + 16) / 116;
    double xyz[3] = {y + (lab[1] / 257.0 - 128) / 500, y, y - (lab[2] / 257.0 - 128) / 200};
    for (int n = 0; n < 3; n++)
        xyz[n] = WHITE[n] * (xyz[n] > 6.0 / 29 ? pow(xyz[n], 3) : (xyz[n] - 4.0 / 29) * 108 / 841);
    for (int n = 0; n < 3; n++) {
        const double *row = PRIMARIES[n];
        double linear = std::clamp(row[0] * xyz[0] + row[1] * xyz[1] + row[2] * xyz[2], 0.0, 1.0);
        double coded = linear > 0.0031308 ? 1.055 * pow(linear, 1 / 2.4) - 0.055 : 12.92 * linear;
        color[n] = (uint8_t)lround(255 * coded);
    }
    return true;
}

/* Its form is the count of entries, the first value that has one, and their bits (C.7.6.3.1.5). */
void colour_from_palette(const DataSet &set, std::vector<mc_dicom_segment> &segments) {
    std::vector<uint16_t> form = words_of(set, PALETTE_FORM);
    if (form.size() != 3) return;
    int count = form[0] ? form[0] : 1 << 16;
    for (int channel = 0; channel < 3; channel++) {
        std::vector<uint16_t> words = words_of(set, PALETTES[channel]);
        bool packed = form[2] == 8 && (int64_t)words.size() < count;
        if ((int64_t)words.size() * (packed ? 2 : 1) < count) return;
        for (mc_dicom_segment &segment : segments) {
            int entry = std::clamp(segment.number - form[1], 0, count - 1);
            segment.color[channel] = packed ? ((const uint8_t *)words.data())[entry]
                                            : (uint8_t)(words[entry] >> (form[2] == 8 ? 0 : 8));
        }
    }
    for (mc_dicom_segment &segment : segments)
        segment.has_color = true;
}

/* In the order of their numbers. */
std::vector<mc_dicom_segment> read_table(const DataSet &set) {
    std::map<int, mc_dicom_segment> by_number;
    sequence items(set, SEGMENTS);
    for (int64_t n = 0; n < items.size(); n++) {
        if (word_of(items[n], NUMBER, -1) < 0) throw refusal("one of its segments has no number");
        mc_dicom_segment segment{(uint16_t)word_of(items[n], NUMBER, 0),
                                 readable(set, text_of(items[n], LABEL))};
        segment.has_color = colour_from_lab(words_of(items[n], LAB_COLOUR), segment.color);
        if (!by_number.emplace(segment.number, segment).second)
            throw refusal("two of its segments have the number " + std::to_string(segment.number));
    }
    if (by_number.empty()) throw refusal("it is a segmentation with no table of segments");
    std::vector<mc_dicom_segment> segments;
    segments.reserve(by_number.size());
    for (const auto &entry : by_number)
        segments.push_back(entry.second);
    return segments;
}

int32_t segment_of(int64_t frame, const functional_groups &groups,
                   const std::vector<mc_dicom_segment> &table) {
    int64_t number = word_of(groups.of(frame, SEGMENT_GROUP)[0], REFERENCED_NUMBER,
                             table.size() == 1 ? table[0].number : -1);
    auto found = std::partition_point(
        table.begin(), table.end(), [&](const mc_dicom_segment &segment) { return segment.number < number; });
    if (found == table.end() || found->number != number)
        throw refusal("its frame " + std::to_string(frame + 1) + " belongs to none of its segments");
    return (int32_t)(found - table.begin());
}

} // namespace

void describe_segments(const DataSet &set, const functional_groups &groups, dicom_account &account) {
    mc_dicom_header &header = account.header;
    std::string type = text_of(set, SEGMENTATION_TYPE);
    if (type != "BINARY" && type != "FRACTIONAL" && type != "LABELMAP")
        throw refusal("its SegmentationType is not BINARY, FRACTIONAL or LABELMAP");
    int64_t full = type == "FRACTIONAL" ? word_of(set, FULL_VALUE, 0) : 1;
    if (full == 0) throw refusal("it is a fractional segmentation with no MaximumFractionalValue");
    header.content = type == "LABELMAP" ? MC_DICOM_LABEL_MAP : MC_DICOM_MASKS;
    account.segments = read_table(set);
    header.segment_count = (int64_t)account.segments.size();
    if (header.content == MC_DICOM_LABEL_MAP) {
        header.background = (uint16_t)(word_of(set, PADDING, 0) % (1LL << header.pixels.bits_stored));
        colour_from_palette(set, account.segments);
    }
    for (int64_t n = 0; n < header.pixels.frame_count; n++) {
        mc_dicom_frame &frame = account.frames[n];
        frame.slope = 1 / (double)full;
        frame.intercept = 0;
        std::fill_n(frame.indices, MC_DICOM_INDICES, 0);
        if (header.content == MC_DICOM_MASKS) frame.indices[0] = segment_of(n, groups, account.segments);
    }
}
