#include "formats/volume/dicom/gdcm/pixels.h"

#include <algorithm>
#include <cstring>
#include <sstream>

#include <gdcmJPEG2000Codec.h>
#include <gdcmJPEGCodec.h>
#include <gdcmJPEGLSCodec.h>
#include <gdcmRLECodec.h>
#include <gdcmReader.h>
#include <gdcmSequenceOfFragments.h>

#include "formats/volume/dicom/gdcm/attributes.h"

using gdcm::TransferSyntax;

namespace {

constexpr int64_t RLE_BEST_RATIO = 64, DEFLATE_BEST_RATIO = 1032;
constexpr uint32_t ITEM = 0xe000fffe, END_OF_ITEMS = 0xe0ddfffe;

struct item {
    uint32_t tag, length;
};

TransferSyntax syntax_of(const mc_dicom_pixels &pixels) { return (TransferSyntax::TSType)pixels.syntax; }

gdcm::PixelFormat pixel_format(const mc_dicom_pixels &pixels) {
    return gdcm::PixelFormat(1, pixels.bits_allocated, pixels.bits_stored, pixels.bits_stored - 1,
                             pixels.is_signed);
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

struct codecs {
    gdcm::RLECodec rle;
    gdcm::JPEGCodec jpeg;
    gdcm::JPEGLSCodec jpeg_ls;
    gdcm::JPEG2000Codec jpeg_2000;

    gdcm::ImageCodec &of(const mc_dicom_pixels &pixels) {
        TransferSyntax syntax = syntax_of(pixels);
        for (auto *codec : std::initializer_list<gdcm::ImageCodec *>{&rle, &jpeg, &jpeg_ls, &jpeg_2000})
            if (codec->CanDecode(syntax)) return *codec;
        throw refusal(std::string("GDCM cannot decode its transfer syntax, ") + syntax.GetString() +
                      UNCOMPRESS);
    }
};

/* A compressed frame states its own size, which decoders trust over that of their output. */
void check_compressed(const mc_dicom_pixels &pixels, const std::string &bytes) {
    if (syntax_of(pixels) == TransferSyntax::RLELossless) {
        if (mc_dicom_frame_bytes(&pixels) <= RLE_BEST_RATIO * (int64_t)bytes.size()) return;
        throw refusal("its header claims more pixels than it holds");
    }
    std::istringstream stream(bytes);
    guarded(bytes.size() + WORKING_BYTES, [&] {
        codecs all;
        gdcm::ImageCodec &codec = all.of(pixels);
        TransferSyntax found;
        codec.SetPixelFormat(pixel_format(pixels));
        if (!codec.GetHeaderInfo(stream, found)) throw refusal("its compressed pixels are damaged");
        const unsigned *size = codec.GetDimensions();
        const gdcm::PixelFormat &format = codec.GetPixelFormat();
        if ((int)size[0] != pixels.columns || (int)size[1] != pixels.rows ||
            format.GetSamplesPerPixel() != 1 ||
            (format.GetBitsAllocated() + 7) / 8 != pixels.bits_allocated / 8)
            throw refusal("its header and its compressed pixels disagree about the image's size");
    });
}

/* Not through gdcm::Image, which runs another program on a temporary file where its JPEG decoder fails. */
void decompress(const mc_dicom_pixels &pixels, const std::string &bytes, char *decoded) {
    check_compressed(pixels, bytes);
    int64_t size = mc_dicom_frame_bytes(&pixels);
    guarded(bytes.size() * 4 + size * 8 + WORKING_BYTES, [&] {
        gdcm::Fragment fragment;
        fragment.SetByteValue(bytes.data(), (uint32_t)bytes.size());
        gdcm::DataElement packed(PIXELS.tag()), unpacked;
        auto *fragments = new gdcm::SequenceOfFragments;
        packed.SetValue(*fragments); /* which owns it */
        fragments->AddFragment(fragment);

        codecs all;
        all.rle.SetBufferLength(size);
        all.jpeg_ls.SetBufferLength(size);
        gdcm::ImageCodec &codec = all.of(pixels);
        const unsigned extent[3] = {(unsigned)pixels.columns, (unsigned)pixels.rows, 1};
        codec.SetNumberOfDimensions(2);
        codec.SetDimensions(extent);
        codec.SetPhotometricInterpretation(gdcm::PhotometricInterpretation::MONOCHROME2);
        codec.SetPixelFormat(pixel_format(pixels));
        const gdcm::ByteValue *values = codec.Decode(packed, unpacked) ? unpacked.GetByteValue() : nullptr;
        if (!values || (uint32_t)values->GetLength() < size)
            throw refusal("its compressed pixels are damaged");
        memcpy(decoded, values->GetPointer(), size);
    });
}

/* The whole data set is deflated, so the frame's place counts from the start of the pixels. They are kept for
 * the file's other frames. */
void inflate(dicom_input &input, const mc_dicom_request &request, char *decoded) {
    static gdcm::DataElement kept;
    static int64_t kept_serial = -1;
    if (kept_serial != request.file_serial) {
        kept = {};
        kept_serial = -1;
        gdcm::Reader reader;
        reader.SetStream(input.stream);
        int64_t size = request.pixels.frame_count * mc_dicom_frame_bytes(&request.pixels);
        guarded(size + input.size + WORKING_BYTES, [&] {
            if (reader.Read()) kept = reader.GetFile().GetDataSet().GetDataElement(PIXELS.tag());
        });
        kept_serial = request.file_serial;
    }
    const gdcm::ByteValue *all = kept.GetByteValue();
    if (!all || (uint32_t)all->GetLength() < request.end) throw refusal("it is truncated or damaged");
    memcpy(decoded, all->GetPointer() + request.begin, request.end - request.begin);
}

/* The element's header ends in its length, after its tag and perhaps its type. */
int64_t stored_length(dicom_input &input, TransferSyntax syntax, int64_t start) {
    bool swapped = syntax == TransferSyntax::ExplicitVRBigEndian;
    uint32_t words[3], tag = swapped ? 0x1000e07f : 0x00107fe0;
    input.read(start - (int64_t)sizeof words, words, sizeof words);
    if (words[0] != tag && words[1] != tag)
        throw refusal("it is truncated, or holds no integer pixels; copy it again, or convert a map of "
                      "floats to NIfTI");
    return swapped ? __builtin_bswap32(words[2]) : words[2];
}

std::vector<mc_dicom_frame> empty_frames(int64_t count) {
    if (count > MC_DICOM_MOST_FRAMES)
        throw refusal("it has more than " + std::to_string(MC_DICOM_MOST_FRAMES) + " frames" CONVERT);
    return std::vector<mc_dicom_frame>(count);
}

std::vector<mc_dicom_frame> locate_encapsulated(dicom_input &input, const mc_dicom_pixels &pixels,
                                                int64_t start) {
    if (pixels.bits_allocated == 1)
        throw refusal("1-bit pixels are supported only uncompressed or deflated" UNCOMPRESS);
    std::vector<int64_t> starts = locate_fragments(input, pixels.frame_count, start);
    std::vector<mc_dicom_frame> frames = empty_frames(pixels.frame_count);
    for (int64_t n = 0; n < pixels.frame_count; n++) {
        frames[n].begin = starts[n];
        frames[n].end = starts[n + 1];
        check_compressed(pixels, join_fragments(input, starts[n], starts[n + 1]));
    }
    return frames;
}

/* 1-bit frames follow each other with no gap (PS3.5 8.1.1), but some writers start each on a byte. */
int64_t bits_between_frames(const mc_dicom_pixels &pixels, int64_t bits, int64_t length) {
    int64_t count = pixels.frame_count, bytes = (bits + 7) / 8;
    auto even = [](int64_t size) { return size + size % 2; };
    return length == even(count * bytes) && length != even((count * bits + 7) / 8) ? bytes * 8 : bits;
}

} // namespace

std::vector<mc_dicom_frame> locate_frames(dicom_input &input, mc_dicom_pixels &pixels, int64_t start) {
    TransferSyntax syntax = syntax_of(pixels);
    if (!syntax.IsValid() || syntax == TransferSyntax::ImplicitVRBigEndianPrivateGE)
        throw refusal("its transfer syntax is not supported" UNCOMPRESS);
    bool deflated = syntax == TransferSyntax::DeflatedExplicitVRLittleEndian;
    pixels.storage = deflated || syntax.IsEncapsulated()             ? MC_DICOM_COMPRESSED
                     : syntax == TransferSyntax::ExplicitVRBigEndian ? MC_DICOM_BIG_ENDIAN
                                                                     : MC_DICOM_LITTLE_ENDIAN;
    if (pixels.storage == MC_DICOM_BIG_ENDIAN && pixels.bits_allocated != 16)
        throw refusal("big-endian pixels are supported only with 16 bits" CONVERT);
    int64_t length = deflated ? input.size * DEFLATE_BEST_RATIO
                              : std::min(stored_length(input, syntax, start), input.size - start);
    if (syntax.IsEncapsulated()) return locate_encapsulated(input, pixels, start);

    int64_t row_bits = (int64_t)pixels.columns * pixels.bits_allocated, bits = row_bits * pixels.rows;
    if (pixels.frame_count > length * 8 / bits)
        throw refusal("it is truncated: its header claims more pixels than it holds");
    int64_t stride = deflated ? bits : bits_between_frames(pixels, bits, length);
    if (!deflated && length > (pixels.frame_count * stride + 7) / 8 + (row_bits + 7) / 8)
        throw refusal("it holds more pixels than its header claims");
    std::vector<mc_dicom_frame> frames = empty_frames(pixels.frame_count);
    for (int64_t n = 0, origin = deflated ? 0 : start; n < pixels.frame_count; n++) {
        frames[n].begin = origin + n * stride / 8;
        frames[n].end = origin + (n * stride + bits + 7) / 8;
        frames[n].first_bit = (int)(n * stride % 8);
    }
    return frames;
}

void decode_frame(dicom_input &input, const mc_dicom_request &request, char *decoded) {
    if (!syntax_of(request.pixels).IsEncapsulated()) return inflate(input, request, decoded);
    decompress(request.pixels, join_fragments(input, request.begin, request.end), decoded);
}
