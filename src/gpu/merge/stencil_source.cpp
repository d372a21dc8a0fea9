// The source of a stencil plan's kernel, and the arguments that it takes.
#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "device/kernels/merge/stencil_layout.cuh"
#include "gpu/codegen/generator.hpp"
#include "gpu/merge/stencil_plan.hpp"

namespace cupric::detail::gpu {
namespace {

bool is_moved(const storage_traffic& own) { return own.loaded >= 0 || own.stored >= 0; }

/// Each once, since a thread keeps a mask for each.
std::vector<box> boxes_of(const stencil_plan& plan) {
  std::vector<box> boxes;
  const auto add = [&](const box& each) {
    if (std::ranges::count(boxes, each) == 0) boxes.push_back(each);
  };
  for (const grid_step& step : plan.grid.steps) add(step.place);
  for (const storage_traffic& own : plan.traffic) {
    if (own.loaded >= 0) add(own.touched);
    if (own.stored >= 0) add(own.written);
    if (own.stored >= 0 && own.dead.volume() > 0) add(own.dead);
  }
  return boxes;
}

class stencil_writer {
 public:
  explicit stencil_writer(const stencil_plan& plan) : plan_(plan), boxes_(boxes_of(plan)) {}

  std::string definitions() {
    for (const grid_step& step : plan_.grid.steps) {
      if (std::ranges::count(kernels_, step.kernel) > 0) continue;
      text_ += step.kernel->config_named(concat("config", kernels_.size()));
      kernels_.push_back(step.kernel);
    }
    const box& halo = plan_.halo;
    line("namespace cupric::detail::kernels {\nstruct tile {");
    line("  static constexpr int width = ", plan_.width, ", lanes = ", plan_.lanes, ", rows = ", plan_.rows,
         ", tiles_per_block = ", plan_.tiles_per_block(), ';');
    line("  static constexpr int front = ", -halo.low[0], ", back = ", halo.high[0] - 1,
         ", top = ", -halo.low[1], ", bottom = ", halo.high[1] - 1, ", left = ", -halo.low[2],
         ", right = ", halo.high[2] - 1, ';');
    // `stencil_launch::arguments` writes this layout.
    line("};\nstruct parameters {\n  grid_tiling tiling;\n  grid_box boxes[", boxes_.size(), "];");
    for (int storage = 0; storage < std::ssize(plan_.traffic); ++storage) {
      if (is_moved(plan_.traffic[storage])) line("  grid_array array", storage, ';');
    }
    for (int number = 0; const grid_step& step : plan_.grid.steps) {
      line("  alignas(16) ", config_of(step), "::constants constants", number, ';');
      for (int slot = 0; slot < std::ssize(step.operands); ++slot) {
        if (!step.operands[slot].is_on_grid) line("  grid_operand operand", number, '_', slot, ';');
      }
      ++number;
    }
    line("};\n}");
    return std::exchange(text_, {});
  }

  std::string body() {
    line("const stencil_thread<tile> t(p.tiling);\n  grid_dependency_sync();");
    for (int number = 0; number < std::ssize(boxes_); ++number)
      line("  const unsigned mask", number, " = t.mask_of(p.boxes[", number, "]);");
    for (int storage = 0; const storage_traffic& own : plan_.traffic) {
      if (own.loaded >= 0) line("  const auto loads", storage, " = t.loads(", box_of(own.touched), ");");
      if (own.stored >= 0) line("  const auto stores", storage, " = t.stores(", box_of(own.written), ");");
      ++storage;
    }
    if (plan_.needs_scratch()) write_border_copies();
    int first_turn = INT_MAX, last_turn = INT_MIN;
    for_each_version([&](int number, const grid_version& version) {
      first_turn = std::min(first_turn, version.reach.low[0] + version.lag);
      last_turn = std::max(last_turn, version.reach.high[0] - 1 + version.lag);
      line("  grid_pack<", type_of(version.storage), ", tile::width> v", number, '[', version.depth,
           "] = {};");
    });
    line("  const int first_turn = t.first_plane + ", first_turn, ", end_turn = t.end_plane + ", last_turn,
         ';');
    line("  for (int z = first_turn - ", plan_.ring_size() - 1, "; z < first_turn; ++z) {");
    write_loads();
    line("  }");
    if (plan_.grid.rank > 1) write_inner_turns();
    line("#pragma unroll 1\n  for (int z = first_turn; z < end_turn;) {");
    // Three planes make the usual window, which then moves between no registers.
    if (plan_.grid.rank > 1) {
      line("#pragma unroll 1\n    while (z >= inner.first && z + 3 <= inner.end) {");
      line("#pragma unroll\n     for (int u = 0; u < 3; ++u, ++z) {");
      write_turn(true);
      line("     }\n    }\n    if (z == end_turn) break;");
    }
    write_turn(false);
    text_ += "    ++z;\n  }";
    return std::exchange(text_, {});
  }

