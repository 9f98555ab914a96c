#include "store/format/checksum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <xxhash.h>

/// The same hash with the widest vectors that the processor has. Only some builds of xxHash for x86 have it.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::weak]] decltype(XXH3_64bits_withSeed) XXH3_64bits_withSeed_dispatch;

namespace reel::store {
namespace {

static_assert(std::endian::native == std::endian::little, "the format hashes a pose's numbers in this byte order");

/// SQLite reads -0.0 back as 0.0.
std::uint64_t bits_of(double number) { return number == 0 ? 0 : std::bit_cast<std::uint64_t>(number); }

}  // namespace

std::uint64_t checksum(double ts, ByteView payload) noexcept {
  const auto hash = XXH3_64bits_withSeed_dispatch != nullptr ? XXH3_64bits_withSeed_dispatch : XXH3_64bits_withSeed;
  return hash(payload.data(), payload.size(), bits_of(ts));
}

PoseColumns columns_of(const std::optional<Pose>& pose) noexcept {
  if (pose) return {pose->x, pose->y, pose->z, pose->qx, pose->qy, pose->qz, pose->qw};
  PoseColumns nulls{};
  nulls.fill(std::numeric_limits<double>::quiet_NaN());
  return nulls;
}

std::uint64_t pose_checksum(const PoseColumns& pose, std::string_view tags) noexcept {
  std::array<std::uint64_t, std::tuple_size_v<PoseColumns>> bits{};
  std::ranges::transform(pose, bits.begin(), [](double part) { return std::isnan(part) ? UINT64_MAX : bits_of(part); });
  return XXH3_64bits_withSeed(tags.data(), tags.size(), XXH3_64bits(bits.data(), sizeof bits));
}

}  // namespace reel::store
