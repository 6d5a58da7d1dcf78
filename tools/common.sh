# shellcheck shell=bash
# Sourced by the scripts beside it: moves to the checkout and settles the build folder and the job count.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
MOONCUBE_BUILD=$(realpath --canonicalize-missing "${MOONCUBE_BUILD:-build}")
export MOONCUBE_BUILD CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