 private:
  void line(const auto&... pieces) { text_ += concat(pieces..., '\n'); }
  std::string type_of(int storage) const { return device_type(plan_.grid.storages[storage].type); }
  std::string config_of(const grid_step& step) const {
    return concat("config", std::ranges::find(kernels_, step.kernel) - kernels_.begin());
  }
  std::string box_of(const box& place) const { return concat("p.boxes[", number_of(place), ']'); }
  std::ptrdiff_t number_of(const box& place) const {
    return std::ranges::find(boxes_, place) - boxes_.begin();
  }
  static std::string plane(int lag) { return concat("z + ", -lag); }
  std::string mask_in(const box& place, int lag) const {
    return concat("t.in_plane(mask", number_of(place), ", ", box_of(place), ", ", plane(lag), ')');
  }

  template <class Visit>
  void for_each_version(Visit visit) const {
    for (int number = 0; number < std::ssize(plan_.versions); ++number) {
      if (plan_.versions[number].is_needed()) visit(number, plan_.versions[number]);
    }
  }

  std::string outside(const box& place, const std::string& z) const {
    if (place.volume() == 0) return "";
    return concat(" & ~t.in_plane(mask", number_of(place), ", ", box_of(place), ", ", z, ')');
  }

  /// The elements of a plane that a thread stores, and whether to scratch memory, as `stored_elements` has
  /// them.
  std::string stored_in_plane(int storage, const std::string& z) const {
    const storage_traffic& own = plan_.traffic[storage];
    const std::string mask = concat("stores", storage, ".at(", z, ')', outside(own.dead, z));
    if (!own.needs_scratch) return concat(mask, ", false");
    return concat(mask, ", t.is_shared(", z, ") && (", mask, outside(own.overwritten, z), ") != 0");
  }

  void write_border_copies() {
    line("  if (p.tiling.copies_borders) {");
    for (int storage = 0; const storage_traffic& own : plan_.traffic) {
      if (own.needs_scratch) {
        line("    t.copy_borders<", own.is_aligned, ", ", type_of(storage), ">(p.array", storage,
             ", [&](int z) { return stored_elements{", stored_in_plane(storage, "z"), "}; });");
      }
      ++storage;
    }
    line("    return;\n  }");
  }

  /// Away from the first and last planes and from edges, a turn needs fewer tests.
  void write_inner_turns() {
    line("  stencil_thread<tile>::turns inner{first_turn, end_turn};");
    for (int number = 0; const grid_step& step : plan_.grid.steps) {
      const std::optional<int> lag = plan_.lags[number++];
      if (lag && step.is_large) line("  inner.keep_inside(", box_of(step.place), ", ", *lag, ");");
      if (lag && !step.is_large)
        line("  inner.keep_outside(", box_of(step.place), ", ", *lag, ", mask", number_of(step.place), ");");
    }
  }

  std::string ring_buffer_of(int storage, int turns_ahead) const {
    const auto earlier = std::count_if(plan_.traffic.begin(), plan_.traffic.begin() + storage,
                                       [](const storage_traffic& own) { return own.loaded >= 0; });
    return concat(2 * plan_.exchanged.size() + earlier * plan_.ring_size(), " + ((z + ", turns_ahead, ") & ",
                  plan_.ring_size() - 1, ')');
  }

