// Run with the drop-in library preloaded. LIBXSMM is either linked as well, or first loaded here as a plug-in would.

#include <assert.h>
#include <dlfcn.h>
#include <stddef.h>

int main(void) {
  void *real = dlopen("libxsmm.so.2", RTLD_NOW | RTLD_LOCAL), *program = dlopen(NULL, RTLD_NOW);
  int (*is_started)(void);
  unsigned long long (*tick)(void);
  void (*finalize)(void);
  assert(real && dlsym(program, "libxsmm_init") != dlsym(real, "libxsmm_init"));
  *(void **)&is_started = dlsym(real, "libxsmm_get_target_archid");
  *(void **)&tick = dlsym(program, "libxsmm_timer_tick");
  *(void **)&finalize = dlsym(program, "libxsmm_finalize");

  assert(is_started() && tick() == 42);
  finalize();
  assert(!is_started());
  return 0;
}
