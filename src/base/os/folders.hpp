// Looking through folders, and changing them so that no reader sees half a change.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cupric::detail::os {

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
