#include "cupric/detail/version_check.hpp"

const char CUPRIC_MATCHING_LIBRARY = 0;
