#include "toolkit/driver.hpp"

#include <array>
#include <filesystem>

#include "base/log.hpp"

namespace cupric::detail::toolkit {
namespace {

constexpr int no_device = 100;

std::string describe(const os::shared_library& library, int status) {
  const char* name = nullptr;
  if (auto* get_name = library.function<int(int, const char**)>("cuGetErrorName")) get_name(status, &name);
  return concat(name ? name : "CUDA error", " (", status, ')');
}

std::vector<card> list_cards(const os::shared_library& library) {
  int count = 0;
  library.function<int(int*)>("cuDeviceGetCount")(&count);
  std::vector<card> cards(count);
  for (int index = 0; index < count; ++index) {
    std::array<char, 256> name{};
    library.function<int(char*, int, int)>("cuDeviceGetName")(name.data(), name.size(), index);
    cards[index].name = name.data();
    auto* attribute = library.function<int(int*, int, int)>("cuDeviceGetAttribute");
    attribute(&cards[index].capability.major, 75, index);
    attribute(&cards[index].capability.minor, 76, index);
  }
  return cards;
}

loaded_driver load() {
  loaded_driver loaded;
  std::error_code ignored;
  loaded.card_present = std::filesystem::exists("/proc/driver/nvidia", ignored);
  loaded.library = os::shared_library("libcuda.so.1");
  auto* init = loaded.library.function<int(unsigned)>("cuInit");
  if (init == nullptr) {
    loaded.problem = concat("the NVIDIA driver did not load (", loaded.library.problem(), "); install it");
  } else if (const int status = init(0); status != 0) {
    loaded.card_present &= status != no_device;
    loaded.problem = concat("the NVIDIA driver did not start: ", describe(loaded.library, status));
  } else {
    loaded.cards = list_cards(loaded.library);
    loaded.card_present = true;
  }
  log(topic::toolkit, "driver: ", loaded.problem.empty() ? "started" : loaded.problem);
  return loaded;
}

}  // namespace

const loaded_driver& driver() {
  static const auto* const loaded = new loaded_driver(load());
  return *loaded;
}

std::string describe_driver_status(int status) { return describe(driver().library, status); }

}  // namespace cupric::detail::toolkit
