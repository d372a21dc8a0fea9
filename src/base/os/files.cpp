#include "base/os/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <ctime>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "base/os/folders.hpp"
#include "base/text.hpp"

namespace cupric::detail::os {
namespace {

template <class Result>
Result or_errno(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

/// The system would take a name that holds a NUL for a shorter one.
const char* system_name(const std::string& path) {
  if (path.find('\0') != std::string::npos) throw std::system_error(EINVAL, std::generic_category());
  return path.c_str();
}

constexpr std::string_view draft_prefix = ".cupric-draft-";

/// Names the running kernel, since on some network disks no other sees its locks.
std::string own_draft_prefix() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string kernel = read_text("/proc/sys/kernel/random/boot_id").value_or(host.data());
  return concat(draft_prefix, std::hash<std::string>()(kernel), '-');
}

/// Random, so that a name never passes from one draft to another.
std::string new_draft_path(const std::string& folder) {
  std::random_device entropy;
  return concat(folder, '/', own_draft_prefix(), entropy(), '-', entropy());
}

/// False only if another holds the lock. Some disks have none.
bool claim(int descriptor) { return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

void delete_if_abandoned(const std::string& path, bool is_from_this_kernel) {
  constexpr std::time_t day = 24 * 60 * 60;
  const int descriptor = open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return;
  struct stat status {};
  const bool is_old = fstat(descriptor, &status) == 0 && std::time(nullptr) - status.st_mtime > day;
  if (is_old ? claim(descriptor) : is_from_this_kernel && flock(descriptor, LOCK_EX | LOCK_NB) == 0)
    unlink(path.c_str());
  close(descriptor);
}

void delete_abandoned_drafts(const std::string& folder) {
  // Listing a large folder for each file written to it would be quadratic.
  constexpr std::int64_t entries_per_draft = 256;
  static constinit std::atomic<std::int64_t> drafts_to_skip = 0;
  if (drafts_to_skip.fetch_sub(1) > 0) return;
  const std::vector<std::string> names = folder_entries(folder);
  drafts_to_skip = std::ssize(names) / entries_per_draft;
  for (const std::string& name : names) {
    if (name.starts_with(draft_prefix))
      delete_if_abandoned(concat(folder, '/', name), name.starts_with(own_draft_prefix()));
  }
}

std::string path_of_descriptor(int descriptor) { return concat("/proc/self/fd/", descriptor); }

}  // namespace

input_file::input_file(const std::string& path)
    : descriptor_(or_errno(open(system_name(path), O_RDONLY | O_CLOEXEC))) {}

input_file::~input_file() { close(descriptor_); }

std::optional<std::uint64_t> input_file::size() const {
  struct stat status {};
  or_errno(fstat(descriptor_, &status));
  if (S_ISDIR(status.st_mode)) throw std::system_error(EISDIR, std::generic_category());
  return S_ISREG(status.st_mode) ? std::optional<std::uint64_t>(status.st_size) : std::nullopt;
}

std::size_t input_file::read(char* into, std::size_t bytes) {
  std::size_t done = 0;
  while (done < bytes) {
    const auto got = or_errno(TEMP_FAILURE_RETRY(::read(descriptor_, into + done, bytes - done)));
    if (got == 0) break;
    done += got;
  }
  return done;
}

file_draft::file_draft(const std::string& path, draft_options options) : flushes_(!options.disposable) {
  struct stat old {};
  const bool exists = !options.disposable && stat(system_name(path), &old) == 0;
  if (!options.disposable && !exists && (errno != ENOENT || path.empty())) or_errno(-1);
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = or_errno(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return;
  }
  // Renaming would replace even a read-only file.
  if (exists) or_errno(access(path.c_str(), W_OK));
  std::filesystem::path target = path;
  while (!options.disposable && is_symlink(target)) target = target.parent_path() / read_symlink(target);
  target_ = target;
  folder_ = target.has_parent_path() ? target.parent_path() : ".";
  delete_abandoned_drafts(folder_);
  const unsigned permissions = exists ? 0600 : options.permissions;
  if (!open_unnamed(permissions)) open_named(permissions);
  if (exists) {
    // Only some users may keep the group, and only some disks have permissions.
    [[maybe_unused]] const int kept_group = fchown(descriptor_, static_cast<uid_t>(-1), old.st_gid);
    fchmod(descriptor_, old.st_mode & 0777);
  }
}

bool file_draft::open_unnamed(unsigned permissions) {
  descriptor_ = open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, permissions);
  if (descriptor_ < 0) return false;
  // Giving it a name takes /proc, and it may have a hidden one for a moment.
  if (access(path_of_descriptor(descriptor_).c_str(), F_OK) == 0 && claim(descriptor_)) return true;
  close(std::exchange(descriptor_, -1));
  return false;
}

void file_draft::open_named(unsigned permissions) {
  for (;; close(descriptor_)) {
    draft_ = new_draft_path(folder_);
    descriptor_ = or_errno(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
    // Until it is locked, another writer takes it for abandoned.
    if (claim(descriptor_) && access(draft_.c_str(), F_OK) == 0) return;
  }
}

bool file_draft::link_as(const std::string& name) const {
  return linkat(AT_FDCWD, path_of_descriptor(descriptor_).c_str(), AT_FDCWD, name.c_str(),
                AT_SYMLINK_FOLLOW) == 0;
}

file_draft::~file_draft() {
  if (!draft_.empty()) unlink(draft_.c_str());
  close(descriptor_);
}

void file_draft::write(std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(or_errno(TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()))));
  }
}

void file_draft::commit() {
  // Network disks report a full quota only now. Pipes and some disks cannot flush at all.
  if (flushes_ && fsync(descriptor_) != 0 && errno != EINVAL) or_errno(-1);
  // Closing reports errors too. It is a copy that closes, so that the lock stays.
  or_errno(close(or_errno(fcntl(descriptor_, F_DUPFD_CLOEXEC, 0))));
  if (target_.empty()) return;
  if (draft_.empty()) {
    if (link_as(target_)) return;
    // Only renaming replaces a file.
    draft_ = new_draft_path(folder_);
    if (!link_as(draft_)) or_errno(-1);
  }
  or_errno(rename(draft_.c_str(), target_.c_str()));
  draft_.clear();
}

}  // namespace cupric::detail::os
