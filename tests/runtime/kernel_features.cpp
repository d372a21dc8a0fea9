// What the driver sees of clusters, textures and page locks, against the driver in stand_in/.
#include "three_cards.hpp"

namespace cupric::test {
namespace {

int count(const char* name) { return ask("stand_in_count", name); }

kernel_module idle_module() {
  return kernel_module::from_image(".version 8.0\n.visible .entry idle() { ret; }");
}

CARDS_TEST(ClustersNeedACardThatHasThem) {
  const auto idle = idle_module().kernel<void()>("idle");
  idle.launch({.blocks = 4, .cluster = 2});
  EXPECT_EQ(count("clusters of 2"), 1);
  EXPECT_REFUSED(kernel_error, idle.launch({.blocks = 16, .cluster = 16}), "Card 0", "smaller clusters");
  EXPECT_REFUSED(kernel_error, idle.launch({.blocks = 8, .cooperative = true, .cluster = 2}), "at most 6");
  const device_scope on(device::gpu(2));
  EXPECT_REFUSED(kernel_error, idle.launch({.blocks = 4, .cluster = 2}), "Card 2", "clusters need", "9.0",
                 "has 8.0");
}

CARDS_TEST(APageLockEndsAfterItsCopiesAndGraphs) {
  std::vector<float> host(1000);
  const auto x = empty(1000);
  const int waits = count("waits");
  {
    const auto locked = pin(host);
    copy_async(x, locked), copy_async(locked, x);
    EXPECT_EQ(count("waits"), waits);
    EXPECT_EQ(count("page locks"), 1);
  }
  EXPECT_EQ(count("page locks"), 0);
  {
    const graph upload = capture([&] { copy_async(x, pin(host)); });
    upload.launch();
    EXPECT_EQ(count("page locks"), 1);
  }
  EXPECT_EQ(count("page locks"), 0);
}

CARDS_TEST(TexelsAreOrderedAndEndAfterTheirLastUse) {
  const auto idle = idle_module().kernel<void(cudaTextureObject_t)>("idle");
  const stream writing, reading;
  {
    const surface<float, 2> s(empty({4, 4}));
    for (int turn = 0; turn < 10; ++turn) idle.launch({}, texture<float, 2>(s));
    EXPECT_EQ(count("texture objects"), 1);
    const texture<float> line(empty(4));
    {
      const stream_scope on(writing);
      s.assign(empty({4, 4})), line.assign(empty(4));
    }
    const stream_scope on(reading);
    idle.launch({}, line);
    EXPECT_TRUE(ask("stand_in_follows", reading.native(), writing.native()));
    static_cast<void>(s.to_array());
  }
  EXPECT_EQ(count("CUDA arrays"), 2);
  synchronize();
  for (const char* kind : {"CUDA arrays", "texture objects", "surface objects"})
    EXPECT_EQ(count(kind), 0) << kind;
  EXPECT_EQ(bytes_in_use(), 0);
}

CARDS_TEST(TexturesStayOnTheirOwnCard) {
  const texture<float> t(empty(4));
  const device_scope on(device::gpu(1));
  EXPECT_EQ(t.device(), device::gpu(0));
  EXPECT_REFUSED(error, t.assign(empty(4)), "gpu:0", "gpu:1");
  EXPECT_REFUSED(error,
                 (idle_module().kernel<void(cudaTextureObject_t, float*)>("idle").launch({}, t, empty(4))),
                 "gpu:0", "gpu:1");
}

CARDS_TEST(AFailedDriverCallLeaksNoTexture) {
  const auto x = empty(4);
  static_cast<void>(texture<float>(x));
  int failures = 0;
  for (const char* failed = ""; failed != nullptr;) {
    ask("stand_in_fail_call", ++failures, 999);
    std::optional<texture<float>> made;
    try {
      made.emplace(x);
    } catch (const driver_error&) {
    }
    ask("stand_in_stop_failing", &failed);
    made.reset();
    synchronize();
    EXPECT_EQ(count("CUDA arrays") + count("texture objects"), 0) << (failed ? failed : "none");
  }
  EXPECT_GT(failures, 5);
}

}  // namespace
}  // namespace cupric::test
