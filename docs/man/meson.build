install_man('mmprof.1', 'mmprof.3', 'mmrec.1', 'mmrec.3')
install_man('mmprof-check.7', 'mmprof-inputs.7', 'mmprof-outputs.7', 'mmprof-view.7',
  'mmrec-calls.7', 'mmrec-counters.7', 'mmrec-sampler.7', 'mmrec-storage.7')

# Each name under a library page's NAME leads to that page.
foreach page : ['mmprof.3', 'mmrec.3']
  names = fs.read(page).split('.SH NAME')[1].split('\\-')[0].split(',')
  foreach name : names
    if name.strip() + '.3' != page
      install_symlink(name.strip() + '.3', install_dir: get_option('mandir') / 'man3', pointing_to: page)
    endif
  endforeach
endforeach
