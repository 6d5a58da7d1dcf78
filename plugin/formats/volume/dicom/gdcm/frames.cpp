/* Where each frame lies, how it is scaled, and which volume it belongs to. Sections are those of PS3.3. */
#include <algorithm>
#include <array>
#include <cmath>

#include "formats/volume/dicom/gdcm/header.h"

namespace {

constexpr attribute MODALITY{8, 0x60}, THICKNESS{0x18, 0x50, "SliceThickness"}, ECHO{0x18, 0x86},
    STEP{0x18, 0x88, "SpacingBetweenSlices"}, POSITION{0x20, 0x32, "ImagePositionPatient"},
    ORIENTATION{0x20, 0x37, "ImageOrientationPatient"}, TIME_NUMBER{0x20, 0x100}, TIME_INDEX{0x20, 0x9128},
    VOLUME_POSITION{0x20, 0x9301, "ImagePositionVolume"},
    VOLUME_ORIENTATION{0x20, 0x9302, "ImageOrientationVolume"}, SPACING{0x28, 0x30, "PixelSpacing"},
    ASPECT{0x28, 0x34, "PixelAspectRatio"}, INTERCEPT{0x28, 0x1052, "RescaleIntercept"},
    SLOPE{0x28, 0x1053, "RescaleSlope"}, DETECTORS{0x54, 0x22}, SLICE_COUNT{0x54, 0x81},
    IMAGE_INDEX{0x54, 0x1330}, DOSE_SCALE{0x3004, 0xe, "DoseGridScaling"};
constexpr attribute CONTENT_GROUP{0x20, 0x9111}, POSITION_GROUP{0x20, 0x9113},
    ORIENTATION_GROUP{0x20, 0x9116}, VOLUME_POSITION_GROUP{0x20, 0x930e},
    VOLUME_ORIENTATION_GROUP{0x20, 0x930f}, MEASURES_GROUP{0x28, 0x9110}, RESCALE_GROUP{0x28, 0x9145};

/* The frame increment pointer, and the attributes that it names as changing from one frame to the next. */
constexpr attribute INCREMENT_POINTER{0x28, 9}, FRAME_TIME{0x18, 0x1063}, FRAME_TIMES{0x18, 0x1065},
    SLICE_LOCATIONS{0x18, 0x2005, "SliceLocationVector"}, SLICES{0x54, 0x80, "SliceVector"},
    DOSE_OFFSETS{0x3004, 0xc, "GridFrameOffsetVector"};
constexpr attribute ANGLES[] = {{0x18, 0x1520}, {0x18, 0x1521}, {0x18, 0x2003}, {0x18, 0x2004}, {0x54, 0x90}};
/* Nuclear medicine's, in the order that they always have (C.8.4.8.1.1). */
constexpr attribute VOLUME_VECTORS[MC_DICOM_INDICES] = {
    {0x54, 0x10, "EnergyWindowVector"}, {0x54, 0x20, "DetectorVector"}, {0x54, 0x30, "PhaseVector"},
    {0x54, 0x60, "RRIntervalVector"},   {0x54, 0x70, "TimeSlotVector"}, {0x54, 0x100, "TimeSliceVector"}};

/* Where an enhanced file keeps each, and where a file of one slice does. The slowest is first. */
struct trait {
    attribute group, in_group, alone;
    bool is_binary; /* when alone */
};
constexpr trait TRAITS[MC_DICOM_TRAITS - 1] = {
    {{}, {}, {0x20, 0x12}},                                 /* the acquisition */
    {{0x20, 0x9253}, {0x20, 0x9245}, {0x20, 0x9245}, true}, /* the percentage of a breath */
    {{0x18, 0x9118}, {0x20, 0x9241}, {0x20, 0x9241}, true}, /* that of a heartbeat */
    {{0x18, 0x9118}, {0x20, 0x9153}, {0x18, 0x1060}},       /* the time since the heart's trigger */
    {{0x18, 0x9117}, {0x18, 0x9087}, {0x18, 0x9087}, true}, /* diffusion's b */
    {{0x18, 0x9114}, {0x18, 0x9082}, {0x18, 0x81}}};        /* the echo time */
/* The last trait is which part of a complex signal it shows, with 0 for the magnitude. */
constexpr attribute FRAME_TYPE_GROUP{0x18, 0x9226}, COMPONENT{8, 0x9208};
constexpr std::pair<const char *, int> COMPONENTS[] = {
    {"\\P\\", 1}, {"\\PHASE\\", 1}, {"\\R\\", 2}, {"\\REAL\\", 2}, {"\\I\\", 3}, {"\\IMAGINARY\\", 3}};

bool increments(const DataSet &set, attribute wanted) {
    std::vector<uint16_t> tags = words_of(set, INCREMENT_POINTER);
    for (size_t n = 0; n + 1 < tags.size(); n += 2)
        if (tags[n] == wanted.group && tags[n + 1] == wanted.element) return true;
    return false;
}

bool is_among(const std::string &term, std::initializer_list<const char *> terms) {
    return std::find(terms.begin(), terms.end(), term) != terms.end();
}

bool is_nuclear(const DataSet &set) { return text_of(set, MODALITY) == "NM"; }

/* Pictures of the whole body's depth, which have no slices. */
bool is_planar(const DataSet &set) {
    return is_nuclear(set) && !has(set, SLICES) &&
           is_among(term_of(set, IMAGE_TYPE, 2), {"STATIC", "DYNAMIC", "GATED", "WHOLE BODY"});
}

bool is_cine(const DataSet &set) {
    if (increments(set, FRAME_TIME) || increments(set, FRAME_TIMES)) return true;
    if (has(set, STEP) || has(set, SLICE_LOCATIONS) || has(set, DOSE_OFFSETS)) return false;
    return has(set, FRAME_TIME) || has(set, FRAME_TIMES) ||
           is_among(text_of(set, MODALITY), {"XA", "RF", "US", "ES", "RTIMAGE"});
}

/* A number for each frame, or none. */
std::vector<uint16_t> frame_vector(const DataSet &set, attribute wanted, size_t frame_count) {
    std::vector<uint16_t> values = words_of(set, wanted);
    if (values.size() == frame_count) return values;
    if (frame_count == 1 || !increments(set, wanted)) return {};
    throw refusal(std::string("its ") + wanted.name + " does not have a number for each frame");
}

/* False if the file has no such vectors. */
bool index_by_vectors(const DataSet &set, std::vector<mc_dicom_frame> &frames) {
    bool found = false;
    for (int place = 0; place < MC_DICOM_INDICES; place++) {
        std::vector<uint16_t> values = frame_vector(set, VOLUME_VECTORS[place], frames.size());
        for (size_t n = 0; n < values.size(); n++)
            frames[n].indices[place] = values[n];
        found |= !values.empty();
    }
    return found;
}

void index_by_order(std::vector<mc_dicom_frame> &frames) {
    for (size_t n = 0; n < frames.size(); n++)
        frames[n].indices[0] = (int32_t)n;
}

std::array<double, 3> normal_of(const mc_dicom_frame &frame) {
    std::array<double, 3> normal;
    mc_dicom_normal(&frame, normal.data());
    return normal;
}

/* They count from the first frame along its normal, or are the patient's z (C.8.8.3.2). */
void make_dose_offsets_relative(const mc_dicom_frame &first, std::vector<double> &offsets) {
    constexpr double ROUNDING = 0.01;
    double start = offsets[0], along_z = normal_of(first)[2];
    if (fabs(start) < ROUNDING) return;
    if (fabs(start - first.position[2]) > ROUNDING || fabs(fabs(along_z) - 1) > 1e-6)
        throw refusal("its GridFrameOffsetVector starts neither at 0 nor at the z of an axial first frame");
    for (double &offset : offsets)
        offset = (offset - start) * along_z;
}

/* How far each frame lies from the file's position, along the normal. */
std::vector<double> frame_offsets(const DataSet &set, dicom_account &account) {
    const mc_dicom_frame &first = account.frames[0];
    auto count = (int64_t)account.frames.size();
    std::vector<double> offsets(count);
    if (read_numbers(set, DOSE_OFFSETS, offsets.data(), count)) {
        make_dose_offsets_relative(first, offsets);
        return offsets;
    }
    if (read_numbers(set, SLICE_LOCATIONS, offsets.data(), count)) {
        for (int64_t n = count - 1; n >= 0; n--)
            offsets[n] -= offsets[0];
        return offsets;
    }
    std::vector<uint16_t> slices = frame_vector(set, SLICES, count);
    if (slices.empty() && is_nuclear(set) && word_of(set, SLICE_COUNT, count) != count)
        throw refusal("its NumberOfSlices is not its number of frames, and it has no SliceVector");
    /* A negative step stacks them against the normal (C.8.4.15). */
    double step = first.step != 0 ? first.step : first.thickness;
    account.header.lacks_step = step == 0;
    for (int64_t n = 0; n < count; n++)
        offsets[n] = (double)(slices.empty() ? n : slices[n] - 1) * (step != 0 ? step : 1);
    return offsets;
}

/* For frames with no position of their own. */
void arrange_frames(const DataSet &set, dicom_account &account) {
    bool timed = account.frames.front().indices[0] != account.frames.back().indices[0];
    bool indexed = index_by_vectors(set, account.frames);
    if (timed || is_planar(set) || (!has(set, SLICES) && is_cine(set))) {
        if (!timed && !indexed) index_by_order(account.frames);
        return;
    }
    std::vector<double> offsets = frame_offsets(set, account);
    for (size_t n = 0; n < offsets.size(); n++) {
        std::array<double, 3> normal = normal_of(account.frames[n]);
        for (int axis = 0; axis < 3; axis++)
            account.frames[n].position[axis] += offsets[n] * normal[axis];
    }
}

struct frame_reader {
    const DataSet &set;
    const functional_groups &groups;
    int64_t index;

