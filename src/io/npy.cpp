#include <algorithm>
#include <vector>

#include "base/os/files.hpp"
#include "cupric/creation.hpp"
#include "cupric/manipulation.hpp"
#include "expr/graph/graph.hpp"
#include "io/npy_header.hpp"

namespace cupric::detail {
namespace {

/// The most that is on the host at once.
constexpr std::int64_t npy_piece_bytes = 4 << 20;

std::vector<char> piece_buffer(const node& x) {
  return std::vector<char>(std::min(x.size, npy_piece_bytes / byte_size(x.type)) * byte_size(x.type));
}

/// Visits views of `x` that follow each other in row-major order. Those of an expression are not computed.
void for_each_piece(const handle& x, const std::function<void(handle)>& visit) {
  if (x->size == 0) return;
  // A piece takes the axes after `cut` whole, a run along `cut`, and one position of those before it.
  std::int64_t run = npy_piece_bytes / byte_size(x->type);
  int cut = x->extents.size() - 1;
  for (; cut >= 0 && x->extents[cut] <= run; --cut) run /= x->extents[cut];
  if (cut < 0) return visit(x);

  shape extents = x->extents;
  index_map map;
  for (int axis = 0; axis < extents.size(); ++axis) map.follow(axis, axis);
  for (int axis = 0; axis < cut; ++axis) extents[axis] = 1;
  while (map.start[0] < x->extents[0]) {
    extents[cut] = std::min(run, x->extents[cut] - map.start[cut]);
    visit(graph::view(x, extents, map));
    map.start[cut] += run;
    for (int axis = cut; axis > 0 && map.start[axis] >= x->extents[axis]; --axis) {
      map.start[axis] = 0;
      ++map.start[axis - 1];
    }
  }
}

handle with_axes_reversed(const handle& x) {
  axes order;
  for (int axis = x->extents.size(); axis-- > 0;) order.push_back(axis);
  return permuted({x, x->type}, order);
}

template <int Size>
void reverse_each(std::span<char> bytes) {
  for (auto part = bytes.begin(); part != bytes.end(); part += Size) std::reverse(part, part + Size);
}

/// Turns a file's elements into this machine's.
void make_native(std::span<char> bytes, const npy_header& header) {
  // NumPy takes any other byte for true, and C++ does not.
  if (header.type == dtype::boolean) {
    for (char& byte : bytes) byte = static_cast<char>(byte != 0);
  }
  if (!header.swapped || is_struct(header.type)) return;
  switch (byte_size(real_part(header.type))) {
    case 2: return reverse_each<2>(bytes);
    case 4: return reverse_each<4>(bytes);
    case 8: return reverse_each<8>(bytes);
    default: return;
  }
}

std::string spelling_in_cpp(dtype type) {
#define CUPRIC_ROW(name, cxx, kind) #cxx,
  static constexpr std::array spellings{CUPRIC_ELEMENT_TYPES(CUPRIC_ROW)};
#undef CUPRIC_ROW
  return spellings.at(static_cast<int>(type));
}

void check_element_type(dtype held, dtype wanted) {
  if (held == npy_type(wanted)) return;
  if (is_struct(held)) {
    throw file_error(concat("it holds raw elements of ", byte_size(held), " bytes, not ", wanted, "; load ",
                            byte_size(held) == 2 ? "cupric::bfloat16 or " : "", "a struct of that size"));
  }
  throw file_error(concat("it holds ", held, ", not ", wanted, "; use load<", spelling_in_cpp(held),
                          ">, and then astype"));
}

}  // namespace

void save_npy(const std::string& path, const argument& x) {
  handle value = graph::take(x);
  npy_header header{.type = value->type, .extents = value->extents};
  // As in NumPy, a column-major array is written in memory order.
  if (handle reversed = with_axes_reversed(value);
      reversed->is_contiguous_array() && !value->is_contiguous_array())
    header.fortran_order = true, value = std::move(reversed);
  with_file_in_errors("save", path, [&] {
    os::atomic_file file(path);
    file.write(format_npy_header(header));
    std::vector<char> bytes = piece_buffer(*value);
    for_each_piece(value, [&](handle piece) {
      const auto count = static_cast<std::size_t>(piece->size);
      copy_to_host({std::move(piece), header.type}, bytes.data(), count);
      file.write({bytes.data(), count * byte_size(header.type)});
    });
    file.commit();
  });
}

handle load_npy(const std::string& path, dtype type) {
  return with_file_in_errors("load", path, [&] {
    os::input_file file(path);
    const auto file_bytes = file.size();
    if (!file_bytes)
      throw file_error("it is a pipe or a device, whose size is unknown; copy it to a file first");
    const npy_header header = read_npy_header(std::bind_front(&os::input_file::read, &file), *file_bytes);
    check_element_type(header.type, type);

    shape extents = header.extents;
    for (int axis = 0; header.fortran_order && axis < extents.size(); ++axis) {
      extents[axis] = header.extents[-1 - axis];
    }
    handle array = make_empty(type, extents, current_device());
    std::vector<char> buffer = piece_buffer(*array);
    for_each_piece(array, [&](const handle& piece) {
      const std::span bytes = std::span(buffer).first(piece->size * byte_size(type));
      if (file.read(bytes.data(), bytes.size()) < bytes.size())
        throw file_error("it became shorter while it was read; wait for its writer to finish");
      make_native(bytes, header);
      copy_from_host({piece, type}, bytes.data(), piece->size);
    });
    return header.fortran_order ? with_axes_reversed(array) : array;
  });
}

}  // namespace cupric::detail
