// In place of window.c, for a game that needs no display.

#include "game.h"

const long display_default_frames = 300;

bool display_open(void) {
    return true;
}

bool display_show(void **islands, int count) {
    (void)islands, (void)count;
    return true;
}

void display_close(void) {}
