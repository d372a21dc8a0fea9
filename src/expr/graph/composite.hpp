#pragma once

namespace cupric::detail {

/// Spans a public function that is built from other operations. The nodes that this thread makes meanwhile
/// carry its name, so that a profile shows the call and not its parts. The outermost one counts.
class composite {
 public:
  /// The name is a literal.
  explicit composite(const char* name) : outer_(current_) { current_ = outer_ ? outer_ : name; }
  ~composite() { current_ = outer_; }
  composite(const composite&) = delete;
  composite& operator=(const composite&) = delete;

  /// Null in the user's own statement.
  static const char* current() { return current_; }

 private:
  static inline constinit thread_local const char* current_ = nullptr;
  const char* outer_;
};

}  // namespace cupric::detail
