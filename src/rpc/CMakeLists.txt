reel_folder(PUBLIC reel_async)
