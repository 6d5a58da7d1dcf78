/* What kind of file it is, which series it belongs to, and the form of its pixels. */
#include "formats/volume/dicom/gdcm/header.h"

#include <algorithm>

#include <gdcmUIDs.h>

#include "formats/volume/dicom/gdcm/pixels.h"

namespace {

constexpr attribute META_LENGTH{2, 0}, STORAGE_CLASS{2, 2}, TRANSFER_SYNTAX{2, 0x10}, SOP_CLASS{8, 0x16},
    SOP_INSTANCE{8, 0x18}, MANUFACTURER{8, 0x70}, DESCRIPTION{8, 0x103e}, SERIES_UID{0x20, 0xe},
    SERIES_NUMBER{0x20, 0x11}, INSTANCE_NUMBER{0x20, 0x13}, IMAGES_IN_ACQUISITION{0x20, 0x1002},
    CONCATENATION_TOTAL{0x20, 0x9163}, SAMPLES{0x28, 2}, FRAMES{0x28, 8, "NumberOfFrames"}, ROWS{0x28, 0x10},
    COLUMNS{0x28, 0x11}, BITS_ALLOCATED{0x28, 0x100}, BITS_STORED{0x28, 0x101}, HIGH_BIT{0x28, 0x102},
    SIGNED{0x28, 0x103}, MODALITY_LUT{0x28, 0x3000}, MATRIX_COLUMNS{0x48, 6}, MATRIX_ROWS{0x48, 7},
    SLICE_COUNT{0x54, 0x81}, DOSE_HISTOGRAMS{0x3004, 0x50};

/* The UID itself, if it is newer than GDCM. */
std::string name_of(const std::string &uid) {
    gdcm::UIDs known;
    return known.SetFromUID(uid.c_str()) && known.GetName() ? known.GetName() : uid;
}

bool is_image_class(const std::string &uid) {
    if (uid == "1.2.840.10008.5.1.4.1.1.66.7") return true; /* label maps, which are newer than GDCM */
    std::string name = name_of(uid);
    for (const char *kind : {"Image Storage", "Volume Storage", "Parametric Map", "RT Dose Storage"})
        if (name.find(kind) != std::string::npos) return true;
    return name == "Segmentation Storage";
}

/* A file that breaks off before the end of its class's name may have been a slice. */
bool may_be_image(const gdcm::File &file) {
    const DataSet &set = file.GetDataSet();
    if (has(set, ROWS)) return true;
    if (has(set, DOSE_HISTOGRAMS)) return false;
    std::string stored_class = text_of(file.GetHeader(), STORAGE_CLASS);
    if (!stored_class.empty() && has(file.GetHeader(), TRANSFER_SYNTAX)) return is_image_class(stored_class);
    if (has(set, SOP_INSTANCE) || (has(file.GetHeader(), TRANSFER_SYNTAX) && !set.IsEmpty()))
        return is_image_class(text_of(set, SOP_CLASS));
    return std::all_of(set.Begin(), set.End(),
                       [](const auto &found) { return found.GetTag().GetGroup() <= 8; });
}

void identify(const gdcm::File &file, mc_dicom_header &header) {
    const DataSet &set = file.GetDataSet();
    header.is_image = may_be_image(file);
    std::string sop_class =
        has(set, SOP_CLASS) ? text_of(set, SOP_CLASS) : text_of(file.GetHeader(), STORAGE_CLASS);
    if (!header.is_image) header.kind = readable(set, name_of(sop_class));
    header.is_capture = (sop_class + '.').rfind("1.2.840.10008.5.1.4.1.1.7.", 0) == 0 ||
                        text_of(set, IMAGE_TYPE).rfind("DERIVED\\SECONDARY", 0) == 0;
    header.is_localiser = text_of(set, IMAGE_TYPE).find("LOCALIZER") != std::string::npos;
    /* A label map's palette holds only the colours to show its segments in. */
    header.is_colour = word_of(set, SAMPLES, 1) > 1 ||
                       (text_of(set, PHOTOMETRIC) == "PALETTE COLOR" && !has(set, SEGMENTATION_TYPE));
    header.series_uid = readable(set, text_of(set, SERIES_UID));
    header.series_number = readable(set, text_of(set, SERIES_NUMBER));
    header.description = readable(set, text_of(set, DESCRIPTION));
    header.instance_number = count_of(set, INSTANCE_NUMBER);
    header.has_instance_number = header.instance_number || text_of(set, INSTANCE_NUMBER) == "0";
    header.files_in_concatenation = word_of(set, CONCATENATION_TOTAL, 0);
    /* Derived images often keep the counts of those that they were made from. */
    if (term_of(set, IMAGE_TYPE, 0) != "ORIGINAL") return;
    header.slices_in_volume = word_of(set, SLICE_COUNT, 0);
    /* An acquisition may fill several series. GE counts the images of this one, or of one of its echoes or
     * times. */
    std::string maker = text_of(set, MANUFACTURER);
    if (maker.substr(0, maker.find_first_of(" _")) == "GE")
        header.images_in_acquisition = count_of(set, IMAGES_IN_ACQUISITION);
}

void describe_pixels(const gdcm::File &file, mc_dicom_header &header) {
    const DataSet &set = file.GetDataSet();
    mc_dicom_pixels &pixels = header.pixels;
    pixels.syntax = (gdcm::TransferSyntax::TSType)file.GetHeader().GetDataSetTransferSyntax();
    pixels.rows = (uint16_t)word_of(set, ROWS, 0);
    pixels.columns = (uint16_t)word_of(set, COLUMNS, 0);
    int bits = pixels.bits_allocated = (uint16_t)word_of(set, BITS_ALLOCATED, 0);
    int stored = pixels.bits_stored = (uint16_t)word_of(set, BITS_STORED, bits);
    pixels.is_signed = word_of(set, SIGNED, 0) != 0 && bits > 1;
    double frames = 1;
    read_numbers(set, FRAMES, &frames, 1);
    if (!pixels.rows || !pixels.columns || !bits)
        throw refusal("it is truncated, or gives no size for its image");
    if (!(frames >= 1 && frames <= INT32_MAX)) throw refusal("its NumberOfFrames is out of range");
    pixels.frame_count = (int64_t)frames;
    if (header.is_colour)
        throw refusal("it is a colour image, which has no one value to mesh; use a greyscale series");
    header.is_projection = holds_projections(set);
    if (header.is_projection)
        throw refusal(
            "its frames are projections from several angles, not slices; use the reconstructed series");
    if ((bits != 1 && bits != 8 && bits != 16 && bits != 32) || stored < 1 || stored > bits ||
        word_of(set, HIGH_BIT, 0) >= stored)
        throw refusal("its pixels must be single bits, or the low bits of 8, 16 or 32-bit words" CONVERT);
    if (text_of(set, IMAGE_TYPE).find("MOSAIC") != std::string::npos)
        throw refusal("it is a mosaic of slices; convert it to NIfTI, as dcm2niix does");
    if (word_of(set, MATRIX_COLUMNS, 0) > pixels.columns || word_of(set, MATRIX_ROWS, 0) > pixels.rows)
        throw refusal("its frames are tiles of a larger image; convert a region of it to TIFF");
    if (sequence(set, MODALITY_LUT).size()) throw refusal("it scales by a lookup table" CONVERT);
}

/* Identifies the file even if it breaks off. */
void read_up_to(attribute last, dicom_input &input, gdcm::Reader &reader, mc_dicom_header &header) {
    auto identified = [&] {
        guarded(input.size + WORKING_BYTES, [&] { identify(reader.GetFile(), header); });
    };
    input.stream.clear();
    reader.SetStream(input.stream.seekg(0));
    try {
        guarded(input.size + WORKING_BYTES, [&] {
            if (!reader.ReadUpToTag(last.tag(), {PIXELS.tag()})) throw refusal("it is truncated or damaged");
        });
    } catch (const refusal &) {
        identified();
        throw;
    }
    identified();
}

/* GDCM stops at a transfer syntax that is newer than itself, though only the pixels have a new form. */
void refuse_new_syntax(dicom_input &input, const gdcm::File &file, mc_dicom_header &header) {
    constexpr int64_t BEFORE_META = 144; /* the preamble, the marker, and the element that holds its length */
    std::string syntax = text_of(file.GetHeader(), TRANSFER_SYNTAX);
    int64_t start = BEFORE_META + word_of(file.GetHeader(), META_LENGTH, input.size);
    if (syntax.empty() || gdcm::TransferSyntax::GetTSType(syntax.c_str()) != gdcm::TransferSyntax::TS_END ||
        start >= input.size)
        return;
    dicom_input data_set(input, start);
    gdcm::Reader reader;
    read_up_to(PIXELS, data_set, reader, header);
    if (header.is_image)
        guarded(input.size + WORKING_BYTES, [&] { describe_pixels(reader.GetFile(), header); });
    bool is_htj2k = syntax.rfind("1.2.840.10008.1.2.4.20", 0) == 0;
    throw refusal(std::string("GDCM cannot decode its transfer syntax, ") + (is_htj2k ? "HTJ2K, " : "") +
                  readable({}, syntax.substr(0, 64)).text + UNCOMPRESS);
}

} // namespace

