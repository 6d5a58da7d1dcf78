/* The module's entry points, and the attributes that place and scale each frame. */
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include <gdcmMediaStorage.h>
#include <gdcmReader.h>
#include <gdcmSequenceOfItems.h>

#include "io/gdcm/pixels.h"

using gdcm::DataSet;

namespace {

struct attribute {
    uint16_t group, element;
    const char *name;
    gdcm::Tag tag() const { return {group, element}; }
};
constexpr attribute STORAGE_CLASS{2, 2}, IMAGE_TYPE{8, 8}, DESCRIPTION{8, 0x103e}, SERIES_UID{0x20, 0xe},
    SERIES_NUMBER{0x20, 0x11}, SAMPLES{0x28, 2}, PHOTOMETRIC{0x28, 4}, ROWS{0x28, 0x10}, COLUMNS{0x28, 0x11},
    BITS_ALLOCATED{0x28, 0x100}, BITS_STORED{0x28, 0x101}, HIGH_BIT{0x28, 0x102}, SIGNED{0x28, 0x103},
    MODALITY_LUT{0x28, 0x3000}, PIXELS{0x7fe0, 0x10};
constexpr attribute FRAMES{0x28, 8, "NumberOfFrames"}, POSITION{0x20, 0x32, "ImagePositionPatient"},
    ORIENTATION{0x20, 0x37, "ImageOrientationPatient"}, SPACING{0x28, 0x30, "PixelSpacing"},
    THICKNESS{0x18, 0x50, "SliceThickness"}, STEP{0x18, 0x88, "SpacingBetweenSlices"},
    INTERCEPT{0x28, 0x1052, "RescaleIntercept"}, SLOPE{0x28, 0x1053, "RescaleSlope"},
    DOSE_OFFSETS{0x3004, 0xc, "GridFrameOffsetVector"}, DOSE_SCALE{0x3004, 0xe, "DoseGridScaling"};
/* An enhanced file keeps them in groups, for all frames or for each. */
constexpr attribute SHARED{0x5200, 0x9229}, PER_FRAME{0x5200, 0x9230}, POSITION_GROUP{0x20, 0x9113},
    ORIENTATION_GROUP{0x20, 0x9116}, MEASURES_GROUP{0x28, 0x9110}, RESCALE_GROUP{0x28, 0x9145};

const gdcm::ByteValue *bytes_of(const DataSet &set, attribute wanted) {
    return set.FindDataElement(wanted.tag()) ? set.GetDataElement(wanted.tag()).GetByteValue() : nullptr;
}

std::string trimmed(const std::string &text, const std::string &padding) {
    size_t first = text.find_first_not_of(padding);
    return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(padding) - first + 1);
}

std::string text_of(const DataSet &set, attribute wanted) {
    const gdcm::ByteValue *bytes = bytes_of(set, wanted);
    if (!bytes || !bytes->GetPointer()) return "";
    return trimmed({bytes->GetPointer(), bytes->GetLength()}, {' ', '\0'});
}

int word_of(const DataSet &set, attribute wanted, int otherwise) {
    const gdcm::ByteValue *bytes = bytes_of(set, wanted);
    uint16_t word;
    if (!bytes || bytes->GetLength() != sizeof word) return otherwise;
    memcpy(&word, bytes->GetPointer(), sizeof word);
    return word;
}

/* False, with `numbers` untouched, if the attribute is absent or empty. */
bool read_numbers(const DataSet &set, attribute wanted, double *numbers, int64_t count) {
    std::string text = text_of(set, wanted);
    if (text.empty()) return false;
    bool valid = std::count(text.begin(), text.end(), '\\') == count - 1;
    for (size_t start = 0; valid && start <= text.size(); numbers++) {
        size_t end = std::min(text.find('\\', start), text.size());
        std::string part = trimmed(text.substr(start, end - start), " +");
        auto result = std::from_chars(part.data(), part.data() + part.size(), *numbers);
        valid =
            result.ec == std::errc() && result.ptr == part.data() + part.size() && std::isfinite(*numbers);
        start = end + 1;
    }
    if (valid) return true;
    throw refusal(std::string("its ") + wanted.name + " is not " +
                  (count == 1 ? "a number" : std::to_string(count) + " numbers"));
}

