// GMRES, BiCGSTAB and MINRES. Each improves `x` until its own estimate of the residual is small enough or it
// breaks down. Rounding makes such estimates drift, so it then starts again from the true residual, unless
// that has stopped falling.
#include <cmath>

#include "base/text.hpp"
#include "cupric/error.hpp"
#include "ops/sparse/krylov.hpp"

namespace cupric::detail::krylov {
namespace {

/// The system for `b` times its scale.
class square_system {
 public:
  /// Takes the residual and its length.
  using method = std::function<void(square_system&, const tensor&, double)>;

  square_system(const char* name, const scaled_side& b, const linear_problem& problem, std::int64_t limit)
      : name(name), max_iterations(limit), b_(b), problem_(problem) {
    // The answer for zeros is zeros, whatever the guess.
    x = problem.start && !b.is_zero ? computed(tensor(*problem.start, b.values->type) * b.scale)
                                    : zeros_of(b.values->type, b.values->extents, *b.values->place);
  }

  /// Gives up after `patience` passes in a row that do not clearly beat the least residual so far.
  solver_outcome solve(const method& improve, std::string_view advice, int patience = 2) {
    if (b_.is_zero) return {x.node(), 0, 0, true};
    const double tolerance =
        std::max(problem_.rtol * element_at(length(side()), 0), problem_.atol * b_.scale);
    double size = 0, least = INFINITY;
    for (int fruitless = 0;;) {
      const tensor r = computed(residual());
      size = element_at(length(r), 0);
      check_finite(name, size, iterations);
      fruitless = size < 0.9 * least ? 0 : fruitless + 1;
      if (size <= tolerance || iterations >= max_iterations || fruitless == patience) break;
      // A fresh start aims lower, to leave room for the drift.
      target = rounded(iterations == 0 ? tolerance : tolerance / 2);
      least = std::min(least, size);
      improve(*this, r, size);
    }
    if (size > tolerance && problem_.must_converge) {
      throw linalg_error(concat(
          name, " did not converge in ", iterations, " iterations: the residual is ", size / b_.scale,
          ", and the tolerance ", tolerance / b_.scale, "; ",
          iterations >= max_iterations ? "raise maxiter or rtol" : "it has stopped falling, so raise rtol",
          real() == dtype::float32 ? ", solve in double" : "", ", give a preconditioner, or ", advice));
    }
    return {computed(x * (1 / b_.scale)).node(), iterations, size / b_.scale, size <= tolerance};
  }

  /// The argument is an array.
  tensor times(const tensor& v) const { return applied(name, problem_.matrix, v.node(), x.extents()); }
  bool has_preconditioner() const { return bool(problem_.preconditioner); }
  tensor preconditioned(const tensor& v) const {
    return has_preconditioner() ? computed(applied(name, problem_.preconditioner, v.node(), x.extents())) : v;
  }
  tensor residual() const { return side() - times(x); }

  dtype real() const { return real_part(x.type()); }
  tensor number(double value, dtype type) const { return make_full(type, {}, x.place(), value); }

  /// Runs steps until the estimate reaches the target, or the code is not positive. Gives the last code.
  double run(const std::function<void(const tensor&, const tensor&)>& step) {
    double code = 0;
    iterate(real(), x.place(), iterations, max_iterations, step, [&](progress seen) {
      code = seen.code;
      if (code >= 0) check_finite(name, seen.estimate, iterations);
      return seen.estimate <= target || !(code > 0);
    });
    return code;
  }

  const char* name;
  tensor x;
  double target = 0;
  std::int64_t iterations = 0, max_iterations;

 private:
  tensor side() const { return tensor(b_.values) * b_.scale; }
  /// As the device will see it.
  double rounded(double value) const { return real() == dtype::float32 ? static_cast<float>(value) : value; }

  const scaled_side& b_;
  const linear_problem& problem_;
};

/// The least-squares problem of one cycle of GMRES, kept triangular by Givens rotations.
class rotated_hessenberg {
 public:
  using complex = std::complex<double>;

  explicit rotated_hessenberg(double residual) : side_{residual} {}

  /// Takes the next column. False if that adds nothing to the others, within `epsilon`.
  bool append(std::vector<complex> column, double epsilon) {
    const std::size_t last = columns_.size();
    double size = 0;
    for (const complex each : column) size = std::hypot(size, std::abs(each));
    for (std::size_t i = 0; i < last; ++i) rotations_[i].apply(column[i], column[i + 1]);
    const double pivot = std::hypot(std::abs(column[last]), std::abs(column[last + 1]));
    if (pivot <= epsilon * size) return false;
    rotations_.push_back({column[last] / pivot, column[last + 1] / pivot});
    column[last] = pivot;
    columns_.push_back(std::move(column));
    side_.emplace_back();
    rotations_.back().apply(side_[last], side_[last + 1]);
    return true;
  }

  double residual() const { return std::abs(side_.back()); }

