#include "cli/json.hpp"

#include <nlohmann/json.hpp>

#include "os/error.hpp"

namespace reel::cli {

struct Json::Value {
  nlohmann::ordered_json json;
};

Json::Json(Value value) : value_(std::make_shared<const Value>(std::move(value))) {}

Json::Json(bool value) : Json(Value{value}) {}

Json::Json(std::uint64_t value) : Json(Value{value}) {}

Json::Json(double value) : Json(Value{value}) {}

Json::Json(std::string_view text) : Json(Value{os::printable(text)}) {}

Json Json::null() { return Json(Value{nullptr}); }

Json Json::array(const std::vector<Json>& items) {
  Value result{nlohmann::ordered_json::array()};
  for (const Json& item : items) result.json.push_back(item.value_->json);
  return Json(std::move(result));
}

Json Json::object(const Members& members) {
  Value result{nlohmann::ordered_json::object()};
  for (const auto& [key, member] : members) {
    if (member.value_) result.json[os::printable(key)] = member.value_->json;
  }
  return Json(std::move(result));
}

std::string Json::line() const { return value_->json.dump() + '\n'; }

}  // namespace reel::cli
