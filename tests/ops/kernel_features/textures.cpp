#include <bit>

#include "ops/kernel/kernel_checks.hpp"

// clang-format off
CUPRIC_DEVICE_CODE(
  enum class sampled_by { tex1d, tex2d, tex3d, fetch, layered1d, layered2d, cubemap, level };

  template <class T>
  __global__ void sample_each(cudaTextureObject_t t, sampled_by function, cu::span<const float, 2> at, cu::span<T> out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= out.size()) return;
    const float x = at(i, 0), y = at(i, 1 % at.extent(1)), z = at(i, 2 % at.extent(1));
    switch (function) {
      case sampled_by::tex1d: out[i] = tex1D<T>(t, x); break;
      case sampled_by::tex2d: tex2D(&out[i], t, x, y); break;
      case sampled_by::tex3d: out[i] = tex3D<T>(t, x, y, z); break;
      case sampled_by::fetch: tex1Dfetch(&out[i], t, int(x)); break;
      case sampled_by::layered1d: out[i] = tex1DLayered<T>(t, x, int(y)); break;
      case sampled_by::layered2d: out[i] = tex2DLayered<T>(t, x, y, int(z)); break;
      case sampled_by::cubemap: out[i] = texCubemap<T>(t, x, y, z); break;
      case sampled_by::level: out[i] = tex1DLod<T>(t, x, 2); break;
    }
  }
  __global__ void gather_four(cudaTextureObject_t t, float x, float y, int4* out) { *out = tex2Dgather<int4>(t, x, y, 1); }
  __global__ void add_first_texel(cudaTextureObject_t t, float* total) { *total += tex2D<float>(t, 0, 0); }
)
// clang-format on

