// Times contenders turn by turn in one process, and checks each one's answer.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include "nvcc_twin.hpp"

namespace cu = cupric;

struct contender {
  std::string name;
  std::function<void()> call;
};

/// Whole numbers below `limit` in no simple order. They keep float sums exact.
template <class T = float>
cu::array<T> scattered(const cu::shape& shape, unsigned limit) {
  auto out = cu::empty<T>(shape);
  const auto mixed = cu::arange<std::uint32_t>(out.size()) * 0x9e3779b9U;
  out.assign(cu::reshape(cu::astype<T>((((mixed ^ (mixed >> 15U)) * 0x846ca68bU) >> 16U) % limit), shape));
  return out;
}

class racetrack {
 protected:
  racetrack(bool is_small, const char* cubin)
      : rounds_(is_small ? 1 : 9), batch_seconds_(is_small ? 0 : 0.03) {
    if (cubin != nullptr) twin_.emplace(cubin);
    std::printf("Microseconds a call on %s, in the best round; each ratio is to the first of its group.\n",
                cu::current_device().name().c_str());
  }

  double seconds_a_call(const contender& each, int calls) const {
    const auto wait = [&] { twin_ ? twin_->wait() : cu::synchronize(); };
    wait();
    // OpenMP's threads spin for some milliseconds after a loop, which would slow the next contender.
    if (cu::current_device().is_cpu())
      std::this_thread::sleep_for(std::chrono::duration<double>(batch_seconds_));
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) each.call();
    wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  }

  /// `is_right` judges one call that starts with `output` at zero.
  template <class T>
  void race(const char* group, const std::vector<contender>& all, const cu::array<T>& output,
            const std::function<bool()>& is_right) const {
    for (const contender& each : all) {
      output.fill(T{});
      each.call();
      if (!is_right()) throw std::runtime_error(group + (" by " + each.name + " gave a wrong answer"));
    }
    const int calls = std::clamp(static_cast<int>(batch_seconds_ / seconds_a_call(all[0], 3)), 1, 2000);
    // Short batches are noisier, and get more rounds for the same time.
    const int rounds = calls == 2000 ? 5 * rounds_ : rounds_;
    std::vector<double> best(all.size(), INFINITY);
    for (int round = 0; round < rounds; ++round) {
      for (std::size_t i = 0; i < all.size(); ++i) best[i] = std::min(best[i], seconds_a_call(all[i], calls));
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      std::printf("%-16s%-26s%12.2f%9.3f\n", group, all[i].name.c_str(), best[i] * 1e6, best[i] / best[0]);
    }
    std::fflush(stdout);
  }

  std::optional<nvcc_twin> twin_;

 private:
  int rounds_;
  double batch_seconds_;
};

/// Takes `--twin CUBIN` and `--small`, and gives the exit status.
template <class Benchmark>
int run_races(int argc, char** argv) {
  bool is_small = false;
  const char* cubin = nullptr;
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (word == "--twin" && i + 1 < argc) {
      cubin = argv[++i];
    } else if (word == "--small") {
      is_small = true;
    } else {
      std::fprintf(stderr, "usage: %s [--twin CUBIN] [--small]\n", argv[0]);
      return 2;
    }
  }
  try {
    Benchmark(is_small, cubin).run();
    return 0;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
  }
}