  std::vector<complex> solution() const {
    std::vector<complex> y(side_.begin(), side_.end() - 1);
    for (std::size_t j = y.size(); j-- > 0;) {
      y[j] /= columns_[j][j];
      for (std::size_t i = 0; i < j; ++i) y[i] -= columns_[j][i] * y[j];
    }
    return y;
  }

 private:
  struct rotation {
    void apply(complex& a, complex& b) const {
      const complex first = std::conj(c) * a + std::conj(s) * b;
      b = c * b - s * a;
      a = first;
    }
    complex c, s;
  };

  std::vector<std::vector<complex>> columns_;
  std::vector<rotation> rotations_;
  std::vector<complex> side_;
};

/// Preconditioned on the right, so that it minimises the residual itself.
class gmres_cycles {
 public:
  gmres_cycles(square_system& system, std::int64_t restart)
      : system_(system),
        restart_(restart),
        basis_(system.x.type(), system.x.extents(), restart, system.x.place()) {
    // A short cycle seldom loses orthogonality, and the next one notices if it did.
    constexpr std::int64_t longest_short_cycle = 50;
    basis_.orthogonalizes_twice = restart > longest_short_cycle || system.iterations > 0;
  }

  /// Takes the residual. False once another cycle cannot help.
  bool run(const tensor& r) {
    const std::int64_t limit = std::min(restart_, system_.max_iterations - system_.iterations);
    basis_.extend(0, r);
    std::optional<rotated_hessenberg> fit;
    bool goes_on = true;
    for (std::int64_t done = 0; goes_on && done < limit;) {
      const std::int64_t end =
          done + iterations_to_next_look(system_.iterations, system_.iterations + limit - done);
      for (std::int64_t j = done; j < end; ++j)
        basis_.extend(j + 1, system_.times(system_.preconditioned(basis_.vector(j))));
      const auto seen = basis_.record(done, end);
      if (done == 0) {
        if (!accepts_start(seen[0].real())) return false;
        fit.emplace(seen[0].real());
      }
      for (auto column = seen.begin(); goes_on && done < end; ++done) {
        column += restart_ + 1;
        check_finite(system_.name, column[done + 1].real(), ++system_.iterations);
        goes_on = fit->append({column, column + done + 2}, epsilon_of(r.type())) &&
                  fit->residual() > system_.target;
      }
    }
    const auto y = fit->solution();
    if (y.empty()) return false;
    const tensor step =
        reshaped(computed(basis_.combined(uploaded_as(r.type(), y, std::ssize(y), r.place()))), r.extents());
    system_.x = computed(system_.x + system_.preconditioned(step));
    estimate_ = fit->residual();
    return goes_on && system_.iterations < system_.max_iterations;
  }

 private:
  /// Whether the true residual leaves hope.
  bool accepts_start(double residual) {
    const double last = std::exchange(start_, residual);
    const bool has_fallen = residual < last;
    if (residual < 0.99 * last && residual < 1.01 * estimate_) return true;
    return !std::exchange(basis_.orthogonalizes_twice, true) || has_fallen;
  }

