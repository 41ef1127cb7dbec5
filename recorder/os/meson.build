os_sources = files(
  'backoff.c',
  'build_id.c',
  'disk_reserve.c',
  'own_stack.c',
  'system.c',
)
