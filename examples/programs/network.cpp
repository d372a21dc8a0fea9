// Trains a 784-1024-10 network by gradient descent, in batches of 4,096, to tell noisy pictures apart.
#include <cmath>

#include "program.hpp"

namespace {

constexpr int pixels = 784, hidden = 1024, classes = 10;

cu::array<float> product(const cu::expr<float>& a, const cu::expr<float>& b) {
  return cu::matmul(a, b, {.tf32 = true});
}

struct network {
  cu::random::generator rng{2};
  cu::array<float> w1 = rng.normal({pixels, hidden}, {.scale = std::sqrt(2.0 / pixels)}),
                   b1 = cu::zeros(hidden);
  cu::array<float> w2 = rng.normal({hidden, classes}, {.scale = std::sqrt(1.0 / hidden)}),
                   b2 = cu::zeros(classes);
  cu::array<int> every_label = cu::arange(classes);

  cu::expr<float> activations(const cu::array<float>& x) const { return cu::maximum(product(x, w1) + b1, 0); }
  cu::expr<float> scores(const cu::expr<float>& h) const { return product(h, w2) + b2; }

  /// The slope of the cross-entropy by each score.
  cu::expr<float> slopes(const cu::expr<float>& z, const cu::array<int>& labels) const {
    const auto e = exp(z - cu::max(z, {.axis = 1, .keepdims = true}));
    const auto wanted = cu::astype<float>(labels(cu::slice(), cu::newaxis) == every_label);
    return e / cu::sum(e, {.axis = 1, .keepdims = true}) - wanted;
  }

  void learn(const cu::array<float>& x, const cu::array<int>& labels, double rate) {
    const auto h = activations(x);
    const cu::array<float> dz = rate / labels.size() * slopes(scores(h), labels);
    const cu::array<float> dw2 = product(cu::transpose(h), dz);
    const auto through = cu::where(h > 0, product(dz, cu::transpose(w2)), 0);
    const auto [dh, db1] = cu::eval(through, cu::sum(through, {.axis = 0}));
    w1 = w1 - product(cu::transpose(x), dh);
    b1 = b1 - db1;
    w2 = w2 - dw2;
    b2 = b2 - cu::sum(dz, {.axis = 0});
  }
};

}  // namespace

int main() {
  const int batch = size_for_device(4096, 256), steps = size_for_device(300, 45);
  constexpr int batches = 15;

  // The last batch is kept back, to judge by.
  cu::random::generator rng(1);
  const cu::array<float> pictures = rng.normal({classes, pixels}, {.scale = 0.3});
  const cu::array<int> labels = rng.integers<int>({batches + 1, batch}, 0, classes);
  const cu::array<float> samples = pictures[labels] + rng.normal({batches + 1, batch, pixels});

  const network trained = timed([&] {
    network net;
    for (int step = 0; step < steps; ++step) net.learn(samples(step % batches), labels(step % batches), 0.1);
    return net;
  });
  const auto guesses = cu::argmax(trained.scores(trained.activations(samples(-1))), {.axis = 1});
  return report("share of mistakes", cu::mean(guesses != labels(-1)).item(), 0.02);
}
