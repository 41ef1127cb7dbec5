lanes_sources = files(
  'event_writer.c',
  'flush_lock.c',
  'fork.c',
  'lane.c',
  'lane_set.c',
  'options.c',
  'process_state.c',
  'stream_cursor.c',
  'string_writer.c',
  'thread.c',
)
