#include "formats/volume/dicom/gdcm/guards.h"

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

size_t allowed_block = SIZE_MAX;
bool overdrawn, corrupt;

/* The JPEG decoder fills in what is damaged, and says so only here. */
ssize_t on_print(void *, const char *text, size_t size) {
    auto says = [&](const char *sign) {
        return std::string_view(text, size).find(sign) != std::string::npos;
    };
    corrupt |= (says("Corrupt JPEG") || says("Premature end")) && !says("extraneous");
    return (ssize_t)size;
}

} // namespace

/* These replace the standard library's for the whole program, GDCM included. */
void *operator new(size_t bytes, const std::nothrow_t &) noexcept {
    overdrawn |= bytes > allowed_block;
    return bytes > allowed_block ? nullptr : malloc(bytes ? bytes : 1);
}
void *operator new(size_t bytes) {
    void *block = operator new(bytes, std::nothrow);
    if (!block) throw std::bad_alloc();
    return block;
}
void operator delete(void *block) noexcept { free(block); }
void operator delete(void *block, size_t) noexcept { free(block); }

void watch_printing() {
    FILE *stream = fopencookie(nullptr, "w", {nullptr, on_print, nullptr, nullptr});
    if (!stream) throw std::bad_alloc();
    setvbuf(stream, nullptr, _IONBF, 0);
    stderr = stream;
}

void guarded(size_t largest_block, const std::function<void()> &work) {
    std::exception_ptr refused;
    bool finished = false;
    overdrawn = corrupt = false;
    allowed_block = largest_block;
    errno = 0;
    try {
        work();
        finished = true;
    } catch (const refusal &) {
        refused = std::current_exception();
    } catch (...) { // NOLINT(bugprone-empty-catch): GDCM's own words mean nothing to the user
    }
    allowed_block = SIZE_MAX;
    if (!finished && errno == ENOMEM) throw std::bad_alloc();
    if (overdrawn) throw refusal("it is damaged: an element claims more than the file holds");
    if (refused) std::rethrow_exception(refused);
    if (!finished || corrupt) throw refusal("it is truncated or damaged");
}
