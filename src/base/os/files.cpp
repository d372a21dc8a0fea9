#include "base/os/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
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

namespace fs = std::filesystem;

constexpr mode_t others_write = S_IWGRP | S_IWOTH;

[[noreturn]] void fail(const std::string& path, int code = errno) {
  throw std::system_error(code, std::generic_category(), path);
}

mode_t file_type(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

fs::path nearest_existing(const std::string& path) {
  std::error_code ignored;
  fs::path place = fs::absolute(path, ignored);
  while (place.has_relative_path() && file_type(place) == 0) place = place.parent_path();
  return place;
}

void flush_to_disk(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail(path);
  const int code = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  // Network disks report a full quota only now. Some disks cannot flush at all.
  if (code != 0 && code != EINVAL) fail(path, code);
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

atomic_file::atomic_file(const std::string& path, draft_options options) : flushes_(!options.disposable) {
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

bool atomic_file::open_unnamed(unsigned permissions) {
  descriptor_ = open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, permissions);
  if (descriptor_ < 0) return false;
  // Giving it a name takes /proc, and it may have a hidden one for a moment.
  if (access(path_of_descriptor(descriptor_).c_str(), F_OK) == 0 && claim(descriptor_)) return true;
  close(std::exchange(descriptor_, -1));
  return false;
}

void atomic_file::open_named(unsigned permissions) {
  for (;; close(descriptor_)) {
    draft_ = new_draft_path(folder_);
    descriptor_ = or_errno(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
    // Until it is locked, another writer takes it for abandoned.
    if (claim(descriptor_) && access(draft_.c_str(), F_OK) == 0) return;
  }
}

bool atomic_file::link_as(const std::string& name) const {
  return linkat(AT_FDCWD, path_of_descriptor(descriptor_).c_str(), AT_FDCWD, name.c_str(),
                AT_SYMLINK_FOLLOW) == 0;
}

atomic_file::~atomic_file() {
  if (!draft_.empty()) unlink(draft_.c_str());
  close(descriptor_);
}

void atomic_file::write(std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(or_errno(TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()))));
  }
}

void atomic_file::commit() {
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

bool is_folder(const std::string& path) { return file_type(path) == S_IFDIR; }
bool is_regular_file(const std::string& path) { return file_type(path) == S_IFREG; }
bool is_program(const std::string& path) { return is_regular_file(path) && access(path.c_str(), X_OK) == 0; }

std::vector<std::string> folder_entries(const std::string& folder) {
  std::vector<std::string> names;
  DIR* stream = opendir(folder.c_str());
  if (stream == nullptr) return names;
  while (const dirent* entry = readdir(stream)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(stream);
  return names;
}

std::string real_path(const std::string& path) {
  std::error_code absent;
  return fs::canonical(path, absent);
}

std::optional<std::string> read_text(const std::string& path) {
  const std::ifstream file(path);
  if (!file) return std::nullopt;
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

bool can_write_in(const std::string& folder) {
  const std::string place = nearest_existing(folder);
  return is_folder(place) && access(place.c_str(), W_OK | X_OK) == 0;
}

std::optional<std::uint64_t> free_bytes(const std::string& path) {
  std::error_code failed;
  const fs::space_info space = fs::space(nearest_existing(path), failed);
  // Some network and virtual disks report no size at all.
  return failed || space.capacity == 0 ? std::nullopt : std::optional(space.available);
}

std::optional<std::string> read_own_file(const std::string& path, std::uint64_t most_bytes) {
  // The checks are of the open file, since its name may be in a folder that others can change.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return std::nullopt;
  struct stat status {};
  std::optional<std::string> contents;
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
      (status.st_uid == geteuid() || status.st_uid == 0) && (status.st_mode & others_write) == 0 &&
      static_cast<std::uint64_t>(status.st_size) <= most_bytes) {
    contents.emplace(status.st_size, '\0');
    if (TEMP_FAILURE_RETRY(read(descriptor, contents->data(), contents->size())) != status.st_size)
      contents.reset();
  }
  close(descriptor);
  return contents;
}

void make_guarded_folders(const std::string& path, unsigned permissions) {
  fs::path folder;
  for (const fs::path& part : fs::path(path)) mkdir((folder /= part).c_str(), permissions);
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) fail(path);
  if (status.st_uid == geteuid() && (status.st_mode & others_write) != 0)
    chmod(path.c_str(), status.st_mode & ~(S_IFMT | others_write));
}

std::string absolute_path(const std::string& path) { return fs::absolute(path); }

void make_folders(const std::string& path) {
  std::error_code failed;
  fs::create_directories(path, failed);
  if (failed) fail(path, failed.value());
}

std::string make_unique_folder(const std::string& prefix) {
  // Not mkdtemp, whose folders are private whatever the umask says: a group may share them.
  for (int number = getpid();; ++number) {
    std::string path = prefix + std::to_string(number);
    if (mkdir(path.c_str(), 0777) == 0) return path;
    if (errno != EEXIST) fail(path);
  }
}

void remove_tree(const std::string& path) {
  std::error_code failed;
  fs::remove_all(path, failed);
  if (failed) fail(path, failed.value());
}

void merge_tree(const std::string& from, const std::string& to) {
  for (const auto& entry : fs::recursive_directory_iterator(from)) {
    const fs::path target = to / entry.path().lexically_relative(from);
    if (entry.is_directory()) {
      fs::create_directory(target);
    } else if (!fs::exists(target) && link(entry.path().c_str(), target.c_str()) != 0) {
      fs::copy_file(entry.path(), target);
    }
  }
}

void replace_text(const std::string& path, const std::string& text) try {
  atomic_file file(path);
  file.write(text);
  file.commit();
} catch (const std::system_error& failure) {
  fail(path, failure.code().value());
}

void replace_link(const std::string& path, const std::string& target) {
  for (const auto& entry : fs::recursive_directory_iterator(fs::path(path).parent_path() / target)) {
    if (entry.is_regular_file()) flush_to_disk(entry.path());
  }
  const std::string draft = path + ".new";
  unlink(draft.c_str());
  if (symlink(target.c_str(), draft.c_str()) != 0 || rename(draft.c_str(), path.c_str()) != 0) fail(path);
}

guarded_umask::guarded_umask() : former_(umask(others_write)) {
  umask((former_ & S_IWOTH) != 0 ? former_ : former_ | others_write);
}

guarded_umask::~guarded_umask() { umask(former_); }

exclusive_access::exclusive_access(const std::string& lock_file, void (*before_waiting)())
    : descriptor_(open(lock_file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail(lock_file);
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return;
  if (errno == EWOULDBLOCK) {
    before_waiting();
    if (TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)) == 0) return;
  }
  const int code = errno;
  close(descriptor_);
  fail(lock_file, code);
}

exclusive_access::~exclusive_access() { close(descriptor_); }

}  // namespace cupric::detail::os