namespace cupric::test {
namespace {

using enum sampled_by;
using u8 = std::uint8_t;

template <class T = float>
array<T> sampled(const auto& t, sampled_by function, const array<float>& at) {
  const auto out = empty<T>(at.shape()[0]);
  launch<sample_each<T>>(cover(out.size()), t, function, at, out);
  return out;
}

/// `axes` coordinates for each sample.
template <class T = float>
array<T> sampled(const auto& t, sampled_by function, int axes, const std::vector<float>& at) {
  return sampled<T>(t, function, from_host(at, {-1, axes}));
}

std::int64_t bytes_used() { return synchronize(), memory_pool().statistics().bytes_used; }

TEST(Textures, RunTheLastAxisAlongX) {
  EXPECT_TRUE(holds(sampled(texture<float, 2>(counting({3, 5})), tex2d, 2, {4.5, 0, 0, 2.9f, -7, 1, 99, 99}),
                    {4, 10, 5, 14}));
  EXPECT_TRUE(holds(sampled(texture<float, 3>(counting({2, 3, 5})), tex3d, 3, {1, 2, 0, 0, 0, 1}), {11, 15}));
  EXPECT_TRUE(holds(sampled(texture<float, 2>(transpose(counting({3, 5})) * 2), tex2d, 2, {2, 1}), {22}));
}

TEST(Textures, FollowTheirAddressModes) {
  const auto x = counting(4) + 1;
  const std::vector<float> at{-0.3f, 0.3f, 1.1f, 1.9f};
  const auto with = [&](address mode) {
    return sampled(texture<float>(x, {.address = mode, .normalized = true}), tex1d, 1, at);
  };
  EXPECT_TRUE(holds(with(address::clamp), {1, 2, 4, 4}));
  EXPECT_TRUE(holds(with(address::border), {0, 2, 0, 0}));
  EXPECT_TRUE(holds(with(address::wrap), {3, 2, 1, 4}));
  EXPECT_TRUE(holds(with(address::mirror), {2, 2, 4, 1}));
  const texture<float, 2> cylinder(counting({2, 4}),
                                   {.address = {address::wrap, address::border}, .normalized = true});
  EXPECT_TRUE(holds(sampled(cylinder, tex2d, 2, {1.3f, 0.6f, 0.3f, 1.2f}), {5, 0}));
}

TEST(Textures, InterpolateInStepsOfA256th) {
  const texture<float> ramp(from_host({256.0f, 512.0f}),
                            {.filter = filter::linear, .address = address::border});
  EXPECT_TRUE(
      holds(sampled(ramp, tex1d, 1, {0.5, 1, 0.6f, 0.501f, 0, 2.25}), {256, 384, 282, 256, 128, 128}));
  EXPECT_TRUE(holds(sampled(ramp, level, 1, {1}), {384}));
}

template <class T>
float filtered(const std::vector<T>& corners, std::vector<float> in_256ths) {
  for (float& each : in_256ths) each = 0.5f + each / 256;
  const texture_options options{.filter = filter::linear, .normalized_values = std::is_integral_v<T>};
  if (corners.size() == 8)
    return sampled(texture<T, 3>(from_host(corners, {2, 2, 2}), options), tex3d, 3, in_256ths).item();
  return sampled(texture<T, 2>(from_host(corners, {2, 2}), options), tex2d, 2, in_256ths).item();
}

/// An H200 gave these, and the textbook's formula gives others.
TEST(Textures, RoundAsTheHardwareDoes) {
  SKIP_UNLESS(!on_gpu() || current_device().capability().major == 9, "needs the CPU or a Hopper card");
  EXPECT_EQ(filtered<float>({0x1.d6f29ap-9, 0x1.19f816p-6, 0x1.5b982ap+5, -0x1.20499cp+2}, {243, 3}),
            -0x1.2ac386p-5f);
  EXPECT_EQ(filtered<float>({-0x1.482d4ep-5, -0x1.2ab650p-11, -0x1.af7ad4p-14, 0x1.237732p+11,
                             -0x1.0ca64ep+10, 0x1.05c84ap+4, -0x1.df1d3ep+8, 0x1.e8984ap+5},
                            {58, 79, 20}),
            0x1.7c30a6p+6f);
  EXPECT_EQ(
      filtered<half>({half(-0x1.678p-5), half(0x1.edp-8), half(0x1.ff8p-10), half(0x1.048p-1)}, {72, 233}),
      0x1.098p-3f);
  EXPECT_EQ(filtered<u8>({196, 136, 5, 7}, {36, 156}), 19661 / 65535.0f);
  EXPECT_EQ(filtered<std::int8_t>({-22, 32, 61, -65}, {99, 4}), -317 / 32767.0f);
  EXPECT_EQ(filtered<std::int16_t>({-27485, -17714, 8626, 6805}, {12, 188}), -915 / 32767.0f);
  EXPECT_EQ(filtered<float>({256, 0, 0, 0, 0, 0, 0, 0}, {-445, 218, -452}), 38);
  const texture<float> ramp(counting(1000) + 1, {.filter = filter::linear, .normalized = true});
  EXPECT_EQ(sampled(ramp, tex1d, 1, {0x1.27a8b8p-1}).item(), 147957 / 256.0f);
}

TEST(Textures, TakeVectorsOrAnAxisOfChannels) {
  const auto picture = counting<u8>({2, 3, 4});
  EXPECT_TRUE(holds(reinterpret<u8>(sampled<uchar4>(texture<uchar4, 2>(picture), tex2d, 2, {1, 1})),
                    {16, 17, 18, 19}));
  const texture<uchar4, 2> scaled(reinterpret<uchar4>(picture), {.normalized_values = true});
  EXPECT_TRUE(holds(reinterpret<float>(sampled<float4>(scaled, tex2d, 2, {1, 0})),
                    {4 / 255.0f, 5 / 255.0f, 6 / 255.0f, 7 / 255.0f}));
  const texture<float2> pairs(reinterpret<float2>(counting(4)), {.filter = filter::linear});
  EXPECT_TRUE(holds(reinterpret<float>(sampled<float4>(pairs, tex1d, 1, {1})), {1, 2, 0, 0}));
  const auto small = from_host<std::int8_t>({-128, -5, 127});
  EXPECT_TRUE(holds(sampled<int>(texture<std::int8_t>(small), fetch, 1, {0, 1}), {-128, -5}));
  EXPECT_TRUE(
      holds(sampled(texture<std::int8_t>(small, {.normalized_values = true}), fetch, 1, {0, 2}), {-1, 1}));
}

TEST(Textures, OfOneAxisServeBothFetchesAndSamples) {
  for (const filter mode : {filter::nearest, filter::linear}) {
    const texture<float> line(counting(5) + 1, {.filter = mode});
    line.assign(counting(5) + 10);
    EXPECT_TRUE(holds(sampled(line, fetch, 1, {-1, 0, 4, 5}), {0, 10, 14, 0}));
    EXPECT_TRUE(holds(sampled(line, tex1d, 1, {-1, 2.5, 9}), {10, 12, 14}));
  }
  const texture<float> long_line(counting(200'000));
  EXPECT_TRUE(holds(sampled(long_line, fetch, 1, {199'999}), {199'999}));
  EXPECT_FAULT(sampled(long_line, tex1d, 1, {0}), "only tex1Dfetch", "131072");
  EXPECT_FAULT(sampled(texture<float>(surface<float>(ones(4))), fetch, 1, {0}),
               "tex1Dfetch cannot read a surface");
}

TEST(Textures, ServeKernelsThatNvccCompiled) {
  NEEDS_GPU();
  const auto plain = kernel_module::from_source(R"(
    #undef tex1D
    #undef tex1Dfetch
    __global__ void both(cudaTextureObject_t a, cudaTextureObject_t b, float* out) {
      out[0] = tex1Dfetch<float>(a, 3), out[1] = tex1D<float>(b, 2);
    })");
  const auto out = zeros(2);
  plain.kernel<void(cudaTextureObject_t, cudaTextureObject_t, float*)>("both").launch(
      {}, texture<float>(counting(4)), texture<float>(counting(4), {.filter = filter::linear}), out);
  EXPECT_TRUE(holds(out, {3, 1.5}));
}

TEST(Textures, HaveLayersCubeFacesAndGathers) {
  const texture_options layers{.filter = filter::linear, .layout = texture_layout::layered};
  EXPECT_TRUE(
      holds(sampled(texture<float, 2>(counting({3, 2}), layers), layered1d, 2, {1, 1, 0, 7}), {2.5, 4}));
  EXPECT_TRUE(holds(
      sampled(texture<float, 3>(counting({3, 2, 2}), layers), layered2d, 3, {1, 1, 1, 0, 0, -1}), {5.5, 8}));
  const texture<float, 3> cube(counting({6, 2, 2}), {.layout = texture_layout::cubemap});
  EXPECT_TRUE(holds(sampled(cube, cubemap, 3, {2, 1, 1, -2, 1, 1, 1, 2, 1, 1, -2, 1, 1, 1, 2, 1, 1, -2}),
                    {0, 5, 11, 13, 17, 20}));
  const auto four = zeros<int>(4);
  launch<gather_four>({}, texture<int2, 2>(counting<int>({3, 3, 2})), 1.2f, 2.0f, reinterpret<int4>(four));
  EXPECT_TRUE(holds(four, {13, 15, 9, 7}));
}

TEST(Textures, RefuseWhatNoGpuDoes) {
  using plane = texture<float, 2>;
  EXPECT_REFUSED(shape_error, plane(ones(4)), "rank 2", "(4,)");
  EXPECT_REFUSED(shape_error, (texture<float4, 2>(ones({2, 2, 3}))), "(2, 2, 3)", "4 channels");
  EXPECT_REFUSED(shape_error, plane(ones({0, 4})), "no texels");
  EXPECT_REFUSED(shape_error, plane(broadcast_to(ones(1), {1, 140'000})), "the largest is (65536, 131072)");
  EXPECT_REFUSED(shape_error, (texture<float, 3>(ones({6, 2, 3}), {.layout = texture_layout::cubemap})),
                 "(6, n, n)");
  EXPECT_REFUSED(shape_error, plane(ones({2, 2})).assign(ones({2, 3})), "(2, 3)", "(2, 2)");
  EXPECT_REFUSED(error, plane(ones({2, 2}), {.address = address::wrap}), "set .normalized");
  EXPECT_REFUSED(error, plane(ones({2, 2}), {.normalized_values = true}), "8 or 16 bits");
  EXPECT_REFUSED(error, texture<u8>(ones<u8>(2), {.filter = filter::linear}), "set .normalized_values");
  EXPECT_REFUSED(error, texture<float>(ones(200'000), {.filter = filter::linear}), "only tex1Dfetch");
  EXPECT_REFUSED(error, plane().resource(), "no texels");
}

TEST(Textures, ReportAWrongFunctionOnTheCpu) {
  SKIP_UNLESS(!on_gpu(), "a GPU gives garbage");
  EXPECT_FAULT(sampled(texture<float, 3>(ones({2, 2, 2})), tex2d, 2, {0, 0}), "tex2D", "use tex3D");
  EXPECT_FAULT(sampled(surface<float, 2>(ones({2, 2})), tex2d, 2, {0, 0}), "a surface", "surf2Dread");
  EXPECT_FAULT(sampled(texture<u8>(ones<u8>(2)), tex1d, 1, {0}), "gives integers", ".normalized_values");
  EXPECT_FAULT(sampled(0, tex1d, 1, {0}), "object 0");
}

TEST(Textures, CopyTheirTexelsInOrderAcrossStreams) {
  const auto x = ones({512, 512}), total = zeros(1);
  const texture<float, 2> t(x);
  x.fill(100);
  const stream writing, reading;
  for (int turn = 2; turn < 40; ++turn) {
    {
      const stream_scope on(reading);
      launch<add_first_texel>({}, t, total);
    }
    const stream_scope on(writing);
    t.assign(full({512, 512}, static_cast<float>(turn)));
  }
  EXPECT_EQ(total.item(), 38 * 39 / 2);
}

TEST(Textures, LiveAsLongAsTheirGraphs) {
  const auto x = ones({64, 64}), total = zeros(1);
  const std::int64_t before = bytes_used();
  {
    texture<float, 2> older(x * 100), unused(x);
    synchronize();
    const graph recorded = capture([&] {
      unused = {};
      launch<add_first_texel>({}, older, total);
      launch<add_first_texel>({}, texture<float, 2>(x), total);
    });
    older = {};
    recorded.launch();
    x.fill(5);
    recorded.launch();
    EXPECT_EQ(total.item(), 206);
    EXPECT_GE(bytes_used() - before, 2 * 64 * 64 * 4);
  }
  EXPECT_EQ(bytes_used(), before);
}

TEST(Textures, AreCapturedByLambdasWhoseExpressionsKeepTheirValues) {
  const texture<float> ramp(from_host({0.0f, 256.0f}), {.filter = filter::linear});
  const auto steps = [&] {
    return tabulate(256, CUPRIC_LAMBDA((ramp), (int i) { return tex1D<float>(ramp, 0.5f + i / 256.0f); }));
  };
  const auto before = steps();
  ramp.assign(steps()(S(64, 192, 64)) * 4);
  EXPECT_TRUE(follows(before, 256, [](auto i) { return i; }));
  EXPECT_TRUE(follows(steps(), 256, [](auto i) { return 256 + i; }));
}

TEST(Textures, CountTowardsThePoolsLimit) {
  const auto x = eval(counting({256, 256})), total = zeros(1);
  const std::int64_t before = bytes_used(), each = 256 * 256 * 4;
  memory_pool().set_limit(before + 3 * each / 2);
  for (int turn = 0; turn < 20; ++turn)
    EXPECT_NO_THROW(launch<add_first_texel>({}, texture<float, 2>(x), total));
  const texture<float, 2> kept(x);
  EXPECT_EQ(bytes_used() - before, each);
  EXPECT_REFUSED(out_of_memory, (texture<float, 2>(x)), "limit");
  memory_pool().set_limit({});
}

/// How many of many samples differ between the devices, by more than `tolerance` times the largest texel.
template <class T, int Rank>
std::int64_t disagreements(const array<T>& texels, const texture_options& options, double tolerance = 0) {
  const device_scope on_host(device::cpu());
  array<float> at = rand({20'000, Rank}) * 3 - 1;
  for (int axis = 0; axis < Rank && !options.normalized; ++axis)
    at(S(), axis) *= texels.shape()[Rank - 1 - axis];
  const auto function = static_cast<sampled_by>(Rank - 1);
  const auto on_cpu = sampled(texture<T, Rank>(texels.to(device::cpu()), options), function, at);
  const device_scope on_card(texels.device());
  const auto on_gpu = sampled(texture<T, Rank>(texels, options), function, at.to(texels.device()));
  return sum(!(abs(on_cpu - on_gpu.to(device::cpu())) <= tolerance)).item();
}

template <class T>
void expect_agreement(const shape& line, const shape& plane, const shape& volume) {
  const auto texels = [](const shape& extents) -> array<T> {
    if constexpr (std::is_integral_v<T>) return astype<T>(astype<int>(rand(extents) * 65536));
    return astype<T>(rand(extents) * 2 - 1);
  };
  for (const filter mode : {filter::nearest, filter::linear}) {
    for (const address edge : {address::wrap, address::clamp, address::mirror, address::border}) {
      for (const bool normalized : {true, false}) {
        if (!normalized && (edge == address::wrap || edge == address::mirror)) continue;
        const texture_options options{mode, edge, normalized, std::is_integral_v<T>};
        SCOPED_TRACE(testing::Message()
                     << typeid(T).name() << ' ' << line << ' ' << int(mode) << int(edge) << normalized);
        EXPECT_EQ((disagreements<T, 1>(texels(line), options)), 0);
        EXPECT_EQ((disagreements<T, 2>(texels(plane), options)), 0);
        // Of floats, a few samples in a thousand differ in their last place.
        const double last_place = std::is_integral_v<T> ? 0 : sizeof(T) == 2 ? 0x1p-11 : 0x1p-24;
        EXPECT_EQ((disagreements<T, 3>(texels(volume), options, last_place)), 0);
      }
    }
  }
}

TEST(Textures, GiveTheSameValuesOnBothDevices) {
  SKIP_UNLESS(on_gpu() && current_device().capability().major == 9, "needs a Hopper card");
  expect_agreement<float>(37, {13, 101}, {5, 7, 11});
  expect_agreement<float>(131'072, {3, 20'000}, {2, 9000, 3});
  expect_agreement<half>(8192, {8193, 2}, {4, 4, 4});
  expect_agreement<u8>(32'768, {1, 1}, {3, 1, 2});
  expect_agreement<std::int8_t>(32'769, {9, 9}, {3, 3, 3});
  expect_agreement<std::int16_t>(1, {64, 64}, {8, 8, 8});
}

}  // namespace
}  // namespace cupric::test
