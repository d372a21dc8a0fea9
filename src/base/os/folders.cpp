#include "base/os/folders.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/os/files.hpp"

namespace cupric::detail::os {
namespace {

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
  file_draft file(path);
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
