reel_folder(PUBLIC reel_shm Boost::headers)
