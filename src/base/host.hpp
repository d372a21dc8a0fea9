// What this process may use of the machine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace cupric::detail::os {

/// The cores that this process may run on.
int core_count();
std::string processor_name();

/// The memory limit of this process's job or container, if it has one. Tests pass another `/`.
std::optional<std::uint64_t> job_memory_limit(const std::string& system_root = {});
/// Memory and swap, or the job's limit if that is less.
std::uint64_t usable_memory();

/// Whole pages straight from the system, or null.
void* allocate_pages(std::size_t bytes);
void free_pages(void* pages, std::size_t bytes);

int process_id();
/// Registers what to run before a fork, and after it in the parent and in the child.
void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace cupric::detail::os
