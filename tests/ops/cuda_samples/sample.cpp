#include "sample.hpp"

#include <algorithm>
#include <fstream>
#include <iostream>

namespace cupric::test {
namespace {

/// The greatest difference, as a share of the greatest finite magnitude in `wanted`, and where it is.
std::pair<double, std::size_t> error_of(const values& got, const values& wanted) {
  if (got.size() != wanted.size()) return {HUGE_VAL, 0};
  double scale = 0, worst = 0;
  std::size_t place = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(wanted[i])) scale = std::max(scale, std::abs(wanted[i]));
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    const double difference = std::isnan(got[i] - wanted[i]) ? HUGE_VAL : std::abs(got[i] - wanted[i]);
    if (difference > worst) worst = difference, place = i;
  }
  return {worst == 0 ? 0 : worst / scale, place};
}

testing::AssertionResult agree(const values& got, const values& wanted, double tolerance) {
  if (got.size() != wanted.size())
    return testing::AssertionFailure() << "has " << got.size() << " elements, not " << wanted.size();
  const auto [error, place] = error_of(got, wanted);
  if (error <= tolerance) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "element " << place << " is " << got[place] << ", not "
                                     << wanted[place] << ": an error of " << error;
}

}  // namespace

values values_of(const any_operand& x) {
  values elements;
  for (const number& each : download(x).values) elements.push_back(static_cast<double>(each.real()));
  return elements;
}

values draws(std::size_t count, double low, double high, double step, unsigned seed) {
  values elements = random_numbers<double>(count, static_cast<unsigned>((high - low) / step), seed);
  for (double& each : elements) each = low + step * each;
  return elements;
}

values tabulated(std::size_t count, const std::function<double(std::size_t)>& value) {
  values elements(count);
  for (std::size_t i = 0; i < count; ++i) elements[i] = value(i);
  return elements;
}

testing::AssertionResult near(const any_operand& got, const values& wanted, double tolerance) {
  return agree(values_of(got), wanted, tolerance);
}

bool sample::has_nvcc() { return std::filesystem::exists(NVCC); }

kernel_module sample::built_by_nvcc(const std::string& kernel) const {
  const scratch_folder folder;
  const file_path source = folder.path() / "sample.cu", cubin = folder.path() / "sample.cubin";
  // Taking its address instantiates a template.
  std::ofstream(source) << "#include \"" SAMPLES "/" << file_ << "\"\nvoid* kernel = (void*)" << kernel
                        << ";\n";
  const outcome built = run_command({NVCC, "-std=c++20", "-arch=native", "-cubin", "-o", cubin, source});
  if (built.status != 0) throw std::runtime_error("nvcc failed:\n" + built.output);
  return kernel_module::from_file(cubin);
}

void sample::compare(const std::string& kernel, const std::vector<values>& from_gpu,
                     const std::vector<values>& from_cpu, const std::vector<values>& from_nvcc) const {
  const auto ordered = [&](values elements) {
    if (allowed_.in_any_order) std::ranges::sort(elements);
    return elements;
  };
  double worst = 0;
  for (std::size_t argument = 0; argument < from_gpu.size(); ++argument) {
    const values wanted = ordered(from_gpu[argument]), emulated = ordered(from_cpu[argument]);
    worst = std::max(worst, error_of(emulated, wanted).first);
    EXPECT_TRUE(agree(emulated, wanted, allowed_.tolerance))
        << kernel << " on the CPU, argument " << argument;
    if (from_nvcc.empty()) continue;
    EXPECT_TRUE(agree(ordered(from_nvcc[argument]), wanted, 0))
        << kernel << " by nvcc, argument " << argument;
  }
  std::cout << kernel << ": the CPU differs from the GPU by " << worst << '\n';
  // This leaves only the function, so the test's other checks still run, and can still fail it.
  SKIP_UNLESS(!from_nvcc.empty(), "needs nvcc, to compare with its build of " + kernel);
}

bool can_include(const std::string& header) {
  try {
    if (compiles_for_gpu()) {
      static_cast<void>(
          kernel_module::from_source("#if !__has_include(<" + header + ">)\n#error missing\n#endif\n"));
    }
    return true;
  } catch (const compile_error&) {
    return false;
  }
}

namespace {

class toolkit_headers : public testing::Environment {
  void SetUp() override { SKIP_UNLESS(can_include("cuda/atomic"), "needs the toolkit's headers"); }
};
[[maybe_unused]] const auto* const needed = testing::AddGlobalTestEnvironment(new toolkit_headers);

}  // namespace
}  // namespace cupric::test
