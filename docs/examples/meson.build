executable('compress', 'compress.c', dependencies: [mmrec_dep, threads, zlib])
executable('queries', 'queries.c', dependencies: mmrec_dep)