    bool find(attribute group, attribute wanted, double *numbers, int count) const {
        return read_numbers(sequence(groups.per_frame[index], group)[0], wanted, numbers, count) ||
               read_numbers(sequence(groups.shared[0], group)[0], wanted, numbers, count) ||
               read_numbers(set, wanted, numbers, count);
    }

    /* Whether it lies in the patient's coordinates. */
    bool place(const DataSet &detector, mc_dicom_frame &frame) const {
        frame.orientation[0] = frame.orientation[4] = 1;
        bool positioned = find(POSITION_GROUP, POSITION, frame.position, 3) ||
                          read_numbers(detector, POSITION, frame.position, 3);
        bool oriented = find(ORIENTATION_GROUP, ORIENTATION, frame.orientation, 6) ||
                        read_numbers(detector, ORIENTATION, frame.orientation, 6);
        /* An ultrasound volume may have only coordinates of its own. */
        if (!positioned &&
            read_doubles(groups.of(index, VOLUME_POSITION_GROUP)[0], VOLUME_POSITION, frame.position, 3))
            read_doubles(groups.of(index, VOLUME_ORIENTATION_GROUP)[0], VOLUME_ORIENTATION, frame.orientation,
                         6);
        return positioned && oriented;
    }

    /* Whether its spacing is in millimetres. */
    bool measure(mc_dicom_frame &frame) const {
        find(MEASURES_GROUP, STEP, &frame.step, 1);
        if (frame.step == 0) find(MEASURES_GROUP, THICKNESS, &frame.thickness, 1);
        double *spacing = frame.spacing;
        if (find(MEASURES_GROUP, SPACING, spacing, 2) && spacing[0] > 0 && spacing[1] > 0) return true;
        bool shaped = read_numbers(set, ASPECT, spacing, 2) && spacing[0] > 0 && spacing[1] > 0;
        spacing[0] = shaped ? spacing[0] / spacing[1] : 1;
        spacing[1] = 1;
        return false;
    }