struct sequence {
    sequence(const DataSet &set, attribute wanted) {
        if (set.FindDataElement(wanted.tag())) items = set.GetDataElement(wanted.tag()).GetValueAsSQ();
    }
    int64_t size() const { return items ? (int64_t)items->GetNumberOfItems() : 0; }
    const DataSet &operator[](int64_t index) const {
        static const DataSet nothing;
        return index < size() ? items->GetItem(index + 1).GetNestedDataSet() : nothing;
    }
    gdcm::SmartPointer<gdcm::SequenceOfItems> items;
};

/* Frames with no position of their own follow each other along the normal. */
void stack_frames(const DataSet &set, mc_dicom_header &header) {
    std::vector<double> offsets(header.frame_count);
    bool listed = read_numbers(set, DOSE_OFFSETS, offsets.data(), header.frame_count);
    for (int64_t n = 0; n < header.frame_count; n++) {
        mc_dicom_frame &frame = header.frames[n];
        double offset = listed ? offsets[n] - offsets[0] : (double)n * frame.thickness;
        const double *u = frame.orientation, *v = u + 3;
        for (int axis = 0; axis < 3; axis++)
            frame.position[axis] +=
                offset * (u[(axis + 1) % 3] * v[(axis + 2) % 3] - u[(axis + 2) % 3] * v[(axis + 1) % 3]);
    }
}

void describe_frames(const DataSet &set, const std::vector<int64_t> &starts, mc_dicom_header &header) {
    sequence shared(set, SHARED), per_frame(set, PER_FRAME);
    if (per_frame.size() && per_frame.size() != header.frame_count)
        throw refusal("it does not describe as many frames as it claims");
    header.is_placed = true;
    for (int64_t n = 0; n < header.frame_count; n++) {
        auto find = [&](attribute group, attribute wanted, double *numbers, int count) {
            return read_numbers(sequence(per_frame[n], group)[0], wanted, numbers, count) ||
                   read_numbers(sequence(shared[0], group)[0], wanted, numbers, count) ||
                   read_numbers(set, wanted, numbers, count);
        };
        mc_dicom_frame &frame = header.frames[n];
        frame = {{0, 0, 0}, {1, 0, 0, 0, 1, 0}, {0, 0}, 1, 1, 0, starts[n], starts[n + 1]};
        header.is_placed &= find(POSITION_GROUP, POSITION, frame.position, 3);
        header.is_placed &= find(ORIENTATION_GROUP, ORIENTATION, frame.orientation, 6);
        find(MEASURES_GROUP, SPACING, frame.spacing, 2);
        if (!find(MEASURES_GROUP, STEP, &frame.thickness, 1) || frame.thickness == 0)
            find(MEASURES_GROUP, THICKNESS, &frame.thickness, 1);
        if (frame.thickness == 0) frame.thickness = 1;
        if (!find(RESCALE_GROUP, SLOPE, &frame.slope, 1)) read_numbers(set, DOSE_SCALE, &frame.slope, 1);
        if (frame.slope == 0) throw refusal("its RescaleSlope is 0");
        find(RESCALE_GROUP, INTERCEPT, &frame.intercept, 1);
    }
    if (!sequence(per_frame[0], POSITION_GROUP).size()) stack_frames(set, header);
}

void identify(const gdcm::File &file, mc_dicom_header &header) {
    const DataSet &set = file.GetDataSet();
    using storage = gdcm::MediaStorage;
    std::string storage_class = text_of(file.GetHeader(), STORAGE_CLASS);
    storage::MSType type = storage::GetMSType(storage_class.c_str());
    /* A file that ends before it names its class may have been a slice. */
    header.is_image = set.FindDataElement(ROWS.tag()) ||
                      (type != storage::MS_END && storage::IsImage(type)) ||
                      (type == storage::MS_END && set.IsEmpty());
    header.is_localiser = text_of(set, IMAGE_TYPE).find("LOCALIZER") != std::string::npos;
    header.is_colour = word_of(set, SAMPLES, 1) != 1 || text_of(set, PHOTOMETRIC) == "PALETTE COLOR";
    text_of(set, SERIES_UID).copy(header.series_uid, MC_DICOM_TEXT - 1);
    text_of(set, SERIES_NUMBER).copy(header.series_number, MC_DICOM_TEXT - 1);
    text_of(set, DESCRIPTION).copy(header.description, MC_DICOM_TEXT - 1);
}

