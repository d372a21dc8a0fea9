# Copies the device code into a source file of the library.
# usage: cmake -DROOT=... -DOUTPUT=... -DHEADERS=a,b -P embed_headers.cmake
string(REPLACE "," ";" HEADERS "${HEADERS}")
set(rows "")
foreach(header IN LISTS HEADERS)
  file(READ "${ROOT}/${header}" text)
  string(REGEX REPLACE "^(include|device/toolkit)/" "" name "${header}")
  string(APPEND rows "    {\"${name}\", R\"cupric_header(${text})cupric_header\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"jit/compile/nvrtc.hpp\"

std::span<const cupric::detail::jit::embedded_header> cupric::detail::jit::embedded_headers() {
  static constexpr embedded_header headers[] = {
${rows}  };
  return headers;
}
")
