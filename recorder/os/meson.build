os_sources = files(
  'backoff.c',
  'disk_reserve.c',
  'own_stack.c',
  'system.c',
)
