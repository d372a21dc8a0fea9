// Arrays, expressions and devices.
#pragma once

#include "cupric/array.hpp"
#include "cupric/borrow.hpp"
#include "cupric/creation.hpp"
#include "cupric/device.hpp"
#include "cupric/elementwise.hpp"
#include "cupric/error.hpp"
#include "cupric/evaluation.hpp"
#include "cupric/field.hpp"
#include "cupric/manipulation.hpp"
#include "cupric/map.hpp"
#include "cupric/profile.hpp"
#include "cupric/reductions.hpp"
#include "cupric/version.hpp"
#include "cupric/versioninfo.hpp"