    void scale(mc_dicom_frame &frame) const {
        frame.slope = 1;
        if (!read_numbers(set, DOSE_SCALE, &frame.slope, 1)) {
            find(RESCALE_GROUP, SLOPE, &frame.slope, 1);
            find(RESCALE_GROUP, INTERCEPT, &frame.intercept, 1);
        } else if (frame.slope == 0) {
            throw refusal("its DoseGridScaling is 0");
        }
    }

    void index_in_time(mc_dicom_frame &frame) const {
        int64_t time = count_of(set, TIME_NUMBER), slices = word_of(set, SLICE_COUNT, 0);
        /* PET numbers its images through the slices, and then through the times (C.8.9.4.1.9). */
        if (slices && has(set, IMAGE_INDEX)) time = (word_of(set, IMAGE_INDEX, 1) - 1) / slices;
        frame.indices[0] = (int32_t)word_of(groups.of(index, CONTENT_GROUP)[0], TIME_INDEX, time);
        frame.indices[1] = count_of(set, ECHO);
    }

    void find_traits(mc_dicom_frame &frame) const {
        for (int place = 0; place < MC_DICOM_TRAITS - 1; place++) {
            const trait &wanted = TRAITS[place];
            if (!read_any_number(groups.of(index, wanted.group)[0], wanted.in_group, true,
                                 frame.traits[place]))
                read_any_number(set, wanted.alone, wanted.is_binary, frame.traits[place]);
        }
        std::string component = text_of(groups.of(index, FRAME_TYPE_GROUP)[0], COMPONENT);
        std::string terms = '\\' + text_of(set, IMAGE_TYPE) + '\\' + component + '\\';
        for (const auto &[term, rank] : COMPONENTS)
            if (terms.find(term) != std::string::npos) frame.traits[MC_DICOM_TRAITS - 1] = rank;
    }

