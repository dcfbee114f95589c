#include "support/backends.h"

namespace edgewise::test {
std::vector<Platform> gpu_platforms() { return {}; }
}  // namespace edgewise::test
