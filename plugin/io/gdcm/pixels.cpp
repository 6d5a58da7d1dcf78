#include "io/gdcm/pixels.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sstream>

#include <gdcmImage.h>
#include <gdcmJPEG2000Codec.h>
#include <gdcmJPEGCodec.h>
#include <gdcmJPEGLSCodec.h>
#include <gdcmReader.h>
#include <gdcmSequenceOfFragments.h>

using gdcm::TransferSyntax;

dicom_input::dicom_input(const char *path)
    : stream(path, std::ios::binary | std::ios::ate), size(stream.tellg()) {
    if (!stream.seekg(0)) throw refusal(strerror(errno));
}

void dicom_input::read(int64_t position, void *bytes, int64_t count) {
    stream.clear();
    if (!stream.seekg(position).read((char *)bytes, count)) throw refusal("it is truncated");
}

namespace {

constexpr int64_t RLE_BEST_RATIO = 64, DEFLATE_BEST_RATIO = 1032;
constexpr uint32_t ITEM = 0xe000fffe, END_OF_ITEMS = 0xe0ddfffe;

struct item {
    uint32_t tag, length;
};

TransferSyntax syntax_of(const mc_dicom_header &header) { return (TransferSyntax::TSType)header.syntax; }

int64_t frame_bytes(const mc_dicom_header &header) {
    return (int64_t)header.rows * header.columns * (header.bits_allocated / 8);
}

gdcm::PixelFormat pixel_format(const mc_dicom_header &header) {
    return gdcm::PixelFormat(1, header.bits_allocated, header.bits_stored, header.bits_stored - 1,
                             header.is_signed);
}

/* A frame of JPEG, JPEG-LS or JPEG 2000 may span fragments. Only its first has one of these markers. */
bool starts_image(dicom_input &input, int64_t position) {
    char start[3];
    input.read(position, start, sizeof start);
    return !memcmp(start, "\xff\xd8\xff", sizeof start) || !memcmp(start, "\xff\x4f\xff", sizeof start);
}

std::vector<int64_t> locate_fragments(dicom_input &input, int64_t frame_count, int64_t position) {
    std::vector<int64_t> starts;
    for (item next;; position += (int64_t)sizeof next + next.length) {
        input.read(position, &next, sizeof next);
        if (next.tag == END_OF_ITEMS) break;
        if (next.tag != ITEM) throw refusal("its compressed pixels are damaged");
        starts.push_back(position);
    }
    if (!starts.empty()) starts.erase(starts.begin()); /* the table of offsets, which is often empty */
    if ((int64_t)starts.size() > frame_count) {
        auto continues = [&](int64_t at) { return frame_count == 1 || !starts_image(input, at + 8); };
        starts.erase(std::remove_if(starts.begin() + 1, starts.end(), continues), starts.end());
    }
    if ((int64_t)starts.size() != frame_count)
        throw refusal("its header claims " + std::to_string(frame_count) + " frames, but it holds " +
                      std::to_string(starts.size()));
    starts.push_back(position);
    return starts;
}

std::string join_fragments(dicom_input &input, int64_t begin, int64_t end) {
    std::string bytes;
    for (item next; begin < end; begin += (int64_t)sizeof next + next.length) {
        input.read(begin, &next, sizeof next);
        if (next.length > end - begin) throw refusal("it changed while it was read");
        bytes.resize(bytes.size() + next.length);
        input.read(begin + (int64_t)sizeof next, bytes.data() + bytes.size() - next.length, next.length);
    }
    return bytes;
}

/* A compressed frame states its own size, which decoders trust over that of their output. */
void check_compressed(const mc_dicom_header &header, const std::string &bytes) {
    TransferSyntax syntax = syntax_of(header), found;
    if (syntax == TransferSyntax::RLELossless) {
        if (frame_bytes(header) <= RLE_BEST_RATIO * (int64_t)bytes.size()) return;
        throw refusal("its header claims more pixels than it holds");
    }
    std::istringstream stream(bytes);
    gdcm::JPEGCodec jpeg;
    gdcm::JPEGLSCodec jpeg_ls;
    gdcm::JPEG2000Codec jpeg_2000;
    for (gdcm::ImageCodec *codec : std::initializer_list<gdcm::ImageCodec *>{&jpeg, &jpeg_ls, &jpeg_2000}) {
        if (!codec->CanDecode(syntax)) continue;
        return confined(bytes.size() + WORKING_BYTES, [&] {
            codec->SetPixelFormat(pixel_format(header));
            if (!codec->GetHeaderInfo(stream, found)) throw refusal("its compressed pixels are damaged");
            const unsigned *size = codec->GetDimensions();
            const gdcm::PixelFormat &format = codec->GetPixelFormat();
            if ((int)size[0] != header.columns || (int)size[1] != header.rows ||
                format.GetSamplesPerPixel() != 1 ||
                (format.GetBitsAllocated() + 7) / 8 != header.bits_allocated / 8)
                throw refusal("its header and its compressed pixels disagree about the image's size");
        });
    }
    throw refusal(std::string("GDCM cannot decode its transfer syntax, ") + syntax.GetString());
}

void decompress(const mc_dicom_header &header, const std::string &bytes, char *pixels) {
    check_compressed(header, bytes);
    gdcm::Image image;
    confined(bytes.size() * 4 + frame_bytes(header) * 8 + WORKING_BYTES, [&] {
        gdcm::Fragment fragment;
        fragment.SetByteValue(bytes.data(), (uint32_t)bytes.size());
        gdcm::SmartPointer<gdcm::SequenceOfFragments> fragments = new gdcm::SequenceOfFragments;
        fragments->AddFragment(fragment);
        image.GetDataElement().SetValue(*fragments);
        image.SetNumberOfDimensions(2);
        image.SetDimension(0, header.columns);
        image.SetDimension(1, header.rows);
        image.SetPixelFormat(pixel_format(header));
        image.SetPhotometricInterpretation(gdcm::PhotometricInterpretation::MONOCHROME2);
        image.SetTransferSyntax(syntax_of(header));
        if (!image.GetBuffer(pixels)) throw refusal("its compressed pixels are damaged");
    });
}

/* The whole data set is deflated, so the frame's place counts from the start of the pixels. */
void inflate(dicom_input &input, const mc_dicom_header &header, const mc_dicom_frame &frame, char *pixels) {
    gdcm::Reader reader;
    reader.SetStream(input.stream);
    confined(header.frame_count * frame_bytes(header) + input.size + WORKING_BYTES, [&] {
        const gdcm::ByteValue *all =
            reader.Read()
                ? reader.GetFile().GetDataSet().GetDataElement(gdcm::Tag(0x7fe0, 0x0010)).GetByteValue()
                : nullptr;
        if (!all || (uint32_t)all->GetLength() < frame.end) throw refusal("it is truncated or damaged");
        memcpy(pixels, all->GetPointer() + frame.begin, frame.end - frame.begin);
    });
}

/* The element's header ends in its length, after its tag and perhaps its type. */
int64_t stored_length(dicom_input &input, TransferSyntax syntax, int64_t start) {
    bool swapped = syntax == TransferSyntax::ExplicitVRBigEndian;
    uint32_t words[3], tag = swapped ? 0x1000e07f : 0x00107fe0;
    input.read(start - (int64_t)sizeof words, words, sizeof words);
    if (words[0] != tag && words[1] != tag) throw refusal("it is truncated, or holds no integer pixels");
    return swapped ? __builtin_bswap32(words[2]) : words[2];
}

} // namespace

