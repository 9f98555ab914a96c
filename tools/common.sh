# shellcheck shell=bash
# Sourced by the scripts in tools/ and .ci/. Moves to the top of the checkout.

set -euo pipefail
cd -P "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/reel

# Prints how many compilers fit: one for each core, and for each 1.5 GiB of free memory. A Jetson has more cores than that.
job_count() {
  local cores free_kib limit
  cores=$(nproc)
  free_kib=$(awk '/^MemAvailable:/ { print $2 }' /proc/meminfo)
  # A container's limit does not show in /proc/meminfo.
  limit=$(cat /sys/fs/cgroup/memory.max 2>/dev/null || true)
  if [[ $limit =~ ^[0-9]+$ ]] && ((limit / 1024 < free_kib)); then free_kib=$((limit / 1024)); fi
  local fit=$((free_kib / (1536 * 1024)))
  echo $((fit < 1 ? 1 : fit < cores ? fit : cores))
}

# Version 22's clang-tidy skips system headers, and so takes less than half the time. Ubuntu 24.04 does not have it.
if grep -qsx ID=debian /etc/os-release; then llvm=22; else llvm=19; fi
# With the optional libraries, without which the build leaves some sources out.
# shellcheck disable=SC2034
lint_packages=(clang-format-19 "clang-tidy-$llvm" shellcheck relacy-dev liblcm-dev libiceoryx-posh-dev)
sanitizer_packages=("clang-$llvm" "lld-$llvm" "libclang-rt-$llvm-dev" "llvm-$llvm")

# configure PRESET: prepares build/PRESET. REEL_WERROR=ON in the environment makes warnings errors, and
# REEL_ZENOH or REEL_ROS2, as ON or OFF, insists on Zenoh or DDS or leaves it out.
configure() {
  local options=(--log-level=WARNING "-DREEL_WERROR=${REEL_WERROR:-OFF}" "-DREEL_ZENOH=${REEL_ZENOH:-AUTO}")
  options+=("-DREEL_ROS2=${REEL_ROS2:-AUTO}")
  # The distribution's own, for which tools/setup installs what the package and its tests need.
  options+=("-DPython_EXECUTABLE=${REEL_PYTHON:-/usr/bin/python3}")
  unset CCACHE_SLOPPINESS CCACHE_DEPEND
  if [[ $1 == [at]san ]]; then
    tools/setup "${sanitizer_packages[@]}"
    # What ccache needs for a precompiled header. Without the second, a miss would preprocess all that it holds.
    export CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1
    # Warnings are the business of the builds that are shipped.
    options+=(-DREEL_WERROR=OFF -DCMAKE_CXX_FLAGS=-w "-DCMAKE_CXX_COMPILER=clang++-$llvm"
      "-DREEL_PRECOMPILED_DIR=$cache/precompiled/$1" "-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld-$llvm")
  fi
  if command -v ccache >/dev/null; then
    # With relative paths and without the folder's name in the hash, a clone elsewhere hits the same cache.
    export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
    options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  fi
  cmake --preset "$1" --no-warn-unused-cli "${options[@]}" >/dev/null
}

# build PRESET [TARGET...]
build() {
  configure "$1"
  local targets=("${@:2}")
  cmake --build --preset "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}" --target "${targets[@]:-all}"
}

# run_tests PRESET [OPTION of ctest...]: two for each core, so that one that waits for a timeout leaves no core idle.
run_tests() { ctest --preset "$1" --parallel $((2 * $(job_count))) "${@:2}"; }

# debian_name ARCHITECTURE
debian_name() {
  case $1 in
    aarch64) echo arm64 ;;
    x86_64) echo amd64 ;;
    *) echo "reel is not built for '$1'; name aarch64 or x86_64" >&2 && return 2 ;;
  esac
}

# setup_for ARCHITECTURE: installs what a static build for it needs, with its tests.
setup_for() {
  local name cross=()
  name=$(debian_name "$1")
  if [[ $1 != "$(uname -m)" ]]; then
    # Ubuntu keeps other architectures on other servers, so adding one would break `apt update`.
    if ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
      echo "Building for $1 here needs Debian 12, if only in a container; or name $(uname -m) alone" >&2
      return 1
    fi
    cross=("g++-${1/_/-}-linux-gnu" qemu-user
      lib{uring,sqlite3,turbojpeg0,lz4,zstd,xxhash,deflate,md,yaml,png,gtest,gmock,rapidcheck}"-dev:$name")
  fi
  REEL_ZENOH=OFF tools/setup jq "${cross[@]}"
  tools/static_libraries "$1"
}

# conda_prefix PACKAGE...: prints a folder in the cache that has these packages of conda-forge, and makes it if need be.
conda_prefix() {
  local prefix
  prefix=$cache/conda/$(sha256sum <<<"$*" | cut -c1-16)
  [[ -e $prefix/complete ]] || conda_create "$prefix" "$@" || return 1
  touch "$prefix/complete"
  echo "$prefix"
}

# conda_create PREFIX PACKAGE...
conda_create() {
  local client
  for client in micromamba mamba conda; do
    command -v "$client" >/dev/null || continue
    echo "Installing ${*:2} into $1 with $client" >&2
    rm -rf "$1" # What an interrupted attempt left.
    mkdir -p "$(dirname "$1")"
    timeout --foreground 900 "$client" create --yes --quiet --prefix "$1" --override-channels -c conda-forge "${@:2}" >&2 &&
      return 0
    rm -rf "$1"
  done
  echo "Cannot get ${*:2} from conda-forge; that needs micromamba, mamba or conda on the PATH, the network," \
    "and builds of those versions that fit each other" >&2
  return 1
}
