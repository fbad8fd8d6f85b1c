#include <stridegen/stridegen.h>

void try_folders();

int main() {
  try_folders();
  return stridegen::check_bounds({}).ok() ? 0 : 1;
}