std::vector<int64_t> locate_frames(dicom_input &input, const mc_dicom_header &header, int64_t start) {
    TransferSyntax syntax = syntax_of(header);
    if (!syntax.IsValid() || syntax == TransferSyntax::ImplicitVRBigEndianPrivateGE)
        throw refusal("its transfer syntax is not supported");
    bool deflated = syntax == TransferSyntax::DeflatedExplicitVRLittleEndian;
    int64_t room = deflated ? input.size * DEFLATE_BEST_RATIO
                            : std::min(stored_length(input, syntax, start), input.size - start);
    if (syntax.IsEncapsulated()) {
        std::vector<int64_t> starts = locate_fragments(input, header.frame_count, start);
        for (int64_t n = 0; n < header.frame_count; n++)
            check_compressed(header, join_fragments(input, starts[n], starts[n + 1]));
        return starts;
    }
    int64_t size = frame_bytes(header);
    if (header.frame_count > room / size)
        throw refusal("it is truncated: its header claims more pixels than it holds");
    if (!deflated && room > header.frame_count * size + size / header.rows)
        throw refusal("it holds more pixels than its header claims");
    std::vector<int64_t> starts;
    for (int64_t n = 0; n <= header.frame_count; n++)
        starts.push_back((deflated ? 0 : start) + n * size);
    return starts;
}

void decode_frame(dicom_input &input, const mc_dicom_header &header, const mc_dicom_frame &frame,
                  char *pixels) {
    TransferSyntax syntax = syntax_of(header);
    if (syntax.IsEncapsulated())
        return decompress(header, join_fragments(input, frame.begin, frame.end), pixels);
    if (syntax == TransferSyntax::DeflatedExplicitVRLittleEndian)
        return inflate(input, header, frame, pixels);
    input.read(frame.begin, pixels, frame.end - frame.begin);
    if (syntax != TransferSyntax::ExplicitVRBigEndian) return;
    if (header.bits_allocated != 16) throw refusal("big-endian pixels are supported only with 16 bits");
    for (int64_t n = 0; n < frame.end - frame.begin; n += 2)
        std::swap(pixels[n], pixels[n + 1]);
}
