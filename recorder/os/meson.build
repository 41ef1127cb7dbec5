os_sources = files(
  'arena.c',
  'backoff.c',
  'disk_reserve.c',
  'own_stack.c',
  'system.c',
)
