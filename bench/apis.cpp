// Times graphs, threads, copies, streams and the profiler, each beside what it is meant to match or beat.
// Every figure is the median of runs that take turns, after a warm-up, and every row checks its answer.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cupric/cupric.hpp>
#include <cupric/raw.hpp>
#include <functional>
#include <numeric>
#include <string_view>
#include <thread>

namespace cu = cupric;

// As in cuda.h, which building does not need.
enum driver_status : int {};
driver_status cuMemcpyHtoDAsync_v2(void*, const void*, std::size_t, CUstream_st*);
driver_status cuMemcpyDtoHAsync_v2(void*, const void*, std::size_t, CUstream_st*);

namespace {

bool is_small = false;

using measure = std::function<double()>;

/// They take turns, so that both meet the same state of the machine.
std::pair<double, double> medians(const measure& first, const measure& second, int runs = 7) {
  first(), second();
  std::vector<double> of_first, of_second;
  for (int run = 0; run < (is_small ? 1 : runs); ++run) {
    of_first.push_back(first());
    of_second.push_back(second());
  }
  const auto middle = [](std::vector<double>& figures) {
    std::sort(figures.begin(), figures.end());
    return figures[figures.size() / 2];
  };
  return {middle(of_first), middle(of_second)};
}

/// By the host's clock, until the device has finished.
double seconds_for(const std::function<void()>& work) {
  cu::synchronize();
  const auto start = std::chrono::steady_clock::now();
  work();
  cu::synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void report(const std::string& name, const char* unit, const char* beside,
            std::pair<double, double> figures) {
  std::printf("%-36s %9.2f %-5s %-14s %9.2f  ratio %.3f\n", name.c_str(), figures.first, unit, beside,
              figures.second, figures.first / figures.second);
}

void require(bool is_right, const char* what) {
  if (!is_right) throw std::runtime_error(std::string(what) + " gave a wrong answer");
}

void time_small_statements() {
  const int statements = 100, rounds = is_small ? 1 : 40;
  const auto a = cu::ones(1024), b = cu::ones(1024), c = cu::zeros(1024);
  int loops_run = 0;
  const auto loop = [&] {
    for (int statement = 0; statement < statements; ++statement) c += a * b;
  };
  const auto microseconds_each = [&](const std::function<void()>& one_loop) {
    return 1e6 / (statements * rounds) * seconds_for([&] {
             for (int round = 0; round < rounds; ++round, ++loops_run) one_loop();
           });
  };
  const cu::graph captured = cu::capture(loop);
  const measure launched = [&] { return microseconds_each(loop); };
  const measure replayed = [&] { return microseconds_each([&] { captured.launch(); }); };
  const measure in_scope = [&, side = cu::stream()] {
    const cu::stream_scope on(side);
    return launched();
  };
  const measure profiled = [&] {
    double each = 0;
    static_cast<void>(cu::profile([&] { each = launched(); }));
    return each;
  };
  report("small statement, launched", "us", "from a graph", medians(launched, replayed));
  report("small statement, in a stream_scope", "us", "outside one", medians(in_scope, launched));
  report("small statement, profiled", "us", "not profiled", medians(profiled, launched));
  require(c(0).item() == static_cast<float>(loops_run * statements), "the loop");
}

/// Each thread has its own arrays, on the CPU.
void time_host_threads() {
  const int statements = is_small ? 100 : 100'000;
  const auto millions_a_second = [&](int count) {
    std::atomic<int> right = 0;
    const auto loop = [&] {
      const cu::device_scope on(cu::device::cpu());
      const auto a = cu::ones(1024), b = cu::ones(1024);
      auto c = cu::zeros(1024);
      for (int statement = 0; statement < statements; ++statement) c = c + a * b;
      right += c(0).item() == static_cast<float>(statements);
    };
    const double seconds = seconds_for([&] {
      std::vector<std::jthread> threads(count);
      for (std::jthread& each : threads) each = std::jthread(loop);
    });
    require(right == count, "a thread's loop");
    return 1e-6 * count * statements / seconds;
  };
  report("small CPU statements, 8 threads", "M/s", "1 thread",
         medians([&] { return millions_a_second(8); }, [&] { return millions_a_second(1); }));
}

void time_copies(std::int64_t size) {
  const auto page_locked = cu::pinned(size), there = cu::empty(size);
  std::vector<float> ordinary(size);
  std::iota(ordinary.begin(), ordinary.end(), 0.0F);
  page_locked.copy_from(ordinary);
  float* const pinned = cu::borrow(page_locked).data();
  const auto rate = [&](const std::function<void()>& copy) { return 4e-9 * size / seconds_for(copy); };
  const auto drivers_rate = [&](float* host, bool uploads) {
    const auto held = cu::borrow(there);
    return rate([&] {
      cu::check(uploads ? CUPRIC_RAW(cuMemcpyHtoDAsync_v2)(held.data(), host, 4 * size, held.stream())
                        : CUPRIC_RAW(cuMemcpyDtoHAsync_v2)(host, held.data(), 4 * size, held.stream()));
    });
  };
  const auto compare = [&](const char* what, float* host, bool uploads, const std::function<void()>& copy) {
    copy();
    require(there(-1).item() == host[size - 1] && host[1] == 1, what);
    report(what + (", " + std::to_string(size >> 18)) + " MiB", "GB/s", "the driver's",
           medians([&] { return rate(copy); }, [&] { return drivers_rate(host, uploads); },
                   host == pinned ? 31 : 7));
  };
  compare("pinned upload", pinned, true, [&] { cu::copy_async(there, page_locked); });
  compare("pinned download", pinned, false, [&] { cu::copy_async(page_locked, there); });
  compare("ordinary upload", ordinary.data(), true, [&] { there.copy_from(ordinary); });
  compare("ordinary download", ordinary.data(), false, [&] { there.copy_to(ordinary); });
}

void time_pipeline() {
  const std::int64_t chunks = 32, chunk = is_small ? 1 << 10 : 1 << 22;
  const auto in = cu::pinned(chunks * chunk), out = cu::pinned(chunks * chunk),
             work = cu::empty(chunks * chunk);
  in.fill(3);
  const auto milliseconds_on = [&](int stream_count) {
    const std::vector<cu::stream> streams(stream_count);
    out.fill(0);
    const double seconds = seconds_for([&] {
      for (std::int64_t number = 0; number < chunks; ++number) {
        const cu::slice part(number * chunk, (number + 1) * chunk);
        const cu::stream_scope on(streams[number % stream_count]);
        cu::copy_async(work(part), in(part));
        work(part) = sqrt(work(part) * work(part) + 16);
        cu::copy_async(out(part), work(part));
      }
    });
    require(cu::min(out).item() == 5 && cu::max(out).item() == 5, "the pipeline");
    return 1e3 * seconds;
  };
  report("upload, compute, download: 1 stream", "ms", "4 streams",
         medians([&] { return milliseconds_on(1); }, [&] { return milliseconds_on(4); }));
}

void compare_profiler_with_events(int log2_size) {
  const int launches = 20;
  const auto a = cu::ones(std::int64_t{1} << log2_size), b = cu::zeros_like(a), c = cu::empty_like(a);
  const auto launch = [&] { c.assign(a * a + sin(b)); };
  const auto loop = [&] {
    for (int done = 0; done < launches; ++done) launch();
  };
  // Work that is queued first keeps the host ahead, so that no time includes a wait for it.
  const auto backlog = cu::empty(is_small ? 1 : 1 << 28);
  const auto get_ahead = [&] { backlog.fill(1), backlog.fill(2); };
  const measure by_profiler = [&] {
    get_ahead();
    return 1e6 / launches * cu::profile(loop).rows().at(0).time.count();
  };
  const measure around_all = [&] {
    get_ahead();
    return 1e6 / launches * cu::elapsed(loop).count();
  };
  std::vector<std::pair<cu::event, cu::event>> pairs(launches);
  const measure around_each = [&] {
    get_ahead();
    for (auto& [start, end] : pairs) start.record(), launch(), end.record();
    double seconds = 0;
    for (const auto& [start, end] : pairs) seconds += cu::elapsed(start, end).count();
    return 1e6 / launches * seconds;
  };
  const std::string name = "profiled kernel, 2^" + std::to_string(log2_size) + " floats";
  report(name, "us", "events, each", medians(by_profiler, around_each));
  report(name, "us", "events, all", medians(by_profiler, around_all));
  require(c(-1).item() == 1, "the profiled kernel");
}

}  // namespace

int main(int argc, char** argv) {
  is_small = argc == 2 && std::string_view(argv[1]) == "--small";
  if (argc != 1 + is_small) {
    std::fputs("usage: cupric_api_bench [--small]\n", stderr);
    return 2;
  }
  std::printf("%s\n", cu::current_device().name().c_str());
  time_small_statements();
  time_host_threads();
  if (cu::current_device().is_gpu()) {
    for (const int log2_size : {22, 24, 27}) time_copies(std::int64_t{1} << (is_small ? 18 : log2_size));
  }
  time_pipeline();
  for (const int log2_size : {20, 22, 24, 26, 28})
    compare_profiler_with_events(log2_size - (is_small ? 14 : 0));
}
