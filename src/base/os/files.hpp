// Reading and writing large files a piece at a time. Failures throw `std::system_error`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
class atomic_file {
 public:
  explicit atomic_file(const std::string& path, draft_options options = {});
  ~atomic_file();
  atomic_file(const atomic_file&) = delete;
  atomic_file& operator=(const atomic_file&) = delete;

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

// These never throw: what cannot be read counts as absent. They follow links.

bool is_folder(const std::string& path);
bool is_regular_file(const std::string& path);
bool is_program(const std::string& path);
/// The names in a folder, in no order.
std::vector<std::string> folder_entries(const std::string& folder);
/// The absolute path without links, or nothing if it does not exist.
std::string real_path(const std::string& path);
std::optional<std::string> read_text(const std::string& path);
/// Whether this user could create files in `folder`, which need not exist yet.
bool can_write_in(const std::string& folder);
/// What this user may still write on the disk that holds `path`, or would hold it.
std::optional<std::uint64_t> free_bytes(const std::string& path);

/// The contents of a file, unless it is too long or a user other than this one or root could have written it.
std::optional<std::string> read_own_file(const std::string& path, std::uint64_t most_bytes);

// These throw `std::system_error`.

std::string absolute_path(const std::string& path);
void make_folders(const std::string& path);
/// With those permissions, less the umask. If the folder exists and is this user's, others can no longer
/// write to it.
void make_guarded_folders(const std::string& path, unsigned permissions);
/// Creates a folder whose name begins with `prefix`, and returns its path.
std::string make_unique_folder(const std::string& prefix);
/// Deletes a file or a folder. A link is deleted, never followed.
void remove_tree(const std::string& path);
/// Gives `to` every file of `from` that it lacks, sharing the data where the disk allows.
void merge_tree(const std::string& from, const std::string& to);
/// Each takes effect in one step, after all that was written before it has reached the disk.
void replace_text(const std::string& path, const std::string& text);
void replace_link(const std::string& path, const std::string& target);

/// While it lives, a umask that would let anyone write to new files lets only their owner. Child processes
/// inherit that. A umask that shares with a group only is left as it is.
class guarded_umask {
 public:
  guarded_umask();
  ~guarded_umask();
  guarded_umask(const guarded_umask&) = delete;
  guarded_umask& operator=(const guarded_umask&) = delete;

 private:
  unsigned former_;
};

/// Excludes other processes until it is destroyed or its process dies.
class exclusive_access {
 public:
  /// Calls `before_waiting` if another process holds `lock_file`.
  exclusive_access(const std::string& lock_file, void (*before_waiting)());
  ~exclusive_access();
  exclusive_access(const exclusive_access&) = delete;
  exclusive_access& operator=(const exclusive_access&) = delete;

 private:
  int descriptor_;
};

}  // namespace cupric::detail::os
