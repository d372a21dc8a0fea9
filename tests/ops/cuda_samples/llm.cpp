// Kernels in the style of code that trains language models.
#include <algorithm>

#include "sample.hpp"

// After cupric's own headers, as in a user's program.
#include "llm/layers.cuh"
#include "llm/training.cuh"

namespace cupric::test {
namespace {

/// One step of a 16-bit float.
constexpr double bfloat16_step = 0x1p-7, half_step = 0x1p-10;

/// Exact in both 16-bit formats.
values activations(std::size_t count, unsigned seed = 1) { return draws(count, -4, 4, 1.0 / 16, seed); }

double sum_over(std::size_t count, const std::function<double(std::size_t)>& term) {
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

values softmax_of_rows(const values& x, std::size_t width) {
  values sums = tabulated(x.size() / width, [&](auto row) {
    return sum_over(width, [&](auto j) { return std::exp(x[row * width + j]); });
  });
  return tabulated(x.size(), [&](auto i) { return std::exp(x[i]) / sums[i / width]; });
}

const sample layers("llm/layers.cuh", {.tolerance = bfloat16_step});

TEST(Llm, Encoder) {
  const values tokens = draws(10, 0, 19), of_tokens = activations(20 * 64),
               of_places = activations(10 * 64, 2);
  const auto out = zeros<bfloat16>(10 * 64);
  sample("llm/layers.cuh")
      .run<encoder_forward>({.threads = 32, .blocks = 3}, out, array_of<int>(tokens),
                            array_of<bfloat16>(of_tokens), array_of<bfloat16>(of_places), 10, 64);
  EXPECT_TRUE(near(
      out, tabulated(640, [&](auto i) { return of_tokens[tokens[i / 64] * 64 + i % 64] + of_places[i]; })));
}

TEST(Llm, LayerNorm) {
  const values x = activations(7 * 100), weight = activations(100, 2), bias = activations(100, 3);
  const auto out = zeros<bfloat16>(700);
  const auto means = zeros<float>(7), scales = zeros<float>(7);
  layers.run<layernorm_forward>({.threads = 128, .blocks = 2}, out, means, scales, array_of<bfloat16>(x),
                                array_of<bfloat16>(weight), array_of<bfloat16>(bias), 7, 100);
  const values mean =
      tabulated(7, [&](auto row) { return sum_over(100, [&](auto j) { return x[100 * row + j]; }) / 100; });
  const values scale = tabulated(7, [&](auto row) {
    return 1 /
           std::sqrt(sum_over(100, [&](auto j) { return std::pow(x[100 * row + j] - mean[row], 2); }) / 100 +
                     1e-5);
  });
  EXPECT_TRUE(near(means, mean, 1e-6));
  EXPECT_TRUE(near(scales, scale, 1e-6));
  const auto normed = [&](auto i) {
    return (x[i] - mean[i / 100]) * scale[i / 100] * weight[i % 100] + bias[i % 100];
  };
  EXPECT_TRUE(near(out, tabulated(700, normed), bfloat16_step));
}

TEST(Llm, ResidualAndRmsNorm) {
  const values x = activations(5 * 320), update = activations(5 * 320, 2), weight = activations(320, 3);
  const auto residual = array_of<bfloat16>(x), out = zeros<bfloat16>(5 * 320);
  layers.run<residual_rmsnorm_forward>({.threads = {32, 4}, .blocks = 2, .shared_bytes = 5 * 320 * 2},
                                       residual, out, array_of<bfloat16>(update), array_of<bfloat16>(weight),
                                       5, 320);
  const values sum = tabulated(1600, [&](auto i) { return x[i] + update[i]; });
  const values squares = tabulated(
      5, [&](auto row) { return sum_over(320, [&](auto j) { return std::pow(sum[320 * row + j], 2); }); });
  EXPECT_TRUE(near(residual, sum));
  const auto normed = [&](auto i) {
    return sum[i] * weight[i % 320] / std::sqrt(squares[i / 320] / 320 + 1e-5);
  };
  EXPECT_TRUE(near(out, tabulated(1600, normed), bfloat16_step));
}

TEST(Llm, Gelu) {
  const values x = activations(512);
  const auto out = zeros<bfloat16>(512);
  layers.run<gelu_forward>({.threads = 32, .blocks = 2}, out, array_of<bfloat16>(x));
  EXPECT_TRUE(near(out, tabulated(512, [&](auto i) { return x[i] * std::erfc(-x[i] / std::sqrt(2)) / 2; }),
                   bfloat16_step));
}

TEST(Llm, SwiGlu) {
  const values gate = activations(200), up = activations(200, 2);
  const auto out = zeros<half>(200);
  sample("llm/layers.cuh", {.tolerance = half_step})
      .run<swiglu_forward>({.threads = 128}, out, array_of<half>(gate), array_of<half>(up), 200);
  EXPECT_TRUE(near(out, tabulated(200, [&](auto i) { return gate[i] * up[i] / (1 + std::exp(-gate[i])); }),
                   2 * half_step));
}

TEST(Llm, OnlineSoftmax) {
  const values x = activations(5 * 77);
  const auto out = zeros<float>(5 * 77);
  sample("llm/layers.cuh", {.tolerance = 1e-5})
      .run<softmax_forward_online>({.threads = 64, .blocks = 3}, out, array_of<float>(x), 5, 77);
  EXPECT_TRUE(near(out, softmax_of_rows(x, 77), 1e-5));
}

TEST(Llm, FlashAttention) {
  constexpr std::size_t length = 48, width = 8, size = 2 * length * width;
  const values q = activations(size), k = activations(size, 2), v = activations(size, 3);
  const auto out = zeros<half>(size);
  sample("llm/layers.cuh", {.tolerance = half_step})
      .run<flash_attention_forward<16, width>>({.threads = 16, .blocks = {3, 2}}, out, array_of<half>(q),
                                               array_of<half>(k), array_of<half>(v), length, 0.125);
  const values scores = tabulated(2 * length * length, [&](auto i) {
    const std::size_t query = i / length, key = query / length * length + i % length;
    return key > query
               ? -HUGE_VAL
               : sum_over(width, [&](auto d) { return q[query * width + d] * k[key * width + d]; }) / 8;
  });
  const values weights = softmax_of_rows(scores, length);
  const auto mixed = [&](auto i) {
    const std::size_t head = i - i % (length * width);
    return sum_over(
        length, [&](auto j) { return weights[i / width * length + j] * v[head + j * width + i % width]; });
  };
  EXPECT_TRUE(near(out, tabulated(size, mixed), half_step));
}

TEST(Llm, QuantizedProduct) {
  const values weights = draws(6 * 256, -8, 7), x = draws(256, -9, 9, 1, 2), scales = activations(6);
  const auto out = zeros<half>(6);
  sample("llm/layers.cuh")
      .run<quantized_matvec>({.threads = 32, .blocks = 6}, out, array_of<std::int8_t>(weights),
                             array_of<half>(scales), array_of<std::int8_t>(x), 256);
  const auto product = [&](auto row) {
    return scales[row] * sum_over(256, [&](auto j) { return weights[256 * row + j] * x[j]; });
  };
  EXPECT_TRUE(near(out, tabulated(6, product), half_step));
}

const sample training("llm/training.cuh"), rounded_training("llm/training.cuh", {.tolerance = bfloat16_step});

TEST(Llm, FusedClassifier) {
  const values x = activations(4 * 300), targets = draws(4, 0, 299), chances = softmax_of_rows(x, 300);
  const auto logits = array_of<bfloat16>(x);
  const auto losses = zeros<float>(4);
  rounded_training.run<fused_classifier>({.threads = 128, .blocks = 4}, logits, losses,
                                         array_of<int>(targets), 0.25, 300);
  EXPECT_TRUE(near(
      losses, tabulated(4, [&](auto row) { return -std::log(chances[300 * row + targets[row]]); }), 1e-5));
  EXPECT_TRUE(near(logits,
                   tabulated(1200, [&](auto i) { return (chances[i] - (i % 300 == targets[i / 300])) / 4; }),
                   bfloat16_step));
}

TEST(Llm, EncoderGradient) {
  const values tokens = draws(30, 0, 4), gradient = draws(30 * 16, -4, 4);
  const auto sums = zeros<bfloat16>(5 * 16);
  training.run<encoder_backward>({.threads = 64, .blocks = 8}, sums, array_of<bfloat16>(gradient),
                                 array_of<int>(tokens), 30, 16);
  EXPECT_TRUE(near(sums, tabulated(80, [&](auto i) {
                     return sum_over(30, [&](auto t) {
                       return static_cast<std::size_t>(tokens[t]) == i / 16 ? gradient[16 * t + i % 16] : 0;
                     });
                   })));
}

TEST(Llm, BiasGradient) {
  const values gradient = draws(100 * 6, -1, 1, 1.0 / 1024);
  const auto sums = ones<half>(6);
  training.run<bias_backward>({.threads = 32, .blocks = 3}, sums, array_of<half>(gradient), 100, 6);
  const auto column = [&](auto i) {
    return 1 + sum_over(100, [&](auto row) { return gradient[6 * row + i]; });
  };
  EXPECT_TRUE(near(sums, tabulated(6, column), 4 * half_step));
}

TEST(Llm, GlobalNorm) {
  const values x = activations(1000);
  const auto sum = zeros<float>(1);
  training.run<global_norm_squared<floatX>>({.threads = 96, .blocks = 3}, sum, array_of<bfloat16>(x), 1000);
  EXPECT_TRUE(near(sum, {sum_over(1000, [&](auto i) { return x[i] * x[i]; })}));
}

TEST(Llm, AdamW) {
  const values start = activations(300), gradient = activations(300, 2);
  const auto weights = zeros<bfloat16>(300);
  const auto master = array_of<float>(start), first = ones<float>(300), second = ones<float>(300);
  rounded_training.run<adamw_update<floatX, __half>>({.threads = 128, .blocks = 3}, weights, master,
                                                     array_of<half>(gradient), first, second, 300, 0.1, 0.9,
                                                     0.95, 2, 0.01);
  const values updated = tabulated(300, [&](auto i) {
    const double m = (0.9 + 0.1 * gradient[i]) / (1 - 0.81),
                 v = (0.95 + 0.05 * gradient[i] * gradient[i]) / (1 - 0.9025);
    return start[i] - 0.1 * (m / std::sqrt(v) + 0.01 * start[i]);
  });
  EXPECT_TRUE(near(master, updated, 1e-6));
  EXPECT_TRUE(near(weights, updated, bfloat16_step));
}

}  // namespace
}  // namespace cupric::test
