// Filling in a step. Each function that adds a value gives its number, and adds no value twice.
#pragma once

#include "expr/plan/step.hpp"

namespace cupric::detail::emit {

/// An iota, if `data` is null.
int load(step& work, const storage_ptr& data, dtype type, const strided_layout& layout);
/// Gives an operand's number, which `compute` takes for an input that is indexed.
int indexed(step& work, const storage_ptr& data, dtype type, std::int64_t offset, std::int64_t size);
int constant(step& work, dtype type, const std::byte* value);
/// What a node that is not a leaf computes from these inputs. `captured` has the operands of the arrays that
/// its user's function captures.
int compute(step& work, const node& computed, std::span<const int> inputs, std::span<const int> captured);
/// A sum, least or greatest of some values, taken pairwise.
int combine(step& work, reduce_op reduction, std::span<const int> terms);
int select(step& work, int condition, int if_true, int if_false);
/// Repeats an element-wise value of another step. `map` leads from this step's index to that one's.
int repeat(step& work, const step& other, int value, const index_map& map);
void store(step& work, storage_ptr data, const strided_layout& layout, int value);

/// Memory with the source's shape, for a shift.
struct shifted_memory {
  storage_ptr data;
  strided_layout layout;
};
/// `map` leads from the step's index to the node's, and `fill` is a value or -1.
int shifted_load(step& work, const node& shifted, const shifted_memory& source, const index_map& map,
                 int fill);
/// Stores a part of a join in its place.
void store_part(step& work, const node& part, const shifted_memory& whole, const index_map& map, int value);

/// Puts the reduced axes last, orders the others by memory, merges those that run on, and works out passes.
/// A step that has been given new extents and layouts can be finished again.
void finish(step& work, axis_set reduced);

}  // namespace cupric::detail::emit
