record_base_sources = files(
  'folder.c',
  'installed_files.c',
  'listener.c',
  'message.c',
  'own_profiles.c',
  'perf_ring.c',
  'preload.c',
  'priority.c',
  'procfs.c',
  'program_title.c',
  'spill.c',
)
