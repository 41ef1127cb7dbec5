# Each shell loads a command's completion from a file that it finds by the command's name.
bash_folder = get_option('datadir') / 'bash-completion/completions'
install_data('mmprof.bash', install_dir: bash_folder, rename: 'mmprof')
install_symlink('mmrec', install_dir: bash_folder, pointing_to: 'mmprof')
install_data('mmprof.zsh', install_dir: get_option('datadir') / 'zsh/site-functions', rename: '_mmprof')