  /// Begins those for a later turn, and awaits those for this one.
  void write_loads() {
    const int ahead = plan_.ring_size() - 1;
    for_each_version([&](int, const grid_version& version) {
      if (!version.is_loaded()) return;
      const storage_traffic& own = plan_.traffic[version.storage];
      const int lag = version.lag - ahead;
      line("      t.begin_loading<", own.is_aligned, ", ", type_of(version.storage), ">(",
           ring_buffer_of(version.storage, ahead), ", p.array", version.storage, ", ", plane(lag), ", loads",
           version.storage, ".at(", plane(lag), ')', outside(own.overwritten, plane(lag)), ");");
    });
    line("      await_older_groups<", ahead, ">();");
  }

  /// Turns alternate between two sets of buffers, so one barrier is enough.
  std::string buffer_of(int version, int age) const {
    const auto position =
        std::ranges::find(plan_.exchanged, std::pair(version, age)) - plan_.exchanged.begin();
    return concat(2 * position, " + (z & 1)");
  }

  void write_turn(bool is_inner) {
    write_loads();
    for_each_version([&](int number, const grid_version& version) {
      line("      age(v", number, ");");
      if (version.is_loaded())
        line("      v", number, "[0] = t.in_buffer<", type_of(version.storage), ">(",
             ring_buffer_of(version.storage, 0), ");");
    });
    for (const auto& [version, age] : plan_.exchanged) {
      line("      t.in_buffer<", type_of(plan_.versions[version].storage), ">(", buffer_of(version, age),
           ") = v", version, '[', age, "];");
    }
    if (!plan_.exchanged.empty()) line("      exchange_barrier();");
    for (int number = 0; number < std::ssize(plan_.lags); ++number) {
      if (plan_.lags[number]) write_step(number, *plan_.lags[number], is_inner);
    }
    for (int storage = 0; const storage_traffic& own : plan_.traffic) {
      if (own.stored >= 0) {
        const int lag = plan_.versions[own.stored].lag;
        line("      t.store<", own.is_aligned, ">(v", own.stored, "[0], p.array", storage, ", ", plane(lag),
             ", {", stored_in_plane(storage, plane(lag)), "});");
      }
      ++storage;
    }
  }

  std::string operand_of(int number, int slot, int lag) const {
    const grid_step& step = plan_.grid.steps[number];
    const grid_access& access = step.operands[slot];
    const mergeable_kernel::operand& operand = step.kernel->operands[slot];
    if (!access.is_on_grid) {
      return concat("t.fetch<", device_type(operand.type), ", ", operand.is_iota, ">(p.operand", number, '_',
                    slot, ", ", box_of(step.place), ", ", plane(lag), ", mask)");
    }
    const int version = plan_.operands[number][slot], age = plan_.age_of(number, slot);
    const std::string pack = access.shift[1] == 0
                                 ? concat('v', version, '[', age, ']')
                                 : concat("t.in_buffer<", type_of(access.storage), ", ", access.shift[1],
                                          ">(", buffer_of(version, age), ')');
    return access.shift[2] == 0 ? pack : concat("t.shifted<", access.shift[2], ">(", pack, ')');
  }

  void write_step(int number, int lag, bool is_inner) {
    const grid_step& step = plan_.grid.steps[number];
    std::string reads, writes, unchanged;
    for (int slot = 0; slot < std::ssize(step.operands); ++slot) {
      if (!step.kernel->operands[slot].is_store) {
        reads += concat("        set_operand<", slot, ">(step.in, ", operand_of(number, slot, lag), ");\n");
        continue;
      }
      const int version = plan_.operands[number][slot];
      const grid_version& written = plan_.versions[version];
      if (!written.is_needed()) continue;
      writes += concat("        get_operand<", slot, ">(step.out, v", version, "[0]);\n");
      if (written.previous < 0) continue;
      const std::string before =
          concat('v', written.previous, '[', lag - plan_.versions[written.previous].lag, ']');
      writes += concat("        t.keep_outside(v", version, "[0], ", before, ", mask);\n");
      unchanged += concat(" v", version, "[0] = ", before, ';');
    }
    if (is_inner && !step.is_large) return line("     ", unchanged);
    line("      if (const unsigned mask = ",
         is_inner ? concat("mask", number_of(step.place)) : mask_in(step.place, lag), "; ",
         step.is_large ? "true" : "__any_sync(~0U, mask)", ") {");
    line("        stencil_step<", config_of(step), ", tile::width> step;");
    line(reads, "        step.run(p.constants", number, ");\n", writes, "      } else {", unchanged, " }");
  }

