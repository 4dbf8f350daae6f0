# LÖVE with no window, graphics or audio: Box2D's callbacks, FFI wrappers, threads, and errors through C++ frames.
unpack love
export SDL_VIDEODRIVER=dummy SDL_AUDIODRIVER=dummy
host "$root"/usr/bin/love-11.* game
