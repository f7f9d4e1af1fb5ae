#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing. With `lint`, the C++ linters too.
set -euo pipefail

packages=(
  cmake ninja-build ccache clang-19 lld-19 g++ git python3-venv python3-dev
  llvm-19-dev libzstd-dev zlib1g-dev libfmt-dev libxxhash-dev libhwy-dev libopenblas-dev
  libgtest-dev libclang-rt-19-dev
)
# Versions of Boost's headers conflict with each other, and any of them serves.
[ -e /usr/include/boost/math/special_functions.hpp ] || packages+=(libboost-dev)

if ! command -v apt-get >/dev/null; then
  echo "No apt-get here, so no system package is installed. CMake will name any that is missing."
  exit
fi

installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }
offered() { [ -n "$(apt-cache madison "$1")" ]; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

if [ "${1:-}" = lint ]; then
  packages+=(clang-format-19)
  installed clang-tidy-22 || packages+=(clang-tidy-19)
fi

missing=()
for package in "${packages[@]}"; do
  installed "$package" || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Some system packages are missing. Updating the package lists."
as_root apt-get update -qq
if ! offered llvm-19-dev; then
  echo "This release has no llvm-19-dev. Tenfold needs Debian 12, Ubuntu 24.04 or later." >&2
  exit 1
fi
# Version 22 skips system headers, which makes it several times faster.
! offered clang-tidy-22 || missing=("${missing[@]/clang-tidy-19/clang-tidy-22}")

echo "Installing with apt-get: ${missing[*]}"
as_root env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}"
