// Times graphs, copies, streams and the profiler, each beside what it is meant to match or beat. Every
// figure is the median of seven runs after a warm-up, and every row checks its answer.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cupric/cupric.hpp>
#include <cupric/raw.hpp>
#include <functional>
#include <numeric>
#include <string_view>

namespace cu = cupric;

// As in cuda.h, which building does not need.
enum driver_status : int {};
driver_status cuMemcpyHtoDAsync_v2(void*, const void*, std::size_t, CUstream_st*);
driver_status cuMemcpyDtoHAsync_v2(void*, const void*, std::size_t, CUstream_st*);

namespace {

bool is_small = false;

double median(const std::function<double()>& measure) {
  measure();
  std::vector<double> figures(is_small ? 1 : 7);
  std::generate(figures.begin(), figures.end(), measure);
  std::sort(figures.begin(), figures.end());
  return figures[figures.size() / 2];
}

/// By the host's clock, until the device has finished.
double seconds_for(const std::function<void()>& work) {
  return median([&] {
    cu::synchronize();
    const auto start = std::chrono::steady_clock::now();
    work();
    cu::synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  });
}

void report(const char* name, double ours, const char* unit, const char* other_name, double other) {
  std::printf("%-34s %9.2f %-5s %-22s %9.2f  ratio %.3f\n", name, ours, unit, other_name, other,
              ours / other);
}

void require(bool is_right, const char* what) {
  if (!is_right) throw std::runtime_error(std::string(what) + " gave a wrong answer");
}

void time_small_statements() {
  const int statements = 100, rounds = is_small ? 1 : 100;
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
  const double launched = microseconds_each(loop);
  report("small statement, launched", launched, "us", "from a graph",
         microseconds_each([&] { captured.launch(); }));
  {
    const cu::stream_scope on{cu::stream()};
    report("small statement, in a stream_scope", microseconds_each(loop), "us", "outside one", launched);
  }
  double profiled = 0;
  static_cast<void>(cu::profile([&] { profiled = microseconds_each(loop); }));
  report("small statement, profiled", profiled, "us", "not profiled", launched);
  require(c(0).item() == static_cast<float>(loops_run * statements), "the loop");
}

void time_copies(std::int64_t size) {
  const auto page_locked = cu::pinned(size), there = cu::empty(size);
  std::vector<float> ordinary(size);
  std::iota(ordinary.begin(), ordinary.end(), 0.0F);
  page_locked.copy_from(ordinary);
  const auto rate = [&](const std::function<void()>& copy) { return 4e-9 * size / seconds_for(copy); };
  const auto drivers_rate = [&](float* host, bool uploads) {
    const auto held = cu::borrow(there);
    return rate([&] {
      cu::check(uploads ? CUPRIC_RAW(cuMemcpyHtoDAsync_v2)(held.data(), host, 4 * size, held.stream())
                        : CUPRIC_RAW(cuMemcpyDtoHAsync_v2)(host, held.data(), 4 * size, held.stream()));
    });
  };
  const auto compare = [&](const char* what, float* host, bool uploads, const std::function<void()>& copy) {
    const double ours = rate(copy);
    require(there(-1).item() == host[size - 1] && host[1] == 1, what);
    report((what + std::string(", ") + std::to_string(size >> 18) + " MiB").c_str(), ours, "GB/s",
           "the driver's", drivers_rate(host, uploads));
  };
  float* const pinned = cu::borrow(page_locked).data();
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
  const double serial = milliseconds_on(1);
  report("upload, compute, download: 1 stream", serial, "ms", "4 streams", milliseconds_on(4));
}

void compare_profiler_with_events(int log2_size) {
  const int launches = 20;
  const auto a = cu::ones(std::int64_t{1} << log2_size), b = cu::zeros_like(a), c = cu::empty_like(a);
  const auto loop = [&] {
    for (int launch = 0; launch < launches; ++launch) c.assign(a * a + sin(b));
  };
  const double by_events = median([&] { return cu::elapsed(loop).count(); });
  const double by_profiler = median([&] { return cu::profile(loop).rows().at(0).time.count(); });
  require(c(-1).item() == 1, "the profiled kernel");
  report(("profiled kernel, 2^" + std::to_string(log2_size) + " floats").c_str(),
         1e6 * by_profiler / launches, "us", "by events", 1e6 * by_events / launches);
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
  if (cu::current_device().is_gpu()) {
    for (const int log2_size : {22, 24, 27}) time_copies(std::int64_t{1} << (is_small ? 18 : log2_size));
  }
  time_pipeline();
  for (const int log2_size : {20, 22, 24, 26, 28})
    compare_profiler_with_events(log2_size - (is_small ? 14 : 0));
}