    bool has_own_position() const {
        return groups.of(index, POSITION_GROUP).size() || groups.of(index, VOLUME_POSITION_GROUP).size();
    }
};

} // namespace

bool holds_projections(const DataSet &set) {
    if (is_nuclear(set) && is_among(term_of(set, IMAGE_TYPE, 2), {"TOMO", "GATED TOMO"})) return true;
    return std::any_of(std::begin(ANGLES), std::end(ANGLES),
                       [&](attribute angle) { return increments(set, angle); });
}

void describe_frames(const DataSet &set, const functional_groups &groups, dicom_account &account) {
    mc_dicom_header &header = account.header;
    int64_t count = header.pixels.frame_count, positioned = 0;
    if (groups.per_frame.size() && groups.per_frame.size() != count)
        throw refusal("it does not describe as many frames as it claims");
    sequence detectors(set, DETECTORS);
    const DataSet &detector = detectors[is_planar(set) ? detectors.size() : 0];
    header.is_placed = header.is_measured = true;
    for (int64_t n = 0; n < count; n++) {
        frame_reader reader{set, groups, n};
        mc_dicom_frame &frame = account.frames[n];
        header.is_placed &= reader.place(detector, frame);
        header.is_measured &= reader.measure(frame);
        reader.scale(frame);
        reader.index_in_time(frame);
        reader.find_traits(frame);
        positioned += reader.has_own_position();
    }
    if (positioned && positioned < count) throw refusal("only some of its frames have a position");
    if (!positioned && count > 1 && !has(set, SEGMENTATION_TYPE)) arrange_frames(set, account);
    const double *first = account.frames[0].position;
    for (const mc_dicom_frame &frame : account.frames)
        header.is_stack |= !std::equal(first, first + 3, frame.position);
}
