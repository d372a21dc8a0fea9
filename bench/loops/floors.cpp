// Loops of one kind of statement, and the floors that they are measured against. A step is one statement.
#include "loops.hpp"

namespace bench {
namespace {

constexpr int statements_in_a_turn = 50;

answer in_turns(problem& p, bool dependent, bool replayed) {
  floats rows = uniform<float>({statements_in_a_turn, p.n}, 1);
  const floats b = uniform<float>(p.n, 2);
  std::vector<floats> x;
  x.reserve(statements_in_a_turn);
  for (int i = 0; i < statements_in_a_turn; ++i) x.emplace_back(cu::copy(rows(i)));
  const auto turn = [&] {
    for (std::size_t i = 0; i < x.size(); ++i)
      x[i].assign(0.5 * x[dependent ? (i + x.size() - 1) % x.size() : i] + b);
  };
  if (replayed) {
    cu::graph launches = cu::capture(turn);
    // The first launch uploads the graph.
    launches.launch();
    p.start();
    for (int step = 0; step < p.steps; step += statements_in_a_turn) launches.launch();
  } else {
    turn();
    p.start();
    for (int step = 0; step < p.steps; step += statements_in_a_turn) turn();
  }
  return cu::astype<double>(x.back());
}

}  // namespace

answer independent_statements(problem& p) { return in_turns(p, false, false); }
answer independent_replayed(problem& p) { return in_turns(p, false, true); }
answer dependent_statements(problem& p) { return in_turns(p, true, false); }
answer dependent_replayed(problem& p) { return in_turns(p, true, true); }

answer stencil_steps(problem& p) {
  floats u = uniform<float>({p.n, p.n}, 1), v = cu::copy(u);
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    v(mid, mid) = 0.2 * (u(mid, mid) + around(u));
    std::swap(u, v);
  }
  return cu::astype<double>(u);
}

answer leapfrog_steps(problem& p) {
  floats x = uniform<float>({p.n, p.n}, 1), v = uniform<float>({p.n, p.n}, 2);
  p.start();
  for (int step = 0; step < p.steps; step += 2) {
    v -= 0.01 * sin(x);
    x += 0.01 * v;
  }
  return cu::astype<double>(x);
}

answer copies(problem& p) {
  const floats u = uniform<float>({p.n, p.n}, 1);
  floats v = cu::empty_like(u);
  p.start();
  for (int step = 0; step < p.steps; ++step) {
    v.assign(u);
    // Otherwise the copies could share one pass over memory.
    cu::synchronize();
  }
  return cu::astype<double>(v);
}

}  // namespace bench
