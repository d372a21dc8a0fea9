// driver.txt: the CUDA version and the status of cuInit, then a line for each card: major, minor, name.
// With OLD_DRIVER it has only calls that a driver for CUDA 3 had.
#include <unistd.h>

#include "settings.hpp"

namespace {

struct card {
  int major, minor;
  char name[64];
};

struct settings {
  int version = 0, status = 0, count = 0;
  card cards[4] = {};

  settings() {
    std::FILE* file = open_settings("driver.txt");
    if (std::fscanf(file, "%d %d", &version, &status) != 2) status = 999;
    for (card& next : cards)
      count += std::fscanf(file, "%d %d %63[^\n]", &next.major, &next.minor, next.name) == 3;
    std::fclose(file);
  }
};

const settings given;
pid_t started_by = 0;

}  // namespace

extern "C" {

int cuInit(unsigned) {
  if (started_by == 0) started_by = getpid();
  return started_by == getpid() ? given.status : 3;
}

int cuDriverGetVersion(int* version) {
  if (given.status == 34) return 34;  // NVIDIA's stub leaves its outputs unwritten.
  *version = given.version;
  return 0;
}

int cuDeviceGetCount(int* count) { return *count = given.count, 0; }
int cuDeviceGet(int* device, int index) { return *device = index, 0; }
int cuDeviceGetName(char* name, int size, int device) {
  return std::snprintf(name, size, "%s", given.cards[device].name), 0;
}

#ifdef OLD_DRIVER
int cuDeviceComputeCapability(int* major, int* minor, int device) {
  *major = given.cards[device].major;
  *minor = given.cards[device].minor;
  return 0;
}
#else
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  *value = attribute == 75 ? given.cards[device].major : given.cards[device].minor;
  return attribute == 75 || attribute == 76 ? 0 : 1;
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int) { return *bytes = std::size_t{8} << 30, 0; }
#endif
}
