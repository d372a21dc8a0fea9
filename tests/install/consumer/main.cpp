#include <cupric/cupric.hpp>

int main() { return cupric::sum(cupric::arange(5) * 2).item() == 20 ? 0 : 1; }
