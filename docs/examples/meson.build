executable('compress', 'compress.c', dependencies: [mmrec_dep, threads, zlib])
executable('queries', 'queries.c', dependencies: mmrec_dep)
executable('slowest', 'slowest.c', dependencies: mmprof_dep)
executable('slowest_static', 'slowest.c', dependencies: mmprof_static_dep)