  square_system& system_;
  std::int64_t restart_;
  arnoldi_basis basis_;
  /// The last cycle's residual at its start, and its estimate at its end.
  double start_ = INFINITY, estimate_ = INFINITY;
};

void bicgstab_pass(square_system& system, const tensor& shadow, double size) {
  const dtype type = shadow.type();
  const double least_rho = std::pow(epsilon_of(type) * size, 2);
  tensor r = shadow, p = shadow, rho = computed(dot(r, r));
  tensor going = system.number(1, dtype::boolean);
  system.run([&](const tensor& estimate, const tensor& code) {
    const tensor y = system.preconditioned(p), v = computed(system.times(y));
    const tensor alpha = computed(where(going, ratio(rho, dot(shadow, v)), 0));
    const tensor s = computed(r - alpha * v), z = system.preconditioned(s), t = computed(system.times(z));
    const tensor t_length = length(t);
    const tensor omega = computed(where(going, ratio(ratio(dot(t, s), t_length), t_length), 0));
    const tensor rest = s - omega * t;
    const auto [next_x, next_r, next_rho, squares] =
        computed_together(system.x + alpha * y + omega * z, rest, dot(shadow, rest), real(dot(rest, rest)));
    const tensor is_sound = abs(next_rho) > least_rho && abs(omega) > 0 && abs(alpha) > 0;
    const tensor goes_on = graph::allocate(dtype::boolean, {}, r.place());
    write({estimate, code, goes_on},
          {sqrt(squares), is_sound.as(system.real()), is_sound && sqrt(squares) > system.target});
    p = computed(next_r + ratio(next_rho, rho) * ratio(alpha, omega) * (p - omega * v));
    system.x = next_x, r = next_r, rho = next_rho, going = goes_on;
  });
}

/// Paige and Saunders's recurrences, in their names. `u` is the Lanczos vector before the preconditioner.
void minres_pass(square_system& system, const tensor& first, double /*size*/) {
  const dtype real_type = system.real();
  // The length in the preconditioner's norm, negative if that is not positive definite.
  const auto measured = [&](const tensor& u, const tensor& y) {
    if (!system.has_preconditioner()) return computed(length(u));
    const tensor squared = real(dot(u, y));
    return computed(sign(squared) * sqrt(abs(squared)));
  };
  const tensor zero = system.number(0, real_type), one = system.number(1, real_type);
  tensor r = first, u = first, y = system.preconditioned(u), beta = measured(u, y);
  tensor old_u = zeros_of(u.type(), u.extents(), u.place()), w = old_u, old_w = old_u;
  tensor old_beta = zero, dbar = zero, epsilon = zero, sn = zero, cs = system.number(-1, real_type),
         phibar = beta;
  tensor going = system.number(1, dtype::boolean);
  const double code = system.run([&](const tensor& estimate, const tensor& soundness) {
    const tensor v = computed(y * ratio(one, beta));
    const tensor image = system.times(v) - ratio(beta, old_beta) * old_u;
    const auto [q, alpha] = computed_together(image, real(dot(v, image)));
    old_u = std::exchange(u, computed(q - ratio(alpha, beta) * u));
    y = system.preconditioned(u);
    old_beta = std::exchange(beta, measured(u, y));

    const tensor gbar = sn * dbar - cs * alpha, pivot = hypot(gbar, beta);
    const auto [delta, gamma, phi, next_epsilon, next_dbar, next_cs, next_sn, next_phibar] =
        computed_together(cs * dbar + sn * alpha, pivot, where(going, ratio(gbar, pivot) * phibar, 0),
                          sn * beta, 0 - cs * beta, ratio(gbar, pivot), ratio(beta, pivot),
                          ratio(beta, pivot) * phibar);
    const tensor direction = (v - epsilon * old_w - delta * w) * ratio(one, gamma);
    const auto [next_w, next_x] = computed_together(direction, system.x + phi * direction);
    old_w = std::exchange(w, next_w), system.x = next_x;
    epsilon = next_epsilon, dbar = next_dbar, cs = next_cs, sn = next_sn, phibar = next_phibar;

    // `phibar` is in the preconditioner's norm, so then the residual has a recurrence of its own.
    if (system.has_preconditioner()) r = computed(square(sn) * r - ratio(phibar * cs, beta) * u);
    const tensor left = system.has_preconditioner() ? computed(length(r)) : phibar;
    const tensor goes_on = graph::allocate(dtype::boolean, {}, u.place());
    write({estimate, soundness, goes_on},
          {left, where(old_beta < 0, old_beta, beta), going && beta > 0 && left > system.target});
    going = goes_on;
  });
  if (code < 0) {
    throw linalg_error(concat("minres needs a positive definite preconditioner, but in iteration ",
                              system.iterations, " a vector v gave v*Mv < 0; use gmres for any other"));
  }
}

std::int64_t limit_or(const linear_problem& problem, std::int64_t usual) {
  return problem.max_iterations.given ? problem.max_iterations.value : usual;
}

}  // namespace
}  // namespace cupric::detail::krylov

namespace cupric::detail {

solver_outcome solve_by_gmres(const argument& b, const linear_problem& problem, std::int64_t restart) {
  using namespace krylov;
  check_problem("gmres", b, problem);
  if (restart < 1) throw error(concat("gmres was given restart ", restart, "; it must be at least 1"));
  const scaled_side side("gmres", b);
  restart = std::clamp<std::int64_t>(side.values->size, 1, restart);
  const std::int64_t cycles = std::min(limit_or(problem, 10 * side.values->size), INT64_MAX / restart);
  const auto pass = [restart](square_system& system, tensor r, double /*size*/) {
    for (gmres_cycles each(system, restart); each.run(r);) r = system.residual();
  };
  return square_system("gmres", side, problem, cycles * restart).solve(pass, "raise restart");
}

solver_outcome solve_by_bicgstab(const argument& b, const linear_problem& problem) {
  using namespace krylov;
  check_problem("bicgstab", b, problem);
  const scaled_side side("bicgstab", b);
  // Its residual may rise by many orders before it falls, and it often breaks down on the way.
  constexpr int patience = 16;
  return square_system("bicgstab", side, problem, limit_or(problem, 10 * side.values->size))
      .solve(bicgstab_pass, "try gmres", patience);
}

solver_outcome solve_by_minres(const argument& b, const linear_problem& problem, double shift) {
  using namespace krylov;
  check_problem("minres", b, problem);
  const scaled_side side("minres", b);
  const untyped_operator shifted = [&](const handle& x) {
    return (tensor(applied("minres", problem.matrix, x, x->extents)) - shift * tensor(x)).node();
  };
  const linear_problem posed{shift == 0 ? problem.matrix : shifted,
                             problem.preconditioner,
                             problem.start,
                             problem.rtol,
                             problem.atol,
                             problem.max_iterations,
                             problem.must_converge};
  return square_system("minres", side, posed, limit_or(problem, 5 * side.values->size))
      .solve(minres_pass, "check that the matrix is Hermitian");
}

}  // namespace cupric::detail
