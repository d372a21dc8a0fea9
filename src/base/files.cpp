#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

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

file_draft::file_draft(const std::string& path) {
  struct stat old {};
  const bool exists = stat(system_name(path), &old) == 0;
  if (!exists && (errno != ENOENT || path.empty())) or_errno(-1);
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = or_errno(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return;
  }
  // Renaming would replace even a read-only file.
  if (exists) or_errno(access(path.c_str(), W_OK));
  std::filesystem::path target = path;
  while (is_symlink(target)) target = target.parent_path() / read_symlink(target);
  target_ = target;
  for (int number = 0; descriptor_ < 0; ++number) {
    draft_ = target.parent_path() / concat(".cupric-draft-", getpid(), '-', number);
    descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
    if (errno != EEXIST) or_errno(descriptor_);
  }
  if (exists) {
    // Only some users may keep the group, and only some disks have permissions.
    [[maybe_unused]] const int kept_group = fchown(descriptor_, static_cast<uid_t>(-1), old.st_gid);
    fchmod(descriptor_, old.st_mode & 0777);
  }
}

file_draft::~file_draft() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void file_draft::write(std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(or_errno(TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()))));
  }
}

void file_draft::commit() {
  // Network disks report a full quota only now. Pipes and some disks cannot flush at all.
  if (fsync(descriptor_) != 0 && errno != EINVAL) or_errno(-1);
  or_errno(close(std::exchange(descriptor_, -1)));
  if (draft_.empty()) return;
  or_errno(rename(draft_.c_str(), target_.c_str()));
  draft_.clear();
}

}  // namespace cupric::detail::os
