// A fake machine: a temporary folder that serves as `/`, and an environment.
#pragma once

#include <gtest/gtest.h>

#include "toolkit/discover/machine.hpp"

namespace cupric::detail::toolkit {

struct run_result {
  int status = 0;
  std::string out;
  std::string errors;

  std::string all() const { return out + errors; }
};

/// Whether a text has every substring.
testing::AssertionResult contains_all(const std::string& text, const strings& pieces);

/// Paths are as that machine would see them; `at` gives the real one.
class fake_machine : public testing::Test {
 protected:
  fake_machine();
  ~fake_machine() override;

  std::string at(const std::string& path) const { return host.root + path; }
  void write(const std::string& path, const std::string& text = "") const;
  void write_program(const std::string& path, const std::string& text) const;
  void link(const std::string& path, const std::string& target) const;
  void copy_stand_in(const std::string& name, const std::string& path) const;
  void set(const std::string& variable, const std::string& value) { host.variables[variable] = value; }

  /// `settings` are as stand_ins/driver.cpp reads them.
  void add_driver(const std::string& folder, const std::string& file_version, const std::string& settings,
                  const std::string& stand_in = "driver") const;
  void add_kernel_module(const std::string& version) const;
  /// A working driver of branch 580, for CUDA 13.0.
  void add_card(const std::string& card = "9 0 H100") const;
  /// By default it knows the architectures that the real one knows.
  void add_nvrtc(const std::string& folder, int major, int minor,
                 const std::string& architectures = "") const;

  /// Each in a process of its own. The machine's root is cut from what they print.
  run_result program(const strings& steps) const;
  run_result cupric(strings arguments) const;

  machine host;
};

inline const std::string system_libraries = "/usr/lib/x86_64-linux-gnu";

}  // namespace cupric::detail::toolkit