  const stencil_plan& plan_;
  std::vector<box> boxes_;
  std::vector<const mergeable_kernel*> kernels_;
  std::string text_;
};

kernels::grid_box device_box(const box& place) {
  return {{place.low[0], place.low[1], place.low[2]}, {place.high[0], place.high[1], place.high[2]}};
}

}  // namespace

jit::program stencil_program(const stencil_plan& plan) {
  stencil_writer writer(plan);
  std::string definitions = writer.definitions();
  return program_of({.name = concat("stencil_", plan.grid.steps.size(), "_steps"),
                     .header = "merge/stencil.cuh",
                     .definitions = std::move(definitions),
                     .launch_bounds = concat(plan.block_size(), ", ", plan.grid.rank == 3 ? 1 : 4),
                     .parameters = "const parameters p",
                     .body = writer.body(),
                     .dependent_launch = true});
}

stencil_launch::stencil_launch(const stencil_plan& plan, std::int64_t resident_blocks) {
  const unsigned across = divide_up(plan.domain.extent(2), plan.owned(2) * plan.tiles_per_block()),
                 down = divide_up(plan.domain.extent(1), plan.owned(1));
  // Short runs of planes repeat more of the halo, and long ones fill the card less evenly.
  constexpr int max_runs = 4096, turns_to_start = 8;
  const int all_planes = plan.domain.extent(0);
  std::int64_t least_time = INT64_MAX;
  for (int runs = 1; runs <= std::min(all_planes, max_runs); ++runs) {
    const int each = divide_up(all_planes, runs);
    const std::int64_t blocks = std::int64_t{across} * down * divide_up(all_planes, each);
    // Blocks end at different times, which idles about one wave of them.
    const std::int64_t time = (blocks + resident_blocks) * (each + plan.halo.extent(0) + turns_to_start);
    if (time < least_time) least_time = time, planes = each;
  }
  shape.blocks = {across, down, static_cast<unsigned>(divide_up(all_planes, planes))};
  shape.threads[0] = plan.block_size(), shape.shared_bytes = plan.shared_bytes();
  for (int storage = 0; const storage_traffic& own : plan.traffic) {
    const grid_storage& memory = plan.grid.storages[storage++];
    scratch_offsets.push_back(scratch_bytes);
    if (own.needs_scratch) scratch_bytes += divide_up(memory.size * byte_size(memory.type), 256) * 256;
  }
}

std::vector<std::byte> stencil_launch::arguments(const stencil_plan& plan,
                                                 std::span<const queued_step> queued, std::byte* scratch,
                                                 bool copies_borders) const {
  std::vector<std::byte> bytes;
  const auto put = [&](std::span<const std::byte> value) {
    // An empty struct takes room too.
    const std::size_t start = bytes.size();
    bytes.resize(start + std::max<std::size_t>(value.size(), 16));
    std::ranges::copy(value, bytes.data() + start);
  };
  put(bytes_in(kernels::grid_tiling{device_box(plan.domain), planes, copies_borders}));
  for (const box& each : boxes_of(plan)) put(bytes_in(device_box(each)));
  for (std::size_t storage = 0; storage < plan.traffic.size(); ++storage) {
    if (!is_moved(plan.traffic[storage])) continue;
    const grid_storage& memory = plan.grid.storages[storage];
    put(bytes_in(
        kernels::grid_array{reinterpret_cast<void*>(queued[memory.step].storage_of(memory.slot).start),
                            scratch ? scratch + scratch_offsets[storage] : nullptr,
                            {memory.pitch[0], plan.grid.rank == 3 ? memory.pitch[1] : 0}}));
  }
  for (std::size_t number = 0; number < plan.grid.steps.size(); ++number) {
    const queued_step& step = queued[number];
    put(step.constants());
    for (int slot = 0; const grid_access& access : plan.grid.steps[number].operands) {
      const auto& [along_0, along_1, along_2] = access.strides;
      if (!access.is_on_grid)
        put(bytes_in(
            kernels::grid_operand{reinterpret_cast<void*>(step.first(slot)), {along_0, along_1, along_2}}));
      ++slot;
    }
  }
  return bytes;
}

}  // namespace cupric::detail::gpu
