// The counterpart of absent.cpp.

#include "transport/table.hpp"

namespace reel::transport {

std::string_view dds_absence() { return {}; }

}  // namespace reel::transport
