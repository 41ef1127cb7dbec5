lanes_sources = files(
  'event_writer.c',
  'flush_lock.c',
  'lane.c',
  'lane_set.c',
  'options.c',
  'process_state.c',
  'string_writer.c',
  'thread.c',
)
