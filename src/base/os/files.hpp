// Reading and writing large files a piece at a time. Failures throw `std::system_error`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cupric::detail::os {

class input_file {
 public:
  explicit input_file(const std::string& path);
  ~input_file();
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;

  /// Nothing for a pipe or a device.
  std::optional<std::uint64_t> size() const;
  /// Returns less than `bytes` only at the end of the file.
  std::size_t read(char* into, std::size_t bytes);

 private:
  int descriptor_;
};

struct draft_options {
  /// Of a new file, less the umask.
  unsigned permissions = 0666;
  /// For a file that can be made again: whatever has its name is replaced, and the disk is not flushed.
  bool disposable = false;
};

/// The next contents of a file, which stays as it was until `commit`. A link is followed, and the old
/// file's permissions are kept. A pipe or a device cannot be replaced, and is written directly.
///
/// A draft has no name, so it goes with its process. Where the disk cannot do that it is a hidden file, which
/// its writer keeps locked, and which a later draft in that folder deletes if the writer has died.
class file_draft {
 public:
  explicit file_draft(const std::string& path, draft_options options = {});
  ~file_draft();
  file_draft(const file_draft&) = delete;
  file_draft& operator=(const file_draft&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  bool open_unnamed(unsigned permissions);
  void open_named(unsigned permissions);
  bool link_as(const std::string& name) const;

  bool flushes_;
  std::string folder_, target_, draft_;
  int descriptor_ = -1;
};

}  // namespace cupric::detail::os
