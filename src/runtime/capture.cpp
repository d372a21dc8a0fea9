#include "runtime/capture.hpp"

#include <vector>

#include "base/text.hpp"
#include "cupric/error.hpp"

namespace cupric::detail {

class captured_work {
 public:
  std::vector<std::function<void()>> host_work;
  std::vector<std::shared_ptr<const void>> kept;
};

void fail_in_capture(std::string_view what) {
  throw error(concat(what, " must wait for the device, but nothing runs inside cupric::capture until the ",
                     "graph is launched; move it out of the capture"));
}

void record_on_host(std::function<void()> work) { active_capture->host_work.push_back(std::move(work)); }

void keep_for_graph(std::shared_ptr<const void> needed) {
  if (is_capturing()) active_capture->kept.push_back(std::move(needed));
}

}  // namespace cupric::detail
