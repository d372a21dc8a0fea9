// The argument of a kernel that runs several small steps. Both sides compile this header.
#pragma once

namespace cupric::detail::kernels {

struct listed_step {
  /// Which of the kernel's configs it has, and where its arguments start among the list's words.
  unsigned short member, first_word;
  /// The blocks that run it.
  unsigned short first_block, blocks;
};

struct alignas(16) step_list {
  struct alignas(16) word {
    unsigned parts[4];
  };
  /// Two kilobytes in all. A graph's node takes longer to update the larger its arguments are.
  static constexpr int max_steps = 31, max_words = 112;

  unsigned step_count, word_count;
  listed_step steps[max_steps];
  /// Each step's addressing, a reduction's geometry, and its constants.
  word words[max_words];
};

}  // namespace cupric::detail::kernels
