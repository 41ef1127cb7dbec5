subdir('mmrec')
subdir('mmprof')
