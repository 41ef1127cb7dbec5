record_base_sources = files(
  'descriptors.c',
  'folder.c',
  'installed_files.c',
  'listener.c',
  'message.c',
  'priority.c',
  'procfs.c',
  'program_title.c',
  'replacement.c',
  'snapshot_requests.c',
  'spill.c',
  'stack_feed.c',
)
