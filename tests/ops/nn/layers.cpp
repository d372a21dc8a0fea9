#include "judge.hpp"

namespace cupric::test {
namespace {

constexpr float infinity = INFINITY;

template <class T>
void expect_rows_and_elements(judge& by) {
  const array<T> x = by.sample<T>({3, 4, 8}, 5), w = by.sample<T>(8), b = by.sample<T>(8);
  const auto [relu, sigmoid, silu, gelu, gelu_tanh] =
      eval(nn::relu(x), nn::sigmoid(x), nn::silu(x), nn::gelu(x),
           nn::gelu(x, {.approximate = nn::approximation::tanh}));
  by.expect(relu, by.call("relu", x));
  by.expect(sigmoid, by.call("sigmoid", x));
  by.expect(silu, by.call("silu", x));
  by.expect(gelu, by.call("gelu", x, "'none'"));
  by.expect(gelu_tanh, by.call("gelu", x, "'tanh'"));
  by.expect(nn::softmax(x), by.call("np.exp", by.call("log_softmax", x, -1)));
  by.expect(nn::log_softmax(x, {.axis = 1}), by.call("log_softmax", x, 1));
  by.expect(nn::layer_norm(x, w, b, {.eps = 0.5}), by.call("layer_norm", x, w, b, "0.5"));
  by.expect(nn::rms_norm(x, w, {.eps = 2}), by.call("rms_norm", x, w, 2));
  const auto variance = from_host({1e-5f, 0.5f, 2.0f, 9.0f}), mean = by.sample(4), gain = by.sample(4);
  by.expect(nn::batch_norm(x, mean, variance, gain, mean),
            by.call("batch_norm", x, mean, variance, gain, mean, "1e-5"));
}

TEST(Layers, AgreeWithTheirDefinitions) {
  judge by;
  expect_rows_and_elements<bfloat16>(by);
  const auto x = by.sample({2, 4, 8, 8}), plane = by.sample({8, 8}), faint = by.sample({4, 8}, 1e-3);
  by.expect(nn::layer_norm(x, plane, plane), by.call("layer_norm", x, plane, plane, "1e-5"));
  by.expect(nn::layer_norm(faint, 1, 0), by.call("layer_norm", faint, "np.ones(8)", "np.zeros(8)", "1e-5"));
  by.expect(nn::rms_norm(faint, 1), by.call("rms_norm", faint, "np.ones(8)", "2**-23"));

  expect_convolutions(by, x, {6, 2, 3, 3}, {.stride = 2, .padding = 1, .groups = 2}, 1);
  by.expect(nn::max_pool(x, 2), by.call("max_pool", x, 2, 2, 0, 1, "False"));
  by.expect(nn::avg_pool(x, 3, {.stride = 2, .padding = 1, .ceil_mode = true}),
            by.call("avg_pool", x, 3, 2, 1, "True", "True"));

  const auto q = by.sample<bfloat16>({4, 8, 16}, 4), k = by.sample<bfloat16>({2, 16, 16}, 4),
             v = by.sample<bfloat16>({2, 16, 8});
  by.expect(nn::attention(q, k, v, {.causal = true}), by.call("attention", q, k, v, "True"), attention_slack);
  EXPECT_TRUE(by.agrees());
}

TEST(Layers, FuseWithTheirNeighbours) {
  const auto x = empty<bfloat16>({512, 768}), w = empty<bfloat16>(768);
  const auto images = empty({8, 16, 32, 32}), c = empty(16);
  const auto expect_one_kernel = [](const explanation& plan) {
    EXPECT_EQ(plan.kernels, 1) << plan;
    EXPECT_EQ(plan.temporaries, 0) << plan;
  };
  expect_one_kernel(explain(nn::gelu(x + w) * nn::silu(x)));
  expect_one_kernel(explain(nn::softmax(x * 2) * w));
  expect_one_kernel(explain(-nn::log_softmax(x + w)));
  expect_one_kernel(explain(nn::relu(nn::layer_norm(x + w, w, w))));
  expect_one_kernel(explain(nn::rms_norm(x, w) + x));
  expect_one_kernel(explain(nn::max_pool(nn::relu(images), 2) + 1));
  // It stores only a factor for each channel.
  EXPECT_LE(explain(nn::relu(nn::batch_norm(images, c, c, c, c) + images)).temporary_bytes, 16 * 4);
}

TEST(Layers, KeepExtremeValuesInRange) {
  const auto x = from_host({-3e38f, 3e38f, 3e38f, -3e38f});
  EXPECT_TRUE(holds(nn::layer_norm(x, 1, 0), {4}, {-1, 1, 1, -1}, 8));
  EXPECT_TRUE(holds(nn::softmax(x), {0, 0.5, 0.5, 0}));
  const auto [gelu, silu] = eval(nn::gelu(x, {.approximate = nn::approximation::tanh}), nn::silu(x));
  EXPECT_EQ(gelu.to_vector(), (std::vector{0.0f, 3e38f, 3e38f, 0.0f}));
  EXPECT_EQ(silu.to_vector(), gelu.to_vector());
}

template <class T>
void expect_gelu_rounded_well(double epsilon) {
  const array<T> all = reinterpret<T>(eval(arange<std::uint16_t>(0xffff))), x = all[isfinite(all)];
  const auto exact = astype<double>(x) * 0.5 * erfc(astype<double>(x) * -std::sqrt(0.5));
  const array<T> got = nn::gelu(x);
  EXPECT_TRUE(allclose(astype<double>(got), exact, {.rtol = 0.55 * epsilon, .atol = 2e-7}));
  EXPECT_TRUE(holds(astype<float>(nn::gelu(astype<T>(from_host({INFINITY, NAN})))), {INFINITY, NAN}));
}

TEST(Layers, GeluOfEveryShortFloatIsWithinItsRounding) {
  expect_gelu_rounded_well<half>(0x1p-10);
  expect_gelu_rounded_well<bfloat16>(0x1p-7);
}

TEST(Layers, TakeEmptyArrays) {
  const auto none = empty({0, 2, 5}), w = empty({3, 2, 2});
  EXPECT_EQ(nn::softmax(empty({3, 0})).shape(), shape(3, 0));
  EXPECT_EQ(nn::layer_norm(empty({3, 0}), 1, 0).shape(), shape(3, 0));
  EXPECT_EQ(nn::conv(none, w).shape(), shape(0, 3, 4));
  EXPECT_EQ(nn::max_pool(none, 2).shape(), shape(0, 2, 2));
  EXPECT_EQ(nn::avg_pool(none, 2).shape(), shape(0, 2, 2));
  EXPECT_TRUE(holds(nn::conv_weight_grad(none, {1, 2, 2}, empty({0, 1, 4})), {1, 2, 2}, {0, 0, 0, 0}));
  EXPECT_EQ(nn::attention(none, none, none).shape(), none.shape());
  EXPECT_TRUE(holds(nn::attention(empty({2, 3}), empty({0, 3}), empty({0, 2})), {2, 2}, {0, 0, 0, 0}));
}

TEST(Layers, BatchNormNeedsNoWeightOrBias) {
  const auto x = from_host({5.0f, 8.0f}, {1, 2}), mean = from_host({1.0f, 2.0f}),
             variance = from_host({3.0f, 8.0f});
  EXPECT_TRUE(holds(nn::batch_norm(x, mean, variance, {.eps = 1}), {1, 2}, {2, 2}, 4));
  EXPECT_EQ(nn::batch_norm(x, mean, variance).shape(), x.shape());
}

TEST(Layers, QuoteWrongShapes) {
  const auto x = empty({2, 4, 5, 5}), w = empty({6, 4, 3, 3}), three = empty(3);
  EXPECT_REFUSED(shape_error, nn::softmax(x, {.axis = 4}), "axis 4");
  EXPECT_REFUSED(shape_error, nn::layer_norm(x, three, 0), "(2, 4, 5, 5)", "(3,)");
  EXPECT_REFUSED(shape_error, nn::rms_norm(three, x), "(2, 4, 5, 5)", "(3,)");
  EXPECT_REFUSED(error, nn::rms_norm(x, 1, {.eps = -1}), ".eps = -1");
  EXPECT_REFUSED(shape_error, nn::batch_norm(x, three, three, 1, 0), "mean of shape (3,)", "(4,)");

  EXPECT_REFUSED(shape_error, nn::conv(three, three), "(3,)", "[batch, channels");
  EXPECT_REFUSED(shape_error, nn::conv(x, w(0)), "(4, 3, 3)", "same number of axes");
  EXPECT_REFUSED(shape_error, nn::conv(x, w, {.groups = 2}), "(2, 4, 5, 5)", "(6, 4, 3, 3)", "4 channels");
  EXPECT_REFUSED(shape_error, nn::conv(x, w, {.groups = 0}), ".groups is 0");
  EXPECT_REFUSED(shape_error, nn::conv(x, w, {.stride = {1, 0}}), ".stride is (1, 0)");
  EXPECT_REFUSED(shape_error, nn::conv(x, w, {.padding = {1, 1, 1}}), ".padding is (1, 1, 1)");
  EXPECT_REFUSED(shape_error, nn::conv(x, w, {.dilation = INT64_MAX}), ".dilation");
  EXPECT_REFUSED(shape_error, nn::conv(x, w, {.dilation = 3}), "spans 7", "has 5");
  EXPECT_REFUSED(shape_error, nn::conv_input_grad(x.shape(), w, x), "needs shape (2, 6, 3, 3)");
  EXPECT_REFUSED(shape_error, nn::conv_weight_grad(x, w.shape(), x), "needs shape (2, 6, 3, 3)");
  EXPECT_REFUSED(shape_error, nn::conv_transpose(x, w), "(6, 4, 3, 3)", "first extent");
  EXPECT_REFUSED(shape_error, nn::conv_transpose(x, w(S(4)), {.output_padding = 1}),
                 ".output_padding is (1,)");
  EXPECT_REFUSED(shape_error, nn::conv_transpose(x, w(S(4)), {.padding = 4}), "cuts 4", "7 results");
  EXPECT_REFUSED(shape_error, nn::max_pool(x, 6), "(2, 4, 5, 5)", "(6,)");
  EXPECT_REFUSED(shape_error, nn::max_pool(x(0), {2, 2}), "(4, 5, 5)", "add a batch axis");
  EXPECT_REFUSED(shape_error, nn::avg_pool(x(0), {2, 2}), "(4, 5, 5)", "add a batch axis");
  EXPECT_REFUSED(shape_error, nn::avg_pool(x, 3, {.padding = 2}), "half of the window");

  EXPECT_REFUSED(shape_error, nn::attention(x, w, w), "(2, 4, 5, 5)", "(6, 4, 3, 3)", "same width");
  EXPECT_REFUSED(shape_error, nn::attention(x, x, w), "only in width");
  EXPECT_REFUSED(shape_error, nn::attention(x, x(S(), S(3)), x(S(), S(3))), "(2, 3, 5, 5)", "multiple");
  EXPECT_REFUSED(shape_error, nn::attention(w, w(S(2)), w(S(2))), "before the heads");
  EXPECT_REFUSED(shape_error, nn::attention(three, three, three), "2 to 7 axes");
  EXPECT_REFUSED(shape_error, nn::attention(x, x, x, {.mask = three}), "(3,)", "(2, 4, 5, 5)");
  EXPECT_REFUSED(error, nn::attention(x, x, x, {.scale = infinity}), ".scale = inf");
}

TEST(Attention, ReadsAGrowingCacheInPlaceWithNoNewKernel) {
  constexpr int heads = 2, longest = 2100, width = 32;
  judge by;
  const auto q = by.sample<bfloat16>({2 * heads, 1, width}),
             cache = by.sample<bfloat16>({2, heads, longest, width});
  const auto attend = [&](int length) {
    const auto seen = cache(S(), S(), S(length));
    return nn::attention(q, seen(0), seen(1), {.causal = true});
  };
  attend(2);
  const std::int64_t kernels = detail::current_statistics().kernels_needed;
  for (const int length : {3, 4, 9, 31, 64, 129, 511, 512, 1023, 1025, 2048, longest}) attend(length);
  EXPECT_EQ(detail::current_statistics().kernels_needed, kernels);
  EXPECT_LT(scratch_bytes([&] { return attend(longest); }), cache(0).size() * 2 / 2);
}

// The sweeps.

TEST(Sweep, RowsAndElementsOfEveryType) {
  judge by;
  expect_rows_and_elements<half>(by);
  expect_rows_and_elements<float>(by);
  expect_rows_and_elements<double>(by);
  EXPECT_TRUE(by.agrees());
}

/// Half of them lie with their axes in reverse.
template <class T>
array<T> sample_in_any_layout(judge& by, shape extents, double spread = 1) {
  if (by.between(0, 1) == 0) return by.sample<T>(extents, spread);
  std::reverse(&extents[0], &extents[0] + extents.size());
  return transpose(by.sample<T>(extents, spread));
}

template <class T>
void sweep_windows(judge& by, int cases) {
  for (int number = 0; number < cases; ++number) {
    const routed route(
        {.panel_size = by.between(0, 1) ? 1 << 24 : by.between(1, 2000), .uses_cudnn = number % 2 == 0});
    const int rank = by.between(1, 3), groups = by.between(1, 3),
              most = by.between(0, 4) == 0 ? 1 : 5 - rank / 2;
    shape filters{groups * by.between(1, 3), by.between(1, 3)}, input{by.between(1, 3), groups * filters[1]};
    nn::conv_options how{{}, {}, {}, groups};
    shape window, pool_padding, output_padding;
    bool transposes = true;
    for (int axis = 0; axis < rank; ++axis) {
      const int taps = by.between(1, most), stride = by.between(1, most), dilation = by.between(1, 3),
                padding = by.between(0, most - 1), span = (taps - 1) * dilation + 1;
      filters.push_back(taps), window.push_back(taps), input.push_back(span + by.between(0, 24 / rank - 3));
      how.stride.push_back(stride), how.padding.push_back(padding), how.dilation.push_back(dilation);
      pool_padding.push_back(std::min(padding, taps / 2));
      output_padding.push_back(by.between(0, std::max(stride, dilation) - 1));
      transposes &= input[-1] >= stride;
    }
    const array<T> x = sample_in_any_layout<T>(by, input);
    expect_convolutions(by, x, filters, how, transposes ? output_padding : shape());
    const detail::flag ceil = by.between(0, 1) == 1, counts = by.between(0, 1) == 1;
    by.expect(nn::max_pool(x, window, {how.stride, pool_padding, how.dilation, ceil}),
              by.call("max_pool", x, window, how.stride, pool_padding, how.dilation, ceil));
    by.expect(nn::avg_pool(x, window, {how.stride, pool_padding, ceil, counts}),
              by.call("avg_pool", x, window, how.stride, pool_padding, ceil, counts));
  }
}

/// In parts, since on a GPU compiling takes nearly all the time.
class Seeded : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Sweep, Seeded, testing::Range(1, 7));

TEST_P(Seeded, ConvolutionsAndPools) {
  judge by(GetParam());
  sweep_windows<double>(by, case_count(4));
  GetParam() % 2 ? sweep_windows<half>(by, case_count(2)) : sweep_windows<float>(by, case_count(2));
  EXPECT_TRUE(by.agrees());
}

TEST(Sweep, PointwiseAndMostlyPaddedConvolutions) {
  judge by;
  const routed route({.panel_size = 1, .uses_cudnn = false});
  expect_convolutions(by, by.sample<double>({3, 5, 4, 4}), {2, 5, 1, 1}, {});
  // Most windows lie wholly in the padding.
  expect_convolutions(by, by.sample<double>({1, 2, 2, 3}), {3, 2, 2, 2}, {.padding = 20, .dilation = 9});
  EXPECT_TRUE(by.agrees());
}

template <class T>
void sweep_attention(judge& by, int cases) {
  for (int number = 0; number < cases; ++number) {
    const routed route(
        {.panel_size = by.between(0, 1) ? 1 << 24 : 1, .uses_attention_kernels = number % 3 != 0});
    const auto length = [&] { return by.between(1, std::array{4, 20, 300}[by.between(0, 2)]); };
    const int batch = by.between(1, 2), shared = by.between(1, 2), heads = shared * by.between(1, 3);
    const int queries = length(), keys = length(), width = by.between(1, 9), key_batch = by.between(1, batch);
    const array<T> q = sample_in_any_layout<T>(by, {batch, heads, queries, width}, 3),
                   k = sample_in_any_layout<T>(by, {key_batch, shared, keys, width}, 3),
                   v = sample_in_any_layout<T>(by, {key_batch, shared, keys, by.between(1, 9)});
    const detail::flag causal = by.between(0, 1) == 1;
    const auto bias = by.sample({by.between(0, 1) ? heads : 1, by.between(0, 1) ? queries : 1, keys});
    const array<float> hiding = where(bias > 0, bias, -infinity);
    if (const int kind = by.between(0, 2); kind == 0) {
      by.expect(nn::attention(q, k, v, {.causal = causal}), by.call("attention", q, k, v, causal),
                attention_slack);
    } else if (kind == 1) {
      by.expect(nn::attention(q, k, v, {.causal = causal, .scale = -0.25, .mask = bias > 0}),
                by.call("attention", q, k, v, causal, "-0.25", bias > 0), attention_slack);
    } else {
      by.expect(nn::attention(q, k, v, {.causal = causal, .mask = hiding}),
                by.call("attention", q, k, v, causal, "None", hiding), attention_slack);
    }
  }
}

TEST_P(Seeded, Attention) {
  judge by(GetParam());
  sweep_attention<double>(by, case_count(6));
  sweep_attention<half>(by, case_count(3));
  EXPECT_TRUE(by.agrees());
}

TEST(Sweep, AttentionBroadcastsItsHeadsAndBatch) {
  judge by;
  const auto q = by.sample({2, 1, 3, 2, 2, 5, 4}), k = by.sample({3, 1, 2, 1, 6, 4});
  by.expect(nn::attention(q, k, k), by.call("attention", broadcast_to(q, {2, 3, 3, 2, 2, 5, 4}), k, k));
  const auto x = by.sample({7, 4}), heads = by.sample({3, 7, 4});
  by.expect(nn::attention(x, x, x), by.call("attention", x, x, x));
  by.expect(nn::attention(x, heads, heads), by.call("attention", broadcast_to(x, {3, 7, 4}), heads, heads));
  by.expect(nn::attention(heads, x, x), by.call("attention", heads, x(newaxis), x(newaxis)));
  EXPECT_TRUE(by.agrees());
}

TEST(Sweep, HiddenRowsAndNaN) {
  for (const int queries : {2, 6}) {
    const auto q = ones({queries, 2}), v = from_host({1.0f, 3.0f}, {2, 1});
    const auto sees = arange(queries)(S(), newaxis) > 0;
    EXPECT_TRUE(holds(nn::attention(q, ones({2, 2}), v, {.mask = sees})(S(2), 0), {0, 2}));
    EXPECT_TRUE(holds(nn::attention(q(S(), S(0)), ones({2, 0}), v)(S(2), 0), {2, 2}));
    const auto k = from_host({0.0f, 0.0f, NAN, 0.0f}, {2, 2});
    const auto last = nn::attention(q, k, v, {.causal = true})(S(-2, {}), 0).to_vector();
    EXPECT_EQ(last[0], 1);
    EXPECT_TRUE(std::isnan(last[1]));
  }
  EXPECT_TRUE(std::isnan(nn::max_pool(from_host({1.0f, NAN}, {1, 1, 2}), 2).item()));
  EXPECT_TRUE(std::isnan(nn::relu(from_host({NAN})).item()));
}

TEST(Sweep, SixteenBitSumsPassThroughLargerValues) {
  // The dot products are 720,000, and the gradient's first panels sum to more than 65,504.
  const auto x = full<half>({6, 8}, 300);
  EXPECT_TRUE(all(nn::attention(x, x, x) == 300).item());
  const routed route({.panel_size = 1, .uses_cudnn = false});
  const auto signs = reshape(astype<half>(where(arange(64) < 33, 256, -256)), {1, 1, 64});
  EXPECT_EQ(nn::conv_weight_grad(full<half>({1, 1, 64}, 64), {1, 1, 1}, signs).item(), 32768);
}

TEST(Sweep, ScratchMemoryIsBounded) {
  const routed route({.panel_size = 1 << 14, .uses_cudnn = false});
  judge by;
  const auto of_attention = [&](int length) {
    const auto x = by.sample({length, 4});
    const auto near = abs(arange(length)(S(), newaxis) - arange(length)) < 100;
    return scratch_bytes([&] { return nn::attention(x, x, x, {.mask = near}); });
  };
  EXPECT_LT(of_attention(1024), 2.2 * of_attention(512));

  // One image's columns would take 4 MiB.
  const auto x = by.sample({1, 4, 104, 104}), w = by.sample({4, 4, 5, 5});
  constexpr int allowed = 3 * sizeof(float) << 14;
  EXPECT_LT(scratch_bytes([&] { return nn::conv(x, w, {.padding = 2}); }), allowed);
  EXPECT_LT(scratch_bytes([&] { return nn::conv_transpose(x, w, {.stride = 2}); }), allowed);
  EXPECT_LT(scratch_bytes([&] { return nn::conv_weight_grad(x, w.shape(), x, {.padding = 2}); }), allowed);
  const nn::conv_options sparse{.padding = 5000, .dilation = 2500};
  EXPECT_LT(scratch_bytes([&] { return nn::conv(x(S(), S(), S(8), S(8)), w, sparse); }), allowed);
}

}  // namespace
}  // namespace cupric::test
