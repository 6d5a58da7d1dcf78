/* GDCM throws, prints, and allocates whatever length a file claims. Where it aborts, the worker ends. */
#pragma once
#include <cstddef>
#include <functional>
#include <stdexcept>

/* A cause worded for the user. */
struct refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/* What GDCM may take for its own tables, whatever the file's size. */
constexpr size_t WORKING_BYTES = 1 << 20;

/* Call it once, before `guarded`. */
void watch_printing();
/* Runs `work`, in which GDCM may take up to `largest_block` bytes at a time. Throws a refusal if GDCM fails.
 */
void guarded(size_t largest_block, const std::function<void()> &work);

/* What to do with a file that is sound, but of a kind that is not read. It follows the cause. */
#define CONVERT "; convert the series to NIfTI or NRRD"
#define UNCOMPRESS "; export it uncompressed"
