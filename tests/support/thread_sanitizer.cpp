/// OpenBLAS's threads hand over results by means that ThreadSanitizer cannot see, and Open MPI takes two
/// locks of its own in either order.
extern "C" const char* __tsan_default_suppressions() {
  return "race:libopenblas\n"
         "deadlock:mca_btl_vader\n";
}
