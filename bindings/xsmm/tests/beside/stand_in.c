// Stands in for the real LIBXSMM, which starts itself by a call that goes through the dynamic linker.

static int is_started;

void libxsmm_init(void) { is_started = 1; }
void libxsmm_finalize(void) { is_started = 0; }
unsigned long long libxsmm_timer_tick(void) { return 42; }
int libxsmm_get_target_archid(void) { return is_started; }

__attribute__((constructor)) static void start(void) { libxsmm_init(); }