void describe_pixels(const gdcm::File &file, mc_dicom_header &header) {
    const DataSet &set = file.GetDataSet();
    header.syntax = (gdcm::TransferSyntax::TSType)file.GetHeader().GetDataSetTransferSyntax();
    header.rows = word_of(set, ROWS, 0);
    header.columns = word_of(set, COLUMNS, 0);
    int bits = header.bits_allocated = word_of(set, BITS_ALLOCATED, 0);
    int stored = header.bits_stored = word_of(set, BITS_STORED, bits);
    header.is_signed = word_of(set, SIGNED, 0) != 0;
    double frames = 1;
    read_numbers(set, FRAMES, &frames, 1);
    if (!header.rows || !header.columns || !bits)
        throw refusal("it is truncated, or gives no size for its image");
    if (!(frames >= 1 && frames <= INT32_MAX)) throw refusal("its NumberOfFrames is out of range");
    header.frame_count = (int64_t)frames;
    if (header.is_colour) throw refusal("it is a colour image");
    if ((bits != 8 && bits != 16 && bits != 32) || stored < 1 || stored > bits ||
        word_of(set, HIGH_BIT, 0) >= stored)
        throw refusal("its pixels must be the low bits of 8, 16 or 32-bit words");
    if (text_of(set, IMAGE_TYPE).find("MOSAIC") != std::string::npos)
        throw refusal("it is a mosaic of slices, which is not supported");
    if (sequence(set, MODALITY_LUT).size())
        throw refusal("it scales by a lookup table, which is not supported");
}

void inspect_file(const char *path, void *(*allocate)(size_t), mc_dicom_header &header) {
    header.is_image = true;
    dicom_input input(path);
    gdcm::Reader reader;
    reader.SetStream(input.stream);
    size_t largest_block = input.size + WORKING_BYTES;
    try {
        confined(largest_block, [&] {
            if (!reader.ReadUpToTag(PIXELS.tag(), {PIXELS.tag()}))
                throw refusal("it is truncated or damaged");
        });
    } catch (const refusal &) {
        confined(largest_block, [&] { identify(reader.GetFile(), header); });
        throw;
    }
    confined(largest_block, [&] {
        identify(reader.GetFile(), header);
        if (header.is_image) describe_pixels(reader.GetFile(), header);
    });
    if (!header.is_image) return;
    input.stream.clear();
    std::vector<int64_t> starts = locate_frames(input, header, input.stream.tellg());
    header.frames = (mc_dicom_frame *)allocate(header.frame_count * sizeof(mc_dicom_frame));
    if (!header.frames) throw std::bad_alloc();
    confined(largest_block, [&] { describe_frames(reader.GetFile().GetDataSet(), starts, header); });
}

template <typename Work> bool succeeds(char *fault, Work work) noexcept {
    try {
        work();
        return true;
    } catch (const std::bad_alloc &) {
        snprintf(fault, MC_DICOM_MESSAGE, MC_DICOM_NO_MEMORY);
    } catch (const std::exception &failure) {
        snprintf(fault, MC_DICOM_MESSAGE, "%s", failure.what());
    }
    return false;
}

void inspect(const char *path, void *(*allocate)(size_t), mc_dicom_header *header) {
    succeeds(header->fault, [&] { inspect_file(path, allocate, *header); });
}

bool decode(const char *path, const mc_dicom_header *header, const mc_dicom_frame *frame, void *pixels,
            char *fault) {
    return succeeds(fault, [&] {
        dicom_input input(path);
        decode_frame(input, *header, *frame, (char *)pixels);
    });
}

} // namespace

extern "C" MC_API const mc_dicom_module mc_dicom_module_table = {MC_VERSION, inspect, decode};
