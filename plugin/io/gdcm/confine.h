/* GDCM, as distributions build it, aborts on some damaged files, prints, and allocates whatever length a file
 * claims. None of that may reach the host. */
#pragma once
#include <cstddef>
#include <functional>
#include <stdexcept>

/* A cause worded for the user. */
struct refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/* Runs `work`, in which GDCM may take up to `largest_block` bytes at a time. Throws a refusal if GDCM fails.
 * A failed assertion skips the destructors inside `work`, so keep files and large objects outside it. */
void confined(size_t largest_block, const std::function<void()> &work);
