// Filling in a step. Each function that adds a value gives its number, and adds no value twice.
#pragma once

#include "expr/plan/step.hpp"

namespace cupric::detail::emit {

/// An iota, if `data` is null.
int load(step& work, const std::shared_ptr<storage>& data, dtype type, const strided_layout& layout);
/// Gives an operand's number, which `compute` takes for an input that is indexed.
int indexed(step& work, const std::shared_ptr<storage>& data, dtype type, std::int64_t offset,
            std::int64_t size);
int constant(step& work, dtype type, const std::byte* value);
/// What a node that is not a leaf computes from these inputs.
int compute(step& work, const node& computed, std::span<const int> inputs);
void store(step& work, std::shared_ptr<storage> data, const strided_layout& layout, int value);

/// Puts the reduced axes last, orders the others by memory, merges those that run on, and works out passes.
void finish(step& work, axis_set reduced);

}  // namespace cupric::detail::emit
