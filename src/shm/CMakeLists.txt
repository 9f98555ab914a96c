reel_folder(PUBLIC reel_os)
