#include "cli/command_line.hpp"

int main(int argc, char** argv) { return cupric::detail::cli::run(argc, argv); }
