#include "formats/volume/dicom/gdcm/input.h"

#include <algorithm>
#include <cstring>
#include <unistd.h>

#include "formats/volume/dicom/gdcm/guards.h"

dicom_input::dicom_input(int open_file, mc_dicom_extent extent)
    : size(extent.size), descriptor(open_file), start(extent.start), present(extent.present),
      shortage(needs_more) {
    setg(window, window, window);
}

dicom_input::dicom_input(dicom_input &outer, int64_t skipped)
    : size(outer.size - skipped), descriptor(outer.descriptor), start(outer.start + skipped),
      present(outer.present - skipped), shortage(outer.needs_more) {
    setg(window, window, window);
}

int64_t dicom_input::read_some(int64_t position, void *bytes, int64_t count) {
    shortage |= position >= present && position < size;
    if (position < 0 || position >= present) return 0;
    return pread(descriptor, bytes, std::min(count, present - position), start + position);
}

void dicom_input::read(int64_t position, void *bytes, int64_t count) {
    if (position >= window_start && position + count <= window_start + (egptr() - eback())) {
        memcpy(bytes, window + (position - window_start), count);
        return;
    }
    for (int64_t done = 0; done < count;) {
        int64_t got = read_some(position + done, (char *)bytes + done, count - done);
        if (got <= 0) throw refusal("it is truncated");
        done += got;
    }
}

dicom_input::int_type dicom_input::underflow() {
    window_start += egptr() - eback();
    int64_t got = read_some(window_start, window, sizeof window);
    setg(window, window, window + (got > 0 ? got : 0));
    return got > 0 ? traits_type::to_int_type(*window) : traits_type::eof();
}

dicom_input::pos_type dicom_input::seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode mode) {
    int64_t here = window_start + (gptr() - eback());
    return seekpos(offset + (from == std::ios::beg ? 0 : from == std::ios::cur ? here : size), mode);
}

dicom_input::pos_type dicom_input::seekpos(pos_type position, std::ios::openmode) {
    int64_t offset = (int64_t)position - window_start;
    if (position < 0) return -1;
    if (offset >= 0 && offset <= egptr() - eback()) {
        setg(window, window + offset, egptr());
    } else {
        window_start = position;
        setg(window, window, window);
    }
    return position;
}
