// Prices a European call by Monte Carlo over 2^28 paths, and compares that with Black and Scholes's formula.
#include <cmath>

#include "program.hpp"

int main() {
  const int paths = size_for_device(1 << 28, 1 << 18);
  constexpr double spot = 100, strike = 105, interest = 0.03, volatility = 0.2, years = 2;
  const double spread = volatility * std::sqrt(years), discount = std::exp(-interest * years);
  const double drift = interest * years - spread * spread / 2;

  const auto [price, standard_error] = timed([&] {
    cu::random::generator rng(1);
    const auto payoff = discount * cu::maximum(spot * exp(drift + spread * rng.normal(paths)) - strike, 0);
    const auto [mean, mean_square] = cu::eval(cu::mean(payoff), cu::mean(payoff * payoff));
    return std::pair(mean.item(), std::sqrt((mean_square.item() - std::pow(mean.item(), 2)) / paths));
  });

  const auto normal_below = [](double x) { return std::erfc(-x / std::sqrt(2)) / 2; };
  const double distance = (std::log(spot / strike) + drift) / spread;
  const double exact = spot * normal_below(distance + spread) - discount * strike * normal_below(distance);
  return report("error of the price", std::abs(price - exact), 5 * standard_error);
}