void identify_file(dicom_input &input, bool with_series, mc_dicom_header &header) {
    for (attribute last : {attribute{0, 0}, IMAGE_TYPE, with_series ? INSTANCE_NUMBER : IMAGE_TYPE}) {
        gdcm::Reader reader;
        if (header.is_image) read_up_to(last, input, reader, header);
    }
}

void inspect_file(dicom_input &input, dicom_account &account) {
    mc_dicom_header &header = account.header;
    gdcm::Reader &reader = account.reader;
    try {
        read_up_to(PIXELS, input, reader, header);
    } catch (const refusal &) {
        refuse_new_syntax(input, reader.GetFile(), header);
        throw;
    }
    if (!header.is_image) return;
    const DataSet &set = reader.GetFile().GetDataSet();
    guarded(input.size + WORKING_BYTES, [&] { describe_pixels(reader.GetFile(), header); });
    input.stream.clear();
    account.frames = locate_frames(input, header.pixels, input.stream.tellg());
    /* Each frame's groups, and each segment, may be a few bytes of a deflated file. */
    guarded(input.size + MC_DICOM_MOST_FRAMES * sizeof(gdcm::Item), [&] {
        functional_groups groups(set);
        describe_frames(set, groups, account);
        if (has(set, SEGMENTATION_TYPE)) describe_segments(set, groups, account);
    });
}
