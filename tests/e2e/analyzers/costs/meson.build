executable('library_user', 'library_user.c', dependencies: mmprof_dep)
executable('stack_walker', 'stack_walker.c', dependencies: mmprof_dep)
executable('counts_writer', 'counts_writer.c', dependencies: offline_dep)
